"""The kinds of encoder that a model file can name. An encoder turns texts into ids."""

from typing import Any

from robust_repr.data import tokens
from robust_repr.data.tokens import BaseEncoder
from robust_repr.text import mixing, pieces

ENCODERS: dict[str, type[BaseEncoder]] = {
    encoder.kind: encoder
    for encoder in (
        tokens.Encoder,
        pieces.PieceEncoder,
        mixing.MixingEncoder,
        pieces.CorrectedPieceEncoder,
    )
}


def describe_encoder(encoder: BaseEncoder) -> dict[str, Any]:
    """Plain data from which `encoder_from_description` makes the same encoder."""
    return {"kind": encoder.kind, **encoder.to_config()}


def encoder_from_description(description: dict[str, Any]) -> BaseEncoder:
    """The encoder that `describe_encoder` was given."""
    config = dict(description)
    return ENCODERS[config.pop("kind")].from_config(config)
