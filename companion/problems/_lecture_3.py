"""The tests of Lecture 3's problems, on training and on use in another population."""

from itertools import product

import numpy as np
from scipy.optimize import minimize_scalar
from scipy.special import expit

from companion._shared.arrays import Floats
from companion.problems._cases import DRAWS, Answer, Case, generator, shares, short, try_cases

#: What the problems allow for a numerical derivative, and for a search on a grid.
_DERIVATIVE_ERROR = 1e-3
_SEARCH_ERROR = 5e-3


def sample_weights(answer: Answer) -> None:
    share = "The samples of class 1 must weigh q together, and those of class 2 must weigh 1 - q."
    classes = np.array([1, 2, 2, 2, 2])
    cases = [
        Case(
            (classes, 0.6),
            [0.6, 0.1, 0.1, 0.1, 0.1],
            share,
            {
                "Class 2 then weighs 1.6 in all. Divide by the size of each class.": (
                    [0.6, 0.4, 0.4, 0.4, 0.4]
                ),
                "q is the prevalence of class 1.": [0.4, 0.15, 0.15, 0.15, 0.15],
            },
        ),
        Case((np.array([2, 1, 1, 2, 1]), 0.3), [0.35, 0.1, 0.1, 0.35, 0.1], share),
    ]
    rng = generator()
    for _ in range(DRAWS):
        sizes = rng.integers(1, 8, 2)
        classes = rng.permutation(np.repeat([1, 2], sizes))
        chi = shares(rng, 2)
        cases.append(Case((classes, float(chi[0])), (chi / sizes)[classes - 1], share))
    try_cases(answer, cases)


def ratio_from_output(answer: Answer) -> None:
    odds = "The odds of the output are q P1 / ((1 - q) P2). Solve that for P2 / P1."
    cases = [
        Case((0.2, 0.5), 4, odds, {"That is P1 / P2. Turn it over.": 1 / 4}),
        Case(
            (0.2, 0.9),
            36,
            odds,
            {
                "That is the posterior odds of class 2, and still holds the prevalence q.": 4,
                "The prevalence must be divided out, and this multiplies it in again.": 4 / 9,
            },
        ),
        Case((0.5, 0.2), 1 / 4, "An output of 1/2 is a switch point, so the ratio is its odds."),
        Case((0.99, 0.99), 1, odds),
    ]
    rng = generator()
    for _ in range(DRAWS):
        output, q = (rng.integers(1, 1000, 2) / 1000).tolist()
        cases.append(Case((output, q), q * (1 - output) / ((1 - q) * output), odds))
    try_cases(answer, cases)


def _logistic_plus(score: float) -> float:
    return np.log1p(np.exp(-score))


def _logistic_minus(score: float) -> float:
    return np.log1p(np.exp(score))


def _exponential_plus(score: float) -> float:
    return np.exp(-score)


def _exponential_minus(score: float) -> float:
    return np.exp(score)


def _squared_plus(score: float) -> float:
    return (1 - score) ** 2


def _squared_minus(score: float) -> float:
    return (1 + score) ** 2


#: Each loss for the class +1, and each for the class -1, with its exact slope.
_PLUS_SLOPES = {
    _logistic_plus: lambda score: -expit(-score),
    _exponential_plus: lambda score: -np.exp(-score),
    _squared_plus: lambda score: 2 * (score - 1),
}
_MINUS_SLOPES = {
    _logistic_minus: expit,
    _exponential_minus: np.exp,
    _squared_minus: lambda score: 2 * (score + 1),
}


def inverse_link(answer: Answer) -> None:
    level = "At the best score the risk p * loss_plus + (1 - p) * loss_minus has the slope 0."
    by_values = _logistic_minus(1) / (_logistic_minus(1) + _logistic_plus(1))
    cases = [
        Case(
            (1.0, _logistic_plus, _logistic_minus),
            expit(1),
            level,
            {
                "That is the probability of the class -1.": expit(-1),
                "It is the slopes of the two losses that balance, and not their values.": by_values,
            },
        ),
        Case(
            (1.0, _exponential_plus, _exponential_minus),
            expit(2),
            level,
            {"The sigmoid suits the logistic loss alone. Use the losses given.": expit(1)},
        ),
        Case((-0.4, _squared_plus, _squared_minus), 0.3, level),
        Case((0.0, _squared_plus, _exponential_minus), 1 / 3, "The two losses may be unalike."),
    ]
    rng = generator()
    for plus, minus in product(_PLUS_SLOPES, _MINUS_SLOPES):
        # The squared loss has no best score beyond 1.
        reach = 0.95 if plus is _squared_plus or minus is _squared_minus else 3
        for score in short(rng.uniform(-reach, reach, DRAWS // 10)).tolist():
            fall = -_PLUS_SLOPES[plus](score)
            rise = _MINUS_SLOPES[minus](score)
            cases.append(Case((score, plus, minus), rise / (rise + fall), level))
    try_cases(answer, cases, _DERIVATIVE_ERROR)


def _survey(rng: np.random.Generator, size: int) -> Floats:
    """The ratios of a random survey, whose two classes are unit Gaussians two apart."""
    in_class_2 = rng.random(size) < rng.random()
    measurements = rng.normal(2 * in_class_2)
    return short(np.exp(2 * measurements - 2))


def _likeliest(ratios: Floats) -> float:
    best = minimize_scalar(lambda chi: -np.log1p(chi * (ratios - 1)).sum(), bounds=(0, 1))
    return round(best.x, 4)


def estimate_prevalence(answer: Answer) -> None:
    likelihood = "A sample's likelihood is P1 * (1 - chi + chi R). Maximise the sum of the logs."
    ends = "A prevalence lies between 0 and 1, and the likeliest can be at either end."
    # A test that finds 90% of class 2 and 80% of class 1 gives one of these two ratios.
    two_results = [0.9 / 0.2, 0.1 / 0.8]
    # Three results, with the chances 0.7, 0.2 and 0.1 in class 1, and 0.1, 0.3 and 0.6 in class 2.
    three_results = [0.1 / 0.7, 0.3 / 0.2, 0.6 / 0.1]
    survey = np.repeat(two_results, [27, 73])
    cases = [
        Case(
            (survey,),
            0.1,
            likelihood,
            {
                "That counts the positive results, and most of them are false positives.": 0.27,
                "That averages posteriors which assume a prevalence of 1/2.": (
                    np.mean(survey / (1 + survey))
                ),
                "That is the prevalence of class 1.": 0.9,
            },
        ),
        Case((np.array([3, 0.5]),), 0.75, likelihood),
        Case((np.repeat(three_results, [22, 9, 9]),), 0.25, likelihood),
        Case((np.repeat(two_results, [15, 85]),), 0, ends, edge=True),
        Case((np.repeat(two_results, [95, 5]),), 1, ends, edge=True),
    ]
    rng = generator()
    for _ in range(DRAWS // 4):  # fewer, since an answer may search a fine grid for each
        ratios = _survey(rng, 30)
        likeliest = _likeliest(ratios)
        # A grid of 0.01 is fine enough, but halfway between two of its points it is a toss-up.
        if abs(likeliest - round(likeliest, 2)) < 0.9 * _SEARCH_ERROR:
            cases.append(Case((ratios,), likeliest, likelihood))
    large = np.repeat(two_results, [6200, 3800])
    overflow = "A product over this many samples is too large or too small for a float. Add logs."
    cases.append(Case((large,), 0.6, overflow, edge=True))
    try_cases(answer, cases, _SEARCH_ERROR)
