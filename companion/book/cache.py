"""Execute the notebooks side by side, and only those whose inputs have changed.

A notebook's inputs are its source, the libraries' versions, and whatever it was seen to import or
read of the package on its last run.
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

DEVICE = "COMPANION_DEVICE"
#: Rough run times for a first build. They only decide which notebooks start first.
_GUESSED_SECONDS = {"mnist": 110.0, "right_tool": 40.0, "own_network": 30.0, "truth": 25.0}
_USUAL_SECONDS = 10.0
#: With this many workers the build waits for its longest notebook, and more would only take memory.
_MOST_WORKERS = 6

#: A digest of each of the package's files and folders of data, by its path in the package.
PackageState = dict[str, str]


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
    state = package_state()
    done = {}
    expected_seconds = {}
    for source in sources:
        stored = _read_stored(folder / f"{source.stem}.ipynb")
        if stored is None:
            expected_seconds[source] = _GUESSED_SECONDS.get(source.stem, _USUAL_SECONDS)
            continue
        last_run = Execution.of(stored)
        if last_run.key == cache_key(source.read_bytes(), last_run.reads, state):
            done[source.stem] = stored
        else:
            expected_seconds[source] = last_run.seconds

    # The longest start first, so that no core is left to finish one alone.
    stale = sorted(expected_seconds, key=lambda source: -expected_seconds[source])
    workers = max(1, min(len(stale), joblib.cpu_count(), _MOST_WORKERS))
    # joblib shares the cores' threads out among its workers, whose kernels inherit the limit.
    fresh = joblib.Parallel(workers, batch_size=1)(
        joblib.delayed(_refresh)(source, folder, state) for source in stale
    )
    for source, notebook in zip(stale, fresh, strict=True):
        done[source.stem] = notebook
    return done


def package_state() -> PackageState:
    """A digest of each file of the package, and the names in each folder of data."""
    state = {}
    for path in PACKAGE.rglob("*"):
        name = path.relative_to(PACKAGE).as_posix()
        if "__pycache__" in name or name.startswith("_sources"):
            continue
        if path.is_file():
            state[name] = _digest(path)
        elif not (path / "__init__.py").exists():
            state[name] = " ".join(sorted(os.listdir(path)))
    return state


def _digest(path: Path) -> str:
    content = path.read_bytes()
    # A module that names the device's variable counts as changed when the variable does, so that
    # another device reruns only the notebooks that train.
    if DEVICE.encode() in content:
        content += os.environ.get(DEVICE, "auto").encode()
    return hashlib.sha256(content).hexdigest()


def cache_key(source: bytes, reads: Iterable[str], state: PackageState) -> str:
    """A digest of a notebook's source, the libraries' versions, and the files that it `reads`."""
    versions = environment.versions(*LIBRARIES)
    files = [(name, state.get(name)) for name in reads]
    return hashlib.sha256(json.dumps([versions, files]).encode() + source).hexdigest()


def _read_stored(path: Path) -> NotebookNode | None:
    """An executed notebook, or None if it is missing, damaged or without its record."""
    try:
        notebook = nbformat.read(path, as_version=4)
        Execution.of(notebook)
    except (OSError, ValueError, KeyError, TypeError):
        return None
    return notebook


def _refresh(source: Path, folder: Path, state: PackageState) -> NotebookNode:
    """Execute a source, and store it in `folder` under the key of its inputs."""
    print(f"Running notebooks/{source.name}", flush=True)
    text = source.read_bytes()  # like `state`, from before the run: an edit during it must count
    notebook = execute(source)
    run = Execution.of(notebook)
    # A new file beside one that was read may be read the next time, so its folder counts too.
    folders = {name.rpartition("/")[0] for name in run.reads}
    # The module that ran it shapes the result too, though no kernel imports it.
    reads = sorted({*run.reads, *folders, "book/execution.py"} & state.keys())
    replace(run, reads=reads, key=cache_key(text, reads, state)).attach_to(notebook)
    write_text(folder / f"{source.stem}.ipynb", nbformat.writes(notebook))
    return notebook
