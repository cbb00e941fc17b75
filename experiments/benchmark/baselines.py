"""What a practitioner would use in our place. Each function takes a split and gives a `Peer`.

Where the validation part chooses a setting, the peer is then fitted on it too, as we are.
model2vec's own trainer keeps that part for stopping.
"""

import dataclasses
import functools
import itertools
import pickle
import tempfile
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from sklearn.linear_model import LogisticRegression

from experiments.common import peers, publish
from robust_repr.data.examples import Examples, Split
from robust_repr.evaluation.baselines import TfidfBaseline
from robust_repr.sentence.encoder import SHORT_NAMES, load_encoder


@dataclass(frozen=True)
class Peer:
    predict: Callable[[Sequence[str]], Sequence[Any]]
    size: Callable[[], int]  # Bytes on disk.


def tfidf(split: Split) -> Peer:
    """Word and character n-grams under a linear SVM: the baseline that `run` prints."""
    model = TfidfBaseline(split.train, split.validation)
    return Peer(model.predict, lambda: len(pickle.dumps(model)))


def fasttext(split: Split) -> Peer:
    """With its word pairs, subwords and epochs chosen on the validation part."""
    epochs = (25, 100) if len(split.train) < 2000 else (5, 25)
    grid = [
        {"wordNgrams": ngrams, "lr": 0.7, "epoch": passes, "minn": 3 * inner, "maxn": 6 * inner}
        for ngrams, inner, passes in itertools.product((1, 2), (0, 1), epochs)
    ]
    chosen = peers.train_fasttext(split, grid=grid).chosen_
    model = peers.train_fasttext(dataclasses.replace(split, train=_all(split)), grid=[chosen])

    def predict(texts: Sequence[str]) -> list[Any]:
        names, _ = model.model.predict([peers.fasttext_line(text) for text in texts])
        return [model.classes_[int(name.removeprefix("__label__"))] for (name,) in names]

    return Peer(predict, lambda: _saved_size(lambda path: model.model.save_model(str(path))))


def model2vec(split: Split) -> Peer:
    """Static vectors distilled from MiniLM, fine-tuned by model2vec's own classifier."""
    from model2vec import StaticModel
    from model2vec.train import StaticModelForClassification

    folder = publish.ROOT / "runs" / "real_tasks" / "model2vec"
    if not folder.exists():
        from model2vec.distill import distill

        distill(SHORT_NAMES["minilm"], device="cpu").save_pretrained(folder)
    trainer = StaticModelForClassification.from_static_model(
        model=StaticModel.from_pretrained(folder)
    )
    held = {"X_val": split.validation.texts, "y_val": list(map(str, split.validation.labels))}
    trainer.fit(split.train.texts, list(map(str, split.train.labels)), device="cpu", **held)
    model, label = trainer.to_pipeline(), {str(each): each for each in split.train.labels}

    def predict(texts: Sequence[str]) -> list[Any]:
        return [label[name] for name in model.predict(list(texts), use_multiprocessing=False)]

    return Peer(predict, lambda: _saved_size(lambda path: model.save_pretrained(str(path))))


def frozen(name: str, split: Split) -> Peer:
    """A frozen encoder in 8 bits under scikit-learn's logistic regression, on raw text."""
    encoder = load_encoder(name)
    train, held = (encoder.vectors(part.texts) for part in (split.train, split.validation))
    mean, spread = train.mean(axis=0), np.sqrt(train.var(axis=0).sum())

    def fitted(strength: float, vectors: np.ndarray, labels: list[Any]) -> LogisticRegression:
        head = LogisticRegression(C=strength, max_iter=300, tol=1e-3 / len(set(labels)))
        return head.fit((vectors - mean) / spread, labels)

    def score(strength: float) -> float:
        head = fitted(strength, train, split.train.labels)
        return head.score((held - mean) / spread, split.validation.labels)

    head = fitted(max((30, 3, 0.3), key=score), np.vstack([train, held]), _all(split).labels)
    weights = [*encoder.checkpoint.weights.values(), head.coef_]
    return Peer(
        lambda texts: head.predict((encoder.compute(texts) - mean) / spread),
        lambda: sum(array.nbytes for array in weights),
    )


def _all(split: Split) -> Examples:
    first, second = split.train, split.validation
    return Examples(first.texts + second.texts, first.labels + second.labels, [])


def _saved_size(save: Callable[[Path], None]) -> int:
    with tempfile.TemporaryDirectory() as folder:
        save(Path(folder, "model"))
        return sum(path.stat().st_size for path in Path(folder).rglob("*") if path.is_file())


PEERS: dict[str, Callable[[Split], Peer]] = {
    "TF-IDF": tfidf,
    "fastText": fasttext,
    "model2vec": model2vec,
    "Frozen MiniLM": functools.partial(frozen, "minilm"),
    "Frozen e5": functools.partial(frozen, "e5"),
}
