"""Write an audit's files: all of them, or none."""

import json
import os
import re
import shutil
import tempfile
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

import pandas as pd

#: The names that a run may write in its folder.
_OURS = re.compile(r"(rows|applied)\.csv|report\.html|summary\.json|figure-[a-z]+(-\d+)?\.svg")
#: A spreadsheet runs a cell that starts like a formula. A lone sign or a number is harmless.
_FORMULA = re.compile(r"(?![-+]\Z|[-+]\d+(\.\d+)?\Z)\s*[-+=@]")
_STAGE_PREFIX = ".audit-"
_STAGE_PATTERN = _STAGE_PREFIX + "[a-z0-9_]" * 8  # as tempfile names it


def as_text(text: str) -> str:
    """Put an apostrophe before text that a spreadsheet would take for a formula."""
    return "'" + text if _FORMULA.match(text) else text


def check_targets(out: Path, inputs: list[Path], rule: Path | None = None) -> None:
    """Fail before the work, not after, if the results or the rule could not be written."""
    earlier = [path for path in out.glob("*") if _OURS.fullmatch(path.name)]
    for target in [*earlier, out / "report.html"]:
        _check_target("--out", target, inputs)
    if rule is None:
        return
    _check_target("--save", rule, inputs)
    if _OURS.fullmatch(rule.name) or out.resolve().is_relative_to(rule.resolve()):
        raise ValueError(f"--save: the results need the name {rule}. Choose another.")


def _check_target(flag: str, target: Path, inputs: Iterable[Path]) -> None:
    nearest = next(path for path in target.absolute().parents if path.exists())
    if not nearest.is_dir():
        raise ValueError(f"{flag}: {nearest} must be a folder, but is a file.")
    if not os.access(nearest, os.W_OK):
        raise ValueError(f"{flag}: there is no permission to write in {nearest}.")
    if target.is_dir():
        raise ValueError(f"{flag}: {target} is a folder, where a file would be written.")
    if target.exists() and any(path.exists() and path.samefile(target) for path in inputs):
        raise ValueError(f"that would overwrite the input {target}. Choose another {flag}.")


def earlier_files(out: Path) -> list[str]:
    """The files of an earlier run in `out`, which must not outlive its report."""
    try:
        summary = json.loads((out / "summary.json").read_bytes())
        names = ["applied.csv"] if summary["applied"] else []
        if "confusion" in summary:  # Only an audit has one.
            names.append("rows.csv")
        return names + [name for name in summary.get("figures", []) if _OURS.fullmatch(name)]
    except (OSError, ValueError, KeyError, TypeError):  # There is no summary, or it is not ours.
        return []


@contextmanager
def naming(path: Path) -> Iterator[None]:
    """Make an error such as a full disk name its place."""
    try:
        yield
    except OSError as error:
        raise type(error)(f"could not write to {path}: {error}") from error


def write_results(
    out: Path, summary: Mapping[str, object], files: Mapping[str, str | pd.DataFrame]
) -> None:
    """Stage texts and tables in `out`, then swap them in. A failure puts the earlier ones back."""
    files = {**files, "summary.json": json.dumps(summary, indent=2, allow_nan=False) + "\n"}
    with naming(out):
        out.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=out, prefix=_STAGE_PREFIX) as stage:
            for name, content in files.items():
                if isinstance(content, str):
                    Path(stage, name).write_text(content, encoding="utf-8", errors="replace")
                else:
                    _write_csv(content, Path(stage, name))
            names = list(dict.fromkeys([*earlier_files(out), *files]))
            _swap(Path(stage), out, names)
    for left_by_a_killed_run in out.glob(_STAGE_PATTERN):
        shutil.rmtree(left_by_a_killed_run, ignore_errors=True)


def _write_csv(table: pd.DataFrame, path: Path) -> None:
    safe = table.copy(deep=False)
    for name, column in table.items():
        if not pd.api.types.is_numeric_dtype(column):
            safe[name] = column.map({text: as_text(text) for text in column.unique()})
    safe.columns = [as_text(name) for name in table.columns]
    # Excel reads UTF-8 only after a byte-order mark. With CRLF, a lone CR in a cell is quoted too.
    safe.to_csv(path, index=False, encoding="utf-8-sig", lineterminator="\r\n")


def _swap(stage: Path, out: Path, names: list[str]) -> None:
    moves_out = [(out / name, stage / f"earlier-{name}") for name in names]
    moves_in = [(stage / name, out / name) for name in names]
    done = []
    try:
        for source, target in moves_out + moves_in:
            if source.exists():
                os.replace(source, target)  # Fails on Windows while Excel has the file open.
                done.append((source, target))
    except BaseException:
        for source, target in reversed(done):
            os.replace(target, source)
        raise
