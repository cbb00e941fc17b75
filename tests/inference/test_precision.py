import dataclasses

import numpy as np
import pytest
from scipy.stats import binomtest, norm
from sklearn.metrics import precision_recall_curve

from robust_repr.errors import InputError
from robust_repr.inference.abstention import PrecisionCurve


def calibrated(rows, seed):
    """Confidences, evenly spread from a half to 1, that are right as often as they say."""
    rng = np.random.default_rng(seed)
    confidences = rng.uniform(0.5, 1, rows)
    return confidences, rng.random(rows) < confidences


def test_the_curve_is_scikit_learns_with_ties_kept_together():
    confidences, right = calibrated(300, 0)
    confidences = confidences.round(2)
    curve = PrecisionCurve.measure(confidences, right, 300)
    precision, _, thresholds = precision_recall_curve(right, confidences)
    np.testing.assert_allclose(np.divide(curve.right, curve.answered), precision[-2::-1])
    assert curve.thresholds == tuple(thresholds[::-1])
    assert curve.at(0.8) == ((confidences >= 0.8).sum(), right[confidences >= 0.8].sum())


def test_the_threshold_is_the_lowest_whose_wilson_bound_meets_the_target():
    confidences, right = calibrated(200, 1)
    confidences = confidences.round(6)

    def bound(least):
        kept = right[confidences >= least]
        test = binomtest(int(kept.sum()), len(kept), alternative="greater")
        return test.proportion_ci(norm.cdf(1), "wilson").low

    expected = min(least for least in confidences if bound(least) >= 0.85)
    assert PrecisionCurve.measure(confidences, right, 200).threshold(85).confidence == expected


def test_a_promise_is_kept_on_new_rows_and_is_not_needlessly_strict():
    found = [PrecisionCurve.measure(*calibrated(3000, s), 3000).threshold(90) for s in range(40)]
    true_precision = np.array([(1 + each.confidence) / 2 for each in found])
    assert not any(each.caveat for each in found)
    assert true_precision.min() > 0.88 and 0.9 < true_precision.mean() < 0.92


def test_a_long_curve_is_thinned_and_survives_its_config():
    curve = PrecisionCurve.measure(*calibrated(20_000, 0), 20_000)
    assert len(curve.thresholds) == 500 and curve.answered[-1] == 20_000
    assert PrecisionCurve.from_config(dataclasses.asdict(curve)) == curve


@pytest.mark.parametrize(
    ("right", "confidence", "cause"),
    [
        ([], 0.95, "no record of held-out rows"),
        ([True] * 5, 0.95, "Too few held-out rows (5)"),
        ([True] * 30, 0.5, "30 answers were right, so the precision could be as low as 89%"),
        ([False, True] * 200, 1, "too few or too poor"),
    ],
)
def test_what_cannot_be_promised_is_said(right, confidence, cause):
    falling = np.linspace(0.99, 0.5, len(right))
    threshold = PrecisionCurve.measure(falling, np.array(right), len(right)).threshold(95)
    assert threshold.confidence == confidence and cause in threshold.caveat


@pytest.mark.parametrize("precision", [0.95, 0, 100, float("nan"), "95", True])
def test_a_precision_is_a_percentage(precision):
    with pytest.raises(InputError, match="precision"):
        PrecisionCurve().threshold(precision)


def test_an_impossible_curve_is_refused():
    with pytest.raises(ValueError, match="impossible"):
        PrecisionCurve((0.5,), (3,), (4,), 5)
