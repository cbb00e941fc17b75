"""Decides which noises and attacks an audit runs, what it calls them, and which it must skip.

A user's function always keeps its name. A built-in of that name becomes `builtin_NAME`.
"""

import functools
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any

from ..errors import InputError
from ..noise import NOISES, NoiseFunction, check_noise, noise_name, words
from ..noise.attacks import ATTACKS, check_attack
from ..noise.registry import REGISTRY, why_unavailable
from .findings import Wording

_WORD_LEVELS = (0.1, 0.2, 0.3)
# Changing at most 30% of the texts would divide a loss by three, and hide it in sampling error.
_TEXT_LEVELS = (1.0,)


@dataclass
class Plan:
    """The noises and attacks (the tests) of an audit, each under its name in the report.

    Attributes:
        noises: The function of each noise.
        levels: The strengths at which each noise is applied.
        attacks: The built-in name of each attack.
        skipped: For each test that cannot run, the reason.
        named: The tests that the user asked for by name, instead of through "all".
        wording: The words that the report uses for each test.
    """

    noises: dict[str, NoiseFunction] = field(default_factory=dict)
    levels: dict[str, Sequence[float]] = field(default_factory=dict)
    attacks: dict[str, str] = field(default_factory=dict)
    skipped: dict[str, str] = field(default_factory=dict)
    named: set[str] = field(default_factory=set)
    wording: dict[str, Wording] = field(default_factory=dict)

    def free_name(self, wanted: str) -> str:
        """Return `wanted`, with a number appended if another noise or attack has that name."""
        taken = {"clean", *self.wording, *self.skipped}
        name, copies = wanted, 1
        while name in taken:
            copies += 1
            name = f"{wanted}_{copies}"
        return name

    def notes(self) -> list[str]:
        """Return a sentence for each reason why noises or attacks were skipped."""
        by_reason: dict[str, list[str]] = {}
        for name, reason in self.skipped.items():
            by_reason.setdefault(reason, []).append(name)
        return [f"Skipped {' and '.join(names)}. {reason}" for reason, names in by_reason.items()]


def make_plan(noises: Any, attacks: Any, alphas: Sequence[float] | None, mask_token: str) -> Plan:
    """Choose an audit's noises and attacks. `alphas` are strengths above 0; None is the default."""
    if not isinstance(mask_token, str) or not mask_token.strip():
        raise InputError(f"mask_token must be a word, not {mask_token!r}.")
    plan = Plan()
    chosen_attacks = _expanded(attacks, ATTACKS)
    for name in chosen_attacks:
        check_attack(name)
    _add_noises(plan, _expanded(noises, NOISES), mask_token)
    if alphas is not None:
        plan.levels = dict.fromkeys(plan.noises, alphas)
    if alphas is not None and not alphas:
        for name in plan.named & plan.noises.keys():
            plan.skipped[name] = "Choose a noise level above 0."
        plan.noises = {}
    for attack, is_named in chosen_attacks.items():
        name = plan.free_name(f"builtin_{attack}") if attack in plan.wording else attack
        if _add_built_in(plan, name, attack, is_named):
            plan.attacks[name] = attack
    return plan


def listed(values: Any) -> list[Any]:
    """Return an iterable as a list. A string or any other single value becomes a list of one."""
    many = isinstance(values, Iterable) and not isinstance(values, str)
    return list(values) if many else [values]


def _expanded(choices: Any, default: Iterable[str]) -> dict[Any, bool]:
    """Expand "all" and "none". Map each noise or attack to whether it was asked for by name."""
    chosen: dict[Any, bool] = {}
    for choice in listed("all" if choices is None else choices):
        if choice == "all":
            chosen |= {name: chosen.get(name, False) for name in default}
        elif choice != "none":
            built_in = (name for name, function in NOISES.items() if function is choice)
            chosen[next(built_in, choice)] = True
    return chosen


def _add_noises(plan: Plan, chosen: dict[Any, bool], mask_token: str) -> None:
    own = {choice: check_noise(choice) for choice in chosen if choice not in NOISES}
    own_names = set(map(noise_name, own.values()))
    for choice, is_named in chosen.items():
        if choice in own:
            name = plan.free_name(noise_name(own[choice]))
            plan.noises[name], plan.levels[name] = own[choice], _WORD_LEVELS
            plan.wording[name] = Wording(name, name + " at {level}")
            plan.named.add(name)
            continue
        name = plan.free_name(f"builtin_{choice}") if choice in own_names else choice
        if _add_built_in(plan, name, choice, is_named):
            masking = functools.partial(words.mask, token=mask_token)
            plan.noises[name] = masking if choice == "mask" else NOISES[choice]
            plan.levels[name] = _TEXT_LEVELS if REGISTRY[choice].per_text else _WORD_LEVELS


def _add_built_in(plan: Plan, name: str, built_in: str, is_named: bool) -> bool:
    """Record a built-in noise or attack in the plan under `name`. Return whether it can run."""
    if is_named:
        plan.named.add(name)
    if reason := why_unavailable(built_in):
        plan.skipped[name] = reason
        return False
    plan.wording[name] = Wording.of_built_in(built_in)
    return True
