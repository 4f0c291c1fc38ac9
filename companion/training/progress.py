"""One progress bar for several jobs, which may run in other threads or processes."""

import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import partial
from multiprocessing.connection import Client, Listener

from tqdm import tqdm

#: Is told the share of a job that is done, from 0 to 1.
Report = Callable[[float], None]
#: Is told a job's number, and the percentage of it that is done.
Advance = Callable[[int, int], None]

_FORMAT = "{desc}: {percentage:3.0f}%|{bar}| {elapsed}<{remaining}"


def silent(done: float) -> None:
    """Report to nobody."""


@dataclass
class Reporter:
    """The `Report` of one job. It passes on only a new percentage, so it is cheap to call."""

    advance: Advance
    job: int
    percent: int = 0

    def __call__(self, done: float) -> None:
        if int(100 * done) > self.percent:
            self.percent = int(100 * done)
            self.advance(self.job, self.percent)


@contextmanager
def progress_bar(title: str, n_jobs: int, shown: bool) -> Iterator[Advance]:
    """Show the mean progress of some jobs. Work that ends within a second shows no bar."""
    percents = [0] * n_jobs
    lock = threading.Lock()
    bar = tqdm(
        desc=title,
        total=100 * n_jobs,
        disable=not shown,
        delay=1,
        smoothing=0,
        bar_format=_FORMAT,
        ncols=70,
    )

    def advance(job: int, percent: int) -> None:
        with lock:
            step = max(percent - percents[job], 0)
            percents[job] += step
            bar.update(step)

    with bar:
        yield advance


@contextmanager
def from_other_processes(advance: Advance) -> Iterator[Advance]:
    """A stand-in for `advance` that can be sent to another process, and calls back from there."""

    def listen() -> None:
        while True:
            # A worker can be stopped in the middle of a message.
            with listener.accept() as connection, suppress(EOFError):
                message = connection.recv_bytes()
                if not message:
                    return
                job, percent = message.split()
                advance(int(job), int(percent))

    with Listener() as listener:
        thread = threading.Thread(target=listen, daemon=True)
        thread.start()
        try:
            yield partial(_send, listener.address)
        finally:
            with Client(listener.address) as connection:
                connection.send_bytes(b"")
            thread.join()


def _send(address: str, job: int, percent: int) -> None:
    # A worker on another machine cannot call back. Its job is counted when it ends.
    with suppress(OSError), Client(address) as connection:
        connection.send_bytes(f"{job} {percent}".encode())
