"""The kinds of tokenizer that a model file can name. A tokenizer turns texts into ids."""

from typing import Any

from ..data import tokens
from ..data.tokens import BaseTokenizer
from . import mixing, pieces

TOKENIZERS: dict[str, type[BaseTokenizer]] = {
    tokenizer.kind: tokenizer
    for tokenizer in (
        tokens.Encoder,
        pieces.PieceEncoder,
        mixing.MixingTokenizer,
        pieces.CorrectedPieceTokenizer,
    )
}


def describe_tokenizer(tokenizer: BaseTokenizer) -> dict[str, Any]:
    """Return plain data from which `tokenizer_from_description` makes the same tokenizer."""
    return {"kind": tokenizer.kind, **tokenizer.to_config()}


def tokenizer_from_description(description: dict[str, Any]) -> BaseTokenizer:
    """Return the tokenizer that `describe_tokenizer` described."""
    config = dict(description)
    return TOKENIZERS[config.pop("kind")].from_config(config)
