import math

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from robust_repr.errors import InputError
from robust_repr.evaluation.baselines import PUBLISHED, published_accuracy
from robust_repr.evaluation.statistics import (
    average,
    estimate,
    holm,
    overlap_of,
    paired_difference,
    select,
    summarise,
)

A = np.array([80.1, 79.2, 81.7, 78.8, 80.9])
B = np.array([80.6, 79.1, 82.5, 79.6, 81.0])


def table(scores, beta=0.0, alpha=0.0, folds=False):
    numbers = range(len(scores))
    return pd.DataFrame(
        {
            "dataset": "d",
            "test_dataset": "d",
            "noise": "mask",
            "alpha": alpha,
            "beta": beta,
            "seed": 0 if folds else numbers,
            "fold": numbers if folds else 0,
            "accuracy": scores,
            "examples": 100,
            "train_examples": 400,
        }
    )


def test_interval_and_p_value_are_those_of_the_t_test():
    reference, found = stats.ttest_1samp(A - 80, 0), estimate(A - 80)
    assert found.interval() == pytest.approx(tuple(reference.confidence_interval()))
    assert found.interval(5) == pytest.approx(tuple(reference.confidence_interval(0.99)))
    assert found.p_value == pytest.approx(reference.pvalue)


def test_overlap_is_nadeau_and_bengios_correction():
    found = estimate([1, 2, 3], overlap=1 / 9)
    assert found.error == pytest.approx(math.sqrt(1 / 3 + 1 / 9))
    assert found.margin() == pytest.approx(4.302653 * 2 / 3)


def test_one_value_has_no_interval_and_equal_values_have_no_width():
    assert estimate([3]).mean == 3
    assert np.isnan([estimate([3]).margin(), estimate([3]).p_value, estimate([]).mean]).all()
    assert (estimate([2, 2]).interval(), estimate([2, 2]).p_value) == ((2, 2), 0)
    assert estimate([0, 0]).p_value == 1


def test_average_of_two_is_half_of_welchs_test():
    reference = stats.ttest_ind(A, B[:3], equal_var=False)
    found = average([estimate(A), estimate(-B[:3])])
    assert found.degrees == pytest.approx(reference.df)
    assert 2 * np.array(found.interval()) == pytest.approx(tuple(reference.confidence_interval()))


def test_holm_on_a_worked_example():
    adjusted = holm([0.01, 0.04, math.nan, 0.03, 0.005])
    np.testing.assert_allclose(adjusted, [0.03, 0.06, math.nan, 0.06, 0.02])


@given(st.lists(st.floats(0, 1), min_size=1, max_size=8))
def test_holm_rejects_what_the_step_down_rule_rejects(p_values):
    rejected = 0
    for rank, p in enumerate(sorted(p_values)):
        if p * (len(p_values) - rank) > 0.05:
            break
        rejected += 1
    assert (holm(p_values) <= 0.05).sum() == rejected


def test_differences_pair_by_seed_whatever_the_order_and_drop_the_unmatched():
    found = paired_difference(table(B).iloc[::-1], table(A).iloc[:4])
    assert found.interval() == pytest.approx(
        tuple(stats.ttest_rel(B[:4], A[:4]).confidence_interval())
    )


def test_levels_of_one_run_count_once():
    rows = pd.concat([table(B), table(B, alpha=0.3)])
    baseline = pd.concat([table(A), table(A, alpha=0.3)])
    assert paired_difference(rows, baseline) == paired_difference(table(B), table(A))


def test_mixed_settings_are_refused():
    with pytest.raises(InputError, match="several settings"):
        paired_difference(pd.concat([table(A), table(B, beta=0.5)]), table(A))


def test_overlap_applies_only_where_the_test_part_changes():
    assert overlap_of(table(A)) == 0
    assert overlap_of(table(A, folds=True)) == 0.25
    assert overlap_of(table(A).assign(test_part=list("abcde"))) == 0.25


def test_summary_allows_for_the_number_of_comparisons():
    results = pd.concat([table(A), table(B, beta=0.5), table(A[::-1], beta=0.7)])
    summary = summarise(results, ["beta"], {"beta": 0})
    row, reference = select(summary, {"beta": 0.5}).iloc[0], stats.ttest_rel(B, A)
    assert row["accuracy"] == pytest.approx(B.mean())
    assert row["margin"] == pytest.approx(stats.sem(B) * stats.t.ppf(0.975, 4))
    high = reference.confidence_interval(0.975).high
    assert row["difference"] + row["difference_margin"] == pytest.approx(high)
    assert row["p_holm"] == pytest.approx(2 * reference.pvalue)
    assert math.isnan(summary["p_holm"][0])


def test_published_cells():
    assert pd.read_csv(PUBLISHED)["table"].value_counts().to_dict() == {1: 144, 2: 18}
    assert published_accuracy("sst", "sst", 0, 0, 0.3) == 77.8
    assert published_accuracy("mr", "cr", 0.5, 0.01, 0.0) == 72.0
    assert published_accuracy("mr", "mr", 0.4, 0, 0) is None
