"""Models named as hf://OWNER/REPO/FILE, against a mock of the Hub on the loopback address."""

import hashlib
import http.server
import threading
from pathlib import Path

import pytest
from huggingface_hub import constants

from robust_repr import TextClassifier
from robust_repr.errors import InputError
from robust_repr.inference.hub import download_model

MODELS = Path(__file__).parents[1] / "releases" / "0.3.0"
REFERENCE, PATH = "hf://acme/tickets/v1/model.keras", "/acme/tickets/resolve/main/v1/model.keras"


@pytest.fixture
def hub(tmp_path, monkeypatch):
    """The mock's files, as a dict from a URL's path to its content."""
    files = {PATH: (MODELS / "robust_cnn.keras").read_bytes()}

    class Handler(http.server.BaseHTTPRequestHandler):
        def do_HEAD(self):
            content = files.get(self.path, b"")
            self.send_response(200 if content else 404)
            self.send_header("Content-Length", str(len(content)))
            self.send_header("ETag", hashlib.sha256(content).hexdigest())
            self.send_header("X-Repo-Commit", hashlib.sha1(content).hexdigest())
            if not content:
                self.send_header("X-Error-Code", "EntryNotFound")
            self.end_headers()

        def do_GET(self):
            self.do_HEAD()
            self.wfile.write(files.get(self.path, b""))

        def log_message(self, *_):
            pass

    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        address = f"http://127.0.0.1:{server.server_port}"
        template = address + "/{repo_id}/resolve/{revision}/{filename}"
        monkeypatch.setattr(constants, "ENDPOINT", address)
        monkeypatch.setattr(constants, "HUGGINGFACE_CO_URL_TEMPLATE", template)
        monkeypatch.setattr(constants, "HF_HUB_CACHE", str(tmp_path / "cache"))
        monkeypatch.setattr(constants, "HF_HUB_OFFLINE", False)
        monkeypatch.setattr(constants, "HF_HUB_DISABLE_IMPLICIT_TOKEN", True)
        monkeypatch.delenv("ROBUST_REPR_OFFLINE", raising=False)
        yield files
        server.shutdown()


def test_a_changed_file_is_fetched_again_and_the_cache_serves_offline(hub, monkeypatch):
    assert download_model(REFERENCE).read_bytes() == hub[PATH]
    hub[PATH] = b"newer"
    assert download_model(REFERENCE).read_bytes() == b"newer"
    hub[PATH] = b"newest"
    monkeypatch.setenv("ROBUST_REPR_OFFLINE", "1")
    assert download_model(REFERENCE).read_bytes() == b"newer"
    with pytest.raises(InputError, match="not cached"):
        download_model("hf://acme/tickets/other.keras")


def test_a_revision_can_be_named(hub):
    hub["/acme/tickets/resolve/v2/model.keras"] = b"tagged"
    assert download_model("hf://acme/tickets@v2/model.keras").read_bytes() == b"tagged"


@pytest.mark.parametrize(
    ("reference", "cause"),
    [
        ("hf://acme/tickets", "OWNER/REPO/FILE"),
        ("hf://acme/tickets/../model.keras", "OWNER/REPO/FILE"),
        ("hf://acme/tickets/absent.keras", "404.*Check the name"),
    ],
)
def test_a_bad_reference_gets_one_line(hub, reference, cause):
    with pytest.raises(InputError, match=cause) as caught:
        download_model(reference)
    assert "\n" not in str(caught.value)


def test_python_and_the_commands_load_a_model_from_the_hub(hub, cli, tmp_path):
    data, model = tmp_path / "data.csv", f"--model={REFERENCE}"
    data.write_text("text,label\ngreat food,positive\nterrible service,negative\n")
    [label] = TextClassifier.load(MODELS / "robust_cnn.keras").predict(["great food"])
    assert TextClassifier.load(REFERENCE).predict(["great food"]) == [label]
    assert f"great food,positive,{label}," in cli("predict", model, f"--data={data}")[1]
    status, _, err = cli("export", model, "--format=package", "--name=a", f"--output={tmp_path}")
    assert status == 0, err
    flags = f"--data={data}", "--noise=typo", f"--output_dir={tmp_path / 'audit'}"
    status, _, err = cli("audit", model, *flags)
    assert status == 0, err
