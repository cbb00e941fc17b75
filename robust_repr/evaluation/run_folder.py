"""The files that `robust-repr run` leaves in its output folder."""

import contextlib
import itertools
import json
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from .._core.folders import atomic_folder
from .._core.output import cleanup_before_termination, write_csv, write_json, write_text
from ..data.duplicates import plain_text, stable_hash
from ..runtime import versions

if TYPE_CHECKING:
    import pandas as pd

    from ..inference.predictor import Predictor

FORMAT_VERSION = 1
FILES = (
    "model.keras",
    "results.csv",
    "predictions.csv",
    "history.csv",
    "baselines.csv",
    "classes.csv",
    "confusion.csv",
    "confused_pairs.csv",
    "misclassified.csv",
    "precision.csv",
    "promises.csv",
    "calibration.csv",
    "off_topic.csv",
    "report.html",
    "test_part.csv",
    "trained_on.txt",
    "config.json",
)
# These are opened in a spreadsheet; scripts parse the others.
_FOR_PEOPLE = ("misclassified", "confusion", "confused_pairs")


def write_run(
    folder: Path,
    tables: "dict[str, pd.DataFrame]",
    config: dict[str, Any],
    predictor: "Predictor | None",
    *,
    overwrite: bool,
    page: str | None = None,
    trained_on: Sequence[str] = (),
) -> None:
    """Write a run's files, all or none. An earlier run's files never stay beside them."""
    with atomic_folder(folder, FILES, overwrite) as scratch:
        for name, table in tables.items():
            write_csv(scratch / f"{name}.csv", table, for_people=name in _FOR_PEOPLE)
        stored = {"format_version": FORMAT_VERSION, **config, "versions": versions()}
        write_json(scratch / "config.json", stored)
        if page is not None:
            write_text(scratch / "report.html", page)
        if trained_on:
            write_text(scratch / "trained_on.txt", "\n".join(sorted(set(map(_digest, trained_on)))))
        if predictor is not None:
            from ..inference.model_file import save_predictor

            save_predictor(predictor, scratch / "model.keras")


def training_of(model: str, texts: Sequence[str]) -> tuple[str | None, int]:
    """If a model is in its run's folder: its training file, and how many of `texts` it has met."""
    path = Path(model)
    folder = path.parent if path.name == "model.keras" else path
    try:
        data = json.loads((folder / "config.json").read_bytes())["flags"]["data"]
        file = data[0] if isinstance(data, list) else data
    except (OSError, ValueError, LookupError, TypeError):
        return None, 0
    digests = folder / "trained_on.txt"
    seen = set(digests.read_text("ascii", "replace").split() if digests.is_file() else ())
    return file, sum(_digest(text) in seen for text in texts)


def _digest(text: str) -> str:
    return f"{stable_hash(plain_text(text)):016x}"


@contextlib.contextmanager
def numbered_folder(parent: Path, name: str) -> Iterator[Path]:
    """Claim the first free folder of `name-1`, `name-2` and so on. If left empty, it is removed."""
    with cleanup_before_termination():
        for number in itertools.count(1):
            folder = parent / f"{name}-{number}"
            with contextlib.suppress(FileExistsError):
                folder.mkdir(parents=True)
                break
        try:
            yield folder
        finally:
            with contextlib.suppress(OSError):
                folder.rmdir()
