"""The public home of the tokeniser, which lives in `robust_repr.text`."""

from robust_repr.text.tokens import MASK, Encoder, tokenize

__all__ = ["MASK", "Encoder", "tokenize"]
