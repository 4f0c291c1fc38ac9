"""The tests of Lecture 2's problems, on consistency."""

import numpy as np

from companion._shared.arrays import Floats
from companion.problems._cases import Answer, Case, NotYet, call, call_text, shown, try_cases

#: A lower bound so weak that no short cycle through it has a product above 1.
_WEAK = 1 / 1024
#: A gain below this share of the stakes may be rounding.
_LEAST_GAIN = 1e-9


def is_consistent(answer: Answer) -> None:
    product = "Find the range of R12 * R23, and compare it with the interval for R13."
    overlap = "One choice that fits is enough, so the two ranges need only overlap."
    both_sides = "R13 can be too small for the product as well as too large."
    cases = [
        Case(((2, 3), (2, 3), (4, 9)), True, product),
        Case(((2, 3), (2, 3), (10, 12)), False, product),
        Case(((2, 3), (2, 3), (1, 3.5)), False, both_sides),
        Case(((2, 3), (2, 3), (8, 20)), True, overlap),
        Case(((2, 3), (2, 3), (1, 4.5)), True, overlap),
        Case(((2, 3), (2, 3), (6.5, 7)), True, overlap),
        Case(((2, 3), (2, 3), (1, 20)), True, overlap),
        Case(((2, 3), (2, 3), (9, 12)), True, "An interval includes its ends."),
        Case(((2, 3), (2, 3), (1, 4)), True, "An interval includes its ends."),
        Case(((0.25, 0.5), (4, 6), (3.5, 5)), False, product),
        Case(((0.25, 0.5), (4, 6), (0.5, 1.25)), True, product),
    ]
    try_cases(answer, cases)


def posterior_range(answer: Answer) -> None:
    equal = np.full(3, 1 / 3)
    falls = "p1 = chi1 / (chi1 + chi2 R12 + chi3 R13), which falls as either ratio rises."
    unused = "That leaves out the interval for R23, which rules out some values of the other two."
    half = "R13 is narrowed rightly. R12 = R13 / R23 can be narrowed in the same way."
    cases = [
        Case(
            ((2, 3), (2, 3), (5, 6), equal),
            [1 / 10, 1 / 8],
            falls,
            {"Return the low end first.": [1 / 8, 1 / 10]},
        ),
        Case(
            ((2, 3), (2, 3), (8, 20), equal),
            [1 / 13, 3 / 35],
            "Narrow the intervals for R12 and R13 first, by R13 = R12 * R23.",
            {unused: [1 / 24, 1 / 11], half: [1 / 13, 1 / 11]},
        ),
        Case(
            ((2, 3), (2, 3), (1, 4.5), np.array([0.6, 0.3, 0.1])),
            [8 / 23, 3 / 8],
            "Narrow both ends of both intervals, and weigh each ratio by its class's prevalence.",
        ),
    ]
    try_cases(answer, cases)


def _cycle(bounds: list[float]) -> Floats:
    """Lower bounds under which each class is at least so many times as dense as the one before."""
    size = len(bounds)
    lower = np.full((size, size), _WEAK)
    np.fill_diagonal(lower, 1)
    for j, bound in enumerate(bounds):
        lower[j, (j + 1) % size] = bound
    return lower


def densities_fit(answer: Answer) -> None:
    cycles = "Bounds multiply along a chain. Round a cycle, a product above 1 says that Pj > Pj."
    longer = "Every three of these classes fit together. Look for cycles of any length."
    exact = "A cycle whose product is exactly 1 is no contradiction."
    cases = [
        Case((_cycle([2, 2, 1 / 8]),), True, cycles),
        Case((_cycle([2, 2, 1 / 2]),), False, cycles),
        Case((_cycle([2, 2, 1 / 2]).T,), False, "A cycle may visit the classes in any order."),
        Case((_cycle([2, 2, 1 / 4]),), True, exact),
        Case((_cycle([2, 2, 2, 1 / 2]),), False, longer),
        Case((_cycle([2, 2, 2, 1 / 16]),), True, cycles),
        Case((_cycle([2, 1, 1, 1, 1, 1]).T,), False, longer),
        Case((_cycle([2, 2, 1, 1 / 2, 1, 1 / 2]),), True, exact),
    ]
    try_cases(answer, cases)


def winning_stakes(answer: Answer) -> None:
    balance = (
        "Under each class one bet wins, one loses and one is called off. Write the three gains in "
        "terms of the money paid for each bet, and make each win the same multiple of its loss."
    )
    for ratios in [(2, 2, 2), (8, 0.5, 0.5), (0.1, 3, 3.5), (1.5, 20, 0.04)]:
        stakes = call(answer, ratios, (3,), balance)
        gave = f"{call_text(answer, ratios)} gave {shown(stakes)}"
        if not (np.isfinite(stakes).all() and (stakes >= 0).all()):
            raise NotYet(f"{gave}.", "The gambler only buys, so each stake is a number from 0 up.")
        prices = 1 / (1 + np.array(ratios))
        # Under class j, the bet on j pays out, and the bet on the class before j is lost.
        gains = stakes * (1 - prices) - np.roll(stakes * prices, 1)
        failing = np.flatnonzero(gains <= _LEAST_GAIN * stakes.sum())
        if failing.size:
            j = failing[0]
            raise NotYet(f"{gave}, which gains {gains[j]:.3g} if the class is {j + 1}.", balance)
