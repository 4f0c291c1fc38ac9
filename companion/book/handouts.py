"""The notebooks that a reader takes away: to download, or to fill in with ``companion problems``.

This module needs none of the book's tools but nbformat, which comes with JupyterLab.
"""

import copy
import posixpath
import re
from itertools import groupby
from pathlib import Path

import nbformat
from nbformat import NotebookNode
from nbformat.v4 import new_code_cell

from companion._shared.files import make_folder, write_text
from companion.book.outline import boxes, code_cells, is_solution
from companion.book.places import site_url, sources

#: A Markdown link within the book.
_LINK = re.compile(
    r"""
    \[(?P<words>(?:[^\[\]]|\[[^\[\]]*\])+)\]     # the words, which may hold brackets
    \((?=[\w.\#])
      (?:(?P<page>[\w./-]+)\.(?:ipynb|md))?      # another page, unless it is this one
      (?:\#(?P<slug>[^\s)]+))?
    \)
    """,
    re.VERBOSE,
)

#: For each page of the book, the HTML id of each anchor as the Markdown spells it.
Anchors = dict[str, dict[str, str]]


def with_links_to_site(markdown: str, name: str, anchors: Anchors) -> str:
    """A chapter's text with its links led to the site, or as plain words if there is no site.

    Away from the book the other chapters are missing, and no box or equation has its anchor.
    """
    site = site_url()

    def rewrite(link: re.Match[str]) -> str:
        if not (link["page"] or link["slug"]):
            return link[0]
        if site is None:
            return link["words"]
        page = posixpath.normpath(f"chapters/{link['page'] or name}")
        address = f"{site}/{page}.html"
        if link["slug"]:
            address += "#" + anchors.get(page, {}).get(link["slug"], link["slug"])
        return f"[{link['words']}]({address})"

    return _LINK.sub(rewrite, markdown)


def standing_alone(chapter: NotebookNode, name: str, anchors: Anchors) -> NotebookNode:
    """A copy with no link that needs the book around it, and no record of the build."""
    notebook = copy.deepcopy(chapter)
    notebook.metadata.pop("companion", None)
    for cell in notebook.cells:
        if cell.cell_type == "markdown":
            cell.source = with_links_to_site(cell.source, name, anchors)
    return notebook


def without_outputs(solved: NotebookNode) -> NotebookNode:
    notebook = copy.deepcopy(solved)
    for cell in code_cells(notebook):
        cell.outputs = []
        cell.execution_count = None
    return notebook


def has_problems(notebook: NotebookNode) -> bool:
    return any(box.kind == "Problem" for box in boxes(notebook))


def without_solutions(solved: NotebookNode) -> NotebookNode:
    """The chapter, not yet run. An exercise gets an empty cell; a problem has its own blank."""
    notebook = without_outputs(solved)
    cells: list[NotebookNode] = []
    for solution, run in groupby(notebook.cells, is_solution):
        if not solution:
            cells += run
        elif not has_problems(solved):
            cells.append(new_code_cell("# Your solution", id=next(run).id))
    notebook.cells = cells
    return notebook


def write_problems(out: Path) -> None:
    """Write each sheet of problems, without its solutions. A sheet that is there is left alone."""
    out = make_folder(out, "--out")
    for path in sorted(sources().glob("notebooks/problems_*.ipynb")):
        target = out / path.name
        if target.exists():
            print(f"Kept your {target}")
            continue
        sheet = standing_alone(nbformat.read(path, as_version=4), path.stem, anchors={})
        write_text(target, nbformat.writes(without_solutions(sheet)))
        print(f"Wrote {target}")
