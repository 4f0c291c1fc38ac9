"""Answers that students could give: wrong ones, and right ones that differ from the book's."""

from functools import partial
from itertools import permutations, product

import numpy as np
from scipy.optimize import linprog, minimize_scalar


def closed_ends(labels, grid):
    odds = grid / (1 - grid)
    return max(odds[labels == 2], default=odds[0]), min(odds[labels == 1], default=odds[-1])


def interval(labels, grid, two=max, one=min):
    odds = grid / (1 - grid)
    return two(odds[labels == 2], default=0), one(odds[labels == 1], default=np.inf)


def no_open_ends(labels, grid):
    odds = grid / (1 - grid)
    return odds[labels == 2][-1], odds[labels == 1][0]


def halve_the_prevalence(classify, times=12):
    low, high = 0, 1
    for _ in range(times):
        middle = (low + high) / 2
        low, high = (low, middle) if classify(middle) == 1 else (middle, high)
    return middle / (1 - middle)


def halve_the_exponent(classify, times=12, reach=6):
    low, high = -reach, reach
    for _ in range(times):
        middle = (low + high) / 2
        low, high = (low, middle) if classify(1 / (1 + 10**-middle)) == 1 else (middle, high)
    return 10 ** ((low + high) / 2)


def posterior_by_division(ratios, chi):
    return [chi[j] / (chi @ (ratios / ratios[j])) for j in range(len(chi))]


def in_logs(r12, r23, r13):
    low, high = np.log(r12) + np.log(r23)
    return max(low, np.log(r13[0])) <= min(high, np.log(r13[1]))


def without_narrowing(r12, r23, r13, chi):
    return [chi[0] / np.dot(chi, [1, r12[end], r13[end]]) for end in (1, 0)]


def narrowed(r12, r23, r13, chi, ends_of_r12=(0, 1)):
    ends_12 = max(r12[0], r13[0] / r23[1]), min(r12[1], r13[1] / r23[0])
    ends_12 = [ends_12[end] if end in ends_of_r12 else r12[end] for end in (0, 1)]
    ends_13 = max(r13[0], r12[0] * r23[0]), min(r13[1], r12[1] * r23[1])
    return without_narrowing(ends_12, r23, ends_13, chi)


def range_by_corners(r12, r23, r13, chi):
    """Each corner of the feasible set has two of the three ratios at an end."""
    corners = [(a, a * b) for a, b in product(r12, r23)]
    corners += [*product(r12, r13), *((c / b, c) for b, c in product(r23, r13))]

    def inside(value, ends):
        return ends[0] - 1e-12 <= value <= ends[1] + 1e-12

    kept = [(a, c) for a, c in corners if inside(a, r12) and inside(c / a, r23) and inside(c, r13)]
    values = [chi[0] / np.dot(chi, [1, a, c]) for a, c in kept]
    return min(values), max(values)


def cycles_fit(lower, tried=lambda cycle, size: True):
    size = len(lower)
    for length in range(2, size + 1):
        for cycle in permutations(range(size), length):
            counts = cycle[0] == min(cycle) and tried(cycle, size)
            if counts and lower[cycle, cycle[1:] + cycle[:1]].prod() > 1:
                return False
    return True


def only(tried):
    return partial(cycles_fit, tried=tried)


def floyd_with_loops_exchanged(lower):
    for j, k, m in product(range(len(lower)), repeat=3):
        lower[j, k] = max(lower[j, k], lower[j, m] * lower[m, k])
    return (np.diag(lower) <= 1).all()


def fit_by_linear_program(lower):
    unit = np.eye(len(lower))
    rows = (unit[:, None] - unit).reshape(lower.size, -1)
    return linprog(0 * unit[0], rows, -np.log(lower).ravel(), bounds=(None, None)).success


def money_at(t, r12, r23, r31):
    return np.array([t / r12, t**2 / (r12 * r23), 1])


def stakes_at(t, *ratios):
    return money_at(t, *ratios) * (1 + np.array(ratios))


def stakes_by_linear_program(*ratios):
    prices = 1 / (1 + np.array(ratios))
    gains = np.diag(1 - prices) - np.roll(np.diag(prices), 1, axis=0)
    return linprog([0, 0, 0, -1], np.c_[-gains, [1, 1, 1]], [0, 0, 0], [[1, 1, 1, 0]], [1]).x[:3]


def weights(classes, q):
    return [(q if c == 1 else 1 - q) / list(classes).count(c) for c in classes]


def by_slopes(v, plus, minus, step):
    return 1 / (1 - (plus(v + step) - plus(v)) / (minus(v + step) - minus(v)))


def search(ratios, candidates):
    return candidates[np.log(1 + np.outer(candidates, ratios - 1)).sum(axis=1).argmax()]


def search_without_logs(ratios):
    candidates = np.linspace(0, 1, 501)
    return candidates[(1 + np.outer(candidates, ratios - 1)).prod(axis=1).argmax()]


def em(ratios, steps):
    chi = 0.5
    for _ in range(steps):
        chi = np.mean(chi * ratios / (1 - chi + chi * ratios))
    return chi


def by_scipy(ratios):
    return minimize_scalar(lambda c: -np.log(1 - c + c * ratios).sum(), bounds=(0, 1)).x


#: For each problem, plausible wrong answers, each with words that its hint must have.
WRONG = {
    "bayes_label": [
        (lambda p1, p2, alpha: 1 if p1 > p2 else 2, "prevalence"),
        (lambda p1, p2, alpha: int(alpha * p1 < (1 - alpha) * p2), "1 and 2"),
        (lambda p1, p2, alpha: 1 if alpha / (1 - alpha) > p2 / p1 else 2, "can be 0"),
        (lambda p1, p2, alpha: 1 if (1 - alpha) * p1 > alpha * p2 else 2, "own class"),
        (lambda p1, p2, alpha: 1 if alpha / (1 - alpha) > p2 / (p1 + 1e-9) else 2, "own class"),
    ],
    "ratio_interval": [
        (lambda labels, g: (g[labels == 2][-1], g[labels == 1][0]), "its odds"),
        (closed_ends, "open"),
        (no_open_ends, "open"),
        (partial(interval, two=min, one=max), "at least the odds"),
        (lambda labels, grid: interval(labels, grid)[::-1], "lower bound first"),
        (lambda labels, grid: np.round(interval(labels, grid), 4), "Do not round"),
    ],
    "measure_ratio": [
        (halve_the_prevalence, "log R"),
        (partial(halve_the_prevalence, times=40), "halve"),
        (lambda classify: classify(1000), "between 0 and 1"),
        (partial(halve_the_exponent, times=10), "more of them"),
        (partial(halve_the_exponent, reach=5.9), "halve"),
        (lambda classify: 1 / halve_the_exponent(classify), "P1 / P2"),
    ],
    "posterior": [
        (lambda ratios, chi: ratios / ratios.sum(), "population"),
        (lambda ratios, chi: ratios * chi, "add up to 1"),
        (lambda ratios, chi: chi / ratios / (chi / ratios).sum(), "favours class k"),
        (posterior_by_division, "can be 0"),
        (lambda ratios, chi: np.round(ratios * chi / (ratios @ chi), 4), "Do not round"),
    ],
    "is_consistent": [
        (lambda a, b, c: c[0] <= np.mean(a) * np.mean(b) <= c[1], "overlap"),
        (lambda a, b, c: c[0] <= a[1] * b[1], "too small"),
        (lambda a, b, c: c[0] < a[1] * b[1] and a[0] * b[0] < c[1], "includes its ends"),
        (lambda a, b, c: any(c[0] <= x * y <= c[1] for x in a for y in b), "overlap"),
        (lambda a, b, c: c[0] <= a[1] ** 2 and a[0] ** 2 <= c[1], "R12 * R23"),
    ],
    "posterior_range": [
        (without_narrowing, "R23"),
        (lambda r12, r23, r13, chi: narrowed(r12, r12, r13, chi), "R12 * R23"),
        (lambda r12, r23, r13, chi: narrowed(r23, r12, r13, chi), "R12 * R23"),
        (partial(narrowed, ends_of_r12=()), "same way"),
        (partial(narrowed, ends_of_r12=(0,)), "both ends"),
        (lambda r12, r23, r13, chi: narrowed(r12, r23, r13, np.ones(3)), "prevalence"),
    ],
    "densities_fit": [
        (only(lambda cycle, size: len(cycle) == 3), "any length"),
        (only(lambda cycle, size: len(cycle) <= 5), "any length"),
        (only(lambda cycle, size: len(cycle) >= 3), "any length"),
        (only(lambda cycle, size: len(cycle) == size), "leave others out"),
        (only(lambda cycle, size: 0 in cycle), "leave others out"),
        (only(lambda cycle, size: len(cycle) in (2, 3, size)), "any length"),
        (only(lambda c, size: list(c[1:]) in (sorted(c[1:]), sorted(c[1:])[::-1])), "any order"),
        (lambda lower: (lower * lower.T <= 1).all(), "Round a cycle"),
    ],
    "winning_stakes": [
        (lambda *ratios: [1, 1, 1], "one bet wins"),
        (lambda *ratios: [0, 0, 0], "one bet wins"),
        (lambda *ratios: [1, -1, 1], "only buys"),
        (lambda *ratios: money_at(np.prod(ratios) ** (1 / 3), *ratios), "money paid"),
        (partial(stakes_at, 1), "one bet wins"),
        (partial(stakes_at, 1.01), "depend on that product"),
        *[(partial(stakes_at, 1 + 10.0**-digits), "multiple") for digits in range(3, 13)],
    ],
    "sample_weights": [
        (lambda classes, q: np.where(classes == 1, q, 1 - q), "size of each class"),
        (lambda classes, q: weights(classes, 1 - q), "prevalence of class 1"),
        (lambda classes, q: np.where(classes == 1, q, 1 - q) / len(classes), "together"),
        (lambda classes, q: weights(np.sort(classes), q), "together"),
        (lambda classes, q: np.multiply(weights(classes, q), len(classes)), "together"),
    ],
    "ratio_from_output": [
        (lambda output, q: (1 - output) / output, "prevalence q"),
        (lambda output, q: (1 - q) / q * output / (1 - output), "Turn it over"),
        (lambda output, q: (1 - q) / q * (1 - output) / output, "divided out"),
        (lambda output, q: round(q / (1 - q) * (1 - output) / output, 3), "Do not round"),
    ],
    "inverse_link": [
        (lambda v, plus, minus: 1 / (1 + np.exp(-v)), "sigmoid"),
        (lambda v, plus, minus: minus(v) / (minus(v) + plus(v)), "slopes"),
        (lambda v, plus, minus: by_slopes(v, minus, plus, 1e-6), "class -1"),
        (lambda v, plus, minus: by_slopes(v, plus, lambda u: plus(-u), 1e-6), "unalike"),
        (partial(by_slopes, step=0.01), "smaller"),
    ],
    "estimate_prevalence": [
        (lambda ratios: np.mean(ratios > 1), "false positives"),
        (lambda ratios: np.mean(ratios / (1 + ratios)), "1/2"),
        (lambda ratios: 1 - by_scipy(ratios), "class 1"),
        (partial(search, candidates=np.linspace(0, 1, 21)), "smaller"),
        (partial(search, candidates=np.linspace(0, 1, 51)), "smaller"),
        (partial(search, candidates=np.arange(0, 1, 0.01)), "either end"),
        (partial(search, candidates=np.linspace(0.01, 1, 991)), "either end"),
        (partial(em, steps=10), "more of them"),
        (search_without_logs, "Add logs"),
    ],
}

#: Right answers by another route than the worked solution's.
RIGHT = {
    "bayes_label": [lambda p1, p2, alpha: np.argmax([alpha * p1, (1 - alpha) * p2]) + 1],
    "ratio_interval": [lambda labels, grid: list(interval(labels, grid))],
    "measure_ratio": [partial(halve_the_exponent, times=11), partial(halve_the_exponent, reach=7)],
    "posterior": [lambda ratios, chi: [r * c / np.dot(ratios, chi) for r, c in np.c_[ratios, chi]]],
    "is_consistent": [in_logs],
    "posterior_range": [narrowed, range_by_corners],
    "densities_fit": [cycles_fit, fit_by_linear_program, floyd_with_loops_exchanged],
    "winning_stakes": [
        stakes_by_linear_program,
        lambda *ratios: 1e-3 * stakes_at(min(1.01, np.prod(ratios) ** 0.25), *ratios),
    ],
    "sample_weights": [weights],
    "ratio_from_output": [lambda output, q: (1 / output - 1) / (1 / q - 1)],
    "inverse_link": [lambda *arguments: round(by_slopes(*arguments, step=1e-4), 3)],
    "estimate_prevalence": [
        by_scipy,
        partial(em, steps=1000),
        partial(search, candidates=np.linspace(0, 1, 101)),
    ],
}
