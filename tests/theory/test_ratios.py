"""Exact ratio matrices: Eq. 22, total probability, standard form and density recovery."""

import itertools

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from companion import RatioBounds
from companion.theory import (
    pairwise_posterior,
    prevalence_function,
    ratio_matrix,
    recover_densities,
    standard_form,
    total_probability_defect,
)

INF, NAN = np.inf, np.nan


def sparse_densities(rng, n, classes):
    densities = rng.lognormal(size=(n, classes)) * (rng.random((n, classes)) < 0.6)
    return densities[densities.any(axis=1)]


def reciprocal(upper, classes):
    """The matrices whose entries above the diagonal are the rows of `upper`."""
    upper = np.asarray(upper, dtype=float)
    j, k = np.triu_indices(classes, 1)
    ratios = np.ones((len(upper), classes, classes))
    with np.errstate(divide="ignore"):
        ratios[:, j, k], ratios[:, k, j] = upper, 1 / upper
    return ratios


def definition_11(ratios):
    """Every non-empty W that satisfies the definition, by trying them all."""
    classes = range(len(ratios))
    return [
        w
        for size in classes
        for w in itertools.combinations(classes, size + 1)
        if all(0 < ratios[i, j] < INF for i in w for j in w)
        and all(ratios[i, j] * ratios[j, k] == ratios[i, k] for i in w for j in w for k in w)
        and all(ratios[i, j] == 0 and ratios[j, i] == INF for i in w for j in classes if j not in w)
    ]


@pytest.fixture(scope="module")
def small_matrices():
    """All 4,096 four-class matrices over four values, and their valid sets W."""
    ratios = reciprocal(list(itertools.product([0, 1, 2, INF], repeat=6)), 4)
    return ratios, [definition_11(matrix) for matrix in ratios]


def test_ratio_matrix_divides_column_by_row():
    assert_array_equal(
        ratio_matrix([0, -0.0, 2, 8]),
        [[1, NAN, INF, INF], [NAN, 1, INF, INF], [0, 0, 1, 4], [0, 0, 0.25, 1]],
    )


def test_logarithms_give_the_same_answers():
    densities = sparse_densities(np.random.default_rng(0), 100, 4)
    with np.errstate(divide="ignore"):
        logs = ratio_matrix(np.log(densities), log=True)
    ratios, chi = ratio_matrix(densities), [0.1, 0.2, 0.3, 0.4]
    assert_allclose(np.exp(logs), ratios)
    assert_allclose(prevalence_function(logs, log=True), prevalence_function(ratios))
    assert_allclose(pairwise_posterior(logs, chi, log=True), pairwise_posterior(ratios, chi))


def test_logarithms_survive_ratios_that_overflow():
    logs = ratio_matrix([-2000.0, 0.0, np.log(3)], log=True)
    assert_allclose(pairwise_posterior(logs, [0.5, 0.25, 0.25], log=True), [0, 0.25, 0.75])
    assert_allclose(pairwise_posterior(logs, [1, 0, 0], log=True), [1, 0, 0])
    assert standard_form(logs, log=True).present.all()


@pytest.mark.parametrize("chi", [[0.1, 0.2, 0.3, 0.4], [0.5, 0, 0.5, 0], [0, 0, 0, 1]])
@pytest.mark.parametrize("spurious", [NAN, 0, 7, INF])
def test_posterior_is_bayes_rule_whatever_the_spurious_ratios(chi, spurious):
    densities = sparse_densities(np.random.default_rng(1), 300, 4)
    ratios = ratio_matrix(densities)
    ratios[np.isnan(ratios)] = spurious
    mixture = (densities @ chi)[:, None]
    expected = np.divide(densities * chi, mixture, out=np.zeros_like(densities), where=mixture > 0)
    assert_allclose(pairwise_posterior(ratios, chi), expected)


def test_standard_form_is_definition_11(small_matrices):
    ratios, valid = small_matrices
    form = standard_form(ratios)
    assert_array_equal(form.consistent, [bool(sets) for sets in valid])
    assert 0 < form.consistent.sum() < len(ratios)
    for present, sets in zip(form.present, valid, strict=True):
        assert sets in ([], [tuple(np.flatnonzero(present))])
    assert np.isnan(form.relative_densities[~form.consistent]).all()
    assert_array_equal(form.consistent, RatioBounds(ratios, ratios).consistent)


def test_standard_form_recovers_densities_and_lists_absent_classes_first():
    densities = sparse_densities(np.random.default_rng(2), 200, 5)
    form = standard_form(ratio_matrix(densities))
    assert_allclose(form.relative_densities, densities / densities.sum(axis=1, keepdims=True))
    in_order = np.take_along_axis(densities > 0, form.order, axis=1)
    assert_array_equal(in_order, np.sort(densities > 0, axis=1))


def test_standard_form_needs_reciprocal_ratios():
    assert not standard_form([[1, 2], [2, 1]]).consistent
    assert not standard_form([[1, 0], [0, 1]]).consistent


def test_tolerance_is_on_the_log_scale():
    ratios = reciprocal([[1e20, 1e40 * (1 + 1e-6), 1e20]], 3)
    assert not standard_form(ratios).consistent
    assert standard_form(ratios, tolerance=1e-5).consistent


def test_defect_vanishes_exactly_on_self_consistent_ratios(small_matrices):
    ratios, valid = small_matrices
    defect = total_probability_defect(ratios, [0.1, 0.2, 0.3, 0.4])
    assert_array_equal(defect < 1e-20, [bool(sets) for sets in valid])


@pytest.mark.parametrize("chi", [[0.1, 0.2, 0.3, 0.4], [0.5, 0, 0.2, 0.3]])
def test_defect_is_one_minus_the_sum_of_posteriors(small_matrices, chi):
    noisy = reciprocal(np.random.default_rng(3).lognormal(0, 2, (500, 6)), 4)
    ratios = np.concatenate([small_matrices[0], noisy])
    total = pairwise_posterior(ratios, chi).sum(axis=1)
    assert_allclose(total_probability_defect(ratios, chi), 1 - total, atol=1e-13)


def test_defect_keeps_its_digits_below_rounding():
    error = 1e-10
    logs = [[0, 0, error], [0, 0, 0], [-error, 0, 0]]
    defect = total_probability_defect(logs, [1 / 3] * 3, log=True)
    assert defect == pytest.approx(error**2 / 27, rel=1e-3, abs=0)


def test_mixture_and_ratios_return_the_densities():
    densities = sparse_densities(np.random.default_rng(4), 200, 3)
    chi, ratios = np.array([0.2, 0.3, 0.5]), ratio_matrix(densities)
    assert_allclose(recover_densities(densities @ chi, ratios, chi), densities)
    with np.errstate(divide="ignore"):
        logs = recover_densities(np.log(densities @ chi), np.log(ratios), chi, log=True)
    assert_allclose(np.exp(logs), densities)


def test_leading_dimensions_are_kept():
    ratios, chi = ratio_matrix(np.ones((2, 5, 3))), [0.2, 0.3, 0.5]
    assert pairwise_posterior(ratios, chi).shape == (2, 5, 3)
    assert total_probability_defect(ratios, chi).shape == (2, 5)
    assert standard_form(ratios).relative_densities.shape == (2, 5, 3)
    assert standard_form(ratios[:0]).consistent.shape == (0, 5)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: ratio_matrix([1]), "K >= 2"),
        (lambda: ratio_matrix([1, -1]), "log=True"),
        (lambda: ratio_matrix([1, NAN]), r"densities\[1\] is NaN"),
        (lambda: ratio_matrix([[1, 1], [0, 0]]), r"zero at point \[1\]"),
        (lambda: ratio_matrix([1e-300, 1e300]), "overflows"),
        (lambda: ratio_matrix(["a", "b"]), "array of numbers"),
        (lambda: standard_form(np.ones((2, 3))), "shape"),
        (lambda: standard_form(np.zeros((2, 2))), "diagonal"),
        (lambda: standard_form([[1, NAN], [NAN, 1]]), r"ratios\[0, 1\] is NaN"),
        (lambda: standard_form(np.ones((2, 2)), tolerance=-1), "tolerance"),
        (lambda: pairwise_posterior(np.ones((2, 2)), [0.5, 0.6]), "simplex"),
        (lambda: total_probability_defect([[1, 2], [2, 1]], [0.5, 0.5]), "reciprocal"),
        (lambda: recover_densities(1, np.ones((2, 2)), [0, 1]), "positive"),
        (lambda: recover_densities([1, 1], np.ones((2, 2)), [0.5, 0.5]), "mixture must have"),
        (lambda: recover_densities(NAN, np.ones((2, 2)), [0.5, 0.5]), "finite"),
    ],
)
def test_bad_input_names_its_cause(call, message):
    with pytest.raises(ValueError, match=message):
        call()
