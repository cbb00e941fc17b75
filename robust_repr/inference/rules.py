"""An owner's rules, which overrule a model: spellings, protected words and labels for phrases."""

import functools
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from ..data.labels import match_labels, quoted
from ..data.rules_file import Rule
from ..data.tokens import BaseTokenizer, Occurrence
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

    @functools.cached_property
    def labelling(self) -> list[Rule]:
        """The rules that give a label."""
        return [rule for rule in self.rows if rule.label is not None]

    def applied_to(self, tokenizer: BaseTokenizer) -> BaseTokenizer:
        """Return the tokenizer with these rules' spellings and phrases, replacing any it had."""
        spellings = {rule.text: rule.read_as for rule in self.rows if rule.read_as}
        return tokenizer.with_spellings(spellings, [rule.text for rule in self.labelling])

    def matches(self, phrases: list[Occurrence], every_match: bool) -> dict[int, list[Rule]]:
        """Map the position of each text that label rules decide to those rules, strongest first.

        The longest phrase is the strongest, and of equal ones the later row.

        Args:
            phrases: What the tokenizer of `applied_to` found in the kept part of each text.
            every_match: Whether all matching rules count, as they do with several labels for a
                text. Otherwise only the strongest counts.
        """
        strengths = self._strengths
        found: dict[int, list[Rule]] = {}
        for row, phrase in sorted(set(phrases), key=lambda pair: strengths[pair[1]], reverse=True):
            if every_match or row not in found:
                found.setdefault(row, []).append(self.labelling[phrase])
        return found

    @functools.cached_property
    def _strengths(self) -> list[tuple[int, int, int]]:
        """Each label rule's number of words, number of characters and position."""
        return [(len(r.text.split()), len(r.text), i) for i, r in enumerate(self.labelling)]
