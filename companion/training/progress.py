"""A progress bar for one job. The job draws it, so it works in any thread or process."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from tqdm import tqdm

#: Is told the share of a job that is done, from 0 to 1.
Report = Callable[[float], None]

_FORMAT = "{desc}: {percentage:3.0f}%|{bar}| {elapsed}<{remaining}"


def silent(done: float) -> None:
    """Report to nobody."""


@contextmanager
def progress_bar(title: str, line: int, shown: bool) -> Iterator[Report]:
    """A bar on the given `line` of a terminal. Work that ends within a second shows none.

    A notebook or a log cannot move between lines, so there the jobs take turns on one.
    """
    with tqdm(
        desc=title,
        total=100,
        disable=not shown,
        position=line if sys.stderr.isatty() else 0,
        leave=False,
        delay=1,
        mininterval=1,
        smoothing=0,
        bar_format=_FORMAT,
        ncols=70,
    ) as bar:

        def report(done: float) -> None:
            bar.update(int(100 * done) - bar.n)

        yield report
