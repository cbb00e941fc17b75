"""The model card: a README.md with a model's labels, scores, usage and credits."""

import dataclasses
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any, Literal

import jinja2

from .._core.output import terminal_safe
from .._core.version import __version__
from ..text import lexicon
from . import architectures
from .abstention import TARGETS, PrecisionCurve
from .cascade import Cascade
from .predictor import Predictor

TEMPLATES = Path(__file__).with_name("templates")

_CHECKPOINTS = {
    "minilm": "all-MiniLM-L6-v2, by the Sentence Transformers project (Apache 2.0)",
    "e5": "e5-small-v2, by Wang et al., 2022 (MIT)",
    "multilingual": (
        "paraphrase-multilingual-MiniLM-L12-v2, by the Sentence Transformers project (Apache 2.0)"
    ),
}
_VECTORS = _CHECKPOINTS | {
    "word2vec": "the Google News vectors of Mikolov et al., 2013",
    "glove": "GloVe, by Pennington et al., 2014",
}
_MARKDOWN_SIGN = re.compile(r"[\\`*\[\]<>|&~$!#:@]|(?<![^\W_])_|_(?![^\W_])")


@dataclasses.dataclass(frozen=True)
class Scores:
    """A table of scores for a model card.

    Attributes:
        method: One or two sentences that say what was measured, and on which texts.
        percentages: For each row's title, the score under each column's title.
    """

    method: str
    percentages: Mapping[str, Mapping[str, float]]


def model_card(
    predictor: Predictor,
    scores: Scores | None = None,
    *,
    form: Literal["file", "package", "portable"] = "file",
    name: str = "",
    curve: PrecisionCurve | None = None,
) -> str:
    """Return a model's card, in Markdown with the Hugging Face Hub's metadata.

    The card quotes no training text and names no local path, so that it can be published.

    Args:
        predictor: The model.
        scores: The model's scores on a test set, if any were measured.
        form: What the card comes with: a model file, a wheel or a portable folder.
        name: The package's name, if the card is for a wheel.
        curve: The source of the precision thresholds, if that is not the model's own record.

    Returns:
        The text of README.md.
    """
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(TEMPLATES),
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )
    environment.filters["plain"] = _as_plain_markdown
    curve = predictor.abstention.curve if curve is None else curve
    return environment.get_template("card.md").render(
        version=__version__,
        form=form,
        name=name,
        architecture=predictor.architecture,
        labels=predictor.labels,
        multi_label=predictor.task.multi_label,
        off_topic=predictor.abstention.off_topic,
        languages=[code for code in languages_of(predictor) if code.isalpha()],
        scores=scores,
        curve=curve,
        thresholds=supported_thresholds(curve),
        credits=credits_of(predictor),
    )


def supported_thresholds(curve: PrecisionCurve) -> dict[int, float]:
    """Return the confidence threshold of each usual precision target that the curve supports."""
    thresholds = {target: curve.threshold(target) for target in TARGETS}
    return {target: each.confidence for target, each in thresholds.items() if not each.caveat}


def languages_of(predictor: Predictor) -> list[str]:
    """Return the codes of the languages found in the training text. Tokenizer 1 records none."""
    return list(predictor.tokenizer.to_config().get("languages", ()))


def credits_of(predictor: Predictor) -> list[str]:
    """Return a sentence of credit for each third-party work that a model was made from."""
    settings = predictor.settings
    sentences, has_word_vectors = [], architectures.find(predictor.architecture).uses_word_vectors
    if isinstance(predictor, Cascade) or not has_word_vectors:
        sentences.append(
            "The model holds the weights of a pretrained checkpoint, under that checkpoint's "
            f"licence. The standard checkpoints are {'; '.join(_CHECKPOINTS.values())}."
        )
    if settings.vectors in _VECTORS and has_word_vectors:
        sentences.append(f"The word vectors were trained from {_VECTORS[settings.vectors]}.")
    if settings.teacher != "none":
        sentences.append(
            "Training could use a teacher. The standard teachers are "
            f"{'; '.join(_CHECKPOINTS.values())}. A teacher may label sentences from GoEmotions, "
            "by Demszky et al., 2020 (Apache 2.0)."
        )
    if languages_of(predictor):
        sentences.append(lexicon.CREDIT)
    return sentences


def _as_plain_markdown(value: Any) -> str:
    """Return one line of Markdown that shows `value` as text, never as a link, tag or table."""
    return _MARKDOWN_SIGN.sub(r"\\\g<0>", terminal_safe(value))
