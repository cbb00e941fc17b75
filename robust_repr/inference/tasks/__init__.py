"""What a classifier is asked: its targets, loss, probabilities, decision and score."""

from collections.abc import Sequence
from typing import Any

from ...data.labels import flattened, is_multi_label
from .multi_label import MultiLabel
from .single_label import SingleLabel
from .task import Task

# By the name that a model file records.
TASKS: dict[str, type[Task]] = {task.name: task for task in (SingleLabel, MultiLabel)}


def task_for(answers: Sequence[Any], labels: Sequence[Any] | None = None) -> Task:
    """The task that these true answers pose. `labels` are by default those that they hold."""
    kind = MultiLabel if is_multi_label(answers) else SingleLabel
    return kind(labels or sorted(set(flattened(answers))))


__all__ = ["TASKS", "MultiLabel", "SingleLabel", "Task", "task_for"]
