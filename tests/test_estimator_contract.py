"""scikit-learn's checks that apply to text, and its conventions for weights and targets."""

import numpy as np
import pytest
from sklearn.utils import estimator_checks

from robust_repr import TextClassifier
from robust_repr.fitting import fit as fitting

TINY = {"vectors": "none", "dimension": 4, "filters": 4, "learning_rate": 0.05, "epochs": 3}
# The other checks fit on numbers, which a text classifier refuses.
CHECKS = """
    check_estimator_cloneable check_estimator_repr check_no_attributes_set_in_init
    check_do_not_raise_errors_in_init_or_set_params check_parameters_default_constructible
    check_get_params_invariance check_set_params check_mixin_order check_valid_tag_types
    check_estimators_unfitted
""".split()  # noqa: SIM905
DISPUTED = ["the same words"] * 40, ["a", "b"] * 20


@pytest.mark.parametrize("name", CHECKS)
def test_scikit_learns_check(name):
    getattr(estimator_checks, name)("TextClassifier", TextClassifier())


@pytest.mark.parametrize(
    ("class_weight", "sample_weight", "winner"), [({"a": 9}, None, "a"), (None, [1, 9] * 20, "b")]
)
def test_weights_settle_a_disputed_text(class_weight, sample_weight, winner):
    model = TextClassifier("paper", **TINY, batch_size=4, class_weight=class_weight)
    model.fit(*DISPUTED, sample_weight=sample_weight)
    [row] = model.predict_proba(DISPUTED[0][:1])
    assert row[list(model.classes_).index(winner)] > 0.7


def test_a_continuous_target_gets_scikit_learns_error(monkeypatch):
    monkeypatch.setattr(fitting, "fit_predictor", None)
    with pytest.raises(ValueError, match="Unknown label type: continuous"):
        TextClassifier(**TINY).fit(DISPUTED[0], np.linspace(0, 1, 40))


@pytest.mark.slow
def test_calibration_reaches_the_predictor(monkeypatch):
    from robust_repr.fitting import calibration, heads

    texts, labels = (
        [f"{word} film {i}" for i in range(20) for word in ("good", "poor")],
        [1, 0] * 20,
    )
    monkeypatch.setattr(
        calibration, "fit_blend", lambda *_: heads.Blend(np.array([0.25]), np.zeros(1), 0)
    )

    def log_odds(calibrate):
        model = TextClassifier("paper", **TINY, calibrate=calibrate).fit(texts, labels)
        return np.diff(np.log(model.predict_proba(texts)), axis=1)

    plain = log_odds(False)
    assert np.abs(plain).max() > 0.05
    np.testing.assert_allclose(log_odds(True), plain / 4, atol=1e-3)
