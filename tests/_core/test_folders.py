import errno
import itertools
import os
import signal
import subprocess
import sys
import threading
from pathlib import Path

import pytest

from robust_repr._core import folders
from robust_repr._core.folders import atomic_folder
from robust_repr._core.output import atomic_text_file, write_text
from robust_repr.errors import InputError

NAMES = ("a.csv", "b.csv", "stale.csv")
EARLIER = {"a.csv": "old", "b.csv": "old", "stale.csv": "old", "notes.txt": "mine"}


def contents(folder):
    return {path.name: path.read_text() for path in folder.iterdir()}


def write(folder, text="new", overwrite=False, meanwhile=lambda: None):
    with atomic_folder(folder, NAMES, overwrite) as scratch:
        write_text(scratch / "a.csv", text)
        meanwhile()
        write_text(scratch / "b.csv", text)


@pytest.fixture
def used(tmp_path):
    for name, text in EARLIER.items():
        write_text(tmp_path / "out" / name, text)
    return tmp_path / "out"


def test_a_new_folder_appears_only_when_it_is_whole(tmp_path):
    folder, seen = tmp_path / "models" / "1", []
    write(folder, meanwhile=lambda: seen.append(folder.exists()))
    assert seen == [False]
    assert contents(folder) == {"a.csv": "new", "b.csv": "new"}
    assert os.listdir(folder.parent) == ["1"]


def test_overwriting_removes_stale_results_and_keeps_other_files(used):
    write(used, overwrite=True)
    assert contents(used) == {"a.csv": "new", "b.csv": "new", "notes.txt": "mine"}


def test_the_later_of_two_runs_is_kept_beside_the_earlier(tmp_path):
    folder = tmp_path / "out"
    with pytest.raises(InputError, match=r"already holds a\.csv.*new results are in .*out-2"):
        write(folder, "slow", meanwhile=lambda: write(folder, "quick"))
    assert contents(folder) == {"a.csv": "quick", "b.csv": "quick"}
    assert contents(tmp_path / "out-2") == {"a.csv": "slow", "b.csv": "slow"}


@pytest.mark.parametrize("overwrite", [False, True])
def test_runs_that_finish_together_are_never_mixed(tmp_path, overwrite):
    together, refused = threading.Barrier(6), []

    def run(text):
        try:
            write(tmp_path / "out", text, overwrite, together.wait)
        except InputError:
            refused.append(text)

    threads = [threading.Thread(target=run, args=[text]) for text in "123456"]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    kept = [contents(folder) for folder in tmp_path.iterdir()]
    assert all(files == dict.fromkeys(NAMES[:2], files["a.csv"]) for files in kept)
    assert (len(kept), len(refused)) == ((1, 0) if overwrite else (6, 5))


@pytest.mark.parametrize("name", ["out", "new"])
def test_a_full_disk_changes_nothing(used, monkeypatch, name):
    def full(_):
        raise OSError(errno.ENOSPC, "No space left on device")

    with pytest.raises(InputError, match=f"{name}: No space left"):
        write(used.parent / name, "new", True, lambda: monkeypatch.setattr(os, "fsync", full))
    assert contents(used) == EARLIER and os.listdir(used.parent) == ["out"]


@pytest.mark.parametrize("failing", range(5))
@pytest.mark.parametrize("interrupted", [False, True])
def test_a_locked_file_or_an_interruption_at_any_move_is_undone(
    used, monkeypatch, failing, interrupted
):
    replace, moves = os.replace, itertools.count()

    def unreliable(source, destination):
        if Path(source).name not in NAMES or next(moves) != failing:
            return replace(source, destination)
        if interrupted:
            replace(source, destination)
            raise KeyboardInterrupt
        raise PermissionError(errno.EACCES, "In use by another process", str(source))

    monkeypatch.setattr(os, "replace", unreliable)
    with pytest.raises(KeyboardInterrupt if interrupted else InputError) as caught:
        write(used, overwrite=True)
    assert contents(used) == EARLIER
    if not interrupted:
        assert ".csv in" in str(caught.value) and "out-2" in str(caught.value)
        assert contents(used.parent / "out-2") == {"a.csv": "new", "b.csv": "new"}


def test_files_left_by_a_killed_command_are_pointed_out_and_kept(used, monkeypatch):
    monkeypatch.setattr(folders, "_LOCK_SECONDS", 0)
    write_text(used / ".replacing" / "a.csv", "older")
    with pytest.raises(InputError, match=r"take what you need from .*\.replacing"):
        write(used, overwrite=True)
    assert contents(used / ".replacing") == {"a.csv": "older"}


def test_a_file_that_appears_meanwhile_is_not_replaced(tmp_path):
    with (
        pytest.raises(InputError, match=r"p-2\.csv"),
        atomic_text_file(tmp_path / "p.csv", overwrite=False) as file,
    ):
        file.write("slow")
        write_text(tmp_path / "p.csv", "quick")
    assert contents(tmp_path) == {"p.csv": "quick", "p-2.csv": "slow"}


@pytest.mark.skipif(os.name != "posix", reason="Windows ends a process without a signal")
@pytest.mark.parametrize("name", ["out", "new"])
def test_sigterm_leaves_nothing_behind_and_still_ends_the_process(used, name):
    code = """
import signal, sys
from robust_repr._core.folders import atomic_folder
from robust_repr._core.output import atomic_text_file
with atomic_folder(sys.argv[1], ["a.csv"], True) as scratch, atomic_text_file(scratch / "a.csv"):
    signal.raise_signal(signal.SIGTERM)
"""
    done = subprocess.run([sys.executable, "-c", code, used.parent / name], capture_output=True)
    assert (done.returncode, done.stderr) == (-signal.SIGTERM, b"")
    assert contents(used) == EARLIER and os.listdir(used.parent) == ["out"]
