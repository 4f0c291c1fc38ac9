"""Record what it takes to repeat a run: its command, whether typed or not, inputs and versions."""

import hashlib
from collections.abc import Mapping
from datetime import datetime
from pathlib import Path

from companion._shared import __version__
from companion._shared.environment import shell_command, versions
from companion.audit.records import FORMAT_VERSION, Input, Provenance


def record_run(words: list[str], options: Mapping[str, object], inputs: list[Path]) -> Provenance:
    """Describe ``companion WORDS``. An option may be None, one value, or a list of values."""
    command = ["companion", *words]
    for name, given in options.items():
        values = given if isinstance(given, list | tuple) else [given]
        for value in values:
            if value is not None:
                command += _flag(name, str(value))
    return {
        "format_version": FORMAT_VERSION,
        "command": shell_command(command),
        "date": now(),
        "inputs": [_fingerprint(path) for path in inputs],
        "companion_version": __version__,
        "versions": versions("numpy", "scipy", "pandas", "scikit-learn", "skops"),
    }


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
