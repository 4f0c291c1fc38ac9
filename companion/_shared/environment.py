"""The versions and hardware that a result was computed with."""

import os
import platform
import shlex
import subprocess
from collections.abc import Sequence
from importlib import metadata
from pathlib import Path
from typing import TypedDict

from companion._shared import __version__


class Machine(TypedDict):
    """What a result was computed with."""

    versions: dict[str, str]
    hardware: str


def versions(*names: str) -> dict[str, str]:
    """The versions of Python, this package, and those of the named ones that are installed."""
    found = {"python": platform.python_version(), "companion": __version__}
    for name in names:
        try:
            found[name] = metadata.version(name)
        except metadata.PackageNotFoundError:
            continue
    return found


def processor() -> str:
    """The processor's name and its number of cores."""
    name = platform.processor() or platform.machine()
    info = Path("/proc/cpuinfo")
    if info.exists():
        models = [line for line in info.read_text().splitlines() if line.startswith("model name")]
        name = models[0].partition(":")[2].strip() if models else name
    return f"{name}, {os.cpu_count()} cores"


def describe() -> Machine:
    """Versions and hardware, ready for JSON."""
    return {
        "versions": versions("numpy", "scipy", "scikit-learn", "torch"),
        "hardware": processor(),
    }


def shell_command(words: Sequence[str]) -> str:
    """A command as it is typed, quoted for this platform's shell."""
    return subprocess.list2cmdline(words) if os.name == "nt" else shlex.join(words)
