"""The order of Algorithm 1's optimisations, for any model."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import NamedTuple

import torch
from torch import Tensor

from companion.training.methods import PRINTED_SIGMAS, PRINTED_STEPS

#: The paper's gradient descent: its learning rate, and the full-batch steps in each stage.
LEARNING_RATE = 0.01
STEPS = PRINTED_STEPS


class Stage(NamedTuple):
    """One minimisation, which starts from the weights that the one before it left."""

    position: int  #: the place of `q` in the grid
    q: float  #: the first class's prevalence
    sigma: float
    with_cross_entropy: bool  #: add Eq. 50 at the training prevalence, as only the first stage does
    final: bool  #: the model after this stage is the classifier for `q`
    steps: int = STEPS  #: of gradient descent


def printed_schedule(
    grid: Iterable[float], sigmas: Sequence[float] = PRINTED_SIGMAS, initial_steps: int = STEPS
) -> Iterator[Stage]:
    """The stages of Algorithm 1.

    Parameters
    ----------
    grid : iterable of float
        The first class's prevalences, in the order that they are visited.
    sigmas : sequence of float
        The first is used once, to initialise. The others are used in turn at every prevalence.
    initial_steps : int
        The length of the first minimisation. Every other one has the paper's 15 steps.

    Yields
    ------
    Stage
        Its ``position`` in the grid, its ``q`` and ``sigma``, whether it is ``with_cross_entropy``,
        whether it is the ``final`` one at its prevalence, and its number of ``steps``.

    Examples
    --------
    >>> from companion.training.schedule import printed_schedule
    >>> [(stage.q, stage.sigma) for stage in printed_schedule([0.25, 0.75])]
    [(0.25, 1.0), (0.25, 2.0), (0.25, 4.0), (0.75, 2.0), (0.75, 4.0)]
    """
    last = len(sigmas) - 1
    for position, q in enumerate(grid):
        first = 0 if position == 0 else 1
        for k in range(first, last + 1):
            is_initial = k == 0
            steps = initial_steps if is_initial else STEPS
            yield Stage(position, float(q), sigmas[k], is_initial, final=k == last, steps=steps)


def descend(
    parameters: Iterable[Tensor],
    losses: Callable[[], Iterable[Tensor]],
    steps: int = STEPS,
    learning_rate: float = LEARNING_RATE,
    momentum: float = 0.0,
) -> None:
    """Take gradient steps on the sum of the scalars that ``losses()`` yields.

    Each term is differentiated as it arrives, so a generator over chunks of the data gives the
    full-batch gradient in the memory of one chunk. Momentum starts from rest at each call.

    Parameters
    ----------
    parameters : iterable of Tensor
        The weights, which are changed in place.
    losses : callable
        Called once for each step.
    steps, learning_rate, momentum
        The number of steps, and the settings of `torch.optim.SGD`. The defaults are the paper's.

    Examples
    --------
    >>> import torch
    >>> from companion.training.schedule import descend
    >>> w = torch.zeros((), requires_grad=True)
    >>> descend([w], lambda: [(w - 3) ** 2], steps=1, learning_rate=0.25)
    >>> w.item()
    1.5
    """
    optimiser = torch.optim.SGD(parameters, lr=learning_rate, momentum=momentum)
    for _ in range(steps):
        optimiser.zero_grad()
        for loss in losses():
            loss.backward()
        optimiser.step()
