"""Record what it takes to repeat a run: its command, whether typed or not, inputs and versions."""

import hashlib
import re
import sys
from collections.abc import Sequence
from datetime import datetime
from pathlib import Path
from typing import Any

from sklearn.base import BaseEstimator

from companion._shared.environment import shell_command, versions
from companion.audit.options import File, Request, options_of
from companion.audit.records import FORMAT_VERSION, Input, Provenance


def record(request: Request, files: Sequence[File], out: File) -> Provenance:
    """Describe a run. `files` are the command's own: ``[FILE]``, or ``[RULE, FILE]``."""
    inputs = [*files, request.apply] if request.apply else files
    return {
        "format_version": FORMAT_VERSION,
        "command": repeat_command(request, files, out),
        "date": now(),
        "inputs": [_fingerprint(Path(file).expanduser()) for file in inputs],
        "versions": versions("numpy", "scipy", "pandas", "scikit-learn", "skops"),
    }


def repeat_command(request: Request, files: Sequence[File], out: File) -> str:
    """What repeats a run in a folder that holds its files. Their own folders are private.

    No command can spell a classifier that was made in Python, so that gets the call instead.

    Examples
    --------
    >>> from companion.audit.options import Request
    >>> from companion.audit.provenance import repeat_command
    >>> repeat_command(Request.of("audit", label="status", missing=-999), ["lab/a.csv"], "lab/a")
    'companion audit a.csv --label status --missing=-999 --out a'
    """
    given: dict[str, Any] = {}
    for name, field in options_of(request.command).items():
        value = getattr(request, name)
        if value != field.default:
            given[name] = _without_folders(value) if name in ("save", "apply") else value
    given["out"] = _without_folders(out)
    names = [_without_folders(file) for file in files]

    if not isinstance(request.model, str):
        keywords = [f"{name}={_as_python(value)}" for name, value in given.items()]
        return f"audit_file({names[0]!r}, {', '.join(keywords)})"
    words = ["companion", request.command]
    words += [f"./{name}" if name.startswith("-") else name for name in names]
    for name, value in given.items():
        for text in value if isinstance(value, list) else [value]:
            words += _flag(name, str(text))
    return shell_command(words)


def _without_folders(path: File) -> str:
    return Path(path).name or "."


def _as_python(value: object) -> str:
    """scikit-learn wraps a long description, and cuts one unless it is told not to."""
    if isinstance(value, BaseEstimator) and type(value).__repr__ is BaseEstimator.__repr__:
        return re.sub(r"\n\s*", " ", value.__repr__(N_CHAR_MAX=sys.maxsize))
    return repr(value)


def now() -> str:
    """The local time, with its zone."""
    return datetime.now().astimezone().isoformat(timespec="seconds")


def _flag(name: str, value: str) -> list[str]:
    flag = "--" + name.replace("_", "-")
    # On its own, a value such as -999 could be taken for another flag.
    return [f"{flag}={value}"] if value.startswith("-") else [flag, value]


def _fingerprint(path: Path) -> Input:
    with path.open("rb") as content:
        return {"file": path.name, "sha256": hashlib.file_digest(content, "sha256").hexdigest()}
