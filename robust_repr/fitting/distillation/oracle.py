"""A teacher that is the user's own function and may be costly to call, such as an LLM."""

import collections
import contextlib
import itertools
import os
import re
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np

from ..._core import messages
from ...data.duplicates import stable_hash
from ...data.labels import label_key, quoted
from ...errors import InputError
from ...inference.tasks import Task
from ...sentence.cache import VectorCache

USUAL_BOUND = 2000  # The most texts to ask about when `teacher_queries` is not set.
BATCH = 32
MOST_RECHECKED = 16  # Cached texts that are asked again, to see whether the function has changed.
_ATTEMPTS = 3  # For a text on which the function raises.
_FAILURES_IN_A_ROW = 5
_LABEL_PROBABILITY = 0.99  # Given to the label in an answer that has no probabilities.
_CACHE_FILE = "answers.db"

Answers = dict[str, np.ndarray]  # The logits of each text.


class _UnusableAnswer(Exception):
    """An answer that is neither a label nor a row of probabilities."""


class Oracle:
    """Asks the user's function to label texts in small batches, and caches each answer on disk.

    Args:
        name: The function's name, for messages and for the cache.
        function: Takes a list of texts, and returns or yields a label or probabilities for each.
        task: The task, which has the labels.
        bound: The most texts to ask about. 0 means real texts only, up to `USUAL_BOUND`.
    """

    def __init__(self, name: str, function: Callable[..., Any], task: Task, bound: int) -> None:
        self.name, self._function, self._task, self._bound = name, function, task, bound
        self._identity = repr((name, task.name, task.labels))
        self._is_cache_checked = False
        self._answered: set[str] = set()
        self._problems: dict[str, str] = {}  # Why each text has no answer.

    def choose(self, real: Sequence[str]) -> tuple[list[str], int]:
        """Return the real texts to ask about, and how many augmented texts the budget still allows.

        Texts are chosen by their hash, so a rerun on more data mostly chooses the same ones.
        """
        chosen = sorted(set(real), key=stable_hash)[: self._bound or USUAL_BOUND]
        spare = max(self._bound - len(chosen), 0)
        messages.note(
            f"{self.name} will be asked about at most {len(chosen) + spare:,} texts, "
            f"{len(chosen):,} of them yours. --teacher_queries sets that bound."
        )
        return chosen, spare

    def answers(self, texts: Sequence[str]) -> Answers:
        """Return the logits of each text that got a usable answer, in the order of `texts`.

        The other texts are skipped, and counted in a warning.

        Raises:
            InputError: If the function keeps failing, or over half of its answers are unusable.
        """
        texts = list(dict.fromkeys(texts))
        known = self._cached_answers(texts)
        self._answered.update(known)
        self._problems = {}
        cache, missing = self._cache(), [text for text in texts if text not in known]
        with messages.progress_bar(total=len(missing), desc=self.name) as bar:
            for new in self._ask(missing):
                cache.put(new)
                known |= new
                self._answered.update(new)
                bar.update(len(new))
                if len(self._problems) > max(len(self._answered), BATCH):
                    raise self._error()
        if len(self._problems) > len(self._answered):
            raise self._error()
        if self._problems:
            messages.warn(
                f"Skipped {len(self._problems):,} of {len(texts):,} texts, which got no usable "
                f"answer. For example, the teacher {self.name} {self._last_problem()}."
            )
        return {text: known[text].astype(np.float32) for text in texts if text in known}

    def _cache(self, renew: bool = False) -> VectorCache:
        """Return the disk cache of the teacher function's answers. `renew` starts an empty one."""
        versions = VectorCache("versions", _CACHE_FILE)
        if renew:
            versions.put({self._identity: np.frombuffer(os.urandom(8), np.float16)})
        version = versions.get([self._identity]).get(self._identity, np.zeros(0))
        return VectorCache(self._identity + version.tobytes().hex(), _CACHE_FILE)

    def _cached_answers(self, texts: list[str]) -> Answers:
        """Return the cached answers, or none if the teacher function now answers differently."""
        known = self._cache().get(texts)
        earlier = {text: row for text, row in known.items() if text not in self._answered}
        if earlier and not self._is_cache_checked:
            self._is_cache_checked = True
            if self._has_changed(earlier):
                messages.note(f"{self.name} answers differently now, so every text is asked again")
                self._cache(renew=True)
                return {}
        if earlier:
            messages.note(f"{len(earlier):,} answers of {self.name} are kept from an earlier run")
        return known

    def _has_changed(self, cached: Answers) -> bool:
        """Ask about a few cached texts again, and return whether the function has changed.

        An LLM may answer at random, so a text counts only if it gets the same new answer three
        times. One such text is enough, unless the function was seen to answer at random.
        """
        sample = self._sample(cached)
        first = self._ask_quietly(sample)
        if not first:
            messages.warn(
                f"The teacher {self.name} {self._last_problem()}. Its cached answers are used "
                "without a check that it still gives them."
            )
        differing = [text for text in first if not self._agree(first[text], cached[text])]
        steady = differing
        for _ in range(2):
            again = self._ask_quietly(steady)
            steady = [t for t in steady if self._agree(first[t], again.get(t, first[t]))]
        is_random = len(steady) < len(differing)
        return len(steady) > (len(first) / 4 if is_random else 0)

    def _sample(self, cached: Answers) -> list[str]:
        """Choose a few cached texts at random, taking from each label in turn."""
        by_label = collections.defaultdict(list)
        for text in sorted(cached, key=lambda _: os.urandom(4)):
            by_label[cached[text].argmax()].append(text)
        in_turn = itertools.chain.from_iterable(itertools.zip_longest(*by_label.values()))
        count = min(max(len(cached) // 4, 4), MOST_RECHECKED)
        return [text for text in in_turn if text is not None][:count]

    def _agree(self, first: np.ndarray, second: np.ndarray) -> bool:
        probabilities = self._task.probabilities(np.array([first, second], np.float32))
        return bool(np.abs(probabilities[0] - probabilities[1]).max() < 0.02)

    def _ask_quietly(self, texts: list[str]) -> Answers:
        """Return the teacher function's usable answers, without raising if it keeps failing."""
        answers: Answers = {}
        with contextlib.suppress(InputError):
            for new in self._ask(texts):
                answers |= new
        return answers

    def _ask(self, texts: list[str]) -> Iterator[Answers]:
        """Yield the usable answers of each call. Texts on which a call raises are tried again.

        Batches start at one text and double after each success. So a rate limit costs few paid
        answers, and a text on which the function always raises is found and skipped.
        """
        waiting, size, failures = collections.deque(texts), 1, 0
        attempts = collections.Counter[str]()
        while waiting:
            batch = [waiting.popleft() for _ in range(min(size, len(waiting)))]
            answers, unanswered = self._call(batch)
            yield answers
            if not unanswered:
                size, failures = min(2 * size, BATCH), 0
            elif len(batch) > 1:
                size = 1
                waiting.extendleft(reversed(unanswered))
            else:
                [text] = batch
                attempts[text] += 1
                size, failures = 1, failures + (attempts[text] == 1)
                if failures == _FAILURES_IN_A_ROW:
                    raise self._error()
                if attempts[text] < _ATTEMPTS:
                    waiting.append(text)

    def _call(self, texts: list[str]) -> tuple[Answers, list[str]]:
        """Call the teacher function once. Return its answers, and the texts left if it raised."""
        replies: list[Any] = []
        try:
            for reply in itertools.islice(self._function(list(texts)), len(texts) + 1):
                replies.append(reply)
        except InputError:
            raise
        except Exception as error:  # The user's code may raise anything.
            reason = str(error).strip().partition("\n")[0].rstrip(".")
            failure = f"failed ({type(error).__name__}: {reason})"
        else:
            failure = ""
            if len(replies) != len(texts):
                amount = "too few" if len(replies) < len(texts) else "too many"
                failure, replies = f"gave {amount} answers", []
        answers = {}
        for text, reply in zip(texts, replies, strict=False):
            self._problems.pop(text, None)
            try:
                answers[text] = self._task.logits(self._probabilities(reply)[None])[0]
            except _UnusableAnswer as problem:
                self._problems[text] = str(problem)
        unanswered = texts[len(replies) :]
        if unanswered:
            self._problems.pop(unanswered[0], None)
            self._problems[unanswered[0]] = failure
        return {text: row.astype(np.float16) for text, row in answers.items()}, unanswered

    def _probabilities(self, answer: Any) -> np.ndarray:
        """Convert a label, a collection of labels or a row of numbers to class probabilities."""
        task, count = self._task, len(self._task.labels)
        try:
            row = np.array(list(answer) if isinstance(answer, set | frozenset) else answer)
        except ValueError:
            raise _UnusableAnswer("gave lists within a list") from None
        is_numbers = row.ndim > 0 and row.size > 0 and row.dtype.kind in "biuf"
        if is_numbers and (row.dtype.kind == "f" or (row.size == count and row.max() <= 1)):
            if row.shape != (count,):
                raise _UnusableAnswer(f"gave a row of shape {row.shape} for {count} labels")
            sums_to_1 = task.multi_label or abs(row.sum() - 1) <= 0.02
            if not (np.all((row >= 0) & (row <= 1 + 1e-6)) and sums_to_1):
                raise _UnusableAnswer("gave numbers that are not probabilities")
            return row.astype(float)
        named = {i for reply in row.ravel().tolist() for i in _positions(reply, task.labels)}
        if len(named) != 1 and not task.multi_label:
            raise _UnusableAnswer(f"gave {len(named)} labels")
        doubt = (1 - _LABEL_PROBABILITY) / (1 if task.multi_label else count - 1)
        return np.where([i in named for i in range(count)], _LABEL_PROBABILITY, doubt)

    def _last_problem(self) -> str:
        text, problem = next(reversed(self._problems.items()))
        return f"{problem} for the text {quoted([text])}"

    def _error(self) -> InputError:
        return InputError(
            f"The teacher {self.name} {self._last_problem()}, and too many other texts got no "
            "usable answer. It must take a list of texts and give a label for each, or a row of "
            f"probabilities in the order {quoted(self._task.labels)}. Its good answers so far are "
            "kept, so a rerun goes on from here."
        )


def _positions(reply: Any, labels: Sequence[Any]) -> list[int]:
    """Return the positions in `labels` of the label, or the list of labels, that a reply names."""
    if reply is None:
        raise _UnusableAnswer("gave no answer")
    for simplify in (label_key, _without_formatting):
        keys = [simplify(label) for label in labels]
        after_colon = str(reply).rpartition(":")[2]  # As in `Sentiment: positive`.
        for parts in ([reply], [after_colon], re.split(r"[,;\n]+", after_colon.strip())):
            if all(keys.count(simplify(part)) == 1 for part in parts):
                return [keys.index(simplify(part)) for part in parts]
    raise _UnusableAnswer(f"gave {quoted([reply])}, which is not a label,")


def _without_formatting(label: Any) -> str:
    """Return a form of the label that is equal for `card_arrival` and `**Card arrival.**`."""
    return re.sub(r"[\s_]+", " ", label_key(label)).strip(" .!*`\"'“”‘’[]")
