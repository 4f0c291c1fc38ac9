"""Training rules on a problem whose switch points are known: N(-1, 1) against N(1, 1).

The measurement is rounded to the nearest of 161 readings. A training set of any size is then a
table of frequencies, a sum over the table *is* the sum over the samples, and unlimited data is the
table of exact probabilities. Every function handles a batch of independent runs.

A rule returns *margins* of shape ``(runs, len(grid), 161)``: the first class's logit less the
second's, from the network for each prevalence, at each reading.
"""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Literal, NamedTuple, Self

import numpy as np
import torch
from numpy.typing import ArrayLike
from scipy.special import logit, ndtr
from torch import Tensor

from companion._shared.arrays import Floats
from companion.bounds import RatioBounds
from companion.grid import check_grid
from companion.training.losses import cross_entropy, homotopy_loss
from companion.training.schedule import LEARNING_RATE, STEPS, descend, printed_schedule

#: The possible measurements. The first and the last stand for everything beyond them.
READINGS = np.linspace(-4, 4, 161)
_EDGES = np.concatenate([[-np.inf], (READINGS[1:] + READINGS[:-1]) / 2, [np.inf]])
#: The probability of each reading in each class, of shape (2, 161).
PROBABILITIES = np.diff(ndtr(_EDGES - np.array([[-1.0], [1.0]])))
#: The true switch point at each reading.
TRUTH = PROBABILITIES[1] / PROBABILITIES.sum(axis=0)

_HIDDEN = 8
_INPUTS = torch.tensor(READINGS, dtype=torch.float32)
#: The losses see a table as 322 weighted samples: every reading in class 0, and then in class 1.
_CLASSES = torch.arange(2).repeat_interleave(len(READINGS))

#: A descent that is meant to converge, unlike the paper's. Half as many steps do from a warm start.
_CONVERGING_STEPS = 200
_CONVERGING_RATE = 0.1
_CONVERGING_MOMENTUM = 0.9
#: The homotopy loss is flatter than the cross-entropy, so it needs longer steps to converge.
_SATURATING_RATE = 1.0


def _tensor(values: ArrayLike) -> Tensor:
    return torch.tensor(np.array(values), dtype=torch.float32)


class _Networks(NamedTuple):
    """The weights of many networks. The first two axes count the runs, and the copies of each."""

    slope: Tensor  #: (runs, copies, 8, 1)
    offset: Tensor  #: (runs, copies, 8, 1)
    mix: Tensor  #: (runs, copies, 2, 8)
    bias: Tensor  #: (runs, copies, 2, 1)

    @classmethod
    def random(cls, generators: Sequence[np.random.Generator]) -> Self:
        """One network from each generator, with weights distributed as torch's are by default."""
        hidden = [rng.uniform(-1, 1, (_HIDDEN, 2)) for rng in generators]
        output = [rng.uniform(-1, 1, (2, _HIDDEN + 1)) / math.sqrt(_HIDDEN) for rng in generators]
        first = _tensor(hidden)[:, None]
        second = _tensor(output)[:, None]
        return cls(
            slope=first[..., :1], offset=first[..., 1:], mix=second[..., 1:], bias=second[..., :1]
        )

    def copies(self, count: int = 1) -> "_Networks":
        """So many copies of each network, ready to be trained."""
        parts = [part.detach().repeat(1, count, 1, 1).requires_grad_() for part in self]
        return _Networks(*parts)

    def logits(self) -> Tensor:
        """The logits at every reading, of shape (runs, copies, 161, 2)."""
        hidden = torch.tanh(self.slope * _INPUTS + self.offset)
        return (self.mix @ hidden + self.bias).mT

    def margins(self) -> Floats:
        """The first logit less the second, of shape (runs, copies, 161)."""
        logits = self.logits().detach().double().numpy()
        return logits[..., 0] - logits[..., 1]


class Runs:
    """Independent runs, each with a training set and a network with random weights.

    The network has one hidden layer of 8 tanh units, and two logits.

    Parameters
    ----------
    seeds : sequence of int
        One for each run. A run depends on its own seed and size alone.
    size : float or sequence of float
        The samples in each class, for all runs or for each; ``math.inf`` for unlimited data.

    Attributes
    ----------
    frequencies : array of shape (runs, 2, 161)
        The share of each class's samples at each reading.

    Examples
    --------
    >>> from companion.training import toy
    >>> toy.Runs(seeds=[0, 1, 2], size=100).frequencies.shape
    (3, 2, 161)
    """

    def __init__(self, seeds: Sequence[int], size: float | Sequence[float]) -> None:
        if not len(seeds) or np.shape(size) not in ((), (len(seeds),)):
            raise ValueError("give one or more seeds, and either one size or a size for each seed")
        sizes = np.broadcast_to(size, len(seeds))
        generators = [np.random.default_rng(seed) for seed in seeds]
        self._initial = _Networks.random(generators)
        tables = [_sample(rng, n) for rng, n in zip(generators, sizes, strict=True)]
        self.frequencies = np.array(tables)

    def _weights(self, q: ArrayLike) -> Tensor:
        """The total weight q_k / s_k at each class and reading, of shape (runs, len(q), 322)."""
        first = np.atleast_1d(q)
        prevalences = np.stack([first, 1 - first], axis=1)
        return _tensor(self.frequencies[:, None] * prevalences[:, :, None]).flatten(2)


def _sample(rng: np.random.Generator, size: float) -> Floats:
    """The frequencies ``(2, 161)`` in a training set with `size` samples of each class."""
    if size == math.inf:
        return PROBABILITIES
    if not (size >= 1 and size == np.floor(size)):
        raise ValueError(f"size must be a positive whole number or infinity, not {size}")
    return rng.multinomial(int(size), PROBABILITIES) / size


#: Turns logits and classes into the loss of each network.
_Loss = Callable[[Tensor, Tensor], Tensor]


def _minimise(
    networks: _Networks, terms: list[_Loss], steps: int, rate: ArrayLike, momentum: float
) -> None:
    # Scaling a run's loss scales its step, which lets each run have a learning rate of its own.
    rates = _tensor(rate).reshape(-1, 1)

    def losses() -> list[Tensor]:
        logits = networks.logits().tile(2, 1)  # once for each class
        loss = sum(term(logits, _CLASSES) for term in terms)
        return [(rates * loss).sum()]

    descend(networks, losses, steps, learning_rate=1.0, momentum=momentum)


def _converge(
    networks: _Networks, loss: _Loss, steps: int = _CONVERGING_STEPS, rate: float = _CONVERGING_RATE
) -> None:
    _minimise(networks, [loss], steps, rate, _CONVERGING_MOMENTUM)


def _cross_entropy(runs: Runs, q: ArrayLike) -> _Loss:
    return partial(cross_entropy, weights=runs._weights(q))


def _balanced_fit(runs: Runs) -> _Networks:
    networks = runs._initial.copies()
    _converge(networks, _cross_entropy(runs, 0.5))
    return networks


@dataclass(frozen=True)
class Homotopy:
    """A rule that minimises the homotopy loss. The defaults are Algorithm 1 as printed.

    Call it with the runs and a grid to get the margins.

    Parameters
    ----------
    first_sigma : float
        The sigma of the first stage, which only initialises.
    sigmas : tuple of float
        The sigmas used in turn at each prevalence.
    printed : bool
        Use Eq. 45e as printed, or corrected.
    learning_rate : float or array of shape (runs,)
        The step size after the first stage, which always uses the paper's.
    steps : int
        The gradient steps at each sigma.
    momentum : float
        The paper states none.
    start : {"printed", "balanced", "saturated"}
        The first stage: the paper's; a converged cross-entropy fit at equal prevalence; or the
        homotopy loss alone, converged at the grid's first prevalence.
    restart : bool
        Begin each prevalence from the start, instead of from the prevalence before it.

    Examples
    --------
    >>> from companion.training import toy
    >>> toy.Homotopy(sigmas=(0.5,), steps=2)(toy.Runs([0, 1], 100), [0.25, 0.5, 0.75]).shape
    (2, 3, 161)
    """

    first_sigma: float = 1.0
    sigmas: tuple[float, ...] = (2.0, 4.0)
    printed: bool = True
    learning_rate: ArrayLike = LEARNING_RATE
    steps: int = STEPS
    momentum: float = 0.0
    start: Literal["printed", "balanced", "saturated"] = "printed"
    restart: bool = False

    def __post_init__(self) -> None:
        if self.start not in ("printed", "balanced", "saturated"):
            raise ValueError(f"start must be printed, balanced or saturated, not {self.start!r}")
        if not self.sigmas:
            raise ValueError("sigmas must hold at least one value")
        if self.steps < 0 or not np.all(np.asarray(self.learning_rate) >= 0):
            raise ValueError("steps and learning_rate must not be negative")

    def __call__(self, runs: Runs, grid: ArrayLike) -> Floats:
        """Train, and return the margins."""
        q = check_grid(grid)
        if np.shape(self.learning_rate) not in ((), (len(runs.frequencies),)):
            raise ValueError("learning_rate must be one number, or one for each run")
        return self._restarting(runs, q) if self.restart else self._chained(runs, q)

    def _chained(self, runs: Runs, grid: Floats) -> Floats:
        """One network passes through the prevalences in turn."""
        first, *stages = printed_schedule(grid, (self.first_sigma, *self.sigmas))
        networks = self._start(runs, first.q)
        margins = []
        for stage in stages:
            self._descend(networks, self._loss(runs, stage.q, stage.sigma))
            if stage.final:
                margins.append(networks.margins())
        return np.concatenate(margins, axis=1)

    def _restarting(self, runs: Runs, grid: Floats) -> Floats:
        """Each prevalence has its own copy of the start, so all can be trained at once."""
        networks = self._start(runs, grid[0]).copies(len(grid))
        for sigma in self.sigmas:
            self._descend(networks, self._loss(runs, grid, sigma))
        return networks.margins()

    def _start(self, runs: Runs, q: float) -> _Networks:
        if self.start == "balanced":
            return _balanced_fit(runs)
        networks = runs._initial.copies()
        loss = self._loss(runs, q, self.first_sigma)
        if self.start == "saturated":
            _converge(networks, loss, rate=_SATURATING_RATE)
        else:
            terms = [loss, _cross_entropy(runs, 0.5)]
            _minimise(networks, terms, STEPS, LEARNING_RATE, self.momentum)
        return networks

    def _loss(self, runs: Runs, q: ArrayLike, sigma: float) -> _Loss:
        return partial(homotopy_loss, weights=runs._weights(q), sigma=sigma, printed=self.printed)

    def _descend(self, networks: _Networks, loss: _Loss) -> None:
        _minimise(networks, [loss], self.steps, self.learning_rate, self.momentum)


def weighted_cross_entropy(runs: Runs, grid: ArrayLike) -> Floats:
    """Minimise Eq. 50 at each prevalence, starting from the fit at equal prevalence.

    Examples
    --------
    >>> from companion.training import toy
    >>> toy.weighted_cross_entropy(toy.Runs([0], 100), [0.25, 0.75]).shape
    (1, 2, 161)
    """
    q = check_grid(grid)
    networks = _balanced_fit(runs).copies(len(q))
    _converge(networks, _cross_entropy(runs, q), steps=_CONVERGING_STEPS // 2)
    return networks.margins()


def logit_shift(runs: Runs, grid: ArrayLike) -> Floats:
    """Fit once at equal prevalence, and add each prevalence's log odds to the margin.

    Examples
    --------
    >>> from companion.training import toy
    >>> margins = toy.logit_shift(toy.Runs([0], 100), [0.5, 0.75])
    >>> (margins[0, 1, :2] - margins[0, 0, :2]).round(3)
    array([1.099, 1.099])
    """
    return logit(check_grid(grid))[:, None] + _balanced_fit(runs).margins()


def exact_margins(grid: ArrayLike) -> Floats:
    """The margins of the Bayes classifier, as one run. Its only error is the grid's.

    Examples
    --------
    >>> from companion.training import toy
    >>> toy.exact_margins([0.5])[0, 0, [60, 100]].round(2)
    array([ 2., -2.])
    """
    return (logit(check_grid(grid))[:, None] - logit(TRUTH))[None]


def switch_points(margins: Floats, grid: ArrayLike) -> tuple[Floats, Floats]:
    """Estimate the switch points from the signs of the margins.

    Parameters
    ----------
    margins : array of shape (runs, len(grid), 161)
        What a rule returned.
    grid : array_like
        The prevalences that it was given.

    Returns
    -------
    middle, non_monotone : arrays of shape (runs, 161)
        The middle of the interval that class switching gives, on the prevalence scale, and 1 where
        the label switches more than once.

    Examples
    --------
    >>> from companion.training import toy
    >>> grid = [0.25, 0.5, 0.75]
    >>> toy.switch_points(toy.exact_margins(grid), grid)[0][0, [0, 70, -1]]
    array([0.125, 0.375, 0.875])
    """
    if not np.isfinite(margins).all():
        raise ValueError("the margins are not finite: training diverged; lower the learning rate")
    by_point = np.concatenate(margins.swapaxes(1, 2))  # a row for each run and reading
    labels = (by_point <= 0).astype(int)
    bounds = RatioBounds.from_labels({(0, 1): labels}, grid, check_switching=False)
    lowest_switch_point = 1 - 1 / (1 + bounds.lower[:, 0, 1])
    middle = lowest_switch_point + bounds.width / 2
    non_monotone = (~bounds.monotone).astype(float)
    return middle.reshape(len(margins), -1), non_monotone.reshape(len(margins), -1)


def errors(margins: Floats, grid: ArrayLike) -> tuple[Floats, Floats]:
    """Score each run on the whole population, at equal prevalence.

    Parameters
    ----------
    margins : array of shape (runs, len(grid), 161)
        What a rule returned.
    grid : array_like
        The prevalences that it was given.

    Returns
    -------
    error, non_monotone : arrays of shape (runs,)
        The mean distance from the true switch point, and the share of points that are non-monotone.

    Examples
    --------
    >>> from companion.training import toy
    >>> grid = [0.25, 0.5, 0.75]
    >>> toy.errors(toy.exact_margins(grid), grid)[0].round(2)
    array([0.07])
    """
    middle, non_monotone = switch_points(margins, grid)
    population = PROBABILITIES.mean(axis=0)
    return np.abs(middle - TRUTH) @ population, non_monotone @ population
