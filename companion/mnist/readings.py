"""The readings of Algorithm 1 that were compared on validation images, and the ones chosen.

``benchmarks/algorithm1.py`` makes every comparison. The details that the paper leaves open come
first. Schedules of sigma are then compared in two rounds, and so, with sigma as printed, are
lengths of the first minimisation.
"""

import json
from dataclasses import dataclass, replace
from pathlib import Path

import pandas as pd

from companion.mnist.runs import STORED, Settings
from companion.mnist.tables import PAPER_TABLE_2, paper_outline

DETAILS_FILE = STORED.parent / "readings.json"
SCHEDULES_FILE = STORED.parent / "schedules.json"
FINALISTS_FILE = STORED.parent / "finalists.json"
LENGTHS_FILE = STORED.parent / "lengths.json"
WIDTHS_FILE = STORED.parent / "widths.json"
#: The images in a step of the stand-in: few enough that all its steps take a minute or two.
STAND_IN_BATCH = 192


@dataclass(frozen=True)
class DetailsTrial:
    """One choice of the open details, scored on the validation images of one pair of digits."""

    normalisation: str
    weights: str
    momentum: float
    error: float  #: the weighted error of Eq. 44, averaged over the grid
    switching: float  #: the share of images whose label switches
    wavering: float  #: the share whose label switches back


@dataclass(frozen=True)
class ScheduleTrial:
    """One schedule of sigma and one momentum, scored on the validation images of three digits."""

    sigmas: tuple[float, ...]
    momentum: float
    images: int
    consistent: int
    correct: int  #: of the consistent images
    cpu_seconds: float

    @property
    def accuracy(self) -> float:
        """The share of the consistent images that are labelled correctly."""
        return self.correct / self.consistent

    @property
    def inconsistent(self) -> float:
        """The share of the images that are inconsistent."""
        return 1 - self.consistent / self.images

    @property
    def distance(self) -> float:
        """How far those two shares lie, together, from those of the paper's test images."""
        inconsistent_row, *_, consistent_row = PAPER_TABLE_2["test"]
        _, paper_inconsistent = inconsistent_row
        paper_correct, paper_consistent = consistent_row
        paper_images = paper_consistent + paper_inconsistent
        in_accuracy = abs(self.accuracy - paper_correct / paper_consistent)
        in_consistency = abs(self.inconsistent - paper_inconsistent / paper_images)
        return in_accuracy + in_consistency


def details_trials() -> list[DetailsTrial]:
    """The comparison of the open details, with the lowest error first."""
    rows = json.loads(DETAILS_FILE.read_text("utf-8"))["readings"]
    return sorted((DetailsTrial(**row) for row in rows), key=lambda trial: trial.error)


def schedule_trials(path: Path = SCHEDULES_FILE) -> list[ScheduleTrial]:
    """The round of schedules that is stored in `path`, with the closest to the paper first."""
    rows = json.loads(path.read_text("utf-8"))["trials"]
    trials = [ScheduleTrial(**row | {"sigmas": tuple(row["sigmas"])}) for row in rows]
    return sorted(trials, key=lambda trial: trial.distance)


def printed_reading() -> Settings:
    """Algorithm 1 with sigma as printed, and the open details that did best.

    Examples
    --------
    >>> from companion.mnist.readings import printed_reading
    >>> printed_reading().sigmas
    (1.0, 2.0, 4.0)
    """
    best = details_trials()[0]
    return Settings(
        method="printed",
        momentum=best.momentum,
        normalisation=best.normalisation,
        weights=best.weights,
    )


def chosen_reading() -> Settings:
    """The printed reading, with the schedule of sigma that did best at the paper's 15 steps.

    Examples
    --------
    >>> from companion.mnist.readings import chosen_reading
    >>> chosen_reading().method
    'printed'
    """
    best = schedule_trials(FINALISTS_FILE)[0]
    return replace(printed_reading(), sigmas=best.sigmas, momentum=best.momentum)


def length_trials() -> pd.DataFrame:
    """The sweep of the first minimisation's length, by the stand-in.

    Returns
    -------
    DataFrame
        A row for each ``initial_steps``, ``seed`` and ``split``, with the shares of its outline.
        The split ``test`` holds validation images, in place of the test images.
    """
    return pd.DataFrame(json.loads(LENGTHS_FILE.read_text("utf-8"))["trials"])


def reproduction(seed: int = 0, quick: bool = False) -> Settings:
    """The printed reading, with the first minimisation that came closest to the paper's accuracy.

    Parameters
    ----------
    seed : int
    quick : bool
        Whether to give the stand-in, whose steps use random samples, in place of full batches.

    Examples
    --------
    >>> from companion.mnist.readings import reproduction
    >>> reproduction().initial_steps, reproduction(quick=True).batch_size
    (150, 192)
    """
    means = length_trials().groupby(["split", "initial_steps"])["correct"].mean()
    in_training = means["train"] - paper_outline("train")["correct"]
    held_out = means["test"] - paper_outline("test")["correct"]
    distance = in_training.abs() + held_out.abs()
    return replace(
        printed_reading(),
        seed=seed,
        unseen=0,
        initial_steps=int(distance.idxmin()),
        batch_size=STAND_IN_BATCH if quick else None,
    )
