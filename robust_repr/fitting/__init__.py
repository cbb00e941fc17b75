"""From labelled texts to a `Predictor`. Read in this order:

fit          the one entry point: train, calibrate, measure when to answer
job          what is to be trained, its folds, and the one result
supervised   training a Keras model on any targets, with `batches` and `callbacks`
distillation gets those targets from a teacher
encoder_head a head on a sentence encoder, from `heads`
vocabulary   the rows of the word table, from `lexicon`, `languages` and `privacy`
neighbours   where a noise moves each word, for the penalty `worst_case`
cascade      such an encoder as a CNN's second stage
thresholds   what held-out rows show of when to answer
"""

from robust_repr.settings import Settings

# Raise this when the same settings would train another model, so that sweeps do not reuse runs.
REVISION = 3


def revision(settings: Settings, is_public: bool) -> int:
    """`REVISION`; or 1 for the paper's own training on a benchmark, which must never change."""
    others = "readings", "calibrate", "teacher", "class_weight"
    is_plain = all(getattr(settings, name) == getattr(Settings, name) for name in others)
    return 1 if is_public and is_plain and settings.pretrained != "auto" else REVISION
