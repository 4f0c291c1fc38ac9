"""From ratios to densities: Proposition 4, normalizability, and fit to data."""

import itertools

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import stats

from companion.theory import binary_densities, normalizability, overlap_test, ratio_matrix


def verified_verdict(shapes, volumes=1.0):
    """Run `normalizability`, and check the evidence that it offers for its answer."""
    shares = shapes / np.sum(shapes, axis=1, keepdims=True)
    result = normalizability(ratio_matrix(shapes), volumes)
    if result.normalizable:
        assert result.certificate is None
        assert_allclose((result.densities.T * volumes).sum(axis=1), 1, atol=1e-7)
        assert_allclose(result.densities / result.densities.sum(axis=1, keepdims=True), shares)
    else:
        margins = shares @ result.certificate
        assert result.densities is None
        assert abs(result.certificate.sum()) < 1e-12
        assert margins.min() > -1e-8
        assert margins.max() > 1e-8
    return result.normalizable


def test_binary_densities_are_normalized_and_have_the_ratio():
    rng = np.random.default_rng(0)
    ratio, volumes = np.append(rng.lognormal(size=50), 1.0), rng.random(51)
    densities = binary_densities(ratio, volumes)
    assert_allclose(volumes @ densities, 1)
    assert_allclose(densities[:, 1] / densities[:, 0], ratio)
    assert densities.min() > 0
    assert len(np.unique(densities[:, 0])) == 3


def test_a_ratio_of_one_gives_equal_densities():
    assert_allclose(binary_densities([1, 1], 2.0), 0.25)


def test_two_classes_normalize_when_the_ratio_straddles_one_or_never_leaves_it():
    for ratio in map(np.array, itertools.product([0, 0.5, 1, 3], repeat=3)):
        expected = (ratio < 1).any() == (ratio > 1).any()
        assert verified_verdict(np.column_stack([np.ones(3), ratio])) == expected


@pytest.mark.parametrize("classes", [2, 3, 6])
def test_ratios_of_true_densities_are_normalizable(classes):
    rng = np.random.default_rng(classes)
    for cells in [1, 2, 3, 500]:
        masses = rng.dirichlet(np.ones(cells), classes).T
        assert verified_verdict(masses * rng.lognormal(size=(cells, 1)), rng.random(cells))


def test_every_verdict_comes_with_valid_evidence():
    rng = np.random.default_rng(1)
    verdicts = []
    for _ in range(150):
        shapes = rng.integers(0, 4, (rng.integers(2, 12), rng.integers(2, 5)))
        shapes[~shapes.any(axis=1)] = 1
        verdicts.append(verified_verdict(shapes))
    assert 0.2 < np.mean(verdicts) < 0.8


def test_pairwise_normalizability_is_not_enough():
    shapes = np.array([[2, 6, 3], [6, 2, 3]])
    assert all(verified_verdict(shapes[:, pair]) for pair in [[0, 1], [0, 2], [1, 2]])
    assert not verified_verdict(shapes)


def test_the_boundary_of_the_hull_is_not_enough():
    assert verified_verdict(np.array([[1, 3, 2], [3, 1, 2]]))
    assert not verified_verdict(np.array([[1, 3, 2], [3, 1, 2], [1, 1, 2]]))


def test_one_rare_cell_decides():
    shapes = np.tile([1.0, 2.0], (5000, 1))
    assert not verified_verdict(shapes)
    shapes[0] = [1, 0.999]
    assert verified_verdict(shapes)


def test_rounding_over_many_cells_is_not_taken_for_a_certificate():
    shapes = np.repeat(np.eye(3) + 1e-3, 100_000, axis=0)
    assert normalizability(ratio_matrix(shapes)).normalizable


def test_overlap_test_estimates_the_overlap_and_holds_its_level():
    points = np.random.default_rng(2).normal([[-1], [1]], size=(400, 2, 300))
    tests = np.array([overlap_test(2 * r_j, 2 * r_k, log=True) for r_j, r_k in points])
    overlap = stats.norm(-1).expect(lambda r: stats.logistic.cdf(2 * r))
    assert_allclose(tests[:, :2].mean(axis=0), overlap, atol=0.003)
    assert np.std(tests[:, 0] - tests[:, 1]) == pytest.approx(tests[:, 2].mean(), rel=0.1)
    assert 0.02 < np.mean(tests[:, 3] < 0.05) < 0.08


def test_one_side_reveals_the_overconfidence_that_cancels_overall():
    r_j = np.random.default_rng(3).normal(-1, size=5000)
    assert overlap_test(6 * r_j, -6 * r_j, log=True).pvalue == 1
    assert overlap_test(6 * r_j, -6 * r_j, log=True, within=(0.5, 1)).pvalue < 1e-6
    assert overlap_test(2 * r_j, -2 * r_j, log=True, within=(0.5, 1)).pvalue > 0.01


def test_constant_ratios_are_judged_without_a_standard_error():
    assert overlap_test([0, 0], [np.inf, np.inf]).pvalue == 1
    assert overlap_test([3, 3], [3, 3]).pvalue == 0


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: binary_densities([2, 2]), "below 1 nowhere"),
        (lambda: binary_densities([0.5, 1]), "above 1 nowhere"),
        (lambda: binary_densities([0, 2]), "positive and finite"),
        (lambda: binary_densities([]), "shape"),
        (lambda: binary_densities([0.5, 2], [1, 0]), "volumes must be positive"),
        (lambda: binary_densities([0.5, 2], [1, 1, 1]), "volumes must be a number"),
        (lambda: normalizability(np.ones((2, 2))), r"\(n, K, K\)"),
        (lambda: normalizability([np.ones((2, 2)), [[1, 2], [2, 1]]]), "cell 1"),
        (lambda: overlap_test([1], [1, 1]), "ratios_j must have shape"),
        (lambda: overlap_test([1, 1], [1, np.nan]), "ratios_k holds NaN"),
        (lambda: overlap_test([1, 1], [1, 1], within=(1, 0)), "within"),
        (lambda: overlap_test([1, 1], [1, 1], within=(0.9, 1)), "no point"),
    ],
)
def test_bad_input_names_its_cause(call, message):
    with pytest.raises(ValueError, match=message):
        call()
