"""The kinds of task, single-label and multi-label: their targets, loss, decision and score."""

from collections.abc import Sequence
from typing import Any

from ...data.labels import flattened, is_multi_label
from .multi_label import MultiLabel
from .single_label import SingleLabel
from .task import Task

# By the name that a model file records.
TASKS: dict[str, type[Task]] = {task.name: task for task in (SingleLabel, MultiLabel)}


def task_for(answers: Sequence[Any], labels: Sequence[Any] | None = None) -> Task:
    """Return the single-label or multi-label task that fits these true answers.

    Its classes are `labels`, or by default the labels that occur in the answers.
    """
    kind = MultiLabel if is_multi_label(answers) else SingleLabel
    return kind(labels or sorted(set(flattened(answers))))


__all__ = ["TASKS", "MultiLabel", "SingleLabel", "Task", "task_for"]
