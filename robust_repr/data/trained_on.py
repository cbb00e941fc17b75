"""A run folder's `trained_on.txt`: a hash of each text that its model was trained on."""

from collections.abc import Iterable
from pathlib import Path

from .._core.output import PathLike
from .duplicates import plain_text, stable_hash

FILE = "trained_on.txt"


def file_content(texts: Iterable[str]) -> str:
    """Return the content of `trained_on.txt` for these training texts."""
    return "\n".join(sorted(set(map(_digest, texts))))


def run_folder_of(model: PathLike) -> Path:
    """Return the folder of a run, given that folder or the `model.keras` in it."""
    path = Path(model)
    return path.parent if path.name == "model.keras" else path


def was_trained_on(model: PathLike, texts: Iterable[str]) -> list[bool] | None:
    """Tell, for each text, whether a saved model was trained on it. Case and spacing are ignored.

    Args:
        model: A run's folder, or the `model.keras` in it.
        texts: The texts to look up.

    Returns:
        One Boolean for each text, or None if the model has no `trained_on.txt` beside it.
    """
    record = run_folder_of(model) / FILE
    if not record.is_file():
        return None
    digests = set(record.read_text("ascii", "replace").split())
    return [_digest(text) in digests for text in texts]


def _digest(text: str) -> str:
    return f"{stable_hash(plain_text(text)):016x}"
