"""Tables from runs: the paper's Tables 1 and 2 beside its printed values, and a sweep's scores."""

import os
import warnings
from dataclasses import asdict
from itertools import pairwise
from pathlib import Path

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from companion._shared.arrays import Codes, Floats
from companion.bounds import RatioBounds
from companion.metrics import (
    EDGES,
    most_probable,
    reliability,
    scorecard,
    true_classes,
    wilson_interval,
)
from companion.mnist.runs import Run
from companion.mnist.settings import as_list

#: The paper's Table 1: training and test images of each digit.
PAPER_TABLE_1 = {1: (6742, 1135), 2: (5958, 1032), 7: (6265, 1028)}
#: The paper's Table 2 as (correct, samples): the inconsistent row, five bins, and all consistent.
PAPER_TABLE_2 = {
    "train": [(0, 95), (0, 2), (7, 11), (0, 0), (50, 53), (336, 340), (18817, 18870)],
    "test": [(0, 0), (1, 6), (1, 2), (0, 0), (15, 17), (43, 56), (3174, 3195)],
}


def table_1(run: Run) -> pd.DataFrame:
    """The paper's Table 1: the count and prevalence of each digit.

    Parameters
    ----------
    run : Run

    Returns
    -------
    DataFrame
        A row for each digit. For 1, 2 and 7, the paper's counts stand beside the run's.

    Examples
    --------
    >>> from companion.mnist.runs import stored_runs
    >>> from companion.mnist.tables import table_1
    >>> table_1(stored_runs("heads-0")["heads-0"])["test"].tolist()
    [1135, 1032, 1028]
    """
    table = pd.DataFrame(index=pd.Index(run.settings.digits, name="digit"))
    for column, split in enumerate(["train", "test"]):
        if len(run.classes[split]):  # version 1 of a stored run has no training classes
            table[split] = np.bincount(run.classes[split], minlength=len(table))
            table[f"{split} share"] = run.prevalence(split).round(4)
        if set(table.index) == set(PAPER_TABLE_1):
            table[f"{split}, paper"] = [PAPER_TABLE_1[digit][column] for digit in table.index]
    return table


def pointwise_accuracy(bounds: RatioBounds, prevalence: Floats) -> Floats:
    """The confidence Z = 1 - u of each point.

    With three classes it is the paper's mean over the vertices of the feasible set. Otherwise it
    lies midway between its bounds.

    Parameters
    ----------
    bounds : RatioBounds
    prevalence : array of shape (K,)

    Returns
    -------
    ndarray of shape (n,)
        NaN where a point is inconsistent.

    Examples
    --------
    >>> import numpy as np
    >>> from companion import RatioBounds
    >>> from companion.mnist.tables import pointwise_accuracy
    >>> bounds = RatioBounds.from_log_densities(np.log([[3, 1]]))
    >>> pointwise_accuracy(bounds, [0.5, 0.5]).round(2)
    array([0.75])
    """
    if bounds.n_classes == 3:
        return 1 - bounds.vertex_mean(prevalence)
    return 1 - np.mean(bounds.uncertainty_bounds(prevalence), axis=0)


def best_guess(bounds: RatioBounds, prevalence: Floats) -> Codes:
    """The most probable class of each point, of shape ``(n,)``. A tie goes to the earlier class.

    Examples
    --------
    >>> from companion import RatioBounds
    >>> from companion.mnist.tables import best_guess
    >>> best_guess(RatioBounds.from_log_densities([[0, 1], [1, 1]]), [0.5, 0.5]).tolist()
    [1, 0]
    """
    return most_probable(bounds.posterior(prevalence))


def paper_table_2(split: str) -> list[tuple[int, int]]:
    """The paper's (correct, samples) in the order of `table_2`'s rows.

    The paper lists no bin below 0.5 or above 0.98. We count the first as empty, and find the second
    by subtraction.

    Examples
    --------
    >>> from companion.mnist.tables import paper_table_2
    >>> paper_table_2("test")[-1]
    (3174, 3195)
    """
    inconsistent, *bins, consistent = np.array(PAPER_TABLE_2[split])
    lowest = (0, 0)
    highest = consistent - sum(bins)
    rows = [inconsistent, lowest, *bins, highest, consistent, consistent + inconsistent]
    return [(int(correct), int(count)) for correct, count in rows]


def table_2(
    bounds: RatioBounds,
    classes: ArrayLike,
    prevalence: Floats,
    paper: str | None = None,
    names: ArrayLike | None = None,
) -> pd.DataFrame:
    """The paper's Table 2: accuracy by stated confidence, with 95% Wilson intervals.

    Each point is labelled by `RatioBounds.posterior`, so an inconsistent one has a best guess.

    Parameters
    ----------
    bounds : RatioBounds
        Of n points and K classes.
    classes : array_like of shape (n,)
        The true classes: indices from 0 to K - 1, or else values among `names`.
    prevalence : array of shape (K,)
    paper : {"train", "test"}, optional
        The half of the paper's table to show beside.
    names : array_like of shape (K,), optional
        What the classes are called, in the order of `bounds`, such as ``(1, 2, 7)``.

    Returns
    -------
    DataFrame
        Rows for the inconsistent points, each bin of confidence, all consistent points, and all.

    Examples
    --------
    >>> import numpy as np
    >>> from companion import RatioBounds
    >>> from companion.mnist.tables import table_2
    >>> bounds = RatioBounds.from_log_densities(np.log([[99, 1], [1, 99], [1, 3]]))
    >>> table = table_2(bounds, ["cat", "dog", "cat"], [0.5, 0.5], names=["cat", "dog"])
    >>> table.loc["All", ["samples", "correct"]].tolist()
    [3, 2]
    """
    truth = true_classes(bounds, classes, names)
    if paper and paper not in PAPER_TABLE_2:
        raise ValueError(f"paper must be 'train' or 'test', not {paper!r}")

    correct = best_guess(bounds, prevalence) == truth
    bins = reliability(pointwise_accuracy(bounds, prevalence), correct)
    flagged = correct[~bounds.consistent]
    consistent = correct[bounds.consistent]
    table = pd.DataFrame(
        {
            "samples": [len(flagged), *bins["count"], len(consistent), len(correct)],
            "correct": [flagged.sum(), *bins["correct"], consistent.sum(), correct.sum()],
        },
        index=_row_names(),
    )
    table["% correct (95% interval)"] = list(map(_percentage, table.correct, table.samples))
    if paper:
        printed = paper_table_2(paper)
        table["paper"] = [f"{hits} of {count}" for hits, count in printed]
        table["paper, % correct"] = [f"{100 * hits / n:.2f}" if n else "–" for hits, n in printed]
        table.loc[_bin_names()[0], "paper"] = "not listed"
    return table


def table_2_of(run: Run, split: str) -> pd.DataFrame:
    """`table_2` for the ``"train"`` or ``"test"`` images of a run."""
    return table_2(run.bounds(split), run.classes[split], run.prevalence(split))


def outline(table: pd.DataFrame) -> dict[str, float]:
    """The three shares that sum up a `table_2`.

    Returns
    -------
    dict of float
        ``correct``, of the consistent points; and ``inconsistent`` and ``confident``, of all the
        points. A confident one is in the highest bin.

    Examples
    --------
    >>> from companion.mnist.runs import stored_runs
    >>> from companion.mnist.tables import outline, table_2_of
    >>> outline(table_2_of(stored_runs("joint-0")["joint-0"], "test"))["inconsistent"]
    0.0
    """
    samples = table["samples"]
    return {
        "correct": float(table["correct"]["All consistent"] / samples["All consistent"]),
        "inconsistent": float(samples["Inconsistent"] / samples["All"]),
        "confident": float(samples[_bin_names()[-1]] / samples["All"]),
    }


def paper_outline(split: str) -> dict[str, float]:
    """The `outline` of the paper's table for its ``"train"`` or ``"test"`` images.

    Examples
    --------
    >>> from companion.mnist.tables import paper_outline
    >>> round(paper_outline("test")["correct"], 4)
    0.9934
    """
    return outline(_paper_counts(split))


def beside_the_paper(runs: dict[str, Run], split: str) -> pd.DataFrame:
    """Table 2 as text such as "43 of 56" correct, for the paper and for each named run.

    Examples
    --------
    >>> from companion.mnist.runs import stored_runs
    >>> from companion.mnist.tables import beside_the_paper
    >>> beside_the_paper(stored_runs("joint-0"), "test").loc["Inconsistent"].tolist()
    ['0 of 0', '0 of 0']
    """
    counts = {"paper": _paper_counts(split)}
    counts |= {name: table_2_of(run, split) for name, run in runs.items()}
    columns = {
        name: table["correct"].map("{:,}".format) + table["samples"].map(" of {:,}".format)
        for name, table in counts.items()
    }
    return pd.DataFrame(columns)


def _paper_counts(split: str) -> pd.DataFrame:
    return pd.DataFrame(paper_table_2(split), _row_names(), columns=["correct", "samples"])


def _row_names() -> list[str]:
    return ["Inconsistent", *_bin_names(), "All consistent", "All"]


def _bin_names() -> list[str]:
    inner = EDGES[1:-1]
    between = [f"{low:g} ≤ Z < {high:g}" for low, high in pairwise(inner)]
    return [f"Z < {inner[0]}", *between, f"Z ≥ {inner[-1]}"]


def _percentage(correct: int, samples: int) -> str:
    """A share with its interval, which is rounded outward so that it is never shown as a point."""
    if samples == 0:
        return "–"
    low, high = wilson_interval(correct, samples)
    shown_low = np.floor(1e4 * low) / 100
    shown_high = np.ceil(1e4 * high) / 100
    return f"{100 * correct / samples:.2f} ({shown_low:.2f} to {shown_high:.2f})"


def gather(folder: str | os.PathLike[str]) -> pd.DataFrame:
    """Collect a sweep in one table, and warn of each run that is unfinished.

    Parameters
    ----------
    folder : path
        Searched at any depth for files called ``labels.npz``.

    Returns
    -------
    DataFrame
        A row for each run: its settings, its scores on the test images, and its seconds.

    Examples
    --------
    >>> import tempfile
    >>> from companion.mnist.runs import stored_runs
    >>> from companion.mnist.tables import gather
    >>> folder = tempfile.mkdtemp()
    >>> for name, run in stored_runs("joint-*").items():
    ...     run.save(f"{folder}/{name}/labels.npz")
    ...
    >>> gather(folder)["seed"].tolist()
    [0, 1, 2]
    """
    root = Path(folder).expanduser()
    for path in sorted(root.rglob("unfinished-*")):
        message = f"{path.parent} holds an unfinished run, which is left out"
        if (path.parent / "labels.npz").exists():
            message += (
                f". Its row is that of a finished run; delete {path.name} if it is not needed"
            )
        warnings.warn(message, stacklevel=2)
    rows = {}
    for path in sorted(root.rglob("labels.npz")):
        run = Run.load(path)
        settings = asdict(run.settings)
        settings["digits"] = as_list(run.settings.digits)
        settings["sigmas"] = as_list(run.settings.sigmas)
        scores = scorecard(run.bounds(), run.classes["test"], run.prevalence())
        name = path.parent.relative_to(root).as_posix()
        rows[name] = settings | scores | {"seconds": run.record["seconds"]}
    if not rows:
        raise FileNotFoundError(f"no labels.npz is in {root}; give each run an out folder there")
    return pd.DataFrame(rows.values(), pd.Index(rows, name="run"))
