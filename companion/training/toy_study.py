"""The comparison of training rules on the problem of `companion.training.toy`, and its record."""

import json
import math
import os
import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, NamedTuple, TypedDict

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from companion._shared import environment, files
from companion._shared.arrays import Floats
from companion.grid import uniform_grid
from companion.training import toy

#: Turns some runs and a grid into margins.
Trainer = Callable[[toy.Runs, ArrayLike], Floats]

PRINTED = toy.Homotopy()
REVERSED = replace(PRINTED, first_sigma=4.0, sigmas=(2.0, 1.0))
FALLING = replace(PRINTED, sigmas=(0.5, 0.25))
REPAIRED = toy.Homotopy(
    sigmas=(1.0, 0.5, 0.25),
    printed=False,
    learning_rate=0.1,
    steps=30,
    momentum=0.9,
    start="balanced",
    restart=True,
)

#: The rules that are compared at each size of the training set and of the grid.
RULES: dict[str, Trainer] = {
    "as printed": PRINTED,
    "sigma reversed": REVERSED,
    "repaired": REPAIRED,
    "weighted cross-entropy": toy.weighted_cross_entropy,
    "logit shift": toy.logit_shift,
}
#: The schedules whose learning rate is swept.
SCHEDULES = {"1, 2, 4": PRINTED, "4, 2, 1": REVERSED, "1, 1/2, 1/4": FALLING}
#: Changes to Algorithm 1 as printed.
CHANGES = {
    "none": PRINTED,
    "loop switched off": replace(PRINTED, steps=0),
    "corrected loss": replace(PRINTED, printed=False),
    "momentum 0.9": replace(PRINTED, momentum=0.9),
    "sigma 1, 1/2, 1/4": FALLING,
    "balanced start": replace(PRINTED, start="balanced"),
    "balanced restart at each q": replace(PRINTED, start="balanced", restart=True),
    "saturated start": replace(PRINTED, start="saturated"),
    "step 10": replace(PRINTED, learning_rate=10.0),
    "step 10, saturated start": replace(PRINTED, learning_rate=10.0, start="saturated"),
}
#: The repaired rule, with one repair taken back.
RELAPSES = {
    "none": REPAIRED,
    "printed loss": replace(REPAIRED, printed=True),
    "sigma 1, 2, 4": replace(REPAIRED, sigmas=(1.0, 2.0, 4.0)),
    "paper's descent": replace(REPAIRED, learning_rate=0.01, steps=15, momentum=0.0),
    "no restart": replace(REPAIRED, restart=False),
}

STORED = Path(__file__).parent.parent / "stored" / "truth.npz"
_FORMAT = 1


class About(TypedDict):
    """How a study was made."""

    command: str
    seeds: list[int]
    cpu_seconds: int
    versions: dict[str, str]
    hardware: str


class Study(NamedTuple):
    """The results of `run`.

    Attributes
    ----------
    table : DataFrame
        One row a run: experiment, rule, size, grid, rate, seed, error and non_monotone.
    about : dict
        The command, seeds, CPU time, versions and hardware.
    """

    table: pd.DataFrame
    about: About

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write an ``.npz`` file, atomically."""
        columns = {name: np.array(self.table[name].tolist()) for name in self.table}
        about = json.dumps({**self.about, "format": _FORMAT})
        files.write_arrays(path, about=about, **columns)


def load(path: str | os.PathLike[str] = STORED) -> Study:
    """Read a saved study; by default, the one that ships with the package.

    Examples
    --------
    >>> from companion.training import toy_study
    >>> toy_study.load().table["experiment"].unique().tolist()
    ['size', 'grid', 'rate', 'change', 'relapse']
    """
    return files.read_versioned(path, "a saved study", _FORMAT, _from_arrays, _format_of)


def _format_of(arrays: dict[str, Any]) -> int:
    return json.loads(str(arrays["about"]))["format"]


def _from_arrays(arrays: dict[str, Any]) -> Study:
    about = json.loads(str(arrays.pop("about")))
    del about["format"]
    return Study(pd.DataFrame(arrays), about)


def run(
    seeds: Sequence[int],
    command: str,
    size: int = 1000,
    grid: int = 99,
    sizes: Sequence[float] = (30, 100, 300, 1000, 10_000, math.inf),
    grids: Sequence[int] = (4, 9, 19, 49, 99),
    rates: Sequence[float] = (0.001, 0.01, 0.1, 1, 10, 100, 1000),
) -> Study:
    """Run every experiment. With the defaults and eight seeds that takes several minutes.

    Parameters
    ----------
    seeds : sequence of int
        Each setting is run once with each seed.
    command : str
        The command that remakes the study, kept in its record.
    size, grid : int
        The samples in each class and the number of prevalences, where they are not swept.
    sizes, grids, rates : sequence
        The values to sweep. The learning rates apply to `SCHEDULES`.

    Returns
    -------
    Study
        Its ``rate`` column is NaN outside the sweep of learning rates.

    Examples
    --------
    >>> from companion.training import toy_study
    >>> study = toy_study.run([0], "", grid=1, sizes=[30], grids=[], rates=[1])
    >>> study.table.query("experiment == 'rate'")["rule"].tolist()
    ['1, 2, 4', '4, 2, 1', '1, 1/2, 1/4']
    """
    started = time.process_time()
    experiments = _Experiments(list(seeds), size, grid)
    tables = [
        *experiments.sweep_sizes(sizes),
        *experiments.sweep_grids(grids),
        *experiments.sweep_rates(rates),
        *experiments.compare("change", CHANGES),
        *experiments.compare("relapse", RELAPSES),
    ]
    machine = environment.describe()
    about = About(
        command=command,
        seeds=[int(seed) for seed in seeds],
        cpu_seconds=round(time.process_time() - started),
        versions=machine["versions"],
        hardware=machine["hardware"],
    )
    return Study(pd.concat(tables, ignore_index=True), about)


@dataclass
class _Experiments:
    """Each experiment yields a table for each rule, with a row for each run."""

    seeds: list[int]
    size: int
    grid: int
    #: Several experiments share a setting, which is trained only once.
    _done: dict[tuple[Trainer, int], pd.DataFrame] = field(default_factory=dict)

    def sweep_sizes(self, sizes: Sequence[float]) -> Iterator[pd.DataFrame]:
        seeds = self.seeds * len(sizes)
        size_of_run = np.repeat(sizes, len(self.seeds)).tolist()
        for name, rule in RULES.items():
            yield _named("size", name, _score(rule, seeds, size_of_run, self.grid))

    def sweep_grids(self, grids: Sequence[int]) -> Iterator[pd.DataFrame]:
        for name, rule in RULES.items():
            for points in grids:
                yield _named("grid", name, self._at_usual_size(rule, points))

    def sweep_rates(self, rates: Sequence[float]) -> Iterator[pd.DataFrame]:
        seeds = self.seeds * len(rates)
        rate_of_run = np.repeat(rates, len(self.seeds))
        for name, schedule in SCHEDULES.items():
            rule = replace(schedule, learning_rate=rate_of_run)
            table = _score(rule, seeds, self.size, self.grid)
            yield _named("rate", name, table.assign(rate=rate_of_run))

    def compare(self, experiment: str, rules: dict[str, toy.Homotopy]) -> Iterator[pd.DataFrame]:
        for name, rule in rules.items():
            yield _named(experiment, name, self._at_usual_size(rule, self.grid))

    def _at_usual_size(self, rule: Trainer, points: int) -> pd.DataFrame:
        if (rule, points) not in self._done:
            self._done[rule, points] = _score(rule, self.seeds, self.size, points)
        return self._done[rule, points]


def _score(rule: Trainer, seeds: list[int], size: float | list[float], points: int) -> pd.DataFrame:
    """Train a rule once for each seed, on a uniform grid of so many points, and score each run."""
    grid = uniform_grid(points)
    margins = rule(toy.Runs(seeds, size), grid)
    error, non_monotone = toy.errors(margins, grid)
    settings = {"size": size, "grid": points, "rate": np.nan, "seed": seeds}
    return pd.DataFrame({**settings, "error": error, "non_monotone": non_monotone})


def _named(experiment: str, rule: str, table: pd.DataFrame) -> pd.DataFrame:
    named = table.assign(experiment=experiment, rule=rule)
    return named[["experiment", "rule", *table.columns]]
