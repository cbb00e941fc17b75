"""Label Studio's tasks, whose labels lie in lists of annotations."""

from collections.abc import Iterator
from typing import Any

from robust_repr._core import messages
from robust_repr.data.labels import quoted
from robust_repr.data.tables.records import Record


def with_choices(name: str, records: Iterator[Record]) -> Iterator[Record]:
    """Each task as its data and the choices that its annotators agree on. Other records pass."""
    disputed = []
    for row, record in records:
        if not _is_task(record):
            yield row, record
            continue
        answers = _answers(record["annotations"])
        agreed = {question: given[0] for question, given in answers.items() if len(given) == 1}
        choices = [choice for answer in agreed.values() for choice in answer]
        is_disputed = len(agreed) < len(answers)
        if is_disputed:
            disputed.append(row)
        is_done = any(not each.get("was_cancelled") for each in record["annotations"])
        columns = {question: _cell(answer) for question, answer in agreed.items()}
        task = {"id": record.get("id"), "data": record["data"], "annotations": columns}
        yield row, {**task, "label": _cell(choices) if is_done and not is_disputed else None}
    if disputed:
        messages.warn(
            f"{name}: the annotations disagree in {len(disputed)} of the tasks "
            f"(row {quoted(disputed)}), which therefore have no label. Keep one annotation of each."
        )


def _is_task(record: dict[str, Any]) -> bool:
    annotations = record.get("annotations")
    return (
        isinstance(record.get("data"), dict)
        and "label" not in record
        and isinstance(annotations, list)
        and all(isinstance(each, dict) and "result" in each for each in annotations)
    )


def _answers(annotations: list[dict[str, Any]]) -> dict[str, list[list[str]]]:
    """For each question, the different sets of choices that it was given."""
    answers: dict[str, list[list[str]]] = {}
    for annotation in annotations:
        if annotation.get("was_cancelled") or not isinstance(annotation["result"], list):
            continue
        for result in annotation["result"]:
            match result:
                case {"value": {"choices": list(choices)}}:
                    given = answers.setdefault(str(result.get("from_name", "choice")), [])
                    if (answer := sorted(map(str, choices))) not in given:
                        given.append(answer)
    return answers


def _cell(choices: list[str]) -> Any:
    return choices if len(choices) > 1 else "".join(choices)
