"""The files that `robust-repr run` leaves in its output folder."""

import os
import tempfile
from pathlib import Path
from typing import TYPE_CHECKING, Any

from robust_repr._core.output import write_csv, write_json
from robust_repr._core.runtime import versions
from robust_repr.errors import InputError

if TYPE_CHECKING:
    import pandas as pd

    from robust_repr.inference.predictor import Predictor

FORMAT_VERSION = 1
FILES = (
    "model.keras",
    "results.csv",
    "predictions.csv",
    "history.csv",
    "baselines.csv",
    "classes.csv",
    "confusion.csv",
    "misclassified.csv",
    "test_part.csv",
    "config.json",
)


def write_run(
    folder: Path,
    tables: "dict[str, pd.DataFrame]",
    config: dict[str, Any],
    predictor: "Predictor | None",
) -> None:
    """Write everything aside first, so that a failure leaves an earlier run as it was."""
    try:
        folder.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(prefix=".partial-", dir=folder) as scratch:
            aside = Path(scratch)
            for name, table in tables.items():
                write_csv(aside / f"{name}.csv", table)
            stored = {"format_version": FORMAT_VERSION, **config, "versions": versions()}
            write_json(aside / "config.json", stored)
            if predictor is not None:
                from robust_repr.persistence.model_file import save_predictor

                save_predictor(predictor, aside / "model.keras")
            for name in FILES:
                if (aside / name).exists():
                    os.replace(aside / name, folder / name)
                else:  # An earlier run's file would pass for this one's.
                    (folder / name).unlink(missing_ok=True)
    except (OSError, InputError) as error:
        cause = error.__cause__ or error
        raise InputError(
            f"Cannot write to {folder}: {getattr(cause, 'strerror', None) or cause}. Free some "
            "space or choose another --output_dir; any earlier run there is unchanged."
        ) from error
