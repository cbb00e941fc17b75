"""Stores each finished run as a JSON file, named by a hash of all that determines its result."""

import dataclasses
import hashlib
import json
from pathlib import Path
from typing import Any

from ..._core import messages
from ..._core.output import PathLike, write_text
from ...data.examples import Examples
from ...errors import InputError
from ...settings import Settings

VERSION = 1
Record = dict[str, Any]  # "results" and "history" are lists of rows.


def digest(value: Any) -> str:
    """Return a 16-digit hash of any value that JSON can hold."""
    text = json.dumps(value, sort_keys=True, default=_plain)
    return hashlib.sha256(text.encode()).hexdigest()[:16]


def examples_digest(examples: Examples) -> str:
    """Return a hash of the examples' texts and labels."""
    return digest([examples.texts, examples.labels])


def path_digest(folder: Path) -> str:
    """Return a hash of the content of a folder, or of one file."""
    hashes = {}
    for path in filter(Path.is_file, [folder, *folder.rglob("*")]):
        with open(path, "rb") as file:
            name = path.relative_to(folder).as_posix()
            hashes[name] = hashlib.file_digest(file, "sha256").hexdigest()
    return digest(hashes)


def changed_settings(settings: Settings) -> dict[str, Any]:
    """Return the settings that differ from their defaults, so a new field changes no run's hash."""
    return {
        spec.name: getattr(settings, spec.name)
        for spec in dataclasses.fields(settings)
        if getattr(settings, spec.name) != spec.default
    }


class Store:
    """Reads and writes the runs in the subfolder `finished` of a sweep's output."""

    def __init__(self, output_dir: PathLike) -> None:
        self.folder = Path(output_dir) / "finished"

    def put(self, key: str, record: Record) -> None:
        """Store a finished run's results under `key`, the hash of its configuration."""
        text = json.dumps({"version": VERSION, "key": key, **record}, default=_plain)
        write_text(self.folder / f"{key}.json", text + "\n")

    def get(self, key: str) -> Record | None:
        """Return the stored results of the run with this hash, or None if missing or damaged."""
        path = self.folder / f"{key}.json"
        if not path.exists():
            return None
        try:
            record = json.loads(path.read_bytes())
            newer = record["version"] > VERSION
            whole = newer or (record["key"] == key and record["results"] and "history" in record)
        except (ValueError, KeyError, TypeError):
            newer = whole = False
        if newer:
            raise InputError(
                f"{path} comes from a newer robust_repr. Upgrade, or choose another --output_dir."
            )
        if not whole:
            messages.warn(f"{path} is damaged, so its run is repeated.")
            return None
        return record


def _plain(value: Any) -> Any:
    return value.item() if hasattr(value, "item") else str(value)
