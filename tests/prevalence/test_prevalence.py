import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from scipy.optimize import approx_fprime
from scipy.special import softmax, xlogy

from companion.prevalence import PrevalenceWarning, estimate_prevalence
from companion.prevalence._groups import effective_size
from companion.prevalence._mixture import _deviance
from companion.prevalence._moments import Misfit, minimise
from companion.prevalence._region import Region
from companion.prevalence._summary import Table

pytestmark = pytest.mark.filterwarnings("ignore::companion.prevalence.PrevalenceWarning")


def log_densities(rng, classes, n_classes, separation=2.0):
    """Exact log densities of unit Gaussians centred on the axes."""
    noise = rng.normal(size=(len(classes), n_classes))
    return separation * (noise + separation * np.eye(n_classes)[classes])


def problem(rng, sizes, chi, m, separation=2.0):
    classes, unseen = np.repeat(np.arange(len(sizes)), sizes), rng.choice(len(chi), m, p=chi)
    known, new = (log_densities(rng, c, len(chi), separation) for c in (classes, unseen))
    return known, classes, new


def holds(result, chi):
    return (result.interval[:, 0] <= chi) & (chi <= result.interval[:, 1])


@pytest.mark.parametrize(
    ("sizes", "chi", "m"),
    [
        ([2000, 2000], [0.7, 0.3], 100),  # the new rows' error dominates
        ([60, 60], [0.7, 0.3], 2000),  # the training rows' error dominates
        ([80, 80, 80], [0.0, 0.3, 0.7], 300),  # a class is absent
    ],
)
def test_intervals_hold_the_truth_and_the_mixture_check_stays_quiet(sizes, chi, m):
    rng = np.random.default_rng(0)
    results = [estimate_prevalence(*problem(rng, sizes, chi, m, 1.5)) for _ in range(40)]
    assert np.mean([holds(r, chi) for r in results]) >= 0.88
    assert np.mean([np.ptp(r.interval, axis=1) for r in results]) < 0.3
    assert sum(r.mixture_p_value < 0.01 for r in results) <= 2
    for r in results:
        assert r.estimate.sum() == pytest.approx(1) and holds(r, r.estimate).all()


def test_more_new_rows_cannot_make_up_for_few_training_rows():
    rng = np.random.default_rng(1)
    few, many = (estimate_prevalence(*problem(rng, [n, n], [0.5, 0.5], 20_000)) for n in (30, 8000))
    assert np.ptp(few.interval[0]) > 4 * np.ptp(many.interval[0])


def test_a_miscalibrated_model_does_not_bias_the_estimate():
    chi = [0.1, 0.3, 0.6]
    known, classes, new = problem(np.random.default_rng(2), [3000] * 3, chi, 8000)
    bias = np.array([2, 0, -1])
    result = estimate_prevalence(0.3 * known + bias, classes, 0.3 * new + bias)
    assert result.estimate == pytest.approx(chi, abs=0.02)


def test_a_perfect_classifier_gives_about_the_binomial_interval():
    classes, unseen = np.repeat([0, 1], 5000), np.repeat([0, 1], [80, 20])
    with np.errstate(divide="ignore"):
        known, new = np.log(np.eye(2)[classes]), np.log(np.eye(2)[unseen])
    wilson = [0.1334, 0.2888]
    assert estimate_prevalence(known, classes, new).interval[1] == pytest.approx(wilson, abs=1e-3)


@pytest.mark.parametrize("seed", range(6))
def test_intervals_match_a_search_of_the_whole_simplex(seed):
    rng = np.random.default_rng(seed)
    sizes = np.array([80, 40, rng.choice([3, 50])])
    known, classes, new = problem(rng, sizes, rng.dirichlet([0.7] * 3), 150, rng.uniform(1, 3))
    table = Table(np.eye(3)[classes].T / sizes[:, None], sizes, softmax(known, axis=1))
    misfit = Misfit(table, softmax(new, axis=1).mean(axis=0), 150)
    region = Region(misfit, minimise(misfit.deviance, np.full(3, 1 / 3)))
    lattice = np.array([(a, b, 60 - a - b) for a in range(61) for b in range(61 - a)]) / 60
    inside = lattice[[misfit(chi)[0] <= region.level for chi in lattice]]
    low, high = region.intervals().T
    assert (low <= inside.min(axis=0) + 1e-4).all() and (high >= inside.max(axis=0) - 1e-4).all()
    assert np.r_[low, high] == pytest.approx(np.r_[inside.min(0), inside.max(0)], abs=0.04)
    chi = rng.dirichlet([3] * 3)
    for objective in (misfit, misfit.deviance):
        numerical = approx_fprime(chi, lambda c, objective=objective: objective(c)[0])
        assert objective(chi)[1] == pytest.approx(numerical, rel=1e-3, abs=1e-3)


@pytest.mark.parametrize("change", ["shift", "spread", "stranger"])
def test_data_that_is_no_mixture_is_warned_about(change):
    rng = np.random.default_rng(3)
    known, classes, new = problem(rng, [300] * 3, [0.3, 0.3, 0.4], 400, 3)
    if change == "stranger":
        new[:100] = 3 * rng.normal(size=(100, 3))
    else:
        new = new + [4, 0, 0] if change == "shift" else new + 4 * rng.normal(size=new.shape)
    with pytest.warns(PrevalenceWarning, match="not a mixture") as caught:
        result = estimate_prevalence(known, classes, new)
    assert result.mixture_p_value < 0.01
    assert result.warnings == tuple(str(warning.message) for warning in caught)


def test_a_large_survey_for_a_rare_class_raises_no_false_alarm():
    rng = np.random.default_rng(0)
    surveys = [problem(rng, [300, 300], [1 - rare, rare], 30_000, 2.1) for rare in [0, 0.001] * 6]
    p_values = [estimate_prevalence(*survey).mixture_p_value for survey in surveys]
    assert np.sum(np.less(p_values, 0.01)) <= 1 and 0.2 < np.median(p_values) < 0.9


@pytest.mark.parametrize("chi", [[0.9, 0.1, 0], [0.2, 0.3, 0.5]])
def test_the_deviance_is_that_of_expectation_maximisation_run_to_the_end(chi):
    rng = np.random.default_rng(1)
    laws = rng.dirichlet(np.full(9, 0.4), 3)
    known, new = rng.multinomial(60, laws), rng.multinomial(900, chi @ laws)
    shares, laws = np.full(3, 1 / 3), np.full((3, 9), 1 / 9)
    for _ in range(5000):
        assigned = new * (shares[:, None] * laws) / (shares @ laws + 1e-300)
        shares, laws = assigned.sum(axis=1) / 900, known + assigned
        laws /= laws.sum(axis=1, keepdims=True)
    counts, expected = np.vstack([known, new]), np.vstack([60 * laws, 900 * shares @ laws])
    deviance = 2 * xlogy(counts, counts / (expected + 1e-300)).sum()
    found, mixture = _deviance(known, new, np.full(3, 1 / 3))
    assert found == pytest.approx(deviance, abs=0.02) and mixture == pytest.approx(shares, abs=0.01)


@pytest.mark.parametrize(("rows", "checkable"), [(60, False), (150, True)])
def test_the_stated_power_is_the_chance_of_a_warning(rows, checkable):
    rng, results = np.random.default_rng(0), []
    scores, classes = np.array([[9, 0], [5, 0], [0, 5], [0, 9]]), np.repeat([0, 1], 500)
    for _ in range(40):
        # Each class has two scores. One becomes 40% more common, and the other 40% less.
        known = scores[2 * classes + rng.integers(2, size=1000)]
        new = scores[rng.choice(4, rows, p=[0.35, 0.15, 0.15, 0.35])]
        results.append(estimate_prevalence(known, classes, new))
    stated = np.mean([r.mixture_power for r in results])
    assert np.mean([r.mixture_p_value < 0.01 for r in results]) == pytest.approx(stated, abs=0.15)
    assert {r.checkable for r in results} == {checkable}


def test_many_new_rows_cannot_be_checked_against_few_training_rows():
    data = problem(np.random.default_rng(0), [25, 25], [0.9, 0.1], 5000)
    assert not estimate_prevalence(*data).checkable


def test_an_absent_class_gets_next_to_nothing_from_a_small_training_set():
    rng = np.random.default_rng(0)
    found = [estimate_prevalence(*problem(rng, [30, 30], [1, 0], 1000)) for _ in range(30)]
    shares = np.array([r.estimate[1] for r in found])
    assert shares.min() > 0 and shares.mean() < 0.025


def test_a_class_that_is_a_blend_of_two_others_gets_a_wide_interval():
    rng = np.random.default_rng(4)
    classes = np.repeat([0, 1, 2], 400)

    def draw(classes):
        source = np.where(classes == 2, rng.integers(2, size=len(classes)), classes)
        logs = log_densities(rng, source, 2, 3)
        return np.column_stack([logs, np.logaddexp(*logs.T) - np.log(2)])

    with pytest.warns(PrevalenceWarning, match='says little about the share of .*"2"'):
        result = estimate_prevalence(draw(classes), classes, draw(classes))
    assert np.ptp(result.interval[2]) > 0.8


@pytest.mark.parametrize("rows", [1, 3])
def test_a_rare_class_is_named_and_leaves_the_others_informative(rows):
    data = problem(np.random.default_rng(0), [200, 200, rows], [0.6, 0.4, 0], 300, 4)
    result = estimate_prevalence(*data, names="abc")
    assert len(result.warnings) == 1 and 'rows of "c"' in result.warnings[0]
    assert np.ptp(result.interval, axis=1).max() < 0.2


def test_copies_of_a_row_in_one_group_add_nothing():
    known, classes, new = problem(np.random.default_rng(6), [80, 80], [0.4, 0.6], 100)
    copies = [np.repeat(array, 5, axis=0) for array in (known, classes, new)]
    once, naive = estimate_prevalence(known, classes, new), estimate_prevalence(*copies)
    grouped = estimate_prevalence(
        *copies, reference_groups=np.arange(800) // 5, groups=[f"d{i // 5}" for i in range(500)]
    )
    assert grouped.interval == pytest.approx(once.interval, abs=1e-3)
    assert grouped.mixture_p_value == pytest.approx(once.mixture_p_value, abs=0.1)
    assert np.ptp(naive.interval[0]) < 0.6 * np.ptp(once.interval[0])


def numbers(result):
    return np.r_[
        result.estimate, result.interval.ravel(), result.mixture_p_value, result.mixture_power
    ]


def test_zero_weights_equal_removal_and_their_scale_changes_nothing():
    rng = np.random.default_rng(0)
    known, classes, new = problem(rng, [90] * 3, [0.2, 0.3, 0.5], 400)
    old, young = (rng.integers(0, 4, len(rows)) for rows in (known, new))
    donors, sites = rng.integers(150, size=270), rng.integers(200, size=400)
    new[young == 0] = np.nan

    def run(a, b, scale):
        groups = {"reference_groups": donors[a], "groups": sites[b]}
        weights = {"reference_weights": old[a] * scale, "sample_weight": young[b] / scale}
        return numbers(estimate_prevalence(known[a], classes[a], new[b], **groups, **weights))

    assert run(old >= 0, young >= 0, 1) == pytest.approx(run(old > 0, young > 0, 1e200), abs=1e-6)


def test_the_mixture_check_does_not_hang_on_rounding():
    rng = np.random.default_rng(0)
    for _ in range(6):
        known, classes, new = problem(rng, [36, 36], [0.5, 0.5], 72)
        known, new = known.round(), new.round()  # many ties, and totals on the edge of a bin
        exact = estimate_prevalence(known, classes, new).mixture_p_value
        jittered = estimate_prevalence(
            known + rng.normal(0, 1e-14, known.shape),
            classes,
            new + rng.normal(0, 1e-14, new.shape),
            sample_weight=rng.normal(1, 1e-15, 72),
        )
        assert jittered.mixture_p_value == pytest.approx(exact, abs=1e-6)


def test_equal_weights_add_no_information():
    data = problem(np.random.default_rng(0), [90, 60], [0.2, 0.8], 100)
    heavy = estimate_prevalence(*data, sample_weight=[1e3] * 100, reference_weights=[7] * 150)
    assert numbers(heavy) == pytest.approx(numbers(estimate_prevalence(*data)))


def test_reference_weights_undo_a_selection_of_clear_cases():
    rng = np.random.default_rng(0)
    known, classes, new = problem(rng, [4000, 4000], [0.3, 0.7], 5000, 1.2)
    chance = np.where((classes == 1) & (known[:, 1] < known[:, 0] + 1), 0.2, 1)
    kept = rng.random(8000) < chance
    plain = estimate_prevalence(known[kept], classes[kept], new)
    weighted = estimate_prevalence(
        known[kept], classes[kept], new, reference_weights=1 / chance[kept]
    )
    assert not holds(plain, [0.3, 0.7]).any() and plain.mixture_p_value < 0.01
    assert holds(weighted, [0.3, 0.7]).all() and not weighted.warnings


@pytest.mark.parametrize("sampled", [[0.5, 0.5], [0.97, 0.03]])
def test_survey_weights_recover_the_population_with_honest_intervals(sampled):
    rng, chi, results = np.random.default_rng(0), np.array([0.85, 0.15]), []
    for _ in range(40):
        classes, unseen = np.repeat([0, 1], 1000), rng.choice(2, 800, p=sampled)
        known, new = (log_densities(rng, c, 2, 3) for c in (classes, unseen))
        results += [estimate_prevalence(known, classes, new, sample_weight=(chi / sampled)[unseen])]
    assert np.mean([holds(r, chi) for r in results]) >= 0.88
    assert np.mean([r.estimate for r in results], axis=0) == pytest.approx(chi, abs=0.015)
    assert sum(r.mixture_p_value < 0.01 for r in results) <= 2


def test_groups_of_independent_rows_cost_little():
    values = np.random.default_rng(7).normal(size=(2000, 3))
    assert effective_size(values, np.arange(2000) // 5) > 1700


def test_one_new_row_says_little():
    result = estimate_prevalence(*problem(np.random.default_rng(8), [50, 50], [0.5, 0.5], 1))
    assert np.ptp(result.interval[0]) > 0.7 and "says little" in result.warnings[0]


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"new": np.zeros((0, 2))}, "new must have shape"),
        ({"new": np.zeros((3, 3))}, "2 classes, but new has 3"),
        ({"new": [[0, np.nan]]}, "new contains NaN"),
        ({"reference": np.full((4, 2), -np.inf)}, "every density is zero"),
        ({"classes": [0, 0, 0, 0]}, "every class at least once"),
        ({"classes": [0, 1]}, "each of the 4 rows"),
        ({"groups": [1, 2]}, "each of the 3 rows"),
        ({"groups": ["a", None, "b"]}, "missing at row 1"),
        ({"reference_groups": [1, 1, np.nan, 2]}, "missing at row 2"),
        ({"sample_weight": [1, 2]}, "sample_weight must have one entry for each of the 3 rows"),
        ({"sample_weight": [1, -1, 1]}, "row 1 has -1"),
        ({"sample_weight": [0, 0, 0]}, "zero on every row"),
        ({"reference_weights": [1, 1, np.nan, 1]}, "reference_weights .* row 2 has nan"),
        ({"reference_weights": [1, 1, 0, 0]}, "weight above 0"),
        ({"names": "abc"}, "must name 2 classes"),
    ],
)
def test_bad_input_is_named(change, message):
    good = {"reference": np.zeros((4, 2)), "classes": [0, 0, 1, 1], "new": np.zeros((3, 2))}
    with pytest.raises(ValueError, match=message):
        estimate_prevalence(**good | change)


def test_frames_with_their_columns_in_different_orders_are_refused():
    known, classes, new = problem(np.random.default_rng(0), [200, 200], [0.8, 0.2], 400)
    known, new = (pd.DataFrame(logs, columns=["neg", "pos"]) for logs in (known, new))
    assert holds(estimate_prevalence(known, classes, new), [0.8, 0.2]).all()
    with pytest.raises(ValueError, match="Put both in the order"):
        estimate_prevalence(known, classes, new[["pos", "neg"]])


def test_imports_stay_light():
    code = (
        "import sys, companion.prevalence; assert 'sklearn' not in sys.modules;"
        "import companion.estimator; assert not {'torch', 'matplotlib'} & set(sys.modules)"
    )
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0
