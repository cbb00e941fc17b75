"""Runs the commands and code of your-data.md, serving.md and teacher.md, and their benchmarks."""

import csv
import http.server
import json
import os
import re
import shutil
import subprocess
import sys
import threading
from pathlib import Path

import pytest

from robust_repr.data.corpora import SAMPLE

ROOT = Path(__file__).parents[2]
pytestmark = pytest.mark.slow

ENVIRONMENT = {**os.environ, "PYTHONPATH": str(ROOT), "no_proxy": "127.0.0.1"}


def blocks(page, language):
    text = (ROOT / "docs" / page).read_text(encoding="utf-8")
    return re.findall(rf"```{language}\n(.*?)```", text, re.DOTALL)


def bash(block):
    """The block as a command line, with this Python, no download and a brief student."""
    block = re.sub(r"repr (run|suspects|suggest)", r"\g<0> --vectors=none", block)
    block = block.replace("repr run", "repr run --teacher_texts=2000")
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
    (folder / "new.txt").write_text(
        "".join(f"a {word} stay\n" for word in ("fine", "grim", "long"))
    )
    printed = [run(folder, *bash(block)) for block in blocks("your-data.md", "sh")[:-2]]
    [answer] = csv.DictReader(printed[1].splitlines())
    assert answer["label"] == "positive"
    return folder, printed, pytest.approx(float(answer["confidence"]), abs=1e-4)


def test_from_a_file_to_decisions(walked):
    folder, (trained, *_, explained, suspected, _, compared), _ = walked
    assert "TF-IDF" in trained and "When not to answer" in trained
    labelled, routed = rows_of(folder / "labelled.csv"), rows_of(folder / "routed.csv")
    assert len(labelled) == 400 and {"input_label", "label", "label_2"} < set(labelled[0])
    assert {row["label"] for row in routed} == {"", "negative", "positive"}
    assert all(row["suggestion_2"] for row in routed)
    assert "terrbile (terrible)" in explained
    assert suspected.startswith(f"{len(rows_of(folder / 'suspects.csv'))} of 400 rows")
    assert len(rows_of(folder / "next.csv")) == 3 and "on the same texts (95% interval" in compared
    assert (folder / "complaints.jsonl").read_text().count('"label": "negative"') >= 190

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


def test_the_wheel_and_the_exports_give_the_same_answer(walked):
    pytest.importorskip("tf2onnx")
    folder, _, confidence = walked
    for command in blocks("serving.md", "sh"):
        run(folder, *bash(command))
    from_wheel, *from_exports = blocks("serving.md", "python")
    shutil.unpack_archive(next(folder.glob("dist/*.whl")), folder / "unpacked", "zip")
    assert run(folder / "unpacked", sys.executable, "-c", from_wheel) == "positive\n"
    for code in from_exports:
        assert json.loads(run(folder, sys.executable, "-c", code))[0][1] == confidence


def test_an_llm_teaches_and_a_killed_run_pays_only_for_the_batch_in_flight(tmp_path):
    truth, asked = {row["text"]: row["label"] for row in rows_of(SAMPLE)}, []

    class Endpoint(http.server.BaseHTTPRequestHandler):
        def do_POST(self):
            body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            asked.append(body["messages"][0]["content"].partition("\n\n")[2])
            if len(asked) == 100:
                return process.kill()
            self.send_response(200)
            self.end_headers()
            answer = {"message": {"content": f"{truth[asked[-1]].title()}."}}
            self.wfile.write(json.dumps({"choices": [answer]}).encode())

    (tmp_path / "llm.py").write_text(*blocks("teacher.md", "python"))
    (tmp_path / "classes.txt").write_text("positive\nnegative\n")
    flags = (
        f"--classes=classes.txt --unlabelled={SAMPLE} --teacher=llm.py:label --teacher_queries=200"
    )
    command = bash(f"exec robust-repr run {flags} --dimension=16 --output_dir=out")
    with http.server.HTTPServer(("127.0.0.1", 0), Endpoint) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        service = {
            "OPENAI_BASE_URL": f"http://127.0.0.1:{server.server_port}",
            "OPENAI_API_KEY": "none",
            "ROBUST_REPR_CACHE": str(tmp_path),
        }
        for status in (-9, 0):
            process = subprocess.Popen(command, cwd=tmp_path, env=ENVIRONMENT | service)
            assert process.wait() == status
        server.shutdown()
    assert (len(set(asked)), len(asked)) == (200, 200 + 100 % 32)
    assert (tmp_path / "out" / "model.keras").is_file()


def test_the_load_benchmark_runs(walked, tmp_path):
    pytest.importorskip("fastapi")
    flags = [f"--model={walked[0]}/runs/reviews", f"--texts={SAMPLE}", "--seconds=1"]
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
