"""Runs the commands and code of docs/your-data.md and docs/serving.md, and their benchmarks."""

import csv
import json
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from robust_repr.data.corpora import SAMPLE

ROOT = Path(__file__).parents[2]
pytestmark = pytest.mark.slow

REQUESTS = """
import sys, threading, http.client, wsgiref.simple_server
sys.modules["robust_repr"] = None
from app import application

server = wsgiref.simple_server.make_server("127.0.0.1", 0, application)
threading.Thread(target=server.serve_forever, daemon=True).start()
for body in ('["Lovely staff and a great view"]', '"lost card"', '[7]', '{'):
    connection = http.client.HTTPConnection("127.0.0.1", server.server_port)
    connection.request("POST", "/", body)
    response = connection.getresponse()
    print(response.status, response.read().decode())
"""
ENVIRONMENT = {**os.environ, "PYTHONPATH": str(ROOT), "no_proxy": "127.0.0.1"}


def blocks(page, language):
    text = (ROOT / "docs" / page).read_text(encoding="utf-8")
    return re.findall(rf"```{language}\n(.*?)```", text, re.DOTALL)


def bash(block):
    """The block as a command line, with this Python and no download."""
    block = re.sub(r"repr (run|suspects)", r"\g<0> --vectors=none", block)
    return "bash", "-ec", block.replace("robust-repr", f"'{sys.executable}' -m robust_repr")


def run(folder, *command):
    return subprocess.check_output(command, cwd=folder, env=ENVIRONMENT, text=True)


def rows_of(path):
    with open(path, encoding="utf-8-sig") as file:
        return list(csv.DictReader(file))


@pytest.fixture(scope="module")
def walked(tmp_path_factory):
    """The folder after each command before the server, what they printed, and one confidence."""
    folder = tmp_path_factory.mktemp("walk")
    shutil.copy(SAMPLE, folder / "reviews.csv")
    printed = [run(folder, *bash(block)) for block in blocks("your-data.md", "sh")[:-2]]
    [answer] = csv.DictReader(printed[1].splitlines())
    assert answer["label"] == "positive"
    return folder, printed, pytest.approx(float(answer["confidence"]), abs=1e-4)


def test_from_a_file_to_decisions(walked):
    folder, (trained, _, _, _, explained, suspected), _ = walked
    assert "TF-IDF" in trained and "When not to answer" in trained
    labelled, routed = rows_of(folder / "labelled.csv"), rows_of(folder / "routed.csv")
    assert len(labelled) == 400 and {"input_label", "label", "label_2"} < set(labelled[0])
    assert {row["label"] for row in routed} == {"", "negative", "positive"}
    assert all(row["suggestion_2"] for row in routed)
    assert "terrbile (terrible)" in explained
    assert suspected.startswith(f"{len(rows_of(folder / 'suspects.csv'))} of 400 rows")

    predicting, explaining = blocks("your-data.md", "python")
    assert run(folder, sys.executable, "-c", predicting) == "positive\n"
    assert re.search(r"terrbile +terrible +20 +28", run(folder, sys.executable, "-c", explaining))


def test_the_server_answers_the_request_on_the_page(walked):
    pytest.importorskip("fastapi")
    if not shutil.which("curl"):
        pytest.skip("needs curl on PATH")
    folder, _, confidence = walked
    serve, request = blocks("your-data.md", "sh")[-2:]
    command = bash(f"exec {serve.replace('8000', '0')}")
    with subprocess.Popen(command, cwd=folder, env=ENVIRONMENT, stderr=subprocess.PIPE) as server:
        try:
            [port] = re.findall(r"127\.0\.0\.1:(\d+)", server.stderr.readline().decode())
            answer = json.loads(run(folder, *bash(request.replace("8000", port))))
        finally:
            server.terminate()
    assert answer["predictions"] == [{"label": "positive", "confidence": confidence}]


def test_the_exports_give_the_same_answer_and_refuse_what_is_not_a_list_of_texts(walked):
    pytest.importorskip("tf2onnx")
    folder, _, confidence = walked
    [exporting], (app, from_savedmodel) = blocks("serving.md", "sh"), blocks("serving.md", "python")
    run(folder, *bash(exporting))
    assert json.loads(run(folder, sys.executable, "-c", from_savedmodel))[0][1] == confidence
    (folder / "served" / "app.py").write_text(app)
    good, *bad = run(folder / "served", sys.executable, "-c", REQUESTS).splitlines()
    assert json.loads(good.removeprefix("200")) == [{"label": "positive", "confidence": confidence}]
    assert [line[:3] for line in bad] == ["400"] * 3


def test_the_load_benchmark_runs(walked, tmp_path):
    pytest.importorskip("fastapi")
    flags = [f"--model={walked[0]}/runs/reviews", "--dataset=sample", "--seconds=1"]
    run(
        ROOT,
        sys.executable,
        "-m",
        "experiments.speed.serve_load",
        *flags,
        f"--output_dir={tmp_path}",
    )
    predicting, empty = rows_of(tmp_path / "serve_load.csv")
    assert min(int(predicting["requests"]), int(empty["requests"])) >= 32
    assert (predicting["errors"], predicting["different"]) == ("0", "0")


@pytest.mark.skipif(not hasattr(os, "wait4"), reason="measures memory with wait4")
def test_the_scaling_benchmark_runs(tmp_path):
    command = [
        sys.executable,
        "-m",
        "experiments.speed.scaling",
        "--quick",
        f"--output_dir={tmp_path}",
    ]
    assert "one of 20,000 words" in subprocess.check_output(command, cwd=ROOT, text=True)
    rows = rows_of(tmp_path / "scaling.csv")
    assert [row["command"] for row in rows] == ["run"] * 2 + ["predict"] * 3
    assert all(float(row["peak_mb"]) > 20 for row in rows)
