"""The exports of Label Studio, Prodigy and spaCy, whose records hold their labels indirectly."""

from collections.abc import Iterator
from typing import Any

from robust_repr._core import messages
from robust_repr.data.labels import quoted
from robust_repr.data.tables.table import peek

Record = tuple[int, dict[str, Any]]


def with_plain_labels(name: str, records: Iterator[Record]) -> Iterator[Record]:
    """The records with a `label` that is a string, a list, or None where there is none."""
    head, records = peek(records, lambda record: len(str(record[1])))
    first = [record for _, record in head]
    if any(map(_is_task, first)):
        questions = {q for task in filter(_is_task, first) for q in _answers(task["annotations"])}
        return _label_studio(name, records, has_one_question=len(questions) <= 1)
    if first and all(_is_prodigy(record) for record in first):
        return _prodigy(name, records, is_binary=len({str(r.get("label")) for r in first}) == 1)
    return ((row, _with_lists(record)) for row, record in records)


def chosen_in(value: Any) -> list[str] | None:
    """The labels in one of Label Studio's answers. A taxonomy's paths are joined by ` > `."""
    match value:
        case {"choices": list(choices)} if all(isinstance(each, str) for each in choices):
            return choices
        case {"taxonomy": list(paths)} | [{"taxonomy": list(paths)}]:
            return [" > ".join(map(str, path)) for path in paths if isinstance(path, list)]
    return None


def _with_lists(record: dict[str, Any]) -> dict[str, Any]:
    """Label Studio's short export has an answer in a cell, and spaCy a score for each label."""
    record = {k: v if (chosen := chosen_in(v)) is None else chosen for k, v in record.items()}
    scores = record.get("cats")
    if isinstance(scores, dict) and "label" not in record:
        labels = [label for label, score in scores.items() if _is_high(score)]
        is_denied = len(scores) == 1 and not labels
        record["label"] = f"not {next(iter(scores))}" if is_denied else labels if scores else None
    return record


def _is_high(score: Any) -> bool:
    try:
        return float(score) >= 0.5
    except (TypeError, ValueError):
        return False


def _is_prodigy(record: dict[str, Any]) -> bool:
    has_verdict = record.get("answer") in ("accept", "reject", "ignore")
    return has_verdict and not record.keys().isdisjoint(("label", "accept"))


def _prodigy(name: str, records: Iterator[Record], is_binary: bool) -> Iterator[Record]:
    """Rejecting the only label that there is means `not` it. Otherwise it leaves the text open."""
    open_rows = 0
    for row, record in records:
        label = record.get("accept", record.get("label"))
        if record.get("answer") == "reject" and is_binary and isinstance(label, str):
            label = f"not {label}"
        elif record.get("answer") in ("reject", "ignore"):
            label, open_rows = None, open_rows + 1
        yield row, {**record, "label": label}
    if open_rows:
        messages.note(
            f"{name}: {open_rows:,} rows were rejected or ignored, so they have no label."
        )


def _label_studio(name: str, records: Iterator[Record], has_one_question: bool) -> Iterator[Record]:
    """Each task as its data and the choices that its annotators agree on."""
    disputed = []
    for row, record in records:
        if not _is_task(record):
            yield row, record
            continue
        answers = _answers(record["annotations"])
        agreed = {question: given[0] for question, given in answers.items() if len(given) == 1}
        if len(agreed) < len(answers):
            disputed.append(row)
        columns = {q: answer[0] if len(answer) == 1 else answer for q, answer in agreed.items()}
        task = {"id": record.get("id"), "data": record["data"], "annotations": columns}
        if has_one_question:
            is_done = any(not each.get("was_cancelled") for each in record["annotations"])
            task["label"] = next(iter(columns.values()), [] if is_done and not answers else None)
        yield row, task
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
            if isinstance(result, dict) and (chosen := chosen_in(result.get("value"))) is not None:
                given = answers.setdefault(str(result.get("from_name", "choice")), [])
                if sorted(chosen) not in given:
                    given.append(sorted(chosen))
    return answers
