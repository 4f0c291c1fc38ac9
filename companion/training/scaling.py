"""Bring a table's columns to the scale of 1, which a network's first weights and steps suit."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Self

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn

MakeNetwork = Callable[[int], nn.Module]


@dataclass(frozen=True)
class Scaling:
    """The mean and the standard deviation of each column of the training rows."""

    centre: NDArray[np.float32]
    spread: NDArray[np.float32]

    @classmethod
    def of(cls, table: NDArray[np.float32]) -> Self:
        """Measure a table. A constant column is only centred."""
        centre = table.mean(axis=0, dtype=float)
        varies = np.ptp(table, axis=0) > 0
        spread = np.where(varies, table.std(axis=0, dtype=float), 1)
        return cls(np.asarray(centre, np.float32), np.asarray(spread, np.float32))

    def ahead_of(self, make_network: MakeNetwork) -> MakeNetwork:
        """Put the scaling inside each network, so that all else sees rows in their own units."""

        def make_scaled(n_outputs: int) -> nn.Module:
            return nn.Sequential(_Standardise(self), make_network(n_outputs))

        return make_scaled


class _Standardise(nn.Module):
    centre: Tensor
    spread: Tensor

    def __init__(self, scaling: Scaling) -> None:
        super().__init__()
        # Buffers follow the network to its device. The family stores them once, not per classifier.
        self.register_buffer("centre", torch.tensor(scaling.centre), persistent=False)
        self.register_buffer("spread", torch.tensor(scaling.spread), persistent=False)

    def forward(self, rows: Tensor) -> Tensor:
        return (rows - self.centre) / self.spread
