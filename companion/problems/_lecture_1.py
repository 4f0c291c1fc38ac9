"""The tests of Lecture 1's problems, on ratios from labels. Classes count from 1."""

import numpy as np

from companion.problems._cases import (
    CLOSE_HINT,
    DRAWS,
    NEAR,
    Answer,
    Case,
    NotYet,
    call,
    generator,
    log_uniform,
    shares,
    short,
    try_cases,
)

#: How often `measure_ratio` may ask, and how far its answer may miss, as a share of the truth.
QUESTIONS = 12
ALLOWED_MISS = 0.01


def bayes_label(answer: Answer) -> None:
    weigh = "Weigh each density by its own class's prevalence: alpha for class 1, 1 - alpha for 2."
    zero = "A density can be 0. Multiply, and do not divide."
    counting = {"Call the classes 1 and 2, as the text does.": 0}
    cases = [
        Case((0.6, 0.2, 0.5), 1, "At equal prevalences the larger density wins.", counting),
        Case((0.2, 0.6, 0.5), 2, "At equal prevalences the larger density wins."),
        Case((0.2, 0.6, 0.9), 1, weigh),
        Case((0.2, 0.6, 0.76), 1, weigh),
        Case((0.2, 0.6, 0.74), 2, weigh),
        Case((3.0, 0.5, 0.1), 2, weigh),
        Case((0.0, 0.5, 0.99), 2, zero, edge=True),
        Case((0.5, 0.0, 0.01), 1, zero, edge=True),
    ]
    rng = generator()
    for _ in range(DRAWS):
        alpha, rest = shares(rng, 2).tolist()
        (p1,) = log_uniform(rng, 1e-12, 100, 1).tolist()
        # Near enough to a tie for a wrong weight to show, and too far for rounding to.
        factor = rng.choice([0.5, 0.9, 0.98, 1.02, 1.1, 2])
        p2 = float(short(factor * p1 * alpha / rest))
        cases.append(Case((p1, p2, alpha), 1 if factor < 1 else 2, weigh))
    try_cases(answer, cases)


def ratio_interval(answer: Answer) -> None:
    grid = np.array([0.2, 0.5, 0.8, 0.9])  # its odds are 1/4, 1, 4 and 9
    each_label = "A label of 2 says that the ratio is at least the odds, and 1 that it is at most."
    open_end = "If the label never switches, the ratio is beyond the grid, and one end is open."
    cases = [
        Case(
            (np.array([2, 2, 1, 1]), grid),
            [1, 4],
            each_label,
            {
                "Those bracket the switch point. The ratio is its odds.": [0.5, 0.8],
                "That is P1 / P2. The odds of class 1 at the switch are P2 / P1.": [1 / 4, 1],
                "Return the lower bound first.": [4, 1],
            },
        ),
        Case((np.array([2, 2, 2, 1]), grid), [4, 9], each_label),
        Case((np.array([2, 1, 1]), np.array([0.1, 0.4, 0.6])), [1 / 9, 2 / 3], each_label),
        Case((np.array([1, 1, 1, 1]), grid), [0, 1 / 4], open_end, edge=True),
        Case((np.array([2, 2, 2, 2]), grid), [9, np.inf], open_end, edge=True),
    ]
    rng = generator()
    for _ in range(DRAWS):
        size = rng.integers(1, 10)
        grid = np.sort(rng.choice(np.arange(1, 100), size, replace=False)) / 100
        twos = rng.integers(size + 1)
        labels = np.repeat([2, 1], [twos, size - twos])
        ends = [0, *(grid / (1 - grid)), np.inf]
        cases.append(Case((labels, grid), ends[twos : twos + 2], each_label))
    try_cases(answer, cases)


def measure_ratio(answer: Answer) -> None:
    drawn = log_uniform(generator(), 1e-6, 1e6, DRAWS)
    for ratio in (3.0, 0.4, 250.0, 1.001e-6, 9.99e5, *drawn):
        _measure(answer, ratio)


def _measure(answer: Answer, ratio: float) -> None:
    """Let `answer` question the Bayes classifiers of a point at which P2 / P1 is `ratio`."""
    halve = "Each answer can halve the range. Halve that of log R, since the error is relative."
    asked = []

    def classify(alpha: float) -> int:
        if not 0 < alpha < 1:
            hint = "Ask at a prevalence between 0 and 1. That with the odds R is R / (1 + R)."
            raise NotYet(f"measure_ratio called classify({alpha:.4g}).", hint)
        asked.append(alpha)
        if len(asked) > QUESTIONS:
            raise NotYet(f"measure_ratio asked more than {QUESTIONS} questions.", halve)
        return 1 if alpha > (1 - alpha) * ratio else 2

    found = float(call(answer, (classify,), ()))
    if np.isclose(found, ratio, rtol=ALLOWED_MISS, atol=0):
        return
    finding = (
        f"where the ratio is {ratio:g}, measure_ratio gave {found:.4g}. "
        f"It must be within {ALLOWED_MISS:.0%} of the ratio."
    )
    if np.isclose(found, ratio / (1 + ratio), rtol=ALLOWED_MISS, atol=0):
        raise NotYet(finding, "That is the switch point. The ratio is its odds.")
    if np.isclose(found, 1 / ratio, rtol=ALLOWED_MISS, atol=0):
        raise NotYet(finding, "That is P1 / P2. The odds of class 1 at the switch are P2 / P1.")
    is_near = np.isclose(found, ratio, rtol=NEAR * ALLOWED_MISS, atol=0)
    raise NotYet(finding, CLOSE_HINT if is_near and len(asked) < QUESTIONS else halve)


def posterior(answer: Answer) -> None:
    bayes = "The ratios are the densities up to one factor, which cancels in Bayes' rule."
    ratios = np.array([1.0, 3.0, 6.0])
    cases = [
        Case(
            (ratios, np.full(3, 1 / 3)),
            [0.1, 0.3, 0.6],
            bayes,
            {
                "The posteriors must add up to 1.": [1 / 3, 1, 2],
                "The ratios are Pk / P1, so a larger one favours class k.": [6 / 9, 2 / 9, 1 / 9],
            },
        ),
        Case(
            (ratios, np.array([0.9, 0.05, 0.05])),
            [6 / 9, 1 / 9, 2 / 9],
            bayes,
            {"The ratios belong to the assay. Bring in the population too.": [0.1, 0.3, 0.6]},
        ),
        Case((np.array([1.0, 99.0]), np.array([0.99, 0.01])), [0.5, 0.5], bayes),
        Case(
            (np.array([1.0, 0.0, 2.0, 0.5]), np.arange(1, 5) / 10),
            [1 / 9, 0, 6 / 9, 2 / 9],
            "A ratio can be 0, and then so is that class's posterior. Do not divide by a ratio.",
            edge=True,
        ),
    ]
    rng = generator()
    for _ in range(DRAWS):
        size = int(rng.integers(2, 7))
        ratios = np.array([1, *log_uniform(rng, 0.01, 100, size - 1)])
        chi = shares(rng, size)
        cases.append(Case((ratios, chi), chi * ratios / (chi @ ratios), bayes))
    try_cases(answer, cases)
