"""The tests of Lecture 2's problems, on consistency."""

import numpy as np

from companion._shared.arrays import Floats
from companion.bounds import RatioBounds
from companion.problems._cases import (
    DRAWS,
    Answer,
    Case,
    NotYet,
    call,
    call_text,
    generator,
    log_uniform,
    shares,
    short,
    shown,
    try_cases,
)

#: A lower bound so weak that no short cycle through it has a product above 1.
_WEAK = 1 / 1024
#: A gain below this share of the stakes may be rounding.
_LEAST_GAIN = 1e-9
#: With more classes, an answer that tries every cycle would keep the student waiting.
_MOST_CLASSES = 6

#: The intervals for R12, R23 and R13.
Intervals = tuple[tuple[float, float], ...]


def _intervals_around(rng: np.random.Generator, ratios: list[float]) -> Intervals:
    """An interval of random width around each ratio."""
    intervals = []
    for ratio in ratios:
        below, above = log_uniform(rng, 1.05, 4, 2)
        low, high = short([ratio / below, ratio * above]).tolist()
        intervals.append((low, high))
    return tuple(intervals)


def _bounds(intervals: Intervals) -> RatioBounds:
    """The package's own reading of three intervals, which serves as the reference."""
    lower, upper = np.ones((2, 1, 3, 3))
    for (j, k), (low, high) in zip([(0, 1), (1, 2), (0, 2)], intervals, strict=True):
        lower[0, j, k] = low
        upper[0, j, k] = high
    return RatioBounds(lower, upper)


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
    rng = generator()
    for _ in range(DRAWS):
        r12, r23, error = log_uniform(rng, 0.03, 30, 3)
        intervals = _intervals_around(rng, [r12, r23, error * r12 * r23])
        cases.append(Case(intervals, bool(_bounds(intervals).consistent[0]), product))
    try_cases(answer, cases)


def posterior_range(answer: Answer) -> None:
    equal = np.full(3, 1 / 3)
    falls = "p1 = chi1 / (chi1 + chi2 R12 + chi3 R13), which falls as either ratio rises."
    unused = "That leaves out the interval for R23, which rules out some values of the other two."
    narrow = "Narrow both ends of the intervals for R12 and R13 first, by R13 = R12 * R23."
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
            narrow,
            {unused: [1 / 24, 1 / 11], half: [1 / 13, 1 / 11]},
        ),
        Case(
            ((2, 3), (2, 3), (1, 4.5), np.array([0.6, 0.3, 0.1])),
            [8 / 23, 3 / 8],
            "Narrow both ends of both intervals, and weigh each ratio by its class's prevalence.",
        ),
    ]
    rng = generator()
    for _ in range(DRAWS):
        r12, r23 = log_uniform(rng, 0.1, 10, 2)
        intervals = _intervals_around(rng, [r12, r23, r12 * r23])
        chi = shares(rng, 3)
        low, high = _bounds(intervals).posterior_bounds(chi)
        cases.append(Case((*intervals, chi), [low[0, 0], high[0, 0]], narrow))
    try_cases(answer, cases)


def _cycle(bounds: list[float]) -> Floats:
    """Lower bounds under which each class is at least so many times as dense as the one before."""
    size = len(bounds)
    lower = np.full((size, size), _WEAK)
    np.fill_diagonal(lower, 1)
    for j, bound in enumerate(bounds):
        lower[j, (j + 1) % size] = bound
    return lower


def _planted_cycle(rng: np.random.Generator, size: int, length: int, fits: bool) -> Floats:
    """Loose bounds on random densities, but for one cycle that just `fits` or just fails to."""
    densities = log_uniform(rng, 0.1, 10, size)
    # One loose bound outweighs all the excess on the cycle, so no other cycle can fail.
    slack = rng.uniform(0.1, 0.6, (size, size))
    np.fill_diagonal(slack, 1)
    cycle = rng.permutation(size)[:length]
    slack[cycle, np.roll(cycle, -1)] = 0.98 if fits else 1.02
    return short(slack * densities / densities[:, None])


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
    anywhere = "A cycle may have any length, visit its classes in any order, and leave others out."
    rng = generator()
    for size in range(2, _MOST_CLASSES + 1):
        for _ in range(DRAWS // 2):
            length = int(rng.integers(2, size + 1))
            fits = rng.random() < 1 / 3
            lower = _planted_cycle(rng, size, length, fits)
            cases.append(Case((lower,), fits, cycles if fits else anywhere))
    try_cases(answer, cases)


def winning_stakes(answer: Answer) -> None:
    balance = (
        "Under each class one bet wins, one loses and one is called off. Write the three gains in "
        "terms of the money paid for each bet, and make each win the same multiple of its loss."
    )
    margin = (
        "The product of these ratios is barely above 1. "
        "The multiple by which each win exceeds its loss must depend on that product."
    )
    for ratios in [(2, 2, 2), (8, 0.5, 0.5), (0.1, 3, 3.5)]:
        _try_stakes(answer, ratios, balance)
    rng = generator()
    for _ in range(DRAWS):
        r12, r23 = log_uniform(rng, 0.01, 100, 2).tolist()
        r31 = float(short(rng.uniform(1.1, 10) / (r12 * r23)))
        _try_stakes(answer, (r12, r23, r31), balance)
    for ratios in [(2, 0.5, 1.01), (0.5, 1.0001, 2), (1.000001, 2, 0.5)]:
        _try_stakes(answer, ratios, margin)


def _try_stakes(answer: Answer, ratios: tuple[float, float, float], hint: str) -> None:
    """Many stakes are right, so settle the bets under each class in turn."""
    stakes = call(answer, ratios, (3,))
    gave = f"{call_text(answer, ratios)} gave {shown(stakes)}"
    if not (np.isfinite(stakes).all() and (stakes >= 0).all()):
        raise NotYet(f"{gave}.", "The gambler only buys, so each stake is a number from 0 up.")
    prices = 1 / (1 + np.array(ratios))
    # Under class j, the bet on j pays out, and the bet on the class before j is lost.
    gains = stakes * (1 - prices) - np.roll(stakes * prices, 1)
    least = _LEAST_GAIN * stakes.sum()
    for j, gain in enumerate(gains, 1):
        if gain <= 0:
            raise NotYet(f"{gave}, which gains {gain:.3g} if the class is {j}.", hint)
        if gain <= least:
            finding = f"{gave}, which gains only {gain:.3g} if the class is {j}."
            raise NotYet(f"{finding} It must gain {least:.3g}, to be more than rounding.", hint)
