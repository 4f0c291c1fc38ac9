"""Execute the notebooks side by side, and only those whose inputs have changed.

A notebook's inputs are its source, every file of the package, the libraries' versions and the
device. It runs in an empty folder, so it has no other file to read.
"""

import hashlib
import json
import os
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path

import joblib
import nbformat
from nbformat import NotebookNode

from companion._shared import environment
from companion._shared.files import write_text
from companion.book.execution import LIBRARIES, Execution, NotebookError, execute
from companion.book.places import PACKAGE, other_checkout

#: The longest notebooks start first, so that no core is left to finish one alone.
_LONGEST = ("mnist", "own_network", "right_tool", "truth")
#: With this many workers the build waits for its longest notebook, and more would only take memory.
_MOST_WORKERS = 6
#: Folders of the package that no notebook reads: Python's bytecode, and a wheel's copy of the book.
_NO_INPUT = {"__pycache__", "_sources"}


def execute_all(root: Path) -> dict[str, NotebookNode]:
    """The executed form of every notebook in the book at `root`, by name."""
    if other_checkout(root) == root.resolve():
        raise NotebookError(
            f"{root} would be built with the code in {PACKAGE}. "
            "To use its own code, run `companion book` in it."
        )
    sources = sorted(root.glob("notebooks/*.py"))
    return execute_cached(sources, root / "_build" / "executed")


def execute_cached(sources: Iterable[Path], folder: Path) -> dict[str, NotebookNode]:
    """The executed form of each source by name, from `folder` where that is still good."""
    # The keys are taken before any run, so that an edit during one counts at the next build.
    shared = shared_inputs()
    keys = {source: _digest(shared + source.read_bytes()) for source in sources}
    done = {}
    stale = []
    for source, key in keys.items():
        stored = _read_stored(folder / f"{source.stem}.ipynb", key)
        if stored is None:
            stale.append(source)
        else:
            done[source.stem] = stored

    stale.sort(key=lambda source: source.stem not in _LONGEST)
    workers = max(1, min(len(stale), joblib.cpu_count(), _MOST_WORKERS))
    # joblib shares the cores' threads out among its workers, whose kernels inherit the limit.
    fresh = joblib.Parallel(workers, batch_size=1)(
        joblib.delayed(_refresh)(source, keys[source], folder) for source in stale
    )
    for source, notebook in zip(stale, fresh, strict=True):
        done[source.stem] = notebook
    return done


def shared_inputs() -> bytes:
    """A record of what every notebook depends on, besides its own source."""
    files = {}
    for path in PACKAGE.rglob("*"):
        name = path.relative_to(PACKAGE)
        if path.is_file() and _NO_INPUT.isdisjoint(name.parts):
            files[name.as_posix()] = _digest(path.read_bytes())
    versions = environment.versions(*LIBRARIES)
    device = os.environ.get("COMPANION_DEVICE") or "auto"
    return json.dumps([files, versions, device], sort_keys=True).encode()


def _digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()


def _read_stored(path: Path, key: str) -> NotebookNode | None:
    """An executed notebook, or None if it is missing, damaged or from other inputs."""
    try:
        notebook = nbformat.read(path, as_version=4)
        last_run = Execution.of(notebook)
    except (OSError, ValueError, KeyError, TypeError):
        return None
    return notebook if last_run.key == key else None


def _refresh(source: Path, key: str, folder: Path) -> NotebookNode:
    """Execute a source, and store it in `folder` under the `key` of its inputs."""
    print(f"Running notebooks/{source.name}", flush=True)
    notebook = execute(source)
    replace(Execution.of(notebook), key=key).attach_to(notebook)
    write_text(folder / f"{source.stem}.ipynb", nbformat.writes(notebook))
    return notebook
