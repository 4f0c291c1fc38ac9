"""Time `companion audit` from the file to the report, each run in a fresh process on one core.

The tables have 30 measurements with four decimals, an identifier and overlapping classes. The
large ones have three classes, and those of 500 rows two and ten. One cell in a hundred is empty,
and one in a hundred is "<0.01".

    python benchmarks/audit_speed.py [--rows 100000] [--xlsx-rows 100000] [--classes 2 10]
"""

import argparse
import json
import os
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path
from typing import TypedDict

import numpy as np
import openpyxl

from companion._shared.environment import describe
from companion._shared.files import write_text

COLUMNS = 30
SHARES = [0.2, 0.5, 0.3]  # of three classes; any other number of them is even
SMALL_ROWS = 500
ODD_CELLS = 0.01  # the share that is empty, and the share that is a limit
BLOCK_ROWS = 10_000
ONE_THREAD = {f"{library}_NUM_THREADS": "1" for library in ("OMP", "OPENBLAS", "MKL")}
RESULT = Path(__file__).parent / "results" / "audit_speed.json"


class Run(TypedDict):
    """One timed audit."""

    format: str
    rows: int
    classes: int
    cpu_seconds: float
    wall_seconds: float
    load_average: float
    peak_megabytes: int
    accuracy: float


def table(n_rows: int, n_classes: int) -> Iterator[list[object]]:
    """Yield the header and the rows."""
    rng = np.random.default_rng(0)
    means = rng.normal(3, 0.3, (n_classes, COLUMNS))
    shares = SHARES if n_classes == len(SHARES) else None
    yield ["sample_id", "status", *(f"marker_{i}" for i in range(COLUMNS))]
    for start in range(0, n_rows, BLOCK_ROWS):
        classes = rng.choice(n_classes, min(BLOCK_ROWS, n_rows - start), p=shares)
        cells = rng.normal(means[classes]).round(4).astype(object)
        lot = rng.random(cells.shape)
        cells[lot < 2 * ODD_CELLS] = "<0.01"
        cells[lot < ODD_CELLS] = ""
        for i, (j, values) in enumerate(zip(classes, cells.tolist(), strict=True), start):
            yield [f"S{i}", f"class {j}", *values]


def write(path: Path, n_rows: int, n_classes: int) -> None:
    """Save the table as CSV or xlsx, by the path's suffix."""
    if path.suffix == ".csv":
        with path.open("w") as file:
            file.writelines(",".join(map(str, row)) + "\n" for row in table(n_rows, n_classes))
        return
    book = openpyxl.Workbook(write_only=True)
    sheet = book.create_sheet()
    for row in table(n_rows, n_classes):
        sheet.append([None if cell == "" else cell for cell in row])
    book.save(path)


def measure(file_format: str, n_rows: int, n_classes: int = len(SHARES)) -> Run:
    """Audit a table in a child process, whose own time and memory the system reports."""
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, f"table.{file_format}")
        write(path, n_rows, n_classes)
        command = [sys.executable, "-m", "companion", "audit", str(path)]
        command += ["--label", "status", "--out", folder]
        start = time.perf_counter()
        child = os.posix_spawn(sys.executable, command, os.environ | ONE_THREAD)
        _, status, usage = os.wait4(child, 0)
        wall_seconds = time.perf_counter() - start
        assert status == 0
        summary = json.loads(Path(folder, "summary.json").read_text())
    assert summary["rows"] == n_rows and len(summary["columns"]) == COLUMNS
    per_megabyte = 1e6 if sys.platform == "darwin" else 1e3  # macOS counts bytes, and Linux kB.
    return {
        "format": file_format,
        "rows": n_rows,
        "classes": n_classes,
        "cpu_seconds": round(usage.ru_utime + usage.ru_stime, 1),
        "wall_seconds": round(wall_seconds, 1),
        "load_average": round(os.getloadavg()[0], 1),
        "peak_megabytes": round(usage.ru_maxrss / per_megabyte),
        "accuracy": round(summary["accuracy"], 4),
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--rows", type=int, nargs="*", default=[100_000])
    parser.add_argument("--xlsx-rows", type=int, nargs="*", default=[100_000])
    parser.add_argument("--classes", type=int, nargs="*", default=[2, 10])
    args = parser.parse_args()
    runs = [measure("csv", SMALL_ROWS, n_classes) for n_classes in args.classes]
    runs += [measure("csv", n_rows) for n_rows in args.rows]
    runs += [measure("xlsx", n_rows) for n_rows in args.xlsx_rows]
    text = json.dumps({"runs": runs, **describe()}, indent=2) + "\n"
    write_text(RESULT, text)
    print(text)


if __name__ == "__main__":
    main()
