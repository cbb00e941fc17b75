"""The manifests of earlier model formats, each turned into that of the next."""

from collections.abc import Callable
from typing import Any

Manifest = dict[str, Any]


def from_format_1(manifest: Manifest) -> Manifest:
    """Format 1 had one task, and left the CNN's shape and the kind of encoder to the settings."""
    settings, encoder = manifest["settings"], manifest["encoder"]
    if "network" in manifest:
        blueprint = {name: value for name, value in manifest["network"].items() if name != "model"}
    else:  # It did not record the size of the word vectors, which the CNN reads off its weights.
        blueprint = {
            "vocabulary_size": len(encoder["words"]),
            "num_classes": len(manifest["labels"]),
            "beta": settings["beta"],
            "filters": settings["filters"],
            "widths": settings["widths"],
        }
    return {
        **manifest,
        "format_version": 2,
        "task": "single_label",
        "encoder": {"kind": "pieces" if "tokenizer" in encoder else "words", **encoder},
        "network": {"architecture": settings["model"], "blueprint": blueprint},
    }


UPGRADES: dict[int, Callable[[Manifest], Manifest]] = {1: from_format_1}
