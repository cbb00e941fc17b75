"""Frozen sentence encoders, run by ONNX Runtime from a checkpoint's safetensors."""

from robust_repr.sentence.encoder import SHORT_NAMES, SentenceEncoder, load_encoder

__all__ = ["SHORT_NAMES", "SentenceEncoder", "load_encoder"]
