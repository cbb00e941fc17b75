"""Adds noise to a student's texts. Each keeps the teacher's label for the clean text."""

import random
from collections.abc import Sequence

from ...noise import NOISES
from ..job import Job

MISHEARD_REPEATS = 8  # A labelled row is shown misheard at most so many times.
_MISHEARD_WORDS = 0.15, 0.5  # The range of the share of a text's words that are misheard.
_MISSPELT_TEXTS, _MISSPELT_WORDS = 0.1, 0.3
_POLITE_TEXTS = 0.15
_GREETINGS = """hi|hello|hey|hi there|hi team|hello all|hey guys|hi everyone|dear team
    |dear sir or madam|good morning|good afternoon|good evening|greetings|hope you are well
    |sorry to bother you"""
_CLOSINGS = """thanks|thank you|many thanks|thanks a lot|thank you so much|thanks in advance|cheers
    |best wishes|all the best|kind regards|best regards|warm regards|sincerely|have a great day
    |have a nice weekend|much appreciated|I appreciate your help|take care|sent from my iPhone
    |I look forward to hearing from you|thanks for your help|thanks for the quick reply"""
_MEANINGFUL = 0.3  # A phrase that is in this share of one class's rows tells the classes apart.


class StudentNoise:
    """Adds typos to training texts and, in English, misheard words, greetings and closings."""

    def __init__(self, job: Job, english: bool) -> None:
        self.mishears, self._seed = english and job.settings.mishear, job.settings.seed
        self._is_polite = english and job.settings.select and not job.task.multi_label
        self._greetings, self._closings = (_neutral(each, job) for each in (_GREETINGS, _CLOSINGS))

    def scattered(self, texts: Sequence[str], seed: int) -> list[str]:
        """Return the texts, of which a few have typos, and a few a greeting or a closing."""
        chance, noisy = random.Random(seed), []
        for text in texts:
            if chance.random() < _MISSPELT_TEXTS:
                text = NOISES["typo"](text, _MISSPELT_WORDS, chance)
            if self._is_polite and chance.random() < _POLITE_TEXTS:
                before = chance.choices(self._greetings, k=chance.randint(0, 1))
                after = chance.choices(self._closings, k=chance.randint(not before, 2))
                marks = (chance.choice(["", ",", ".", "!", ", and"]) for _ in range(4))
                text = " ".join(phrase + next(marks) for phrase in [*before, text, *after])
            noisy.append(text)
        return noisy

    def misheard(self, texts: Sequence[str]) -> list[str]:
        """Return the texts as a speech recogniser might hear them."""
        chance = random.Random(self._seed)
        return [NOISES["speech"](text, chance.uniform(*_MISHEARD_WORDS), chance) for text in texts]


def _neutral(phrases: str, job: Job) -> list[str]:
    """Return "" and those of the `|`-separated phrases that are rare in every class's texts."""
    rows = job.labelled.take(range(0, len(job.labelled), 1 + len(job.labelled) // 5000))
    classes, texts = job.task.indicator(rows.labels), [f" {text.lower()} " for text in rows.texts]
    sizes, kept = classes.sum(axis=0), [""]
    for phrase in map(str.strip, phrases.split("|")):
        counts = classes[[f" {phrase.lower()} " in text for text in texts]].sum(axis=0)
        if (counts <= _MEANINGFUL * sizes).all():
            kept.append(phrase)
    return kept
