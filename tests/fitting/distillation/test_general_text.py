import dataclasses
import socket

import numpy as np
import pytest

from robust_repr.data.examples import Examples
from robust_repr.data.tokens import RESERVED, Encoder
from robust_repr.errors import InputWarning
from robust_repr.fitting.distillation import dataset, general_text
from robust_repr.fitting.distillation.members import TrainedMember
from robust_repr.fitting.distillation.teacher import fit_teacher, teacher_sample
from robust_repr.fitting.job import LabelledRows
from robust_repr.fitting.preparation import prepare
from robust_repr.fitting.vocabulary import Vocabulary
from robust_repr.inference.tasks import SingleLabel
from robust_repr.settings import Settings

TASK = SingleLabel(["bad", "good"])


def rows_of(texts):
    label_matrix = TASK.indicator(["good" if "good" in text else "bad" for text in texts])
    return LabelledRows(TASK, texts, label_matrix, np.ones(len(texts)), np.arange(len(texts)) % 5)


class Keywords(TrainedMember):
    name = "keywords"

    def features(self, texts):
        return np.array([[4 * ("bad" in text), 4 * ("good" in text)] for text in texts]).reshape(
            -1, 2
        )


def test_sentences_that_are_being_tested_on_are_dropped(tmp_path, monkeypatch):
    comments = [
        "I liked it a lot. Ok! Thanks for that, [NAME].",
        "What a fine day. We went out again.",
    ]
    (tmp_path / "a.tsv").write_text("".join(f"{each}\t3\tid\n" for each in comments * 2))
    monkeypatch.setattr(general_text, "fetch", lambda *_, **__: tmp_path / "a.tsv")
    found = general_text.general_sentences(["Hello. WHAT a fine day !"])
    assert found == ["I liked it a lot.", "We went out again."]


def test_a_silent_server_delays_a_fit_only_briefly(tmp_path, monkeypatch):
    monkeypatch.delenv("ROBUST_REPR_DATA", raising=False)
    monkeypatch.setattr("pooch.os_cache", lambda _: tmp_path)
    monkeypatch.setattr(general_text, "_PATIENCE", 0.1)
    with socket.create_server(("127.0.0.1", 0)) as server:
        monkeypatch.setenv("ROBUST_REPR_MIRROR", f"http://127.0.0.1:{server.getsockname()[1]}")
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        with pytest.warns(InputWarning, match="without the general English text.*timed out"):
            assert general_text.general_sentences() == []


def test_hugging_faces_offline_switch_forbids_the_request(tmp_path, monkeypatch):
    monkeypatch.delenv("ROBUST_REPR_DATA", raising=False)
    monkeypatch.delenv("ROBUST_REPR_OFFLINE", raising=False)
    monkeypatch.setenv("HF_HUB_OFFLINE", "1")
    monkeypatch.setattr("pooch.os_cache", lambda _: tmp_path)
    monkeypatch.setattr("pooch.retrieve", lambda *_, **__: pytest.fail("it sent a request"))
    with pytest.warns(InputWarning, match="HF_HUB_OFFLINE forbids"):
        assert general_text.general_sentences() == []


@pytest.mark.parametrize(("kinds", "is_taught"), [(("good", "bad"), True), (("so", "so"), False)])
def test_general_text_is_labelled_only_while_the_teacher_tells_it_apart(
    kinds, is_taught, monkeypatch
):
    monkeypatch.setattr(dataset, "synonyms_of", lambda *_: {})
    rows = rows_of([f"{word} film {i}" for i in range(20) for word in ("good", "bad")])
    words = [*RESERVED, "good", "bad", "film", "at", "day"]
    vocabulary = Vocabulary(Encoder(words), np.eye(len(words), dtype=np.float32))
    general = [f"{kinds[i % 2]} day {i}" for i in range(3000)]
    examples = Examples(rows.texts, TASK.decide(rows.label_matrix), [*range(1, 41)])
    job = prepare(examples, examples.take([]), Settings(vectors="none"), None, False)
    job = dataclasses.replace(job, general_text=general)
    built = dataset.build_dataset(job, fit_teacher([Keywords()], job.rows()), vocabulary)
    counts = np.bincount(built.encoded.ids, minlength=len(words))
    assert (counts[words.index("day")] > 2900) == is_taught
    assert (counts[words.index("at")] > 10) == is_taught  # As in "not good at all".


def test_long_documents_do_not_multiply_the_teachers_work():
    def words_read(length):
        sample, _ = teacher_sample(rows_of(["good " * length, "bad " * length] * 2000), Settings())
        return len(sample.texts) * length

    assert words_read(20) == 4000 * 20
    assert words_read(1000) <= words_read(200) < 130_000
