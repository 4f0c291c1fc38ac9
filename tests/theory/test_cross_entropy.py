import numpy as np
import pytest
from scipy.optimize import minimize
from scipy.special import softmax

from companion.theory.cross_entropy import excess_risks, optimal_softmax, shift_softmax


def problem(seed, cells=5, classes=3):
    rng = np.random.default_rng(seed)
    return rng.dirichlet(np.ones(cells), classes).T, rng.dirichlet(np.ones(classes)), rng


def risk(outputs, cells, q):
    return -(cells * q * np.log(outputs)).sum()


def test_a_numerical_minimiser_finds_the_optimal_softmax():
    cells, q, _ = problem(0)
    found = minimize(
        lambda z: risk(softmax(z.reshape(5, 3), axis=1), cells, q), np.zeros(15), tol=1e-8
    )
    outputs = softmax(found.x.reshape(5, 3), axis=1)
    np.testing.assert_allclose(outputs, optimal_softmax(cells, q), atol=1e-4)


def test_shifting_equals_training_again():
    cells, q, _ = problem(1)
    for target in [0.2, 0.3, 0.5], [0.4, 0.0, 0.6]:
        shifted = shift_softmax(optimal_softmax(cells, q), q, target)
        np.testing.assert_allclose(shifted, optimal_softmax(cells, target))


def test_outputs_tie_at_the_switch_point():
    switch = 3 / (3 + 7)
    np.testing.assert_allclose(optimal_softmax([7, 3], [switch, 1 - switch]), 0.5)


@pytest.mark.parametrize("classes", [2, 3, 6])
def test_excess_risks_match_their_definitions_and_obey_the_bound(classes):
    for seed in range(50):
        cells, q, rng = problem(seed, classes=classes)
        best, outputs = optimal_softmax(cells, q), rng.dirichlet(np.ones(classes), 5)
        rates = [(cells * q)[range(5), model.argmax(axis=1)].sum() for model in (best, outputs)]
        error, entropy = excess_risks(outputs, cells, q)
        assert error == pytest.approx(rates[0] - rates[1])
        assert entropy == pytest.approx(risk(outputs, cells, q) - risk(best, cells, q))
        assert error <= np.sqrt(2 * entropy)


def test_the_bound_is_nearly_attained():
    error, entropy = excess_risks([[0.5, 0.5]], [[1, 1]], [0.49, 0.51])
    assert error == pytest.approx(np.sqrt(2 * entropy), rel=1e-3)


def test_empty_cells_cost_nothing_and_false_certainty_costs_infinitely():
    assert excess_risks([[0.5, 0.5], [1, 0]], [[1, 1], [0, 0]], [0.5, 0.5]) == (0, 0)
    assert excess_risks([[1, 0]], [[1, 1]], [0.5, 0.5])[1] == np.inf


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda: optimal_softmax([1, -1], [0.5, 0.5]), "not negative"),
        (lambda: shift_softmax([2, 3], [0.5, 0.5], [0.5, 0.5]), "logits"),
        (lambda: shift_softmax([1, 0], [1, 0], [0.5, 0.5]), "never saw"),
        (lambda: excess_risks([[1, 0]], [[0.5, 0.5]], [0.5, 0.5]), "column"),
        (lambda: excess_risks([[1, 0]], [[1, 0], [0, 1]], [0.5, 0.5]), "shape"),
    ],
)
def test_bad_input_names_its_cause(call, cause):
    with pytest.raises(ValueError, match=cause):
        call()
