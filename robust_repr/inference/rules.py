"""An owner's rules, which overrule a model: spellings, protected words and labels for phrases."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from ..data.labels import match_labels, quoted
from ..data.rules_file import Rule
from ..data.tokens import BaseTokenizer
from ..errors import InputError


@dataclass(frozen=True)
class Rules:
    """A user's spelling and label rules for a model, in the order of the rules file."""

    rows: tuple[Rule, ...] = ()

    @classmethod
    def checked(cls, rules: Sequence[Rule], labels: Sequence[Any]) -> "Rules":
        """Return the rules with each label spelt as in `labels`. An unknown label is an error."""
        named = list({rule.label: None for rule in rules if rule.label is not None})
        spelt = dict(zip(named, match_labels(named, labels), strict=True))
        for rule in rules:
            if rule.label is not None and spelt[rule.label] not in labels:
                raise InputError(
                    f"The rule for {rule.text!r} gives the label {rule.label!r}, but the model's "
                    f"labels are {quoted(labels)}. Use one of those, or train on that label too."
                )
        return cls(tuple(rule._replace(label=spelt.get(rule.label)) for rule in rules))

    def __bool__(self) -> bool:
        return bool(self.rows)

    @property
    def labelling(self) -> list[Rule]:
        """The rules that give a label."""
        return [rule for rule in self.rows if rule.label is not None]

    def applied_to(self, tokenizer: BaseTokenizer) -> BaseTokenizer:
        """Return the tokenizer with these rules' spellings and phrases, replacing any it had."""
        spellings = {rule.text: rule.read_as for rule in self.rows if rule.read_as}
        return tokenizer.with_spellings(spellings, [rule.text for rule in self.labelling])

    def matches(
        self, tokenizer: BaseTokenizer, texts: Sequence[str], every_match: bool
    ) -> list[tuple[int, ...]]:
        """Return, for each text, the positions in `rows` of the label rules that decide it.

        Args:
            tokenizer: The result of `applied_to`.
            texts: The kept part of each text.
            every_match: Whether all matching rules count, as they do with several labels for a
                text. Otherwise only the longest phrase counts, and of equal ones the later row.
        """
        positions = [i for i, rule in enumerate(self.rows) if rule.label is not None]
        found: list[tuple[int, ...]] = [()] * len(texts)
        if not positions:
            return found
        rows, phrases = (each.tolist() for each in tokenizer.find_phrases(texts))
        for row, phrase in zip(rows, phrases, strict=True):
            ranked = sorted({*found[row], positions[phrase]}, key=self._rank, reverse=True)
            found[row] = tuple(ranked if every_match else ranked[:1])
        return found

    def _rank(self, position: int) -> tuple[int, int, int]:
        phrase = self.rows[position].text
        return len(phrase.split()), len(phrase), position
