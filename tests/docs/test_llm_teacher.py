"""The example of the guide on LLM teachers, against an awkward mock of the API on loopback."""

import csv
import http.server
import json
import re
import runpy
import shlex
import shutil
import threading
from pathlib import Path

import pytest

from robust_repr.data.corpora import SAMPLE
from robust_repr.errors import InputWarning
from robust_repr.fitting.distillation.oracle import MOST_RECHECKED, Oracle
from robust_repr.inference.tasks import SingleLabel
from tests.docs.test_guides import cheaper

PAGE = (Path(__file__).parents[2] / "docs" / "guides" / "llm-teacher.md").read_text("utf-8")
with open(SAMPLE, encoding="utf-8-sig") as file:
    TRUTH = {row["text"]: row["label"] for row in csv.DictReader(file)}
TEXTS = list(TRUTH)[:60]
ODD = {TEXTS[3]: "Neutral", TEXTS[20]: None}


class Endpoint(http.server.BaseHTTPRequestHandler):
    """Limits every fifth request, refuses `temperature`, and under /other calls all positive."""

    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        text = body["messages"][0]["content"].partition("\n\n")[2]
        self.server.requests += 1
        status = 429 if self.server.requests % 5 == 0 else 400 if "temperature" in body else 200
        self.server.paid += [text] * (status == 200)
        self.send_response(status)
        self.send_header("Retry-After", "0")
        self.end_headers()
        label = "positive" if self.path.startswith("/other") else TRUTH[text]
        message = {"content": ODD.get(text, f"**{label.title()}**")}
        self.wfile.write(json.dumps({"choices": [{"message": message}]}).encode())

    def log_message(self, *_):
        pass


@pytest.fixture
def api(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("llm.py").write_text(*re.findall(r"```python\n(# llm.py.*?)```", PAGE, re.DOTALL))
    with http.server.HTTPServer(("127.0.0.1", 0), Endpoint) as server:
        server.requests, server.paid = 0, []
        server.url = f"http://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        monkeypatch.setenv("OPENAI_BASE_URL", server.url)
        monkeypatch.setenv("OPENAI_API_KEY", "none")
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        monkeypatch.setenv("ROBUST_REPR_CACHE", str(tmp_path / "cache"))
        yield server
        server.shutdown()


def test_the_example_retries_pays_once_and_notices_another_endpoint(api, monkeypatch):
    def labels():
        task = SingleLabel(["negative", "positive"])
        with pytest.warns(InputWarning, match="Skipped 2 of 60"):
            answers = Oracle("llm", runpy.run_path("llm.py")["label"], task, 0).answers(TEXTS)
        return {text: task.labels[row.argmax()] for text, row in answers.items()}

    expected = {text: TRUTH[text] for text in TEXTS if text not in ODD}
    assert labels() == expected and api.paid == TEXTS
    assert labels() == expected and len(api.paid) <= len(TEXTS) + MOST_RECHECKED + len(ODD)
    monkeypatch.setenv("OPENAI_BASE_URL", f"{api.url}/other")
    assert labels() == dict.fromkeys(expected, "positive") != expected


@pytest.mark.slow
def test_the_guides_commands_train_a_model(api, cli):
    shutil.copy(SAMPLE, "reviews.csv")
    Path("texts.txt").write_text("\n".join(list(TRUTH)[:120]), encoding="utf-8")
    Path("classes.txt").write_text("positive\nnegative\n")
    commands = re.findall(r"^robust-repr run .*", PAGE, re.MULTILINE)
    for number, command in enumerate(commands, 1):
        status, _, notes = cli(*shlex.split(cheaper(command))[1:])
        assert status == 0 and "Skipped" in notes, notes
        assert len(list(Path("runs").glob("*/model.keras"))) == number
    assert len(commands) == 2
