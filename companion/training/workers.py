"""Run the pairs side by side through joblib, under one progress bar."""

from collections.abc import Callable, Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from typing import TypeVar

import joblib
import torch

from companion.training.progress import (
    Report,
    Reporter,
    from_other_processes,
    progress_bar,
    silent,
)

Result = TypeVar("Result")

#: Just under the largest block from which glibc will learn how much freed memory to keep.
_LARGE_BLOCK = 30 * 2**20


def count_workers(n_jobs: int | None, n_tasks: int) -> int | None:
    """How many workers to ask joblib for. None leaves that to its configuration."""
    if n_jobs is None:
        return None
    cores = joblib.effective_n_jobs(n_jobs)
    # Three tasks on two cores end soonest if all start at once, since then no core stands idle.
    if n_jobs == -1 and n_tasks < 2 * cores:
        return n_tasks
    return min(cores, n_tasks)


@dataclass(frozen=True)
class Workers:
    """Who does the work, and where.

    Attributes
    ----------
    device : torch.device
        Where the networks run.
    n_jobs : int or None
        How many jobs run at once. -1 fills the cores of a CPU, and takes turns on a GPU.
    progress : bool
        Whether to show a progress bar.
    """

    device: torch.device
    n_jobs: int | None = None
    progress: bool = True

    def run(
        self, title: str, jobs: Sequence[Callable[[Report], Result]], in_threads: bool = False
    ) -> list[Result]:
        """Call each job with a way to report its progress, and return the results in order."""
        takes_turns = self.n_jobs == -1 and self.device.type != "cpu"
        count = 1 if takes_turns else count_workers(self.n_jobs, len(jobs))
        parallel = joblib.Parallel(
            count, require="sharedmem" if in_threads else None, return_as="generator", batch_size=1
        )
        results = []
        with ExitStack() as stack:
            advance = stack.enter_context(progress_bar(title, len(jobs), self.progress))
            if self.progress and not in_threads and joblib.effective_n_jobs(count) > 1:
                advance = stack.enter_context(from_other_processes(advance))
            calls = []
            for index, job in enumerate(jobs):
                report = Reporter(advance, index) if self.progress else silent
                calls.append(joblib.delayed(_work)(job, report))
            for index, result in enumerate(parallel(calls)):
                advance(index, 100)
                results.append(result)
        return results


def _work(job: Callable[[Report], Result], report: Report) -> Result:
    # Once a large block has been freed, glibc stops returning memory to the system at every step.
    torch.empty(_LARGE_BLOCK, dtype=torch.uint8)
    return job(report)
