"""Frozen sentence encoders, which ONNX Runtime runs from a checkpoint's safetensors file.

Read `checkpoint` (loading the files), `layers` (the forward pass) and then `encoder`, which adds
the disk `cache`. Prediction needs only the forward pass.
"""
