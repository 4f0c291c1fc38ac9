"""Write an audit's files: all of them, or none."""

import json
import os
import re
import tempfile
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import pandas as pd

NAMES = ("rows.csv", "applied.csv", "report.html", "summary.json")

# A spreadsheet runs a cell that starts like a formula. A lone sign or a number is harmless.
_FORMULA = re.compile(r"(?![-+]\Z|[-+]\d+(\.\d+)?\Z)\s*[-+=@]")


def as_text(text: str) -> str:
    """Put an apostrophe before text that a spreadsheet would take for a formula."""
    return "'" + text if _FORMULA.match(text) else text


def check_folder(out: Path, inputs: Iterable[Path]) -> None:
    """Fail before the work, not after, if the results could not be written to `out`."""
    nearest = next(path for path in (out, *out.absolute().parents) if path.exists())
    if not nearest.is_dir():
        raise ValueError(f"--out must be a folder, but {nearest} is a file.")
    if not os.access(nearest, os.W_OK):
        raise ValueError(f"--out: there is no permission to write in {nearest}.")
    for target in (out / name for name in NAMES):
        if target.is_dir():
            raise ValueError(f"{target} is a folder, where the audit would write a file.")
        if target.exists() and any(path.exists() and path.samefile(target) for path in inputs):
            raise ValueError(
                f"the results would overwrite the input {target}. Choose another --out."
            )


def write_results(
    out: Path, report: str, summary: dict[str, Any], tables: dict[str, pd.DataFrame]
) -> None:
    """Stage the files in `out`, then swap them in. A failure puts the earlier ones back."""
    out.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=out, prefix=".audit-") as folder:
        stage = Path(folder)
        (stage / "report.html").write_text(report, encoding="utf-8", errors="replace")
        text = json.dumps(summary, indent=2, allow_nan=False)
        (stage / "summary.json").write_text(text + "\n", encoding="utf-8")
        for name, table in tables.items():
            _write_csv(table, stage / name)
        stale = _wrote_applied(out)
        _swap(stage, out, [n for n in NAMES if (stage / n).exists() or stale])


def _write_csv(table: pd.DataFrame, path: Path) -> None:
    safe = table.copy(deep=False)
    for name, column in table.items():
        if not pd.api.types.is_numeric_dtype(column):
            safe[name] = column.map({text: as_text(text) for text in column.unique()})
    safe.columns = [as_text(name) for name in table.columns]
    # Excel reads UTF-8 only after a byte-order mark. With CRLF, a lone CR in a cell is quoted too.
    safe.to_csv(path, index=False, encoding="utf-8-sig", lineterminator="\r\n")


def _wrote_applied(out: Path) -> bool:
    """Say whether applied.csv is an earlier audit's, and so must not outlive its report."""
    try:
        return bool(json.loads((out / "summary.json").read_bytes())["applied"])
    except (OSError, ValueError, KeyError, TypeError):
        return False


def _swap(stage: Path, out: Path, names: list[str]) -> None:
    done: list[tuple[Path, Path]] = []
    moves = [(out / name, stage / f"earlier-{name}") for name in names]
    moves += [(stage / name, out / name) for name in names]
    try:
        for source, target in moves:
            if source.exists():
                os.replace(source, target)  # Fails on Windows while Excel has the file open.
                done.append((source, target))
    except BaseException:
        for source, target in reversed(done):
            os.replace(target, source)
        raise
