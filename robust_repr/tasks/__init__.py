"""What a classifier is asked: its targets, loss, probabilities, decision and score."""

from robust_repr.tasks.single_label import SingleLabel
from robust_repr.tasks.task import Task

# By the name that a model file records.
TASKS: dict[str, type[Task]] = {SingleLabel.name: SingleLabel}

__all__ = ["TASKS", "SingleLabel", "Task"]
