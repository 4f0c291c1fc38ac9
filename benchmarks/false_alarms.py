"""How often the audit's data checks speak up about real tables, with and without a planted fault.

    python benchmarks/false_alarms.py [--seed N] [--draws N] [--sets NAME ...] [--out DIR]

Each development data set of peers_data.py is checked whole, and in random draws of 200 rows. Each
draw also gets a new file of 96 other rows at another prevalence. Then one fault at a time is
planted.
"""

import argparse
import json
import tempfile
import time
from collections import Counter, defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd
from helpers import peers_data

from companion._shared.arrays import Codes, Floats
from companion._shared.files import atomic_path
from companion.audit.checks import check, check_new
from companion.audit.reading.dataset import Dataset, load, load_new
from companion.audit.reading.options import Options
from companion.audit.reading.schema import Schema

ROWS = 200
NEW_ROWS = 96  # one plate
FEWEST_IN_A_CLASS = 10
ROWS_ON_A_PLATE = 40
DAYS = 90
MEASUREMENTS = r"^m\d"
OPTIONS = Options("status")

#: Slips of the unit or the dilution in a new file.
FACTORS = {
    "A new column times 1,000": 1000,
    "A new column times 10": 10,
    "A new column divided by 1,000": 0.001,
}


class Fault(NamedTuple):
    """A `table` with the fault called `name`, and the `topic` of the warning that it deserves."""

    name: str
    topic: str
    table: pd.DataFrame


class Outcome(NamedTuple):
    """The `topics` of the warnings that count for one `case` in one draw of a `data_set`."""

    case: str
    data_set: str
    topics: set[str]


def read(table: pd.DataFrame, schema: Schema | None = None) -> Dataset:
    """Pass a table through a CSV file, as an audited one or, given a `schema`, as a new one."""
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "table.csv")
        table.to_csv(path, index=False)
        return load(path, OPTIONS) if schema is None else load_new(path, OPTIONS, schema)


def topics(table: pd.DataFrame) -> set[str]:
    """Return the topics on which the checks warn of an audited table, or the reader groups it."""
    data = read(table)
    grouped = {"Replicates"} if data.schema.group else set()
    return grouped | {warning.topic for warning in check(data)}


def as_lab_table(X: Floats, y: Codes, rng: np.random.Generator) -> pd.DataFrame:
    """Sort by class as labs do, and add sample numbers, plates and dates that say nothing."""
    n = len(y)
    table = pd.DataFrame(X).add_prefix("m").assign(status=y)
    table = table.sort_values("status", kind="stable", ignore_index=True)
    table["sample_id"] = [f"S{i}" for i in rng.permutation(n)]
    table["plate"] = [f"P{i}" for i in rng.integers(1 + n // ROWS_ON_A_PLATE, size=n)]
    table["date"] = np.datetime64("2024-01-01") + rng.integers(DAYS, size=n)
    return table


def draw_rows(y: Codes, rng: np.random.Generator) -> tuple[Codes, Codes]:
    """Return rows to audit, with enough of each class, and other rows at a random prevalence."""
    order = rng.permutation(len(y))
    assured = np.concatenate([order[y[order] == k][:FEWEST_IN_A_CLASS] for k in np.unique(y)])
    order = np.concatenate([assured, order[~np.isin(order, assured)]])
    pool = order[ROWS:]
    prevalence = rng.dirichlet(np.ones(y.max() + 1))
    chances = (prevalence / np.bincount(y[pool]))[y[pool]]
    return order[:ROWS], rng.choice(pool, NEW_ROWS, replace=False, p=chances / chances.sum())


def faults(table: pd.DataFrame, column: str, rng: np.random.Generator) -> Iterator[Fault]:
    """Plant each fault in turn. Those of one column go into `column`."""
    n = len(table)
    y = table["status"].to_numpy()
    cells = table[column]

    def with_cells(changed: pd.Series) -> pd.DataFrame:
        return table.assign(**{column: changed})

    nearly_y = np.where(rng.random(n) < 0.03, rng.permutation(y), y)
    recoded = table.assign(code=7 - 2.5 * nearly_y)
    yield Fault("A recoded label, 3% of it redrawn", "Label copy", recoded)
    cut = table.assign(status=cells > cells.median())
    yield Fault("A label cut from a column at its median", "Label copy", cut)
    plates = table.assign(plate=2 * nearly_y + rng.integers(2, size=n))
    yield Fault("Two plates for each class", "Batches", plates)

    twice = pd.concat([table[::2]] * 2, ignore_index=True)
    yield Fault("Duplicates under an identifier", "Replicates", twice)
    values = twice.filter(regex=MEASUREMENTS)
    noisy = (values * (1 + 0.01 * rng.normal(size=values.shape))).assign(status=twice["status"])
    yield Fault("Duplicates with 1% noise and no identifier", "Replicates", noisy)

    lost = with_cells(cells.mask((y == 0) & (rng.random(n) < 0.5)))
    yield Fault("Half of one class's readings lost", "Missing readings", lost)
    two = table.index.isin(rng.choice(n, 2, replace=False))
    yield Fault("Two cells of -999", "Missing-value codes", with_cells(cells.mask(two, -999)))
    # Not a round factor, which could make the value look like a code.
    wild = cells.mask(two, 1000.1 * cells[cells != 0].abs().median())
    yield Fault("Two cells 1,000 times the median", "Wild cells", with_cells(wild))


def try_draw(name: str, X: Floats, y: Codes, rng: np.random.Generator) -> Iterator[Outcome]:
    """Check one draw of a data set: clean, and then with each fault."""
    rows, new_rows = draw_rows(y, rng)
    table = as_lab_table(X[rows], y[rows], rng)
    new = as_lab_table(X[new_rows], y[new_rows], rng)
    data = read(table)
    schema = data.schema
    column = str(table.filter(regex=MEASUREMENTS).nunique().idxmax())

    yield Outcome("Clean table", name, topics(table))
    found = check_new(read(new, schema), schema)
    yield Outcome("Clean new file", name, {warning.topic for warning in found})
    values = table.filter(regex=MEASUREMENTS)
    gappy = table.assign(**values.mask(rng.random(values.shape) < 0.05))
    yield Outcome("5% of all readings lost at random", name, topics(gappy) & {"Missing readings"})

    for fault in faults(table, column, rng):
        yield Outcome(fault.name, name, topics(fault.table) & {fault.topic})
    for case, factor in FACTORS.items():
        scaled = new.assign(**{column: new[column] * factor})
        found = check_new(read(scaled, schema), schema)
        yield Outcome(case, name, {w.topic for w in found if repr(column) in w.text})


def tally(outcomes: list[Outcome]) -> dict[str, dict[str, object]]:
    """Count, for each case, the files that were cautioned: in all, by topic and by data set."""
    by_case = defaultdict(list)
    for outcome in outcomes:
        by_case[outcome.case].append(outcome)
    counts: dict[str, dict[str, object]] = {}
    for case, files in by_case.items():
        cautioned = [file for file in files if file.topics]
        counts[case] = {
            "files": len(files),
            "cautioned": len(cautioned),
            "topics": Counter(topic for file in cautioned for topic in sorted(file.topics)),
            "sets": Counter(file.data_set for file in cautioned),
        }
    return counts


def main() -> None:
    """Run every data set, and write false_alarms.json."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--draws", type=int, default=3)
    parser.add_argument("--sets", nargs="+", default=peers_data.DEVELOPMENT)
    parser.add_argument("--out", type=Path, default=Path(__file__).parent / "results")
    args = parser.parse_args()

    start = time.process_time()
    whole = {}
    outcomes: list[Outcome] = []
    for name in args.sets:
        rng = np.random.default_rng([args.seed, *name.encode()])
        X, y = peers_data.load(name)
        found = check(read(as_lab_table(X, y, rng)))
        whole[name] = [f"{warning.topic}: {warning.text}" for warning in found]
        for _ in range(args.draws):
            outcomes += try_draw(name, X, y, rng)

    text = json.dumps({"seed": args.seed, "whole": whole, "draws": tally(outcomes)}, indent=1)
    with atomic_path(args.out / "false_alarms.json") as path:
        path.write_text(text + "\n")
    print(text)
    print(f"{time.process_time() - start:.0f} s of CPU time")


if __name__ == "__main__":
    main()
