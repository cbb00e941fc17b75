import pytest

from experiments.benchmark import surroundings
from robust_repr.data.examples import Examples

WRITTEN = ["signature", "quoted", "politeness"]


@pytest.mark.parametrize("kind", WRITTEN)
def test_the_request_is_kept_once_and_the_parts_share_no_message(kind):
    texts = ["Where is {my} card?"] * 300
    development, test = (
        surroundings.surrounded(kind, texts, part, 0) for part in surroundings.PARTS
    )
    assert all(message.count(texts[0]) == 1 for message in development + test)
    assert len(set(development)) > 15
    assert not set(development) & set(test)
    assert test == surroundings.surrounded(kind, texts, "test", 0)
    assert test != surroundings.surrounded(kind, texts, "test", 1)


def test_small_talk_is_harmless_and_split_between_the_parts(monkeypatch):
    harmless = [f"message {n} has exactly eight words in it" for n in range(4)]
    texts = [*harmless, harmless[0], "too short", "win a big prize now by calling this number"]
    messages = Examples(texts, ["ham"] * 6 + ["spam"], list(range(7)))
    monkeypatch.setattr(surroundings.datasets, "spam", lambda: messages)
    monkeypatch.setattr(surroundings, "small_talk", surroundings.small_talk.__wrapped__)
    assert surroundings.small_talk("development") == harmless[::2]
    (message,) = surroundings.surrounded("small_talk", ["Help"], "test", 0)
    assert message in {f"{harmless[a]} {harmless[b]} Help" for a, b in [(1, 3), (3, 1)]}
