"""Prediction with trained weights. The CNN needs no TensorFlow here."""
