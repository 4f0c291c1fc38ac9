"""``companion book``: run the notebooks, render the pages, and publish them to a folder."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

from companion._shared.files import make_folder
from companion.book.cache import execute_all
from companion.book.execution import NotebookError
from companion.book.places import copy_files, python_path, repository, site_url, workspace


class RenderError(RuntimeError):
    """Sphinx failed or warned. The message is what it said."""


def build(out: Path, pdf: Path | None = None) -> int:
    """Build the book, and return an exit status.

    Parameters
    ----------
    out : Path
        The folder for ``index.html`` and the rest. Its files change only if the build succeeds.
        Nothing in it is removed, since it may hold files of the user's.
    pdf : Path, optional
        A file to print the course to.
    """
    # A bad option is refused now, and not after minutes of work.
    repository()
    site_url()
    if pdf is not None:
        pdf = _check_printing(pdf)
    out = make_folder(out, "--out")

    root = workspace()
    try:
        # Sphinx's hook would run them too, but would bury a failing cell under its own traceback.
        execute_all(root)
        pages = render(root)
    except (NotebookError, RenderError) as error:
        print(error, file=sys.stderr)
        return 1
    copy_files(pages, out)
    print(f"The book is ready: {out / 'index.html'}", flush=True)

    if pdf is not None:
        from companion.book.pdf import print_book

        print_book(out, pdf)
        print(f"The PDF is ready: {pdf}")
    return 0


def _check_printing(pdf: Path) -> Path:
    """The full path of the PDF, once it is known that a browser starts and the folder is there."""
    from companion.book.pdf import chromium

    pdf = pdf.expanduser().resolve()
    if pdf.is_dir():
        raise IsADirectoryError(f"--pdf must be a file, but {pdf} is a folder")
    with chromium():
        pass
    make_folder(pdf.parent, "the place of --pdf")
    return pdf


def render(root: Path) -> Path:
    """Render the book at `root` afresh, with warnings as errors, and return the pages' folder."""
    print("Rendering", flush=True)
    stage = root / "_build" / "sphinx"
    shutil.rmtree(stage, ignore_errors=True)
    jupyter_book = [sys.executable, "-c", "from jupyter_book.cli.main import main; main()"]
    options = ["-W", "-n", "--keep-going", "-q", "--path-output", str(stage)]
    finished = subprocess.run(
        [*jupyter_book, "build", str(root), *options],
        cwd=root,
        env=os.environ | {"PYTHONPATH": os.pathsep.join(python_path())},
        capture_output=True,
        text=True,
    )
    if finished.returncode:
        raise RenderError(finished.stdout + finished.stderr)
    return stage / "_build" / "html"
