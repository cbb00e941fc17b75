"""The speed of training, predicting, sweeping and serving."""
