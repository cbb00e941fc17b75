"""What simple methods score on the same split, to set beside our score."""

from collections import Counter
from typing import Any

import numpy as np
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import accuracy_score, balanced_accuracy_score

from robust_repr.data.examples import Split
from robust_repr.text.tokens import tokenize


def majority_class(split: Split) -> list[Any]:
    return [Counter(split.train.labels).most_common(1)[0][0]] * len(split.test)


def tfidf_logistic_regression(split: Split, balanced: bool) -> list[Any]:
    """Words and word pairs. Validation data chooses the strength of the regularisation."""
    if not any(map(tokenize, split.train.texts)):
        return majority_class(split)
    vectorizer = TfidfVectorizer(
        tokenizer=tokenize,
        token_pattern=None,
        ngram_range=(1, 2),
        sublinear_tf=True,
        # The solver keeps some thirty copies of the weights, a row of them for each class.
        max_features=min(200_000, 2_000_000 // len(set(split.train.labels))),
        dtype=np.float32,
    )
    features = vectorizer.fit_transform(split.train.texts)
    models = [
        LogisticRegression(C=c, max_iter=200, class_weight="balanced" if balanced else None).fit(
            features, split.train.labels
        )
        for c in ((10, 1, 100) if len(split.validation) else (10,))
    ]
    best = models[0]
    if len(split.validation):
        score = balanced_accuracy_score if balanced else accuracy_score
        held = vectorizer.transform(split.validation.texts)
        best = max(models, key=lambda model: score(split.validation.labels, model.predict(held)))
    return best.predict(vectorizer.transform(split.test.texts)).tolist()
