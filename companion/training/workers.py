"""Run the pairs side by side through joblib."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import TypeVar

import joblib
import torch

from companion.training.progress import Report, progress_bar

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
        Whether to show each job's progress.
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
        at_once = joblib.effective_n_jobs(count)
        calls = []
        for index, job in enumerate(jobs):
            name = f"{title} {index + 1} of {len(jobs)}"
            calls.append(joblib.delayed(self._work)(job, name, line=index % at_once))
        require = "sharedmem" if in_threads else None
        return joblib.Parallel(count, require=require, batch_size=1)(calls)

    def _work(self, job: Callable[[Report], Result], name: str, line: int) -> Result:
        # After it frees a large block, glibc stops returning memory to the system at every step.
        torch.empty(_LARGE_BLOCK, dtype=torch.uint8)
        with progress_bar(name, line, self.progress) as report:
            return job(report)
