import zlib

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from robust_repr.data.tokens import MASK
from robust_repr.noise import attacks, rewording, searches
from robust_repr.noise.attacks import ATTACKS, Budget, run_attack
from robust_repr.noise.words import cut

GROUPS = [["good", "fine", "decent"], ["film", "movie", "picture"], ["plot", "story"]]
WORDS = st.sampled_from(["good", "film,", "Plot", "a", "!", "我", "well-made"]) | st.text(
    max_size=5
)
TEXTS = st.lists(st.lists(WORDS, max_size=14).map(" ".join), max_size=4)
BUDGETS = st.builds(Budget, st.integers(1, 3), st.integers(1, 8), st.integers(1, 60))
every_attack = pytest.mark.parametrize("name", ATTACKS)


@pytest.fixture(scope="module", autouse=True)
def small_wordnet():
    lines = [f"{word}%1 {i} 1 1" for i, group in enumerate(GROUPS) for word in group]
    thesaurus = rewording.WordNet("\n".join(lines))
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(rewording, "load", lambda: thesaurus)
        yield


class Judge:
    """Class 1 leads by `lead(text)`. Remembers what it was asked."""

    def __init__(self, lead=lambda text: zlib.crc32(ascii(text).encode()) % 1000 - 20.5):
        self.lead, self.batches = lead, []

    def __call__(self, texts, truths):
        self.batches.append(texts)
        leads = np.array([self.lead(text) for text in texts])
        return (leads > 0).astype(int), leads


def attack(name, judge, texts, budget):
    return run_attack(name, judge, texts, [1] * len(texts), budget, seed=0)


@every_attack
@given(texts=TEXTS, budget=BUDGETS)
@pytest.mark.slow
def test_attacks_keep_their_budgets_and_report_the_truth(name, texts, budget):
    judge = Judge()
    results = attack(name, judge, texts, budget)
    assert sum(steps[-1].queries for steps in results) == sum(map(len, judge.batches))
    for text, steps in zip(texts, results, strict=True):
        assert len(steps) == budget.edits
        for edits, step in enumerate(steps, 1):
            assert step.queries <= budget.queries
            assert step.queries <= len(cut(text)) // 2 * (budget.tries * edits + 1)
            assert (
                sum(a != b for a, b in zip(text.split(), step.text.split(), strict=True)) <= edits
            )
            assert step.text == text or step.prediction == (judge.lead(step.text) > 0)


@every_attack
@given(texts=TEXTS, budget=BUDGETS)
def test_an_attack_does_not_depend_on_the_batch(name, texts, budget):
    together = attack(name, Judge(), texts, budget)
    assert together == [attack(name, Judge(), [text], budget)[0] for text in texts]
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(attacks, "BATCH_TEXTS", 3)
        patch.setattr(attacks, "BATCH_CHARACTERS", 200)
        patch.setattr(searches, "BATCH_CHARACTERS", 200)
        assert together == attack(name, Judge(), texts[::-1], budget)[::-1]


def test_the_typo_kept_is_the_worst_of_eight_tries_for_each_long_word():
    judge = Judge()
    [[step]] = attack("worst_typo", judge, ["a truly dreadful sequel"], Budget())
    assert len(set(judge.batches[0])) == 3 * 8
    assert step.text == min(judge.batches[0], key=judge.lead)


def test_a_second_edit_builds_on_the_first_and_the_search_stops_at_a_flip():
    judge = Judge(lambda text: text.split().count("good") - 0.5)
    [steps] = attack("worst_typo", judge, ["good acting and good music"], Budget(edits=3))
    assert [step.prediction for step in steps] == [1, 0, 0]
    assert steps[1] == steps[2]
    assert steps[1].text.split()[1::3] == ["acting", "music"]


def test_synonyms_replace_the_word_whose_masking_hurts_most():
    judge = Judge(lambda text: 1 if "good" in text else -1 if "decent" in text else 0.5)
    text = "film " * 20 + "good" + " plot" * 20
    [[step]] = attack("worst_synonym", judge, [text], Budget())
    assert (step.text, step.prediction) == (text.replace("good", "decent"), 0)
    assert all(MASK in probe for probe in judge.batches[0])
    assert len(judge.batches[1]) <= 2 * searches.IMPORTANT_WORDS


def test_a_text_without_long_words_is_still_attacked():
    [[step]] = attack("worst_typo", Judge(), ["很好"], Budget())
    assert step.text != "很好"


def test_queries_of_many_texts_share_a_batch():
    judge = Judge(lambda text: 1)
    attack("worst_typo", judge, [f"good film {i}" for i in range(200)], Budget(edits=2))
    assert len(judge.batches) == 2
