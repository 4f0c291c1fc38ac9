"""One network of a family: how it is trained, built again, and asked for its labels."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn

from companion.training import algorithm1, fitting, heads
from companion.training.inputs import Rows, rows_not_finite
from companion.training.methods import Method
from companion.training.progress import Report
from companion.training.snapshots import Snapshot
from companion.training.task import Task

#: What each method does with the rows ``(n, ...)`` of a group, whose classes ``(n,)`` count from 0.
TRAINERS: dict[str, Callable[[Task, Tensor, Tensor], Iterator[Snapshot]]] = {
    "heads": heads.on_augmented_rows,
    "held-out": heads.on_held_out_rows,
    "printed": algorithm1.printed,
    "repaired": algorithm1.repaired,
    "joint": fitting.joint,
}

#: Scores on another processor or device differ by less than this share of the largest.
_SAME_SCORES = 1e-3


class Trained(NamedTuple):
    """What comes back from a worker."""

    snapshots: list[Snapshot]
    cpu_seconds: float


def train(
    method: Method,
    task: Task,
    group: tuple[int, ...],
    rows: Rows,
    codes: NDArray[np.int64],
    report: Report,
) -> Trained:
    """Train one network on those `rows` whose class, given in `codes`, belongs to its `group`."""
    task = replace(task, report=report)
    own = np.isin(codes, group)
    X = torch.tensor(rows[own], device=task.device)
    y = torch.tensor(np.searchsorted(group, codes[own]), device=task.device)
    with task.running():
        snapshots = list(TRAINERS[method.name](task, X, y))
    return Trained(snapshots, sum(task.cpu_seconds.values()))


@dataclass(frozen=True)
class Member:
    """A network, with the snapshots whose weights it takes in turn.

    The network is built once and kept, so a later change to ``make_network`` changes no label.
    """

    network: nn.Module
    snapshots: list[Snapshot]

    @classmethod
    def build(cls, task: Task, examples: Rows, snapshots: list[Snapshot]) -> Self:
        """Build the network under the seed that it was trained with.

        It may hold random numbers that are not among its weights, and those then come out the same.
        """
        with task.running():
            network = task.network(torch.tensor(examples, device=task.device))
        return cls(network, snapshots)

    def scores(self, X: Tensor, report: Report) -> NDArray[np.float32]:
        """The scores of all the snapshots side by side, of shape ``(n, scores)``."""
        torch.set_num_threads(1)  # each thread has its own setting
        blocks = []
        for snapshot in self.snapshots:
            blocks.append(snapshot.scores(self.network, X))
            bad = rows_not_finite(blocks[-1])
            if len(bad):
                raise ValueError(f"the network gives NaN or infinity for row {bad[0]} of X")
            report(len(blocks) / len(self.snapshots))
        return np.hstack(blocks)

    def says_second(self, X: Tensor, report: Report) -> NDArray[np.bool_]:
        """Where a pair's classifiers say its second class, of shape ``(n, len(grid))``."""
        return self.scores(X, report) > 0

    def last_scores(self, X: Tensor) -> NDArray[np.float32]:
        """The scores of the last snapshot alone, which are enough to recognise the network."""
        return self.snapshots[-1].scores(self.network, X)

    def check_same_network(self, X: Tensor, expected: NDArray[np.float32]) -> None:
        """Check that the network takes the saved weights, and gives the saved scores with them."""
        other = "make_network does not make the network that this family was trained with"
        try:
            found = self.last_scores(X)
        except (RuntimeError, LookupError) as error:
            raise ValueError(f"{other}: {error}") from None
        largest = np.abs(expected[np.isfinite(expected)]).max(initial=1)
        if not np.allclose(found, expected, rtol=0, atol=_SAME_SCORES * largest, equal_nan=True):
            raise ValueError(f"{other}: it takes the same weights, but gives other outputs")
