"""`--vectors=word2vec` and `glove`, against a server on loopback."""

import gzip
import hashlib
import http.server
import threading

import numpy as np
import pytest
import requests

from robust_repr.errors import InputError
from robust_repr.vectors import load_vectors, loading

NAME = "word2vec-google-news-300"
CONTENT = gzip.compress(b"1 2\nGood " + np.array([3, 4], "<f4").tobytes())


@pytest.fixture
def server(tmp_path, monkeypatch):
    class Handler(http.server.BaseHTTPRequestHandler):
        body, paths = CONTENT, []

        def do_GET(self):
            self.paths.append(self.path)
            self.send_response(200)
            self.send_header("Content-Length", str(len(self.body)))
            self.end_headers()
            self.wfile.write(self.body)

        def log_message(self, *_):
            pass

    listener = http.server.HTTPServer(("127.0.0.1", 0), Handler)
    threading.Thread(target=listener.serve_forever, args=(0.01,), daemon=True).start()
    monkeypatch.delenv("ROBUST_REPR_OFFLINE", raising=False)
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    monkeypatch.setenv("GENSIM_DATA_DIR", str(tmp_path))
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path))
    monkeypatch.setattr(loading, "BASE_URL", f"http://127.0.0.1:{listener.server_port}")
    monkeypatch.setitem(loading.MD5, NAME, hashlib.md5(CONTENT).hexdigest())
    yield Handler
    listener.shutdown()
    listener.server_close()


def files_in(folder):
    return [path for path in folder.rglob("*") if path.is_file()]


def test_vectors_are_downloaded_once_and_standard_output_is_left_alone(server, tmp_path, capsys):
    for _ in range(2):
        np.testing.assert_allclose(load_vectors("word2vec", ["good"]).matrix, [[1.8, 2.4]], 1e-6)
    assert server.paths == [f"/{NAME}/{NAME}.gz"]
    assert capsys.readouterr().out == ""
    assert not (tmp_path / NAME).exists()  # gensim would take that for a download of its own.


def test_the_copy_that_gensim_downloaded_is_used(server, tmp_path):
    (tmp_path / NAME).mkdir()
    (tmp_path / NAME / f"{NAME}.gz").write_bytes(CONTENT)
    assert load_vectors("word2vec", ["good"]).words == ["good"]
    assert not server.paths


def test_a_wrong_file_is_refused_and_removed(server, tmp_path):
    with pytest.raises(InputError, match="glove-wiki.*wrong checksum.*--vectors=none"):
        load_vectors("glove", ["good"])
    assert not files_in(tmp_path)


def test_an_interrupted_download_leaves_nothing(server, tmp_path, monkeypatch):
    def interrupted(*_, **__):
        yield CONTENT[:10]
        assert files_in(tmp_path)
        raise KeyboardInterrupt

    monkeypatch.setattr(requests.Response, "iter_content", interrupted)
    with pytest.raises(KeyboardInterrupt):
        load_vectors("word2vec", ["good"])
    assert not files_in(tmp_path)


@pytest.mark.parametrize("value", ["", "0", "false", "False", "no", "off"])
def test_offline_can_be_switched_off(server, monkeypatch, value):
    monkeypatch.setenv("ROBUST_REPR_OFFLINE", value)
    assert load_vectors("word2vec", ["good"]).words == ["good"]


@pytest.mark.parametrize("value", ["1", "true", "yes"])
def test_offline_names_the_address_and_the_way_out(server, monkeypatch, value):
    monkeypatch.setenv("ROBUST_REPR_OFFLINE", value)
    with pytest.raises(InputError, match="http://127.*ROBUST_REPR_OFFLINE.*--vectors=none"):
        load_vectors("word2vec", ["good"])
    assert not server.paths
