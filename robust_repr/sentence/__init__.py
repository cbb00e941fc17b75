"""Frozen sentence encoders, run by ONNX Runtime from a checkpoint's safetensors.

Read `checkpoint` (the files), `layers` (the forward pass), and then `encoder`,
which puts a `cache` before them. Prediction needs only the forward pass.
"""
