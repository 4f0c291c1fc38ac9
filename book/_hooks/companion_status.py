"""The status page as Markdown: what this build ran, and what made each stored run."""

import json
import shutil
import subprocess
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path

import numpy as np
from companion_pages import Notebooks, link, table

from companion._shared import __version__, environment
from companion.book.execution import LIBRARIES, Execution
from companion.book.places import PACKAGE


@dataclass(frozen=True)
class StoredRun:
    """What the record in a stored file says of how it was made. A time may be unrecorded."""

    name: str
    command: str
    cpu_seconds: float | None
    seconds: float | None
    machine: str


def status(notebooks: Notebooks) -> str:
    versions = environment.versions(*LIBRARIES, "jupyter-book", "sphinx")
    return (
        f"Built on {datetime.now(UTC):%Y-%m-%d} from {_origin()}.\n\n"
        + _run_times(notebooks)
        + "## Versions\n\n"
        + table(["Package", "Version"], versions.items())
        + stored_section(PACKAGE / "stored")
    )


def _origin() -> str:
    """The version, and the commit where the sources are a checkout."""
    origin = f"version {__version__}"
    if (PACKAGE.parent / ".git").exists() and shutil.which("git"):
        command = ["git", "describe", "--always", "--exclude=*", "--dirty= with local changes"]
        commit = subprocess.run(command, cwd=PACKAGE.parent, capture_output=True, text=True).stdout
        if commit:
            origin += f", commit {commit.strip()}"
    return origin


def _run_times(notebooks: Notebooks) -> str:
    runs = {name: Execution.of(notebook) for name, notebook in notebooks.items()}
    rows = [[link(name, name), f"{run.seconds:.0f}"] for name, run in runs.items()]
    total = sum(run.seconds for run in runs.values())
    rows.append(["**All**", f"{total:.0f}"])
    hardware = "; ".join(sorted({run.hardware for run in runs.values()}))
    return f"## Run times\n\nOn {hardware}.\n\n" + table(["Notebook", "Seconds"], rows)


def stored_section(folder: Path) -> str:
    """A table of the runs stored under `folder`, for each machine that made some."""
    rows: dict[str, list[list[str]]] = {}
    for run in _stored_runs(folder):
        row = [run.name, f"`{run.command}`", _minutes(run.cpu_seconds), _minutes(run.seconds)]
        rows.setdefault(run.machine, []).append(row)
    text = (
        "## Stored runs\n\nThese were not rerun for this build. Each row is read from the record "
        "in the run's own file. Wall time is above CPU time where the machine was doing other work "
        "too, and below it where the run used several cores.\n\n"
    )
    for machine, its_rows in rows.items():
        text += f"On {machine}.\n\n"
        text += table(["Run", "Command", "CPU minutes", "Wall minutes"], its_rows)
    return text


def _minutes(seconds: float | None) -> str:
    return "not recorded" if seconds is None else f"{seconds / 60:.1f}"


def _stored_runs(folder: Path) -> Iterator[StoredRun]:
    """The runs in the files under `folder` whose record names a command."""
    for path in sorted(folder.rglob("*")):
        record = json.loads(_record_text(path))
        if "command" not in record:
            continue
        machine = [record.get("hardware", "an unrecorded machine")]
        machine += [f"{key} {record[key]}" for key in ("device", "threads") if key in record]
        if "torch" in record.get("versions", {}):
            machine.append(f"torch {record['versions']['torch']}")
        yield StoredRun(
            name=path.relative_to(folder).with_suffix("").as_posix(),
            command=record["command"],
            cpu_seconds=record.get("cpu_seconds"),
            seconds=record.get("seconds"),
            machine="; ".join(machine),
        )


def _record_text(path: Path) -> str:
    """A file's record as JSON: a JSON file itself, or the member ``record`` of an archive."""
    if path.suffix == ".json":
        return path.read_text(encoding="utf-8")
    if path.suffix == ".npz":
        with np.load(path) as archive:
            return str(archive.get("record", "{}"))
    return "{}"
