import re

from robust_repr.data.examples import Examples
from robust_repr.fitting.distillation.student_noise import StudentNoise
from robust_repr.fitting.preparation import prepare
from robust_repr.recipes import resolve_settings


def noisy_copies(other_text):
    texts = [f"{text} {n}" for text in ("where is it", other_text) for n in "abcdefghij"]
    rows = Examples(texts, 10 * ["parcel"] + 10 * ["other"], list(range(20)))
    settings = resolve_settings("robust", vectors="none", teacher="none")
    job = prepare(rows, rows.take([]), settings, None, False)
    return "\n".join(StudentNoise(job, english=True).scattered(2000 * ["x"], seed=0))


def test_a_courtesy_is_added_as_noise_unless_it_tells_the_classes_apart():
    bare_thanks = re.compile(r"x\W* thanks\W*$", re.MULTILINE)
    assert bare_thanks.search(noisy_copies("refund me"))
    with_a_class_of_thanks = noisy_copies("thanks")
    assert not bare_thanks.search(with_a_class_of_thanks) and "regards" in with_a_class_of_thanks
