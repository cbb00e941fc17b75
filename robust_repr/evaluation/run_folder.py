"""The files that `robust-repr run` leaves in its output folder."""

import contextlib
import hashlib
import itertools
import json
import os
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from .._core.folders import atomic_folder
from .._core.output import cleanup_before_termination, write_csv, write_json, write_text
from ..data import trained_on as training_record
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
    "levels.csv",
    "rules.csv",
    "training_mistakes.csv",
    "report.html",
    "test_part.csv",
    training_record.FILE,
    "config.json",
)
CARD = "README.md"
# People open these tables in a spreadsheet, so they get a byte-order mark.
_FOR_PEOPLE = ("misclassified", "training_mistakes", "confusion", "confused_pairs")


def write_run(
    folder: Path,
    tables: "dict[str, pd.DataFrame]",
    config: dict[str, Any],
    predictor: "Predictor | None",
    *,
    overwrite: bool,
    page: str | None = None,
    card: str | None = None,
    trained_on: Sequence[str] = (),
) -> None:
    """Write all of a run's files or none of them. An earlier run's files are removed.

    Args:
        folder: The run folder.
        tables: The CSV files, by their names without `.csv`.
        config: The flags and settings, for `config.json`.
        predictor: The model to save, if any.
        overwrite: Whether an earlier run's files may be replaced.
        page: The content of `report.html`, if any.
        card: The model card, if any. It is left out if the folder has the user's own `README.md`.
        trained_on: The training texts, whose hashes go to `trained_on.txt`.
    """
    is_ours = _may_replace_card(folder)
    with atomic_folder(folder, [CARD] * is_ours + [*FILES], overwrite) as scratch:
        if card is not None and is_ours:
            write_text(scratch / CARD, card)
            config = config | {"card_sha256": _sha256(scratch / CARD)}
        for name, table in tables.items():
            write_csv(scratch / f"{name}.csv", table, for_people=name in _FOR_PEOPLE)
        stored = {"format_version": FORMAT_VERSION, **config, "versions": versions()}
        write_json(scratch / "config.json", stored)
        if page is not None:
            write_text(scratch / "report.html", page)
        if trained_on:
            write_text(scratch / training_record.FILE, training_record.file_content(trained_on))
        if predictor is not None:
            from ..inference.model_file import save_predictor

            save_predictor(predictor, scratch / "model.keras")


def _may_replace_card(folder: Path) -> bool:
    """Tell whether the folder has no README.md, or has the unedited card of an earlier run."""
    try:
        recorded = json.loads((folder / "config.json").read_bytes())["card_sha256"]
        return recorded == _sha256(folder / CARD)
    except (OSError, ValueError, LookupError, TypeError):
        return not os.path.lexists(folder / CARD)


def _sha256(path: Path) -> str:
    return hashlib.sha256(path.read_bytes()).hexdigest()


def training_of(model: str, texts: Sequence[str]) -> tuple[str | None, int]:
    """Return the name of a saved model's training file, and how many of `texts` it was trained on.

    The result is (None, 0) unless the model is in its run's folder.
    """
    config = training_record.run_folder_of(model) / "config.json"
    try:
        data = json.loads(config.read_bytes())["flags"]["data"]
        file = data[0] if isinstance(data, list) else data
    except (OSError, ValueError, LookupError, TypeError):
        return None, 0
    return file, sum(training_record.was_trained_on(model, texts) or ())


@contextlib.contextmanager
def numbered_folder(parent: Path, name: str) -> Iterator[Path]:
    """Create the first free folder of `name-1`, `name-2` and so on. Remove it if it stays empty."""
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
