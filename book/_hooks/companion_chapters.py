"""Sphinx hook: run the notebooks under papermill, and write the generated pages to chapters/."""

import copy
from functools import cache
from itertools import groupby
from pathlib import Path

import nbformat
import yaml
from companion_pages import Notebooks, paper_map, parameters
from companion_status import status
from nbformat import NotebookNode
from nbformat.v4 import new_markdown_cell
from sphinx.application import Sphinx
from sphinx.config import Config
from sphinx.errors import ExtensionError

from companion._shared.files import write_text
from companion.book.cache import execute_all
from companion.book.execution import NotebookError
from companion.book.outline import code_cells, is_solution


@cache
def chapter_numbers(root: Path) -> dict[str, int]:
    """The number that the table of contents gives each chapter, by its notebook's name."""
    parts = yaml.safe_load((root / "_toc.yml").read_text(encoding="utf-8"))["parts"]
    numbered = [part for part in parts if part.get("numbered")]
    files = [entry["file"] for part in numbered for entry in part["chapters"]]
    return {Path(file).name: number for number, file in enumerate(files, 1)}


@cache
def notebooks(root: Path) -> Notebooks:
    """The executed notebooks, the numbered ones first and in order, without progress bars."""
    try:
        executed = execute_all(root)
    except NotebookError as error:
        raise ExtensionError(str(error)) from None
    for notebook in executed.values():
        for cell in code_cells(notebook):
            cell.outputs = [output for output in cell.outputs if output.get("name") != "stderr"]
    numbered = list(chapter_numbers(root))
    others = sorted(executed.keys() - numbered)
    return {name: executed[name] for name in numbered + others if name in executed}


def _describe(cell: NotebookNode) -> None:
    """Tell myst-nb to fold the set-up, what to call a fold, and how to describe a figure."""
    options: dict[str, object] = {}
    if "check_parameters(" in cell.source:
        cell.metadata.setdefault("tags", []).append("hide-input")
        options["code_prompt_show"] = "Show set-up code"
        options["code_prompt_hide"] = "Hide set-up"
    for output in cell.outputs:
        data = output.get("data", {})
        if "image/png" in data or "companion-slider" in data.get("text/html", ""):
            options["code_prompt_show"] = "Show plotting code"
            options["code_prompt_hide"] = "Hide plotting code"
        if "image/png" in data:
            options["image"] = {"alt": output.metadata["image/png"]["alt"]}
    cell.metadata["mystnb"] = options


def for_sphinx(executed: NotebookNode) -> NotebookNode:
    """A copy in which each solution's prose and code fold together."""
    notebook = copy.deepcopy(executed)
    for cell in code_cells(notebook):
        _describe(cell)
    cells = []
    for solution, run in groupby(notebook.cells, is_solution):
        if solution:
            fold = '<details class="solution"><summary>Worked solution</summary>'
            cells += [new_markdown_cell(fold), *run, new_markdown_cell("</details>")]
        else:
            cells += run
    notebook.cells = cells
    return notebook


def write_chapters(app: Sphinx, config: Config) -> None:
    root = Path(app.srcdir)
    book = notebooks(root)
    folder = root / "chapters"
    for stale in folder.glob("*.ipynb"):
        stale.unlink()
    for name, notebook in book.items():
        write_text(folder / f"{name}.ipynb", nbformat.writes(for_sphinx(notebook)))
    write_text(folder / "paper_map.inc", paper_map(book))
    write_text(folder / "parameters.inc", parameters(book))
    write_text(folder / "status.inc", status(book))


def setup(app: Sphinx) -> dict[str, bool]:
    app.connect("config-inited", write_chapters, priority=100)
    return {"parallel_read_safe": True}
