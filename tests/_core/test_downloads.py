"""Files from huggingface.co, with its client's two calls mocked."""

import hashlib
import warnings
from types import SimpleNamespace
from unittest.mock import MagicMock

import huggingface_hub
import pytest
from huggingface_hub import constants, errors

from robust_repr._core import downloads
from robust_repr._core.downloads import DownloadError, Pin, hub_file
from robust_repr.errors import InputError, InputWarning
from robust_repr.settings import Settings
from robust_repr.vectors import load_vectors
from robust_repr.vectors.loading import HUB_SOURCES

COMMIT = "c" * 40


@pytest.fixture
def hub(tmp_path, monkeypatch):
    """`served` maps a revision to its content; any other raises `error`."""
    state = SimpleNamespace(served={}, asked=[], error=OSError("No route\nand a long story"))

    def cached(repository, name, revision):
        path = tmp_path / revision / name
        return str(path) if path.is_file() else None

    def download(repository, name, revision):
        state.asked.append(revision)
        if revision not in state.served:
            raise state.error
        (tmp_path / revision).mkdir()
        (tmp_path / revision / name).write_bytes(state.served[revision])
        return cached(repository, name, revision)

    monkeypatch.delenv("ROBUST_REPR_OFFLINE", raising=False)
    monkeypatch.setattr(constants, "HF_HUB_OFFLINE", False)
    monkeypatch.setattr(huggingface_hub, "try_to_load_from_cache", cached)
    monkeypatch.setattr(huggingface_hub, "hf_hub_download", download)
    pin = Pin(COMMIT, {"file": hashlib.sha256(b"published").hexdigest()})
    monkeypatch.setitem(downloads.PINS, "some/model", pin)
    return state


def test_every_default_model_is_pinned():
    assert {*HUB_SOURCES.values(), Settings().pretrained} <= set(downloads.PINS)


def test_a_pinned_model_does_not_follow_main(hub):
    hub.served = {COMMIT: b"published", "main": b"newer"}
    assert [hub_file("some/model", "file").read_bytes() for _ in range(2)] == [b"published"] * 2
    assert hub.asked == [COMMIT]


def test_a_mirror_of_main_alone_serves_a_pinned_model_once(hub):
    hub.error.response = SimpleNamespace(status_code=404)
    hub.served = {"main": b"published"}
    with warnings.catch_warnings(action="error"):
        assert [hub_file("some/model", "file").read_bytes() for _ in range(2)] == [b"published"] * 2
    assert hub.asked == [COMMIT, "main"]


def test_a_mirror_whose_main_has_moved_on_is_pointed_out(hub):
    hub.error.response = SimpleNamespace(status_code=404)
    hub.served = {"main": b"newer"}
    with pytest.warns(InputWarning, match=f"results may differ.*--revision {COMMIT}"):
        assert hub_file("some/model", "file").read_bytes() == b"newer"


def test_a_hub_that_is_down_is_asked_once(hub):
    hub.error.response = SimpleNamespace(status_code=503)
    with pytest.raises(DownloadError):
        hub_file("some/model", "file")
    assert hub.asked == [COMMIT]


def test_a_damaged_copy_of_the_pinned_commit_is_refused(hub):
    hub.served = {COMMIT: b"publ"}
    with pytest.raises(DownloadError, match="damaged; delete it"):
        hub_file("some/model", "file")


@pytest.mark.parametrize(
    ("error", "cause"),
    [
        (errors.GatedRepoError("403\n\nGated", response=MagicMock()), "gated.*HF_TOKEN"),
        (errors.RepositoryNotFoundError("401\n\nAbsent", response=MagicMock()), "no such model"),
        (errors.EntryNotFoundError("404\n\nAbsent"), "no such file"),
        (errors.LocalEntryNotFoundError("No route"), "No route; check the network"),
    ],
)
def test_a_failure_names_its_cause_and_the_way_out(hub, error, cause):
    hub.error = error
    with pytest.raises(DownloadError, match=cause):
        hub_file("other/model", "file")


def test_the_clients_own_offline_switch_is_named(hub, monkeypatch):
    monkeypatch.setattr(constants, "HF_HUB_OFFLINE", True)
    with pytest.raises(DownloadError, match="not cached, and HF_HUB_OFFLINE"):
        hub_file("other/model", "file")


@pytest.mark.parametrize("source", HUB_SOURCES)
def test_unavailable_vectors_name_the_address_and_the_way_out(hub, monkeypatch, source):
    monkeypatch.setenv("ROBUST_REPR_OFFLINE", "1")
    with pytest.raises(InputError, match="/tokenizer.json.*ROBUST_REPR_OFFLINE.*--vectors=none"):
        load_vectors(source, ["good"])
    assert not hub.asked
    monkeypatch.setenv("ROBUST_REPR_OFFLINE", "false")
    with pytest.raises(InputError, match=r"\(No route\).*--vectors=none"):
        load_vectors(source, ["good"])
