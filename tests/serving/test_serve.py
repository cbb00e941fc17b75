import asyncio
import json
import random
import socket
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pandas as pd
import psutil
import pytest

from robust_repr import TextClassifier
from robust_repr.data.corpora import SAMPLE
from robust_repr.inference.model_file import load_predictor
from robust_repr.inference.predictor import Predictor
from robust_repr.serving import Limits
from tests.auditing.test_audit_our_models import STORED, selecting

pytestmark = pytest.mark.slow
httpx = pytest.importorskip("httpx")

TEXTS = [*pd.read_csv(SAMPLE).text[::10], "", "the", "terrbile 😊 服务"]
BANK_WORDS = "change pin lost card transfer fee cash euro refund limit account verify deposit loan"


@pytest.fixture(scope="module")
def client(address):
    with httpx.Client(base_url=address, trust_env=False, timeout=60) as opened:
        yield opened


def connect(address):
    return socket.create_connection(("127.0.0.1", httpx.URL(address).port), timeout=30)


def head(length):
    return f"POST /predict HTTP/1.1\r\nHost: x\r\nContent-Length: {length}\r\n".encode()


def test_it_answers_as_the_classifier_does(client, run):
    classifier = TextClassifier.load(run)
    pairs = zip(classifier.predict(TEXTS), classifier.predict_proba(TEXTS).max(axis=1), strict=True)
    expected = [{"label": a, "confidence": pytest.approx(b, abs=1e-5)} for a, b in pairs]
    expected[TEXTS.index("")]["label"] = None
    assert client.post("/predict", json={"texts": TEXTS}).json() == {"predictions": expected}
    assert client.post("/predict", json={"texts": []}).json() == {"predictions": []}
    assert client.get("/health").json() == {"status": "ok"}


def test_precision_suggestions_and_explanations(client, run):
    classifier = TextClassifier.load(run)
    body = {"texts": TEXTS, "precision": 99, "top_k": 5, "explain": True}
    answer = client.post("/predict", json=body).json()
    with pytest.warns(UserWarning) as caught:
        labels = classifier.predict(TEXTS, precision=99).tolist()
    rows = answer["predictions"]
    assert None in labels and [row["label"] for row in rows] == labels
    assert answer["warning"] == str(caught[0].message)
    assert [row["suggestions"][0]["label"] for row in rows] == classifier.predict(TEXTS).tolist()
    assert {len(row["suggestions"]) for row in rows} == {2}
    [table] = classifier.explain(TEXTS[-1:])
    expected = [pytest.approx(word, abs=1e-4) for word in table.to_dict("records")]
    assert rows[-1]["explanation"]["words"] == expected


@pytest.mark.parametrize(
    ("body", "status", "cause"),
    [
        ('"lost card"', 422, "The body: Input should be an object"),
        ('{"texts": "lost card"}', 422, "texts: Input should be a valid array"),
        ('{"texts": ["a", 7]}', 422, "texts.1"),
        ('{"texts": ["a"], "topk": 2}', 422, "topk"),
        ('{"texts": ["a"], "top_k": 0}', 422, "top_k"),
        ('{"texts": ["a"], "precision": 0.95}', 422, "precision"),
        ('{"texts": ["a"], "precision": NaN}', 422, "precision"),
        ('{"texts": ["a"], "recall": {"nothing": 90}}', 422, "the labels are"),
        ("", 422, "Invalid JSON"),
        ("[" * 100_000, 422, "Invalid JSON"),
        (json.dumps({"texts": ["a"] * 1001}), 413, "--max_texts"),
        (json.dumps({"texts": ["a " * 5001], "explain": True}), 413, "--max_explained"),
        (json.dumps({"texts": ["a" * 1_000_000]}), 413, "--max_bytes"),
        (iter([b" " * 600_000] * 2), 413, "--max_bytes"),
    ],
    ids=lambda value: value[:30] if isinstance(value, str) else None,
)
def test_bad_input_is_refused_with_its_cause(client, body, status, cause):
    response = client.post("/predict", content=body)
    assert response.status_code == status and cause in response.json()["detail"]


def test_half_a_character_and_a_byte_order_mark_are_labelled(client):
    for body in (b'{"texts": ["lovely \\ud83d"]}', b'\xef\xbb\xbf{"texts": ["lovely \xff"]}'):
        assert client.post("/predict", content=body).json()["predictions"][0]["label"] == "positive"


def test_a_recall_says_what_precision_to_expect(client):
    answer = client.post("/predict", json={"texts": TEXTS, "recall": {"positive": 90}}).json()
    assert "precision" in answer["note"]


def test_workers_share_their_counts_stalled_clients_go_and_drift_shows(serving):
    with serving("--workers=2", "--timeout=1") as (process, address):

        def ask(route, **body):
            method = "POST" if body else "GET"
            return httpx.request(
                method, address + route, json=body or None, trust_env=False, timeout=90
            )

        for _ in range(10):
            assert ask("/predict", texts=["a lovely zebra", ""]).status_code == 200
        counts = ask("/metrics").text
        assert 'robust_repr_requests_total{route="/predict",status="200"} 10.0' in counts
        assert "robust_repr_refused_share 0.5" in counts and "zebra" not in counts

        for half in (head(50), head(50) + b"\r\n{"):
            with connect(address) as connection:
                connection.sendall(half)
                assert connection.makefile("rb").read()[9:12] in (b"", b"408")

        words, rng = BANK_WORDS.split(), random.Random(0)
        for _ in range(12):  # Copies of one text would count once.
            ask("/predict", texts=[" ".join(rng.sample(words, 6)) for _ in range(300)])
        health = [ask("/health") for _ in range(12)]
        assert {each.status_code for each in health} == {200}
        assert any("suggest" in each.json().get("drift", "") for each in health)
        workers = psutil.Process(process.pid).children()
        process.terminate()
        assert (process.wait(30), process.stderr.read()) == (0, "")
        assert not [each for each in psutil.wait_procs(workers, 10)[1] if each.status() != "zombie"]


def test_a_request_that_outlasts_the_grace_gets_503(run):
    code = "import sys; from robust_repr.serving import server; server.GRACE_SECONDS = 1\n"
    code += "from robust_repr.cli.main import main; sys.exit(main())"
    command = [sys.executable, "-c", code, "serve", f"--model={run}", "--port=0"]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as process:
        with connect(process.stderr.readline().split()[2]) as connection:
            connection.sendall(head(50) + b"Expect: 100-continue\r\n\r\n")
            assert connection.recv(100).startswith(b"HTTP/1.1 100")
            process.terminate()
            assert connection.makefile("rb").read().startswith(b"HTTP/1.1 503")
        assert process.wait(30) == 0 and process.stderr.read().count("\n") == 1


def test_a_body_that_is_too_large_is_refused_before_it_is_sent(address):
    with connect(address) as connection:
        connection.sendall(head(10**10) + b"\r\n")
        assert connection.recv(100).startswith(b"HTTP/1.1 413")


def test_concurrent_clients_get_their_own_answers(client):
    def ask(text):
        return client.post("/predict", json={"texts": [text]}).json()["predictions"][0]

    texts = [f"{text} wrod{i}" for i, text in enumerate(TEXTS * 3)]
    with ThreadPoolExecutor(16) as pool:
        together = list(pool.map(ask, texts))
    assert together == [pytest.approx(ask(text), abs=1e-5) for text in texts]


def test_work_is_bounded_and_not_only_bytes(run):
    from fastapi.testclient import TestClient

    from robust_repr.serving.app import create_app

    client = TestClient(create_app(load_predictor(run), Limits(max_seconds=1, max_explained=10**6)))
    body = {"texts": ["好" * 40_000]}
    assert client.post("/predict", json=body).status_code == 200
    assert (
        "--max_seconds" in client.post("/predict", json=body | {"explain": True}).json()["detail"]
    )


def test_tiny_requests_that_arrive_together_share_a_call_and_keep_their_answers(run, monkeypatch):
    from robust_repr.serving.app import create_app

    options = [{}, {"top_k": 2}, {"recall": {"no such label": 90}}]
    bodies = [{"texts": TEXTS[i : i + i % 4], **options[i % 3]} for i in range(24)]
    calls, classify = [], Predictor.classify

    def counted(self, texts, policy):
        calls.append(texts)
        return classify(self, texts, policy)

    async def ask():
        transport = httpx.ASGITransport(create_app(load_predictor(run), Limits()))
        async with httpx.AsyncClient(transport=transport, base_url="http://x") as client:
            alone = [await client.post("/predict", json=body) for body in bodies]
            calls.clear()
            return alone, await asyncio.gather(*(client.post("/predict", json=b) for b in bodies))

    monkeypatch.setattr(Predictor, "classify", counted)
    monkeypatch.setenv("ROBUST_REPR_COMPILE", "1")
    with ThreadPoolExecutor(1) as pool:  # A browser's event loop may be running in this thread.
        alone, together = pool.submit(asyncio.run, ask()).result()
    assert [reply.status_code for reply in together] == [200, 200, 422] * 8
    assert [reply.json() for reply in together] == [reply.json() for reply in alone]
    assert len(calls) == 2


def test_a_slow_request_holds_up_no_other(run, monkeypatch):
    from fastapi.testclient import TestClient

    from robust_repr.serving.app import create_app

    began, may_end, classify = threading.Event(), threading.Event(), Predictor.classify

    def slowly(self, texts, policy):
        if texts[0] == "slow":
            began.set()
            assert may_end.wait(20)
        return classify(self, texts, policy)

    monkeypatch.setattr(Predictor, "classify", slowly)
    app = create_app(load_predictor(run), Limits())
    with TestClient(app) as client, ThreadPoolExecutor(1) as pool:
        slow = pool.submit(client.post, "/predict", json={"texts": ["slow", "text " * 99_000]})
        assert began.wait(20)
        assert client.post("/predict", json={"texts": ["quick"]}).status_code == 200
        may_end.set()
        assert slow.result().status_code == 200


@pytest.mark.skipif(sys.platform != "linux", reason="reads the process's memory maps")
def test_it_runs_without_tensorflow_and_sigterm_finishes_what_is_in_flight(serving):
    body = b'{"texts": ["a lovely room"]}'
    with serving() as (process, address), connect(address) as connection:
        connection.sendall(head(len(body)) + b"Expect: 100-continue\r\n\r\n")
        assert connection.recv(100).startswith(b"HTTP/1.1 100")
        mapped = " ".join(each.path for each in psutil.Process(process.pid).memory_maps())
        assert "numba" in mapped and "tensorflow" not in mapped
        process.terminate()
        time.sleep(1)
        connection.sendall(body)
        response = connection.makefile("rb").read()
        assert b"200 OK" in response and b'"label":"positive"' in response
        assert (process.wait(30), process.stderr.read()) == (0, "")


def test_a_port_in_use_and_a_missing_extra_get_one_line(cli, run, address, monkeypatch):
    status, _, err = cli("serve", f"--model={run}", f"--port={httpx.URL(address).port}")
    assert (status, err.count("\n")) == (2, 1) and "in use. Choose another --port" in err
    monkeypatch.setitem(sys.modules, "uvicorn", None)
    assert '".[serve]"' in cli("serve", f"--model={run}")[2]


def test_schemathesis_finds_no_server_error_and_no_response_off_the_schema(address, tmp_path):
    pytest.importorskip("schemathesis")
    checks = "not_a_server_error,status_code_conformance,response_schema_conformance"
    command = [Path(sys.executable).with_name("schemathesis"), "run", f"{address}/openapi.json"]
    command += [f"--checks={checks}", "--max-examples=40", "--seed=0"]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr


def test_the_estimate_of_work_counts_the_lines_that_selection_must_score():
    from fastapi import HTTPException

    from robust_repr.serving import app, schemas

    model = selecting(load_predictor(STORED / "robust_cnn.keras"))
    body = schemas.PredictRequest(texts=["Hi.\n" * 200] * 1000)
    assert app._Service(model.reading_whole(), Limits()).estimate(body) < Limits().max_seconds
    with pytest.raises(HTTPException, match="max_seconds"):
        app._Service(model, Limits()).estimate(body)
