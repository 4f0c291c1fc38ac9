"""Write a run's files: all of them or none, and over nothing that was there."""

import io
import itertools
import json
import os
import re
import shutil
import tempfile
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from datetime import datetime
from pathlib import Path
from typing import Any, TypeVar

import pandas as pd

from companion.audit.records import AuditSummary, PlateSummary

Summary = TypeVar("Summary", AuditSummary, PlateSummary)

EARLIER = "earlier"  # the folder, within that of the results, which keeps what they replaced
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


@contextmanager
def naming(path: Path) -> Iterator[None]:
    """Make an error such as a full disk name its place."""
    try:
        yield
    except OSError as error:
        raise type(error)(f"could not write to {path}: {error}") from error


def as_csv(table: pd.DataFrame) -> bytes:
    """The content of a spreadsheet in which no cell is a formula."""
    safe = table.copy(deep=False)
    for name, column in table.items():
        if not pd.api.types.is_numeric_dtype(column):
            safe[name] = column.map({text: as_text(text) for text in column.unique()})
    safe.columns = [as_text(name) for name in table.columns]
    content = io.BytesIO()
    # Excel reads UTF-8 only after a byte-order mark. With CRLF, a lone CR in a cell is quoted too.
    safe.to_csv(content, index=False, encoding="utf-8-sig", lineterminator="\r\n")
    return content.getvalue()


def write_results(
    out: Path, summary: Summary, page: Callable[[Summary], str], files: Mapping[str, bytes]
) -> Summary:
    """Write the summary, its `page` and the other `files`, and return the summary in the folder.

    A run that repeats the one in the folder changes nothing. Any other moves that one's files, and
    whatever else has the name of one of its own, to a new folder under ``earlier``.
    """

    def contents(shown: Summary) -> dict[str, bytes]:
        text = json.dumps(shown, indent=2, allow_nan=False) + "\n"
        report = page(shown).encode(errors="replace")
        return {**files, "report.html": report, "summary.json": text.encode()}

    with naming(out):
        earlier: Summary = _earlier_summary(out)
        if _is_repeat(summary, earlier) and _holds(out, contents(earlier)):
            return earlier
        names = dict.fromkeys([*_files_of(earlier), *files, "report.html", "summary.json"])
        in_the_way = [out / name for name in names if os.path.lexists(out / name)]
        aside = _new_folder(out, in_the_way) if in_the_way else None
        summary = summary.copy()
        summary["earlier_kept_in"] = aside.relative_to(out).as_posix() if aside else None
        _put_in_place(out, contents(summary), in_the_way, aside)
    return summary


def _earlier_summary(out: Path) -> Any:
    """The summary of an earlier run of any release, or an empty one."""
    try:
        summary = json.loads((out / "summary.json").read_bytes())
    except (OSError, ValueError):
        return {}
    is_ours = isinstance(summary, dict) and {"format_version", "applied"} <= summary.keys()
    return summary if is_ours else {}


def _files_of(summary: Any) -> list[str]:
    """The files that go with a summary's report, and must not stay beside another."""
    names = ["applied.csv"] if summary.get("applied") else []
    if "confusion" in summary:  # Only an audit has one.
        names.append("rows.csv")
    return names + [name for name in summary.get("figures", []) if _OURS.fullmatch(name)]


def _is_repeat(summary: Any, earlier: Any) -> bool:
    """Whether two runs differ in nothing but their date, and what they moved aside."""

    def lasting(run: Any) -> Any:
        rule = run.get("rule") and {**run["rule"], "earlier_kept_as": None}
        return {**run, "rule": rule, "date": None, "earlier_kept_in": None}

    return lasting(json.loads(json.dumps(summary))) == lasting(earlier)


def _holds(out: Path, files: Mapping[str, bytes]) -> bool:
    paths = {out / name: content for name, content in files.items()}
    return all(path.is_file() and path.read_bytes() == paths[path] for path in paths)


def _new_folder(out: Path, files: list[Path]) -> Path:
    """A name that is not taken, from the time when the last of these files was written."""
    written = datetime.fromtimestamp(max(path.lstat().st_mtime for path in files))
    stem = f"{written:%Y-%m-%d_%H%M%S}"
    names = itertools.chain([stem], (f"{stem}_{number}" for number in itertools.count(2)))
    return next(out / EARLIER / name for name in names if not (out / EARLIER / name).exists())


def _put_in_place(
    out: Path, files: Mapping[str, bytes], in_the_way: list[Path], aside: Path | None
) -> None:
    """Stage the files, then swap them in. A failure puts the earlier ones back."""
    out.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=out, prefix=_STAGE_PREFIX) as stage:
        for name, content in files.items():
            Path(stage, name).write_bytes(content)
        moves = [(path, aside / path.name) for path in in_the_way if aside]
        moves += [(Path(stage, name), out / name) for name in files]
        done = []
        try:
            for source, target in moves:
                target.parent.mkdir(parents=True, exist_ok=True)
                os.replace(source, target)  # Fails on Windows while Excel has the file open.
                done.append((source, target))
        except BaseException:
            for source, target in reversed(done):
                os.replace(target, source)
            if aside:
                with suppress(OSError):
                    os.removedirs(aside)  # It removes only folders that are empty.
            raise
    for left_by_a_killed_run in out.glob(_STAGE_PATTERN):
        shutil.rmtree(left_by_a_killed_run, ignore_errors=True)
