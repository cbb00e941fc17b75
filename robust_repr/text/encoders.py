"""The kinds of encoder that a model file can name. An encoder turns texts into ids."""

import re
from pathlib import Path
from typing import Any

from robust_repr.text import mended_pieces, mixing, pieces, tokens
from robust_repr.text.tokens import BaseEncoder

ENCODERS: dict[str, type[BaseEncoder]] = {
    encoder.kind: encoder
    for encoder in (
        tokens.Encoder,
        pieces.PieceEncoder,
        mixing.MixingEncoder,
        mended_pieces.MendedPieceEncoder,
    )
}
_OWN_IMPORT = re.compile(rf"^from {__package__}\.\w+ import (\([^)]*\)|.*)\n", re.MULTILINE)


def describe_encoder(encoder: BaseEncoder) -> dict[str, Any]:
    """Plain data from which `encoder_from_description` makes the same encoder."""
    return {"kind": encoder.kind, **encoder.to_config()}


def encoder_from_description(description: dict[str, Any]) -> BaseEncoder:
    config = dict(description)
    return ENCODERS[config.pop("kind")].from_config(config)


def write_standalone(encoder: BaseEncoder, folder: Path) -> None:
    """Copy the encoder's source files into `folder`, where they run without this package.

    Those that include tokeniser 2 become a single `tokens.py`, whose `Encoder` is the one to load.
    """
    sources = {
        name: Path(__file__).with_name(name).read_text(encoding="utf-8")
        for name in encoder.source_files
    }
    if "mixing.py" in sources:
        parts = [_OWN_IMPORT.sub("", source) for source in sources.values()]
        sources = {"tokens.py": "\n\n".join([*parts, f"Encoder = {type(encoder).__name__}\n"])}
    for name, source in sources.items():
        standalone = source.replace(f"from {__package__}.", "from ")
        (folder / name).write_text(standalone, encoding="utf-8")
