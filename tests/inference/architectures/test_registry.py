"""A new architecture is one class: nothing else in the package knows the models by name."""

import ast
from pathlib import Path

import numpy as np
import pytest

import robust_repr
from robust_repr import TextClassifier, audit
from robust_repr.errors import InputError
from robust_repr.inference import architectures

PACKAGE = Path(robust_repr.__file__).parent
TEXTS = [f"{'a ' * n}{word} film" for n in range(10) for word in ("good", "poor")]
LABELS = ["up", "down"] * 10


def documented_architecture():
    """The example of CONTRIBUTING.md."""
    page = (Path(__file__).parents[3] / "CONTRIBUTING.md").read_text(encoding="utf-8")
    names = {}
    exec(page.partition("```python")[2].partition("```")[0], names)
    return names["MeanOfWords"]()


def test_an_architecture_from_outside_trains_saves_loads_and_is_audited(tmp_path, monkeypatch):
    monkeypatch.setattr(architectures, "ARCHITECTURES", dict(architectures.ARCHITECTURES))
    architectures.register(documented_architecture())
    sizes = {"vectors": "none", "dimension": 4, "batch_size": 2, "learning_rate": 0.1, "epochs": 6}
    fitted = TextClassifier(model="mean", lambda_=0.01, **sizes).fit(TEXTS, LABELS)
    fitted.save(tmp_path / "model.keras")

    loaded = TextClassifier.load(tmp_path / "model.keras")
    assert loaded.predict(TEXTS).tolist() == LABELS
    np.testing.assert_allclose(loaded.predict_proba(TEXTS), fitted.predict_proba(TEXTS), atol=1e-6)
    assert loaded.predict_proba([""]).sum() == pytest.approx(1)
    table = audit(loaded, TEXTS, LABELS, noises=["mask"], alphas=[1], attacks=[]).table
    assert table["accuracy"][0] == 100 > table["accuracy"][1]

    monkeypatch.undo()
    with pytest.raises(InputError, match="mean"):
        TextClassifier.load(tmp_path / "model.keras")


def comparisons_with(names, source):
    """The lines on which one of these strings is compared or matched."""
    return [
        node.lineno
        for node in ast.walk(ast.parse(source))
        if isinstance(node, ast.Compare | ast.MatchValue)
        and any(isinstance(each, ast.Constant) and each.value in names for each in ast.walk(node))
    ]


def test_nothing_outside_the_registry_compares_a_models_name():
    names = list(architectures.ARCHITECTURES)
    assert comparisons_with(names, "a = 'cnn'\nb = a in ('bilstm', 'other')") == [2]
    found = [
        f"{path.relative_to(PACKAGE)}:{line}"
        for path in PACKAGE.rglob("*.py")
        for line in comparisons_with(names, path.read_text(encoding="utf-8"))
    ]
    assert found == []
