"""The tests of Lecture 3's problems, on training and on use in another population."""

import numpy as np
from scipy.special import expit

from companion.problems._cases import Answer, Case, try_cases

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
    try_cases(answer, cases, _DERIVATIVE_ERROR)


def estimate_prevalence(answer: Answer) -> None:
    likelihood = "A sample's likelihood is P1 * (1 - chi + chi R). Maximise the sum of the logs."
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
        Case((np.repeat(two_results, [15, 85]),), 0, "A prevalence lies between 0 and 1."),
    ]
    try_cases(answer, cases, _SEARCH_ERROR)
