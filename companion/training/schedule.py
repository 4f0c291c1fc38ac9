"""The order of Algorithm 1's optimisations, for any model."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import NamedTuple

import torch
from torch import Tensor

#: The paper's gradient descent: its learning rate, and the full-batch steps in each stage.
LEARNING_RATE, STEPS = 0.01, 15
#: The scales of Eq. 45, in the order that Algorithm 1 prints them.
PRINTED_SIGMAS = (1.0, 2.0, 4.0)


class Stage(NamedTuple):
    """One minimisation, which starts from the weights that the one before it left."""

    position: int  #: the place of `q` in the grid
    q: float  #: the first class's prevalence
    sigma: float
    with_cross_entropy: bool  #: add Eq. 50 at the training prevalence, as only the first stage does
    final: bool  #: the model after this stage is the classifier for `q`


def printed_schedule(
    grid: Iterable[float], sigmas: Sequence[float] = PRINTED_SIGMAS
) -> Iterator[Stage]:
    """The stages of Algorithm 1. The first of `sigmas` is used once, to initialise.

    Examples
    --------
    >>> from companion.training.schedule import printed_schedule
    >>> [(stage.q, stage.sigma) for stage in printed_schedule([0.25, 0.75])]
    [(0.25, 1.0), (0.25, 2.0), (0.25, 4.0), (0.75, 2.0), (0.75, 4.0)]
    """
    for position, q in enumerate(grid):
        for k in range(0 if position == 0 else 1, len(sigmas)):
            yield Stage(position, float(q), sigmas[k], k == 0, k == len(sigmas) - 1)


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
    """
    optimiser = torch.optim.SGD(parameters, lr=learning_rate, momentum=momentum)
    for _ in range(steps):
        optimiser.zero_grad()
        for loss in losses():
            loss.backward()
        optimiser.step()
