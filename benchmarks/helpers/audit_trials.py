"""What the audit's simulations share: made-up assays, and a way to repeat trials and store them."""

import argparse
import json
import tempfile
from collections import defaultdict
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from unittest.mock import patch

import numpy as np
import pandas as pd
from numpy.random import Generator

from companion import SwitchingClassifier
from companion._shared.arrays import Codes, Floats
from companion._shared.environment import describe
from companion._shared.files import write_text
from companion.audit.model import fitted
from companion.audit.model.choices import make_model
from companion.audit.options import Request
from companion.audit.reading.dataset import Dataset, load, load_new
from companion.audit.reading.options import Options
from companion.audit.reading.schema import Schema
from companion.audit.records import Measured
from companion.audit.rule.locked import LockedRule
from companion.audit.study.goal import Goal
from companion.audit.study.run import run_study

Rows = tuple[Floats, Codes]
Assay = Callable[[Generator, list[int]], Rows]
#: One trial yields the name of each figure, a sum, and the number of things summed.
Figures = Iterator[tuple[str, float, int]]
Trial = Callable[[Generator], Figures]


def gaussian(rng: Generator, counts: list[int], gap: float = 2.0, columns: int = 5) -> Rows:
    """Class j is a standard Gaussian, moved by `gap` along column j."""
    y = np.repeat(np.arange(len(counts)), counts)
    return rng.normal(gap * np.eye(columns)[y]), y


def skewed(rng: Generator, counts: list[int]) -> Rows:
    """Ten log-normal columns."""
    X, y = gaussian(rng, counts, gap=2.5, columns=10)
    return np.exp(X), y


def titres(rng: Generator, counts: list[int]) -> Rows:
    """One column of twofold dilutions, so that many rows tie."""
    y = np.repeat([0, 1], counts)
    dilutions = np.maximum(rng.normal(4.0 * y, 1.3).round(), 0)
    return 10 * 2 ** dilutions[:, None], y


def donors(rng: Generator, counts: list[int]) -> Rows:
    """Three like rows from each donor, one after the other."""
    X, y = gaussian(rng, [count // 3 for count in counts])
    return rng.normal(X.repeat(3, axis=0), 0.3), y.repeat(3)


def unequal(rng: Generator, counts: list[int]) -> Rows:
    """Three classes whose covariances differ, for which logistic regression is the wrong model."""
    X, y = gaussian(rng, counts, gap=0, columns=3)
    own_column = np.eye(3)[y]
    return X * (1 + 2 * own_column) + 3 * own_column, y


def sera(rng: Generator, counts: list[int]) -> Rows:
    """A good serological assay, whose first antibody says much and whose second says little."""
    y = np.repeat([0, 1], counts)
    return rng.lognormal(np.outer(y, [1.8, 0.2]), 0.42), y


def antibody(rng: Generator, counts: list[int]) -> Rows:
    """One log-normal level, with the medians 1 and 20."""
    y = np.repeat([0, 1], counts)
    return rng.lognormal(3.0 * y)[:, None].round(3), y


def as_table(rows: Rows, schema: Schema | None = None, **extras: np.ndarray) -> Dataset:
    """Pass rows through a CSV file. The extra columns are named for their options: group or by."""
    X, y = rows
    frame = pd.DataFrame(X, columns=[f"m{j:02}" for j in range(X.shape[1])])
    frame = frame.assign(status=y, **extras)
    options = Options(
        "status", group="group" if "group" in extras else None, by="by" if "by" in extras else None
    )
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "table.csv")
        frame.to_csv(path, index=False)
        return load(path, options) if schema is None else load_new(path, options, schema)


def audit(data: Dataset, **options: object) -> tuple[Measured, LockedRule]:
    """Audit a table in memory, with the command's options."""
    request = Request.of("audit", label="status", **options)
    model = make_model(request.model, request.seed)
    study = run_study(data, model, Goal.of(request, data), with_final=True)
    assert study.final
    return study.measured, LockedRule.from_audit(study.final, data.schema, study.measured, "ok")


def quick_audit(data: Dataset, **options: object) -> tuple[Measured, LockedRule]:
    """The same with few resamples, which change no probability, cut-off or estimate."""
    with patch.object(fitted, "SwitchingClassifier", partial(SwitchingClassifier, resamples=2)):
        return audit(data, **options)


def run_trials(description: str, parts: dict[Trial, int], result: Path) -> None:
    """Repeat the parts that the command line names, with the seeds from 0, and pool each figure."""
    by_name = {trial.__name__: trial for trial in parts}
    parser = argparse.ArgumentParser(description=description.splitlines()[0])
    parser.add_argument("parts", nargs="*", default=list(by_name), help=", ".join(by_name))
    parser.add_argument("--repeats", type=int)
    args = parser.parse_args()
    for part in args.parts:
        trial = by_name[part]
        sums: dict[str, float] = defaultdict(float)
        counts: dict[str, int] = defaultdict(int)
        for seed in range(args.repeats or parts[trial]):
            for name, total, count in trial(np.random.default_rng(seed)):
                sums[name] += float(total)
                counts[name] += int(count)
        pooled = {
            name: {"mean": round(sums[name] / max(count, 1), 5), "of": count}
            for name, count in counts.items()
        }
        stored = json.loads(result.read_text()) if result.exists() else {}
        write_text(result, json.dumps({**stored, part: pooled, **describe()}, indent=2) + "\n")
        print(pd.DataFrame(pooled).T.to_string(), flush=True)
