import hashlib
import http.server
import subprocess
import sys
import threading
from collections import Counter

import pytest

from robust_repr.data import downloads
from robust_repr.data.corpora import check_datasets, count_splits, load_splits, load_test_examples
from robust_repr.data.splits import copies_of_earlier
from robust_repr.errors import InputError, InputWarning

CONTENT = b"".join(b"%d caf\xe9 \x85 number %d\n" % (i % 2, i) for i in range(200))


@pytest.fixture
def mirror(tmp_path, monkeypatch):
    """A server on loopback that stands in for the home of MR, and an empty cache."""

    class Handler(http.server.BaseHTTPRequestHandler):
        status, body, length, requests = 200, CONTENT, len(CONTENT), []

        def do_GET(self):
            self.requests.append(self.path)
            self.send_response(self.status)
            self.send_header("Content-Length", str(self.length))
            self.end_headers()
            self.wfile.write(self.body)

        def log_message(self, *_):
            pass

    server = http.server.HTTPServer(("127.0.0.1", 0), Handler)
    threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
    for name in ("ROBUST_REPR_DATA", "ROBUST_REPR_OFFLINE"):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    monkeypatch.setenv("ROBUST_REPR_MIRROR", f"http://127.0.0.1:{server.server_port}/data/")
    monkeypatch.setattr(downloads.pooch, "os_cache", lambda name: tmp_path / "cache")
    monkeypatch.setitem(downloads.SHA256, "rt-polarity.all", hashlib.sha256(CONTENT).hexdigest())
    yield Handler
    server.shutdown()
    server.server_close()


def test_a_corpus_is_downloaded_once(mirror):
    first, second = load_splits("mr"), load_splits("mr")
    assert first == second
    assert mirror.requests == ["/data/rt-polarity.all"]
    assert sum(len(split.test) for split in first) == 200
    assert first[0].test.texts[0].startswith("café … number")


@pytest.mark.parametrize(
    ("fault", "cause"),
    [
        ({"body": CONTENT[:500]}, "IncompleteRead"),
        ({"body": CONTENT.upper()}, "wrong checksum"),
        ({"status": 404}, "404"),
    ],
)
def test_a_failed_download_names_its_cause_and_leaves_nothing(mirror, tmp_path, fault, cause):
    for name, value in fault.items():
        setattr(mirror, name, value)
    with pytest.raises(InputError, match=f"{cause}.*--data_dir"):
        load_splits("mr")
    assert not [path for path in tmp_path.rglob("*") if path.is_file()]
    mirror.status, mirror.body = 200, CONTENT
    assert len(load_splits("mr")) == 10


def test_an_intent_set_has_its_own_folder_and_address(mirror, tmp_path, monkeypatch):
    name = "banking77/test.csv"
    mirror.body = b'text,category\r\n"Lost,\nor stolen",card\r\n'
    mirror.length = len(mirror.body)
    monkeypatch.setitem(downloads.SHA256, name, hashlib.sha256(mirror.body).hexdigest())
    found = load_test_examples("banking77")
    assert (found.texts, found.labels) == (["Lost,\nor stolen"], ["card"])
    assert mirror.requests == [f"/data/{name}"]

    monkeypatch.setenv("ROBUST_REPR_OFFLINE", "1")
    monkeypatch.delenv("ROBUST_REPR_MIRROR")
    with pytest.raises(InputError, match=r"clinc/oos-eval/\w+/data/data_full.json"):
        load_splits("clinc150")
    (tmp_path / "clinc150").mkdir()
    (tmp_path / "clinc150" / "data_full.json").write_text("[]")
    with pytest.warns(InputWarning, match="differs"), pytest.raises(InputError, match="Replace"):
        load_splits("clinc150", data_dir=tmp_path)


def test_a_damaged_cache_is_replaced(mirror):
    downloads.fetch("rt-polarity.all").write_bytes(b"0 cut")
    assert downloads.fetch("rt-polarity.all").read_bytes() == CONTENT


def test_offline_names_the_file_and_its_address(mirror, monkeypatch):
    monkeypatch.setenv("ROBUST_REPR_OFFLINE", "1")
    with pytest.raises(InputError, match=r"http://127.0.0.1:\d+/data/rt-polarity.all"):
        load_splits("mr")
    assert not mirror.requests


def test_a_given_folder_comes_before_a_download(mirror, tmp_path, monkeypatch):
    (tmp_path / "rt-polarity.all").write_bytes(CONTENT)
    monkeypatch.setenv("ROBUST_REPR_DATA", str(tmp_path / "absent"))
    assert len(load_splits("mr", folds=2, data_dir=tmp_path)) == 2
    with pytest.raises(InputError, match="ROBUST_REPR_DATA names .*absent"):
        load_splits("mr")
    (tmp_path / "rt-polarity.all").write_bytes(b"0 fine\n<html>\n")
    with pytest.warns(InputWarning, match="differs"), pytest.raises(InputError, match="line 2"):
        load_splits("mr", data_dir=tmp_path)
    assert not mirror.requests


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (("imdb",), "--dataset must be one of"),
        (("mr", "imdb"), "--test_dataset must be one of"),
        (("mr", "sst"), "share sentences"),
        (("sst5", "mr"), "share sentences"),
        (("subj", "cr"), "labels differ"),
        (("sst3", "sst5"), "labels differ"),
        (("banking77", "clinc150"), "labels differ"),
        (("mr", None, 0), "--folds"),
        (("mr", None, 11), "--folds"),
    ],
)
def test_bad_choices_are_refused(arguments, cause):
    with pytest.raises(InputError, match=cause):
        check_datasets(*arguments)


def test_checking_flags_imports_nothing_heavy():
    code = "import sys, robust_repr.data.corpora; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert "robust_repr.data.corpora" in loaded
    assert not {"numpy", "pandas", "pooch", "sklearn"} & set(loaded)


def test_the_sample_has_one_fixed_split():
    [split] = load_splits("sample", seed=3)
    assert (len(split.train), len(split.validation), len(split.test)) == (288, 32, 80)
    assert Counter(split.test.labels) == {"negative": 40, "positive": 40}
    assert not copies_of_earlier(split.train, split.test)
    assert split.test == load_test_examples("sample")


@pytest.mark.parametrize(
    ("name", "sizes"),
    [
        ("mr", {"negative": 5331, "positive": 5331}),
        ("subj", {"subjective": 5000, "objective": 5000}),
        ("cr", {"negative": 1368, "positive": 2407}),
    ],
)
def test_folds_test_every_row_once(corpora, name, sizes):
    splits = load_splits(name)
    everything = list(range(1, sum(sizes.values()) + 1))
    assert sorted(row for split in splits for row in split.test.rows) == everything
    for split in splits:
        assert sorted(split.train.rows + split.validation.rows + split.test.rows) == everything
        for label, size in sizes.items():
            assert abs(split.test.labels.count(label) - 0.1 * size) < 1
            assert abs(split.validation.labels.count(label) - 0.09 * size) < 1.1
    assert load_splits(name, folds=2) == splits[:2]
    assert load_splits(name, folds=1, seed=1)[0].test.rows != splits[0].test.rows


@pytest.mark.parametrize(
    ("name", "other", "sizes", "classes"),
    [
        ("sst", None, (6920, 872, 1821), 2),
        ("sst3", None, (8544, 1101, 2210), 3),
        ("sst5", None, (8544, 1101, 2210), 5),
        ("banking77", None, (9003, 1000, 3080), 77),
        ("clinc150", None, (15100, 3100, 5500), 151),
        ("mr", "cr", (9596, 1066, 3775), 2),
        ("cr", "mr", (3397, 378, 10662), 2),
        ("sst", "cr", (6920, 872, 3775), 2),
        ("cr", "sst", (3397, 378, 1821), 2),
    ],
)
def test_single_splits(corpora, name, other, sizes, classes):
    [split] = load_splits(name, test_dataset=other)
    assert count_splits(name, other) == 1
    assert (len(split.train), len(split.validation), len(split.test)) == sizes
    assert len(set(split.train.labels)) == classes
    assert split.test_dataset == (other or name)


def test_three_classes_agree_with_binary_sst(corpora):
    binary, three = load_test_examples("sst"), load_test_examples("sst3")
    polar = [pair for pair in zip(three.texts, three.labels, strict=True) if pair[1] != "neutral"]
    assert sorted(polar) == sorted(zip(binary.texts, binary.labels, strict=True))
