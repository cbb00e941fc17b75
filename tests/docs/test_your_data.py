"""Runs the commands and code of docs/your-data.md, and the scaling benchmark."""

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

REQUEST = """
import sys, threading, http.client, wsgiref.simple_server
sys.modules["robust_repr"] = None
from app import application

server = wsgiref.simple_server.make_server("127.0.0.1", 0, application)
threading.Thread(target=server.handle_request, daemon=True).start()
connection = http.client.HTTPConnection("127.0.0.1", server.server_port)
connection.request("POST", "/", '["Lovely staff and a great view"]')
print(connection.getresponse().read().decode())
"""


def blocks(language):
    page = (ROOT / "docs" / "your-data.md").read_text(encoding="utf-8")
    return re.findall(rf"```{language}\n(.*?)```", page, re.DOTALL)


def test_the_page_leads_from_a_file_to_a_served_model(tmp_path):
    pytest.importorskip("tf2onnx")
    shutil.copy(SAMPLE, tmp_path / "reviews.csv")
    environment = {**os.environ, "PYTHON": sys.executable, "PYTHONPATH": str(ROOT)}

    def run(*command, folder=tmp_path):
        return subprocess.check_output(command, cwd=folder, env=environment, text=True)

    prelude = 'robust-repr() { "$PYTHON" -m robust_repr "$@"; }\n'
    _, piped, _, _ = (
        run("bash", "-ec", prelude + block.replace("repr run", "repr run --vectors=none"))
        for block in blocks("sh")
    )
    [answer] = csv.DictReader(piped.splitlines())
    assert answer["label"] == "positive"
    confidence = pytest.approx(float(answer["confidence"]), abs=1e-4)
    with open(tmp_path / "labelled.csv", encoding="utf-8") as file:
        rows = list(csv.DictReader(file))
    assert len(rows) == 400 and {"input_label", "label", "label_2"} < set(rows[0])

    from_python, app, from_savedmodel = blocks("python")
    assert run(sys.executable, "-c", from_python) == "positive\n"
    assert json.loads(run(sys.executable, "-c", from_savedmodel))[0][1] == confidence
    (tmp_path / "served" / "app.py").write_text(app)
    served = run(sys.executable, "-c", REQUEST, folder=tmp_path / "served")
    assert json.loads(served) == [{"label": "positive", "confidence": confidence}]


@pytest.mark.skipif(not hasattr(os, "wait4"), reason="measures memory with wait4")
def test_the_scaling_benchmark_runs(tmp_path):
    command = [sys.executable, "-m", "experiments.scaling", "--quick", f"--output_dir={tmp_path}"]
    assert "one of 20,000 words" in subprocess.check_output(command, cwd=ROOT, text=True)
    with open(tmp_path / "scaling.csv") as file:
        rows = list(csv.DictReader(file))
    assert [row["command"] for row in rows] == ["run"] * 2 + ["predict"] * 3
    assert all(float(row["peak_mb"]) > 20 for row in rows)
