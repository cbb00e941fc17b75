"""Whether Python, Node.js and Chromium give a portable model's labels alike, on 2,000 tweets.

    python -m experiments.portable.agreement

It needs uv, npm, node and chromium on PATH, and the extra `dev`.
"""

import contextlib
import functools
import http.server
import json
import os
import shutil
import subprocess
import sys
import tempfile
import threading
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from experiments.benchmark import models
from experiments.common import datasets, publish
from experiments.portable.accuracy import PAGE
from robust_repr.cli.main import main as command

Answers = list[tuple[str, float]]  # Each text's likeliest label and its probability.

TWEETS = 2000
ISOLATED = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"} | {
    "ORT_DISABLE_TELEMETRY": "1"
}
IN_PYTHON = """
import json, sys
import numpy as np, onnxruntime, tokenizers
folder, size, texts = sys.argv[1], int(sys.argv[2]), json.load(sys.stdin)
tokenizer = tokenizers.Tokenizer.from_file(f"{folder}/tokenizer.json")
session = onnxruntime.InferenceSession(f"{folder}/model.onnx")
labels = json.load(open(f"{folder}/config.json"))["id2label"]
for start in range(0, len(texts), size):
    batch = tokenizer.encode_batch(texts[start : start + size])
    inputs = {
        "input_ids": np.array([text.ids for text in batch], np.int64),
        "attention_mask": np.array([text.attention_mask for text in batch], np.int64),
    }
    for row in session.run(["probabilities"], inputs)[0]:
        print(json.dumps([labels[str(row.argmax())], float(row.max())]), flush=True)
"""
_IN_BROWSER = """async (texts) => {
  const { loadClassifier } = await import("./classifier.js");
  const read = async (name) => new Uint8Array(await (await fetch(`model/${name}`)).arrayBuffer());
  const classify = await loadClassifier(read), answers = [];
  for (const text of texts) answers.push((await classify(text))[0]);
  return answers.map((best) => [best.label, best.probability]);
}"""


def fresh_python(folder: Path, *packages: str | Path) -> Path:
    """Make an environment in `folder` with only these packages, and return its Python."""
    python = folder / "bin" / "python"
    subprocess.run(["uv", "venv", "-q", "--python", sys.executable, folder], check=True)
    install = ["uv", "pip", "install", "-q", "--python", str(python), *map(str, packages)]
    subprocess.run(install, check=True)
    return python


def install_examples(model: Path, folder: Path) -> None:
    """Copy `examples/` to `folder`, install its packages, and export the model beside it."""
    ignored = shutil.ignore_patterns("node_modules", "model")
    shutil.copytree(publish.ROOT / "examples", folder, ignore=ignored)
    install = ["npm", "install", "--silent", "--no-audit", "--no-fund", "--ignore-scripts"]
    subprocess.run(install, cwd=folder, check=True)
    if command(["export", "--format=portable", f"--model={model}", f"--output={folder}/model"]):
        raise SystemExit(1)


@contextlib.contextmanager
def served(folder: Path) -> Iterator[str]:
    """Serve a folder's files on the loopback address, and yield the URL."""

    class Handler(http.server.SimpleHTTPRequestHandler):
        def log_message(self, *_: Any) -> None:
            pass

    handler = functools.partial(Handler, directory=folder)
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}/"
        finally:
            server.shutdown()


def answers_everywhere(
    texts: Sequence[str], examples: Path, python: Path, browser: Any
) -> dict[str, Answers]:
    """Label texts in each runtime.

    Args:
        texts: Texts that are not empty and have no line breaks.
        examples: A folder from `install_examples`.
        python: A Python that has `tokenizers` and `onnxruntime`.
        browser: A Playwright browser.
    """

    def lines(arguments: list[Any], stdin: str) -> list[Any]:
        printed = subprocess.check_output(arguments, input=stdin.encode(), env=ISOLATED)
        return list(map(json.loads, printed.splitlines()))

    model, as_json = examples / "model", json.dumps(texts)
    in_node = lines(["node", examples / "label.js", model], "\n".join(texts))
    with served(examples) as address, browser.new_page() as page:
        page.goto(address)
        in_browser = page.evaluate(_IN_BROWSER, texts)
    return {
        "Python, one text at a time": lines([python, "-c", IN_PYTHON, model, "1"], as_json),
        "Python, batches of 250": lines([python, "-c", IN_PYTHON, model, "250"], as_json),
        "Node.js": [(each["labels"][0], each["confidence"]) for each in in_node],
        "Chromium": in_browser,
    }


def compared(answers: dict[str, Answers]) -> pd.DataFrame:
    """Return each runtime's agreement with the first: equal labels, and the largest difference."""
    (_, reference), *others = answers.items()
    rows = []
    for runtime, found in others:
        pairs = list(zip(reference, found, strict=True))
        largest = np.max([abs(a[1] - b[1]) for a, b in pairs])
        rows.append([runtime, sum(a[0] == b[0] for a, b in pairs), largest])
    return pd.DataFrame(rows, columns=["runtime", "same", "difference"])


def main() -> None:
    from playwright.sync_api import sync_playwright

    texts, rows = [" ".join(tweet.split()) for tweet in datasets.tweet_stream()[:TWEETS]], []
    with tempfile.TemporaryDirectory() as folder, sync_playwright() as playwright:
        python = fresh_python(Path(folder, "python"), "tokenizers<1", "onnxruntime")
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        for task in ("banking77-10", "sst"):
            install_examples(models.model_file(task), examples := Path(folder, task))
            found = compared(answers_everywhere(texts, examples, python, browser))
            for runtime, same, difference in found.itertuples(index=False):
                figures = f"{same:,} of {TWEETS:,}", f"{difference:.0e}"
                rows.append([datasets.TITLES[task], runtime, *figures])
    names = ["Model", "Runtime", "Same label", "Largest difference in confidence"]
    print(table := publish.markdown_table(pd.DataFrame(rows, columns=names)))
    publish.fill(PAGE, "agreement", table)


if __name__ == "__main__":
    main()
