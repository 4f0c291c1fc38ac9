"""The sure loss, and the bets that win it, for a block of b points on the last axis.

The loss e is the least number with a_jk p_j - (1 - a_jk) p_k <= e for some posterior p. With
x = p / e that reads x_j <= (1 + (1 - a_jk) x_k) / a_jk, and 1 / e is the sum of the greatest such
x. Policy iteration finds it exactly: tie each class j to one rival k, solve those K equations,
and change rivals wherever another gives a smaller x_j.
"""

from collections.abc import Sequence

import numpy as np

from companion._shared.arrays import Codes, Floats
from companion._shared.ties import first_largest, largest_first
from companion.bounds._closure import TOLERANCE

_CEILING = 1 / TOLERANCE  # on x, so a loss below the tolerance is not resolved
_PROGRESS = 1e-12  # a new rival must lower x_j by this share, which is more than rounding can
# Each round lowers x, so in exact arithmetic no choice of rivals returns. Random points need at
# most about K rounds; the cap is there in case rounding ever makes the choices go round.
_ROUNDS_PER_CLASS = 50
_BETS_NAMED = 4


def prices(edges: Floats, chi: Floats) -> Floats:
    """a_jk, ``(K, K, b)``: the least chance of k among j and k. 0/0 is no quote, so it gives 0."""
    with np.errstate(all="ignore"):
        least = 1 / (1 + chi[:, None, None] / (chi[:, None] * edges))
    return np.nan_to_num(least, copy=False)


def _limits(price: Floats) -> tuple[Floats, Floats]:
    """The terms of the limits ``x_j <= cost_jk + gain_jk x_k``, each ``(K, K, b)``."""
    cost = 1 / np.maximum(price, TOLERANCE)
    gain = cost - 1
    # A class that is its own rival stands for the ceiling.
    classes = np.arange(len(price))
    cost[classes, classes] = _CEILING
    gain[classes, classes] = 0
    return cost, gain


def _solve(x: Floats, gain: Floats, rival: Codes) -> Floats:
    """Solve ``x_j = c_j + gain_j x_rival(j)`` by elimination; `x` ``(K, b)`` comes in holding c."""
    for m in range(len(x)):
        cycle = rival[m] == m
        x[m] /= 1 - gain[m] * cycle
        gain[m] *= ~cycle
        tied = rival == m
        x += tied * gain * x[m]
        gain = np.where(tied, gain * gain[m], gain)
        rival = np.where(tied, rival[m], rival)
    return x


def _greatest_solution(cost: Floats, gain: Floats) -> Floats:
    """The greatest x ``(K, b)`` within the limits, by policy iteration from the ceiling."""
    n_classes, _, n_points = cost.shape
    classes = np.arange(n_classes)[:, None]
    x = np.full((n_classes, n_points), _CEILING)
    rival = np.repeat(classes, n_points, axis=1)
    live = np.arange(n_points)  # the points whose rivals may still change
    for _ in range(_ROUNDS_PER_CLASS * n_classes):
        offers = cost[:, :, live] + gain[:, :, live] * x[:, live]
        better = offers.min(axis=1) < x[:, live] * (1 - _PROGRESS)
        rival[:, live] = np.where(better, offers.argmin(axis=1), rival[:, live])
        live = live[better.any(axis=0)]
        if not len(live):
            return x
        chosen = (classes, rival[:, live], live)
        x[:, live] = _solve(cost[chosen], gain[chosen], rival[:, live])
    raise RuntimeError(
        f"The sure loss did not settle at {len(live)} points. Rounding the bounds to fewer digits "
        "may get round this; please report it with those bounds."
    )


def _loss(x: Floats) -> Floats:
    total = x.sum(axis=0)
    return np.where(total < _CEILING, 1 / total, 0)


def sure_loss(price: Floats) -> Floats:
    """The loss ``(b,)``, to within the tolerance."""
    return _loss(_greatest_solution(*_limits(price)))


def _three_digits(value: float) -> str:
    """Round in two steps, so that the last bit of 0.3125 does not decide how it is printed."""
    return f"{float(f'{value:.9g}'):.3g}"


def explain(price: Floats, names: Sequence[str]) -> str:
    """The winning bets at one point, given its prices ``(K, K, 1)``."""
    cost, gain = _limits(price)
    x = _greatest_solution(cost, gain)
    loss = _loss(x).item()
    if loss == 0:
        return "No bets win a measurable amount for certain at this prevalence."

    # A class's rival is the one that sets its limit. If several do, any of them wins as much.
    rivals = first_largest(-np.log(cost + gain * x), axis=1)[:, 0]
    quoted = 1 - price[np.arange(len(price)), rivals, 0]
    # The best bets win the same whatever the class: one linear equation for each.
    eye = np.eye(len(price))
    payoffs = eye * (1 - quoted) - eye[:, rivals] * quoted
    sizes = np.linalg.solve(payoffs, np.full(len(eye), loss))

    order = largest_first(sizes)
    bets = [
        f"{_three_digits(sizes[j])} on {names[j]} against {names[rivals[j]]} "
        f"at {_three_digits(quoted[j])}"
        for j in order[:_BETS_NAMED]
    ]
    if len(order) > _BETS_NAMED:
        bets.append(f"{_three_digits(sizes[order[_BETS_NAMED:]].sum())} on the other classes")
    return (
        f"Buy bets at the classifier's own prices: {', '.join(bets[:-1])}, and {bets[-1]}. "
        "A bet of size 1 pays 1 if its class is right and is called off unless its rival is, "
        f"so you gain {_three_digits(loss)} whatever the class."
    )
