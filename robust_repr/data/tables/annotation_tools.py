"""Reads the labels out of the exports of Label Studio, Prodigy, spaCy and doccano."""

from collections.abc import Iterator
from typing import Any

from ..._core import messages
from ..labels import label_key, quoted
from .table import as_text, peek

Record = tuple[int, dict[str, Any]]
Verdicts = dict[str, bool]  # Whether a text has each label that it was judged on.


class JudgedLabels(list[str]):
    """The labels of a text that was judged on every label. An empty list means that none fits."""


def with_plain_labels(name: str, records: Iterator[Record]) -> Iterator[Record]:
    """Return the records, each with a `label` that is a string, a list, or None if unlabelled.

    Exports of Label Studio, Prodigy and spaCy are read whole, because a late record can change
    what the earlier ones mean. All other records are streamed.

    Args:
        name: The file's name, for messages.
        records: Pairs of a row number and a JSON object.
    """
    head, records = peek(records, lambda record: len(str(record[1])))
    first = [record for _, record in head]
    if any(map(_is_label_studio_task, first)):
        return _label_studio(name, list(records))
    if first and all(map(_is_prodigy, first)):
        return _prodigy(name, list(records))
    records = ((row, _with_lists(record)) for row, record in records)
    if any(map(_spacy_verdicts, first)):
        judged = [(row, record, _spacy_verdicts(record)) for row, record in records]
        return _with_merged_verdicts(name, judged)
    return records


def chosen_in(value: Any) -> list[str] | None:
    """Return the labels in a Label Studio answer, or None if the value is not such an answer.

    The levels of a taxonomy's path are joined by ` > `.
    """
    match value:
        case {"choices": list(choices)} if all(isinstance(each, str) for each in choices):
            return choices
        case {"taxonomy": list(paths)} | [{"taxonomy": list(paths)}]:
            return [" > ".join(map(str, path)) for path in paths if isinstance(path, list)]
    return None


def _with_lists(record: dict[str, Any]) -> dict[str, Any]:
    """Turn Label Studio's answers into lists, and doccano's unannotated `[]` into None."""
    record = {k: v if (chosen := chosen_in(v)) is None else chosen for k, v in record.items()}
    is_doccano = isinstance(record.get("Comments"), list)
    if is_doccano and record.get("label") == []:
        record["label"] = None
    return record


def _spacy_verdicts(record: dict[str, Any]) -> Verdicts:
    scores = record.get("cats")
    if not isinstance(scores, dict) or "label" in record:
        return {}
    return {label: _is_high(score) for label, score in scores.items() if score is not None}


def _is_high(score: Any) -> bool:
    try:
        return float(score) >= 0.5
    except (TypeError, ValueError):
        return False


def _is_prodigy(record: dict[str, Any]) -> bool:
    has_verdict = record.get("answer") in ("accept", "reject", "ignore")
    return has_verdict and not record.keys().isdisjoint(("label", "accept"))


def _prodigy(name: str, records: list[Record]) -> Iterator[Record]:
    """Read Prodigy's records, each of which is a multiple choice or a verdict on one label."""
    judged: list[tuple[int, dict[str, Any], Verdicts]] = []
    passed_over = 0
    for row, record in records:
        answer, label = record.get("answer"), record.get("accept", record.get("label"))
        if isinstance(label, str) and answer in ("accept", "reject"):
            judged.append((row, record, {label: answer == "accept"}))
            continue
        if answer in ("reject", "ignore"):
            label, passed_over = None, passed_over + 1
        judged.append((row, {**record, "label": label}, {}))
    if passed_over:
        messages.note(
            f"{name}: {passed_over:,} rows were rejected or ignored, so they have no label."
        )
    return _with_merged_verdicts(name, judged)


def _with_merged_verdicts(
    name: str, judged: list[tuple[int, dict[str, Any], Verdicts]]
) -> Iterator[Record]:
    """Join the records that each judge a text on some of the labels, and label each text.

    With one label in the file, the classes are that label and `not` it. With several, the data is
    multi-label if some text has two labels or was rejected for all. A multi-label text needs a
    verdict on every label, since a missing verdict is not a rejection.
    """
    spellings = {label_key(y): y for _, _, verdicts in reversed(judged) for y in verdicts}
    labels = set(spellings.values())
    merged, partial = [], dict[str, Verdicts]()
    for row, record, as_written in judged:
        verdicts = {spellings[label_key(label)]: fits for label, fits in as_written.items()}
        text = " ".join(as_text(record.get("text")).split())
        if text and 0 < len(verdicts) < len(labels):
            if text in partial:
                partial[text].update(verdicts)
                continue
            partial[text] = verdicts
        merged.append((row, record, verdicts))
    is_multi_label = any(
        sum(verdicts.values()) > 1 or verdicts == dict.fromkeys(labels, False)
        for _, _, verdicts in merged
    )
    undecided = []
    for row, record, verdicts in merged:
        accepted = [label for label, fits in verdicts.items() if fits]
        answer: Any
        if not verdicts:
            answer = record.get("label")
        elif len(labels) == 1:
            answer = accepted[0] if accepted else f"not {min(labels)}"
        elif len(verdicts) == len(labels) or (accepted and not is_multi_label):
            answer = JudgedLabels(accepted)
        else:
            answer = None
            undecided.append(row)
        # Each record lists every category, so that a late one is not taken for a stray key.
        given = record.get("cats")
        scores = {"cats": dict.fromkeys(sorted(labels)) | given} if isinstance(given, dict) else {}
        yield row, {**record, **scores, "label": answer}
    if undecided:
        messages.warn(
            f"{name}: {len(undecided):,} texts (row {quoted(undecided)}) lack a verdict on some of "
            f"{quoted(sorted(labels))}, so they count as unlabelled. Judge them on every label."
        )


def _label_studio(name: str, records: list[Record]) -> Iterator[Record]:
    """Yield each task as its data and, for each question, the choices its annotators agree on."""
    answers_of = {
        row: _answers(record["annotations"])
        for row, record in records
        if _is_label_studio_task(record)
    }
    questions = dict.fromkeys(question for answers in answers_of.values() for question in answers)
    disputed = []
    for row, record in records:
        if (answers := answers_of.get(row)) is None:
            yield row, record
            continue
        agreed = {question: given[0] for question, given in answers.items() if len(given) == 1}
        if len(agreed) < len(answers):
            disputed.append(row)
        columns = {q: answer[0] if len(answer) == 1 else answer for q, answer in agreed.items()}
        task = {"id": record.get("id"), "data": record["data"], "annotations": questions | columns}
        if len(questions) <= 1:
            is_done = any(not each.get("was_cancelled") for each in record["annotations"])
            task["label"] = next(iter(columns.values()), [] if is_done and not answers else None)
        yield row, task
    if disputed:
        messages.warn(
            f"{name}: the annotations disagree in {len(disputed)} of the tasks "
            f"(row {quoted(disputed)}), which therefore have no label. Keep one annotation of each."
        )


def _is_label_studio_task(record: dict[str, Any]) -> bool:
    annotations = record.get("annotations")
    return (
        isinstance(record.get("data"), dict)
        and "label" not in record
        and isinstance(annotations, list)
        and all(isinstance(each, dict) and "result" in each for each in annotations)
    )


def _answers(annotations: list[dict[str, Any]]) -> dict[str, list[list[str]]]:
    """Return, for each question, the distinct sets of choices that the annotators gave."""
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
