"""Sphinx hook: each chapter as a notebook to download, or to open on Colab or Binder.

Those two read from GitHub, so the workflow pushes the built folder _launch to a branch.
"""

import json
import os
import re
from pathlib import Path
from typing import Any

import nbformat
from companion_chapters import notebooks
from nbformat import NotebookNode
from nbformat.v4 import new_code_cell, new_markdown_cell
from sphinx.application import Sphinx

from companion._shared.files import write_text
from companion.book.handouts import (
    Anchors,
    has_problems,
    standing_alone,
    without_outputs,
    without_solutions,
)
from companion.book.outline import code_cells, is_solution
from companion.book.places import github_project, repository, site_url

BRANCH = "launch"
INSTALL = """\
# Install what this chapter needs, where it is missing.
import importlib.util
import subprocess
import sys

needs = {needs}
for module, source in needs.items():
    if importlib.util.find_spec(module) is None:
        pip = [sys.executable, "-m", "pip", "install", "--quiet", source]
        subprocess.run(pip, check=True)
importlib.invalidate_caches()"""
#: An import of torch, or of a part of the package that needs it. The package does not install it.
_IMPORTS_TORCH = re.compile(
    r"^(?:import|from) (?:torch|companion\.(?:training|mnist\.experiment|theory\.links))\b",
    re.MULTILINE,
)


def _requirement(url: str) -> str:
    """The package at the commit that the workflow built, or else at the default branch."""
    commit = os.environ.get("GITHUB_SHA")
    return f"git+{url}@{commit}" if commit else f"git+{url}"


def opening_cells(name: str, needs_torch: bool) -> list[NotebookNode]:
    """Say what to install and, if the repository is known, install it."""
    url = repository()
    site = site_url()
    book = "*Probabilistic Consistency*"
    if site:
        book = f"[{book}]({site}/chapters/{name}.html)"
    torch = ", and torch" if needs_torch else ""
    note = f"This notebook is from the book {book}. It needs the book's package `companion`{torch}."
    if url is None:
        command = "pip install . torch" if needs_torch else "pip install ."
        note += (
            f" The package is not on PyPI: in a clone of the book's repository, run `{command}`"
            " in the environment that this notebook uses."
        )
        return [new_markdown_cell(note, id="needs")]
    needs = {"companion": _requirement(url)}
    if needs_torch:
        needs["torch"] = "torch"
    note += " The next cell installs what is missing."
    install = INSTALL.format(needs=json.dumps(needs, indent=4))
    return [new_markdown_cell(note, id="needs"), new_code_cell(install, id="install")]


def with_solutions(executed: NotebookNode, name: str, anchors: Anchors) -> NotebookNode:
    """The executed chapter, made to stand alone, after the cells that say what it needs."""
    notebook = standing_alone(executed, name, anchors)
    needs_torch = any(_IMPORTS_TORCH.search(cell.source) for cell in code_cells(notebook))
    notebook.cells = opening_cells(name, needs_torch) + notebook.cells
    return notebook


def _button(words: str, href: str, download: str | None = None) -> str:
    saves = f' download="{download}"' if download else ""
    return f'<a href="{href}"{saves}>{words}</a>'


def buttons(name: str, downloads: dict[str, str]) -> str:
    """The row of buttons under a chapter's title. `downloads` gives the file for each wording."""
    row = [
        _button(words, f"../_sources/chapters/{file}", file) for words, file in downloads.items()
    ]
    project = github_project()
    if project:
        colab = f"https://colab.research.google.com/github/{project}/blob/{BRANCH}/{name}.ipynb"
        binder = f"https://mybinder.org/v2/gh/{project}/{BRANCH}?labpath={name}.ipynb"
        row += [_button("Open in Colab", colab), _button("Open in Binder", binder)]
    return f'<p class="take-with-you">{" ".join(row)}</p>'


def _anchors(app: Sphinx) -> Anchors:
    anchors: Anchors = {}
    for page, metadata in app.env.metadata.items():
        slugs = metadata.get("myst_slugs", {})
        anchors[page] = {slug: html_id for slug, (_, html_id, _) in slugs.items()}
    return anchors


def _offer(notebook: NotebookNode, file: str, out: Path) -> None:
    path = out / "_sources" / "chapters" / file
    text = nbformat.writes(notebook)
    write_text(path, text)
    # A page opened from disk may neither download a file nor read one, but may run a script.
    write_text(f"{path}.js", f"book.save({json.dumps(file)}, {json.dumps(text)});\n")


def add_buttons(app: Sphinx, page: str, template: str, context: dict[str, Any], _: object) -> None:
    if not page.startswith("chapters/"):
        return
    name = page.removeprefix("chapters/")
    out = Path(app.outdir)
    solved = with_solutions(notebooks(Path(app.srcdir))[name], name, _anchors(app))
    unsolved = without_solutions(solved)
    solved_file = f"{name}.ipynb"
    unsolved_file = f"{name}-exercises.ipynb"

    launched = without_outputs(solved)
    if has_problems(solved):
        downloads = {"Download the problems": unsolved_file, "With solutions": solved_file}
        launched = unsolved
    elif any(map(is_solution, solved.cells)):
        downloads = {"Download with solutions": solved_file, "Without solutions": unsolved_file}
    else:
        downloads = {"Download the notebook": solved_file}

    _offer(solved, solved_file, out)
    if unsolved_file in downloads.values():
        _offer(unsolved, unsolved_file, out)
    if repository():
        write_text(out / "_launch" / solved_file, nbformat.writes(launched))
    context["body"] = context["body"].replace("</h1>", f"</h1>{buttons(name, downloads)}", 1)


def write_binder_files(app: Sphinx) -> None:
    url = repository()
    if url:
        cpu_torch = "--extra-index-url https://download.pytorch.org/whl/cpu\ntorch"
        folder = Path(app.outdir, "_launch")
        write_text(folder / "requirements.txt", f"{cpu_torch}\n{_requirement(url)}\n")
        write_text(folder / "runtime.txt", "python-3.11\n")


def setup(app: Sphinx) -> dict[str, bool]:
    app.connect("builder-inited", write_binder_files)
    app.connect("html-page-context", add_buttons)
    return {"parallel_read_safe": True}
