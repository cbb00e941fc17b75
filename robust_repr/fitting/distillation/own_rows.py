"""Checks that a student has learned its own labelled rows, and puts the labels first if it has not.

A sentence encoder hardly sees word order, and splicing destroys it. So where two classes differ
only in order or in a "not", the teacher's many texts drown out the few rows that show it.
"""

import numpy as np

from ..._core import messages
from ..out_of_fold import predict_out_of_fold
from .student import StudentSet

_LEAST_PROBABILITY = 0.6  # A class is learned if its rows give it this probability on average,
_FEW_ROWS = 100  # and if, in a file of at most so many rows, all of them get the right label.
_LARGE_CLASS = 200  # In a larger class, unfitted rows are noise that the teacher rightly ignores.


def with_own_rows_learned(students: StudentSet) -> StudentSet:
    """Return `students`, or a training set that repeats the rows of classes its student gets wrong.

    The new set is kept unless its fold models are clearly less accurate on the held-out rows.
    """
    job, is_unlearned = students.job, _unlearned_rows(students)
    if not is_unlearned.any():
        return students
    stressed = StudentSet(job, students.dataset.stressing(is_unlearned), students.vocabulary)
    if predict_out_of_fold(job, stressed).lead_over(predict_out_of_fold(job, students)) < -1:
        return students
    messages.note(
        f"the student had not learned {is_unlearned.sum():,} of its own rows from the teacher, so "
        "it is trained again with more weight on their labels"
    )
    return stressed


def _unlearned_rows(students: StudentSet) -> np.ndarray:
    """Return a mask of the labelled rows whose class the student has failed to learn."""
    rows, task = students.dataset.rows, students.job.task
    truth, used = rows.label_matrix, rows.training(None)[:, None]
    sizes = (truth & used).sum(axis=0)
    if not ((sizes > 0) & (sizes <= _LARGE_CLASS)).any():
        return np.zeros(len(truth), bool)
    probabilities = task.probabilities(students.train().predictor.logits(rows.texts, warn=False))
    own = (probabilities * truth * used).sum(axis=0) / np.maximum(sizes, 1)
    is_unlearned = own < _LEAST_PROBABILITY
    if len(truth) <= _FEW_ROWS:
        is_unlearned |= (truth & used & ~task.chosen(probabilities)).any(axis=0)
    return (truth & used)[:, is_unlearned & (sizes <= _LARGE_CLASS)].any(axis=1)
