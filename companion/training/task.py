"""What a training method is given: a fresh network, its own random numbers, and a memory."""

import os
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
import torch
from torch import Tensor, nn

from companion._shared.arrays import Floats
from companion.grid import uniform_grid
from companion.training.checkpoints import Arrays, Checkpoints
from companion.training.schedule import PRINTED_SIGMAS

#: torch's random numbers belong to the process, so the threads of one worker must take turns.
_TURN = threading.RLock()


@dataclass(frozen=True)
class Task:
    """The work of one pair of classes, or of all classes together. See `fit_family`."""

    make_network: Callable[[int], nn.Module]
    n_outputs: int = 2
    grid: Floats = field(default_factory=uniform_grid)
    device: torch.device = torch.device("cpu")
    seed: int = 0
    steps: int | None = None
    augment: Callable[[Tensor], Tensor] | None = None
    momentum: float = 0.0
    sigmas: tuple[float, ...] = PRINTED_SIGMAS
    checkpoints: Checkpoints = field(default_factory=Checkpoints)
    name: str = "all"  #: tells one pair's random numbers and checkpoints from another's
    gauge: Path | None = None  #: a file whose length tells the progress bar the percentage done

    @contextmanager
    def running(self, piece: str = "") -> Iterator[None]:
        """Make one piece of this task repeatable wherever it runs, and then restore torch."""
        cuda = [self.device] if self.device.type == "cuda" else []
        seed = np.random.SeedSequence([self.seed, *(self.name + piece).encode()])
        with _TURN, torch.random.fork_rng(cuda), torch.enable_grad(), ExitStack() as undo:
            torch.manual_seed(int(seed.generate_state(1)[0]))
            undo.callback(torch.set_num_threads, torch.get_num_threads())
            torch.set_num_threads(1)
            if cuda and not torch.are_deterministic_algorithms_enabled():
                os.environ.setdefault("CUBLAS_WORKSPACE_CONFIG", ":4096:8")
                torch.use_deterministic_algorithms(True, warn_only=True)
                undo.callback(torch.use_deterministic_algorithms, False)
                exact = {"benchmark": False, "deterministic": True, "allow_tf32": False}
                undo.enter_context(torch.backends.cudnn.flags(enabled=True, **exact))
            yield

    def network(self, X: Tensor) -> nn.Module:
        """A fresh network on the device, in evaluation mode. `X` gives lazy layers their sizes."""
        network = self.make_network(self.n_outputs).to(self.device, torch.float32).eval()
        network(X[:2].clone())
        if self.device.type == "mps":  # where batch normalisation fails with channels last
            for weight in network.parameters():
                weight.data = weight.data.clone(memory_format=torch.contiguous_format)
        return network

    def augmented(self, X: Tensor) -> Tensor:
        """Randomly altered copies of some rows, if the task has a way to make them."""
        return X if self.augment is None else self.augment(X)

    def once(self, piece: str, compute: Callable[[], Arrays]) -> Arrays:
        """The saved result of one piece of this task, or else ``compute()``, seeded and saved."""
        if (arrays := self.checkpoints.load(self.name + piece)) is None:
            started = time.process_time()
            with self.running(piece):
                arrays = compute() | {"cpu_seconds": np.array(time.process_time() - started)}
            self.checkpoints.save(self.name + piece, arrays)
        return arrays

    def report(self, done: float) -> None:
        """Tell the progress bar what share is done. A worker on another machine cannot."""
        if self.gauge:
            with suppress(OSError):
                os.truncate(self.gauge, int(100 * done))
