"""Trains a `Predictor` from labelled texts. Start with `fit.py`, which calls each stage in turn.

preparation   checks the inputs and returns a `Job`, which `job.py` defines with the results
distillation  chooses a teacher, and builds the training set of its student
labels_only   is the training set of a model that has no teacher
encoder_head  is the training set of `--model=encoder`
supervised    trains a Keras model on any targets, with `batches` and `callbacks`
out_of_fold   predicts each held-out row with a model that was not trained on it
selection     chooses which parts of a whole message the model reads
calibration   fits the model's confidence to those predictions, with `heads`
cascade       adds a sentence encoder behind a trained CNN
thresholds    measures when the model should answer

`vocabulary` builds the tokenizer and the embedding table from `lexicon`, `languages` and `privacy`.
`neighbours` lists where noise moves each word, for the penalty `worst_case`.
"""

from ..settings import Settings

# Raise this when the same settings would train another model, so that sweeps do not reuse runs.
REVISION = 4


def revision(settings: Settings, is_public: bool) -> int:
    """Return the training code's version: `REVISION`, or 1 for the paper's benchmark recipe."""
    others = "readings", "calibrate", "select", "teacher", "class_weight"
    is_plain = all(getattr(settings, name) == getattr(Settings, name) for name in others)
    return 1 if is_public and is_plain and settings.pretrained != "auto" else REVISION
