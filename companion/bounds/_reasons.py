"""Why a point is inconsistent, in words."""

import math
from collections.abc import Iterator, Sequence
from itertools import pairwise

import numpy as np

from companion._shared.arrays import Codes, Floats
from companion._shared.ties import TIE, first_largest
from companion.bounds._closure import TOLERANCE
from companion.bounds._speed import LARGEST_LOG
from companion.bounds._switching import STRICTLY


def _number(log_value: float) -> str:
    if abs(log_value) > LARGEST_LOG:
        return f"10^{log_value / math.log(10):.0f}"
    # Enough digits to tell a value near 1 from 1.
    digits = 3 if log_value == 0 else max(3, 2 - math.floor(math.log10(abs(log_value))))
    rounded = float(f"{math.exp(log_value):.{min(digits, 11)}g}")
    return f"{rounded:.{max(digits, 6)}g}"


def worst_cycles(edges: Floats) -> Iterator[tuple[Floats, Codes]]:
    """For 2, 3, ... K steps: each point's largest log product round a cycle, and that cycle.

    `edges` holds log lower bounds ``(K, K, b)``. A cycle ``(steps, b)`` may pause at a class. Of
    cycles that tie, and of the ways to begin one, the one that starts at the lowest class is given.
    """
    points = np.arange(edges.shape[-1])
    best = edges  # [j, k]: the largest log product of a walk from j to k in the steps so far
    choices = []  # for each step, [j, k]: the class before k on that walk
    for _ in range(len(edges) - 1):
        with np.errstate(invalid="ignore"):  # an infinite bound chained to no bound is no path
            extended = np.fmax(best[:, :, None] + edges[None], -np.inf)
        choices.append(first_largest(extended, axis=1))
        best = extended.max(axis=1)
        start = first_largest(np.diagonal(best), axis=1)
        walk = [start]
        for choice in reversed(choices):
            walk.append(choice[start, walk[-1], points])
        yield np.diagonal(best).max(axis=1), np.array([start, *walk[:0:-1]])


def _shortest_contradiction(edges: Floats, among: list[int]) -> list[int] | None:
    """The cycle of fewest steps whose product exceeds 1; of several, the worst."""
    for gain, cycle in worst_cycles(edges[np.ix_(among, among)][..., None]):
        # The closure may have gone round a faint cycle many times, so the last try takes any.
        if gain[0] > (TOLERANCE if len(cycle) < len(among) else 0):
            walk = [among[step] for step in cycle[:, 0]]
            return [step for step, after in pairwise([*walk, walk[0]]) if step != after]
    return None


def _is_circle_of_answers(edges: Floats, cycle: list[int]) -> bool:
    """Whether each step says only that the next class is denser, as an answer at even odds does."""
    steps = [edges[step] for step in pairwise([*cycle, cycle[0]])]
    return bool(np.allclose(steps, math.log(STRICTLY), rtol=0, atol=TIE))


def explain(edges: Floats, names: Sequence[str]) -> str:
    """Rule out every class of an inconsistent point, given its ``(K, K)`` log lower bounds."""

    def ratio(j: int, k: int) -> str:
        return f"P({names[k]})/P({names[j]})"

    sentences = []
    left = list(range(len(edges)))
    while left:
        gone = [k for k in range(len(edges)) if k not in left]
        infinite = [(j, k) for j in left for k in range(len(edges)) if edges[j, k] == np.inf]
        dependent = [(j, k) for j in left for k in gone if edges[j, k] > -np.inf]
        if infinite:
            j, k = infinite[0]
            sentences.append(f"{ratio(j, k)} is infinite, which rules out class {names[j]}.")
            left.remove(j)
        elif dependent:
            j, k = dependent[0]
            sentences.append(
                f"{ratio(j, k)} ≥ {_number(edges[j, k])} then rules out class {names[j]} too."
            )
            left.remove(j)
        else:
            cycle = _shortest_contradiction(edges, left)
            if not cycle:
                sentences.append("The remaining ratios contradict each other by a rounding error.")
                break
            if _is_circle_of_answers(edges, cycle):
                order = " > ".join(f"P({names[k]})" for k in reversed([*cycle, cycle[0]]))
                return f"The answers go round in a circle, which no densities can: {order}."
            chain = list(pairwise(cycle))
            implied = sum(edges[step] for step in chain)
            allowed = -edges[cycle[-1], cycle[0]]
            premises = " and ".join(f"{ratio(*step)} ≥ {_number(edges[step])}" for step in chain)
            sentences.append(
                f"{premises} imply {ratio(cycle[0], cycle[-1])} ≥ {_number(implied)}, but that "
                f"pair's own classifier gives at most {_number(allowed)}: "
                f"a contradiction by a factor of {_number(implied - allowed)}."
            )
            left = [k for k in left if k not in cycle]
    return " ".join([*sentences, "No class is left that could have produced this point."])
