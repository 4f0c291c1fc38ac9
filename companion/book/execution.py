"""Run one notebook under papermill, in a kernel and a folder of its own."""

import os
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Self

import jupytext
import nbformat
import papermill
from ipykernel.kernelspec import write_kernel_spec
from jupyter_client.kernelspec import KernelSpecManager
from jupyter_client.manager import AsyncKernelManager
from jupyter_core.utils import run_sync
from nbclient.exceptions import DeadKernelError
from nbformat import NotebookNode

from companion._shared import environment
from companion.book.outline import has_tag
from companion.book.places import python_path

#: The libraries whose versions can change a result or a figure.
LIBRARIES = (
    "numpy",
    "scipy",
    "pandas",
    "scikit-learn",
    "torch",
    "matplotlib",
    "pillow",
    "joblib",
    "skops",
    "jinja2",
    "chardet",
    "python-calamine",
    "ipython",
    "jupytext",
    "papermill",
)
#: A Unix socket's path has at most 103 bytes on macOS, and the kernel adds its own file's name.
_LONGEST_SOCKET_FOLDER = 90


class NotebookError(RuntimeError):
    """A cell failed. The message names its notebook."""


@dataclass(frozen=True)
class Execution:
    """How a notebook was run. It is kept in the executed notebook's metadata.

    Attributes
    ----------
    seconds : float
        The wall time.
    hardware : str
        The processor.
    key : str
        The digest of its inputs, once `companion.book.cache` has stored it.
    """

    seconds: float
    hardware: str
    key: str = ""

    @classmethod
    def of(cls, notebook: NotebookNode) -> Self:
        """The record of an executed notebook."""
        return cls(**notebook.metadata["companion"])

    def attach_to(self, notebook: NotebookNode) -> None:
        """Put this record in a notebook's metadata."""
        notebook.metadata["companion"] = asdict(self)


def read_source(path: Path) -> NotebookNode:
    """Read a Jupytext source, with stable cell ids, and with plots and solutions folded."""
    notebook = jupytext.read(path)
    notebook.metadata.pop("jupytext", None)
    notebook.metadata["language_info"] = {"name": "python", "pygments_lexer": "ipython3"}
    for index, cell in enumerate(notebook.cells):
        cell.id = f"cell-{index}"
        cell.metadata.pop("lines_to_next_cell", None)
        if has_tag(cell, "hide-input") or has_tag(cell, "solution"):
            cell.metadata["jupyter"] = {"source_hidden": True}
    return notebook


def execute(source: Path) -> NotebookNode:
    """Run a source with its default parameters in an empty folder, passing on its progress bars.

    Returns the executed notebook, which carries an `Execution`. A failure raises `NotebookError`.
    """
    started = time.perf_counter()
    # A kernel's workers can outlive it for a moment, and Windows removes no file that is open.
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as scratch:
        folder = Path(scratch)
        with _own_kernel(folder / "kernel") as kernel:
            notebook = _run_papermill(source, folder / "work", kernel)
    _drop_papermills_record(notebook)
    seconds = round(time.perf_counter() - started, 1)
    Execution(seconds, environment.processor()).attach_to(notebook)
    return notebook


@contextmanager
def _own_kernel(folder: Path) -> Iterator[AsyncKernelManager]:
    """A kernel of this interpreter and this package.

    The user's own ``python3`` kernel may belong to another environment.
    """
    folder.mkdir()
    variables = {"PYTHONPATH": os.pathsep.join(python_path())}
    write_kernel_spec(folder / "python3", overrides={"env": variables})
    specs = KernelSpecManager(kernel_dirs=[str(folder)])
    manager = AsyncKernelManager(kernel_name="python3", kernel_spec_manager=specs)
    # Kernels that start side by side may pick the same TCP port, but never the same file.
    if os.name == "posix" and len(str(folder)) < _LONGEST_SOCKET_FOLDER:
        manager.transport = "ipc"
        manager.ip = str(folder / "socket")
    try:
        yield manager
    finally:
        if manager.has_kernel:
            run_sync(manager.shutdown_kernel)()


def _run_papermill(source: Path, folder: Path, kernel: AsyncKernelManager) -> NotebookNode:
    folder.mkdir()
    path = folder / f"{source.stem}.ipynb"
    nbformat.write(read_source(source), path)
    try:
        return papermill.execute_notebook(
            path,
            None,
            cwd=folder,
            progress_bar=False,
            log_output=False,
            stderr_file=sys.stderr,
            km=kernel,
        )
    except papermill.PapermillExecutionError as error:
        raise NotebookError(
            f"notebooks/{source.name} failed with {error.ename}: {error.evalue}\n{error}"
        ) from None
    except DeadKernelError:
        raise NotebookError(f"notebooks/{source.name} stopped: its kernel died") from None


def _drop_papermills_record(notebook: NotebookNode) -> None:
    """It names the temporary folder and times every cell, so no two runs would be alike."""
    notebook.metadata.pop("papermill", None)
    for cell in notebook.cells:
        cell.metadata.pop("papermill", None)
        cell.metadata.pop("execution", None)
