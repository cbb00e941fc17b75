"""The kinds of encoder that a model file can name. An encoder turns texts into ids."""

import re
from pathlib import Path
from typing import Any

from robust_repr.data import tokens
from robust_repr.data.tokens import BaseEncoder
from robust_repr.text import corrected_pieces, mixing, pieces

ENCODERS: dict[str, type[BaseEncoder]] = {
    encoder.kind: encoder
    for encoder in (
        tokens.Encoder,
        pieces.PieceEncoder,
        mixing.MixingEncoder,
        corrected_pieces.CorrectedPieceEncoder,
    )
}
_OWN_IMPORT = re.compile(r"^from robust_repr\.\w+\.\w+ import (\([^)]*\)|.*)\n", re.MULTILINE)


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
    paths = {name: Path(__file__).with_name(name) for name in encoder.source_files}
    paths["tokens.py"] = Path(tokens.__file__)
    sources = {name: path.read_text(encoding="utf-8") for name, path in paths.items()}
    if "mixing.py" in sources:
        parts = [_OWN_IMPORT.sub("", source) for source in sources.values()]
        sources = {"tokens.py": "\n\n".join([*parts, f"Encoder = {type(encoder).__name__}\n"])}
    for name, source in sources.items():
        standalone = re.sub(r"from robust_repr\.\w+\.", "from ", source)
        (folder / name).write_text(standalone, encoding="utf-8")
