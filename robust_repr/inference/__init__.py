"""Prediction and the model file. The CNN needs no TensorFlow here."""
