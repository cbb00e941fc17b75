"""The table that opens the guide on deploying: each way's size, and the time to its first label.

    python -m experiments.portable.startup

Each way gets a fresh environment, and runs the default model of ten-shot Banking77. Run it on an
idle machine. It needs uv, npm and node on PATH, and the extra `onnx`.
"""

import argparse
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import pandas as pd

from experiments.benchmark import models
from experiments.common import publish
from experiments.portable.accuracy import megabytes
from experiments.portable.agreement import IN_PYTHON, ISOLATED, fresh_python, install_examples

TEXT, RUNS = "i lost my crad", 7
_SELECTION_AND_RULES = "Sentence selection and label rules"
_EXPORTED = f"""
import sys
sys.path.insert(0, sys.argv[1])
from tokens import Encoder
ids = Encoder.load(sys.argv[1] + "/vocabulary.json").padded([{TEXT!r}])
"""
_ONNX = """import onnxruntime
session = onnxruntime.InferenceSession(sys.argv[1] + "/model.onnx")
print(session.run(None, {"ids": ids})[0].argmax(), flush=True)"""
_SAVED_MODEL = """import tensorflow as tf
model = tf.saved_model.load(sys.argv[1])
print(model.serve(ids)["probabilities"].numpy().argmax(), flush=True)"""


class Way(NamedTuple):
    """One way to deploy a model, installed and ready to run."""

    title: str
    runs_in: str
    lacks: str
    model_megabytes: float
    runtime_megabytes: float
    command: list[Any]
    stdin: str = ""


def ways(model: Path, folder: Path) -> Iterator[Way]:
    """Export and install the model in each way, under `folder`."""

    def export(format: str, *flags: str) -> Path:
        arguments = f"--model={model}", f"--format={format}", f"--output={folder / format}", *flags
        subprocess.run([sys.executable, "-m", "robust_repr", "export", *arguments], check=True)
        return folder / format

    def environment(name: str, *packages: str | Path) -> tuple[Path, float]:
        return fresh_python(folder / f"{name}-env", *packages), megabytes(folder / f"{name}-env")

    python, size = environment("full", publish.ROOT)
    load = f"from robust_repr import TextClassifier; model = TextClassifier.load({str(model)!r})"
    answer = f"; print(model.predict([{TEXT!r}]), flush=True)"
    title, file_size = "The model file, also with [`serve`](serve.md)", model.stat().st_size / 1e6
    yield Way(
        title, "Python with robust_repr", "Nothing", file_size, size, [python, "-c", load + answer]
    )

    [wheel] = export("package", "--name=router").glob("*.whl")
    python, size = environment("package", wheel)
    command = [python, "-c", "import router; model = router.load()" + answer]
    own = megabytes(next(folder.glob("package-env/lib/*/site-packages/router")))
    title = "[A wheel](#a-wheel)"
    yield Way(title, "Python with Numba", "Nothing", megabytes(wheel.parent), size - own, command)

    install_examples(model, examples := folder / "examples")
    python, size = environment("portable", "tokenizers<1", "onnxruntime")
    title, own = "[A portable folder](portable.md)", megabytes(examples / "model")
    lacks = f"{_SELECTION_AND_RULES}; corrects only listed misspellings"
    command = [python, "-c", IN_PYTHON, examples / "model", "1"]
    runs_in = "Any language with ONNX Runtime and tokenizers; measured in Python"
    yield Way(title, runs_in, lacks, own, size, command, f'["{TEXT}"]')
    command, size = ["node", examples / "label.js", examples / "model"], megabytes(examples) - own
    yield Way(title, "A browser or Node.js; measured in Node.js", lacks, own, size, command, TEXT)

    for format, name, package, code in (
        ("onnx", "ONNX", "onnxruntime", _ONNX),
        ("savedmodel", "SavedModel", "tensorflow", _SAVED_MODEL),
    ):
        exported, (python, size) = export(format), environment(format, package, "regex")
        title, runs_in = f"[{name}](#onnx-and-savedmodel)", f"Python with `{package}`"
        command = [python, "-c", _EXPORTED + code, exported]
        yield Way(title, runs_in, _SELECTION_AND_RULES, megabytes(exported), size, command)


def seconds_to_first_label(way: Way, folder: Path) -> float:
    """Start a new process, and return the time until it prints its first line."""
    began = time.perf_counter()
    pipes: dict[str, Any] = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    settings = {name: value for name, value in ISOLATED.items() if not name.startswith("PYTHON")}
    with subprocess.Popen(way.command, cwd=folder, env=settings, **pipes) as process:
        assert process.stdin and process.stdout
        process.stdin.write(way.stdin)
        process.stdin.close()
        line, seconds = process.stdout.readline(), time.perf_counter() - began
    if process.returncode or not line:
        raise SystemExit(f"error: {way.title} gave no label.")
    return seconds


def main(argv: Sequence[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--untimed", action="store_true", help="Publish no times: the CPU is busy.")
    options, rows = parser.parse_args(argv), []
    with tempfile.TemporaryDirectory() as folder:
        for way in ways(models.model_file("banking77-10"), Path(folder)):
            runs = range(2 if options.untimed else 1 + RUNS)
            _, *times = (seconds_to_first_label(way, Path(folder)) for _ in runs)
            median = f"{statistics.median(times):.2f} ({min(times):.2f} to {max(times):.2f})"
            print(way.title, median, flush=True)
            sizes = f"{way.model_megabytes:.0f}", f"{way.runtime_megabytes:,.0f}"
            shown = "not measured" if options.untimed else median
            rows.append([way.title, way.runs_in, *sizes, shown, way.lacks])
    names = ["Way", "Runs in", "Model, MB", "Libraries, MB", "First label, s", "Lacks"]
    table = publish.markdown_table(pd.DataFrame(rows, columns=names))
    method = "The model is the default one of ten-shot Banking77."
    if not options.untimed:
        method += (
            f" A time runs from the start of a process, and is the median (and range) of {RUNS} "
            f"starts after a first one, on {publish.hardware()}."
        )
    publish.fill("docs/guides/deploy.md", "ways", f"{table}\n\n{method}")


if __name__ == "__main__":
    main()
