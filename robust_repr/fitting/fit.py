"""The stages that train a `Predictor`. Every command and the estimator call `fit_predictor`."""

import dataclasses
from dataclasses import dataclass
from typing import Any

from .._core import messages
from ..data.examples import Examples
from ..inference.architectures import CNN, CascadedCNN, FrozenEncoder
from ..inference.cascade import Cascade
from ..inference.predictor import Predictor
from ..inference.text_sketch import TextSketch
from ..settings import Settings
from ..vectors import Vectors
from .calibration import calibrate
from .cascade import build_cascade, teacher_encoders
from .distillation.choice import TeacherChoice, choose_teacher
from .distillation.dataset import build_dataset
from .distillation.own_rows import with_own_rows_learned
from .distillation.student import StudentSet
from .distillation.teacher import Teacher
from .encoder_head import EncoderSet
from .job import HeldOut, Job, TrainingSet
from .labels_only import LabelledSet
from .out_of_fold import predict_out_of_fold
from .preparation import prepare
from .selection import with_selection
from .thresholds import with_thresholds


def fit_predictor(
    train: Examples,
    validation: Examples,
    settings: Settings,
    vectors: Vectors | None = None,
    *,
    progress: bool = False,
    **inputs: Any,
) -> "Fit":
    """Train a model.

    Args:
        train: The training set.
        validation: The rows that choose the epoch or the teacher, and calibrate. It may be empty.
        settings: How to train.
        vectors: Word vectors that are already loaded.
        progress: Whether to show notes and progress bars.
        inputs: The optional inputs that `prepare` lists, such as `unlabelled` and `off_topic`.

    Returns:
        The model, with its held-out predictions, its history and its teacher.
    """
    with messages.showing_notes(progress):
        job = prepare(train, validation, settings, vectors, progress, **inputs)
        choice = choose_teacher(job)
        training_set = build_training_set(job, choice)
        trained = training_set.train()
        held_out = predict_out_of_fold(job, training_set)
        predictor, held_out = with_selection(job, trained.predictor, held_out)
        predictor, held_out = calibrate(job, predictor, held_out)
        if settings.model == CascadedCNN.name:
            predictor, held_out = build_cascade(job, predictor, held_out, choice.teacher)
        predictor = with_records(job, with_thresholds(job, predictor, held_out))
    history = trained.history if len(trained.logits) else held_out.history or trained.history
    return Fit(job, predictor, held_out, history, trained.best_epoch, choice.teacher)


def build_training_set(job: Job, choice: TeacherChoice) -> TrainingSet:
    """Return the training set that suits the job's architecture and the chosen teacher, if any."""
    if job.settings.model == FrozenEncoder.name:
        return EncoderSet(job)
    if choice.teacher is None or choice.vocabulary is None:
        return LabelledSet(job, choice.baseline)
    dataset = build_dataset(job, choice.teacher, choice.vocabulary)
    return with_own_rows_learned(StudentSet(job, dataset, choice.vocabulary))


def with_records(job: Job, predictor: Predictor) -> Predictor:
    """Return the model with the user's rules attached, and a record of how it was trained."""
    return dataclasses.replace(
        predictor,
        settings=job.settings,
        rules=job.rules,
        trained_on=TextSketch.of(job.labelled.texts),
        lacks_general_text=job.wants_general_text and not job.general_text,
    )


@dataclass(frozen=True)
class Fit:
    """The result of `fit_predictor`. `teacher` is None if the model learned from labels alone."""

    job: Job
    predictor: Predictor
    held_out: HeldOut
    history: list[dict[str, float]]  # The losses and scores of each epoch.
    best_epoch: int
    teacher: Teacher | None

    def as_cascade(self) -> Cascade | None:
        """Build the cascade of this CNN and its teacher's encoder. Return None if there is none."""
        if self.job.settings.model != CNN.name or not teacher_encoders(self.teacher):
            return None
        return build_cascade(self.job, self.predictor, self.held_out, self.teacher, reuse=True)[0]
