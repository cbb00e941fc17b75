"""Checks an audit's results against limits, and writes the verdicts as JUnit XML."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, Literal
from xml.etree import ElementTree

import pandas as pd

from .._core.output import terminal_safe
from .._core.pages import capitalised, counted
from ..data.labels import answer_text
from . import findings
from .results import Results

_NOT_IN_XML = dict.fromkeys([0xFFFE, 0xFFFF], "\ufffd")


@dataclass(frozen=True)
class Limits:
    """The minimum accuracy and maximum drops that a model must meet. None means no limit."""

    min_accuracy: float | None = None
    max_drop: float | None = None
    max_class_drop: float | None = None


@dataclass(frozen=True)
class Check:
    """One pass or fail of a model: under a noise or attack, on clean text, or on one example."""

    model: str
    name: str
    outcome: Literal["passed", "failure", "error", "skipped"]
    message: str
    is_example: bool = False


def checks(results: Results, limits: Limits) -> list[Check]:
    """Return each model's passes and fails: on clean text, wrong examples, noises and attacks."""
    found: list[Check] = []
    for model, rows in results.table.groupby("model", sort=False):
        failures = results.failures[results.failures["model"] == model]
        found.append(_clean_check(rows.iloc[0], results.commonest[model], len(failures), limits))
        if found[-1].outcome == "failure" and limits.min_accuracy is not None:
            found += (_example_check(row) for row in failures.to_dict("records"))
        found += _loss_checks(results, model, limits)
        for name, reason in results.skipped.items():
            if name in results.missing:
                found.append(Check(model, name, "error", f"{name} could not run. {reason}"))
            else:
                found.append(Check(model, name, "skipped", reason))
    return found


def exit_status(verdicts: list[Check]) -> int:
    """Return 2 if a noise or attack that was named could not run, 1 if a check failed, else 0."""
    outcomes = {check.outcome for check in verdicts}
    return 2 if "error" in outcomes else int("failure" in outcomes)


def _exceeds(value: float, limit: float) -> bool:
    return round(value - limit, 9) > 0  # 100 * (7 / 100) is a little over 7.


def _clean_check(clean: pd.Series, commonest: float, wrong: int, limits: Limits) -> Check:
    """Check the score on clean text.

    A model that has learnt nothing loses nothing to noise. So if only losses are limited, the model
    must also score better than always giving the commonest class.
    """
    model, least = clean["model"], limits.min_accuracy
    is_gated = least is None and limits != Limits()
    if "drop" not in clean:
        if is_gated and commonest == 100 and clean["examples"] > 1:
            return Check(model, "clean", "failure", f"{model} gives every text the same label.")
        return Check(model, "clean", "skipped", "There are no labels.")
    score = clean[findings.score_column(clean)]
    text = f"{capitalised(findings.score_name(clean))} on clean text is {score:.1f}%."
    if least is not None and _exceeds(least, score):
        text += f" It gets {wrong:,} of {counted(clean['examples'], 'text')} wrong."
        return Check(model, "clean", "failure", f"Under --min_accuracy={least:g}: {model}. {text}")
    if is_gated and commonest < 100 and not _exceeds(score, commonest):
        cause = f"No better than the commonest class, which scores {commonest:.1f}%: {model}."
        return Check(
            model, "clean", "failure", f"{cause} {text} --min_accuracy replaces this check."
        )
    return Check(model, "clean", "passed", text)


def _example_check(failure: dict[str, Any]) -> Check:
    """Return the failed check for one row of `Results.failures`."""
    place = f"{failure.get('file', '')} row {failure['row']}".lstrip()
    text = " ".join(failure["text"].split())
    expected, given = (answer_text(failure[column]) for column in ("expected", "given"))
    message = f"{place}: expected '{expected}', got '{given}': {_shortened(text, 500)}"
    return Check(failure["model"], f"{place}: {_shortened(text, 80)}", "failure", message, True)


def _shortened(text: str, length: int) -> str:
    return text if len(text) <= length else text[: length - 1] + "…"


def _loss_checks(results: Results, model: str, limits: Limits) -> Iterator[Check]:
    """Yield a pass or fail for the model's largest fall in score under each noise and attack."""
    loss = findings.loss_column(results.table)
    overall = findings.worst_levels(results.table[results.table["model"] == model])
    in_class = findings.worst_levels(results.by_class[results.by_class["model"] == model])
    for _, row in overall.iterrows():
        name, words = row["noise"], results.wording[row["noise"]]
        class_row = in_class[in_class["noise"] == name].iloc[0]
        tested = (
            ("max_drop", limits.max_drop, row),
            ("max_class_drop", limits.max_class_drop, class_row),
        )
        faults = [
            f"Over --{flag}={limit:g}: {model}. {findings.sentence(scores, words)}"
            for flag, limit, scores in tested
            if limit is not None and _exceeds(scores[loss], limit)
        ]
        if faults:
            yield Check(model, name, "failure", " ".join(faults))
        else:
            yield Check(model, name, "passed", findings.sentence(row, words))


def junit_xml(verdicts: list[Check]) -> str:
    """Return JUnit XML with a test suite for each model and a test case for each check."""
    root = ElementTree.Element("testsuites", name="robust-repr audit")
    for model in dict.fromkeys(check.model for check in verdicts):
        own = [check for check in verdicts if check.model == model]
        counts = Counter(check.outcome for check in own)
        suite = ElementTree.SubElement(
            root,
            "testsuite",
            name=_xml_safe(model),
            tests=str(len(own)),
            failures=str(counts["failure"]),
            errors=str(counts["error"]),
            skipped=str(counts["skipped"]),
        )
        for check in own:
            names = {"classname": _xml_safe(model), "name": _xml_safe(check.name)}
            case = ElementTree.SubElement(suite, "testcase", names)
            message = _xml_safe(check.message)
            if check.outcome == "passed":
                ElementTree.SubElement(case, "system-out").text = message
            else:  # Some viewers show the attribute, and others the text.
                ElementTree.SubElement(case, check.outcome, message=message).text = message
    ElementTree.indent(root)
    return ElementTree.tostring(root, encoding="utf-8", xml_declaration=True).decode() + "\n"


def _xml_safe(text: str) -> str:
    return terminal_safe(text).translate(_NOT_IN_XML)
