"""Refresh the text-only ``.ipynb`` references that nbval compares against (``make references``)."""

import base64
import copy
import re
import shutil
import sys
from pathlib import Path

import nbformat
from nbformat import NotebookNode

from companion._shared.files import write_text
from companion.book.cache import execute_cached
from companion.book.execution import NotebookError
from companion.book.outline import has_tag


def as_reference(executed: NotebookNode) -> NotebookNode:
    """A copy that keeps only the text that another machine must reproduce."""
    notebook = copy.deepcopy(executed)
    notebook.metadata.pop("companion", None)
    notebook.metadata["language_info"] = {"name": "python", "pygments_lexer": "ipython3"}
    for cell in notebook.cells:
        if has_tag(cell, "nbval-ignore-output"):
            cell.outputs = []
        elif cell.cell_type == "code":
            cell.outputs = _as_text(cell.outputs)
    return notebook


def _as_text(outputs: list[NotebookNode]) -> list[NotebookNode]:
    """Each output's plain text. A stream's pieces are joined, as its cuts depend on timing."""
    kept: list[NotebookNode] = []
    for output in outputs:
        follows_same_stream = bool(kept) and kept[-1].get("name") == output.get("name")
        if "data" in output:
            output.data = {"text/plain": output.data.get("text/plain", "")}
            output.metadata = {}
            kept.append(output)
        elif follows_same_stream:
            kept[-1].text += output.text
        else:
            kept.append(output)
    return kept


def _save_figures(notebook: NotebookNode, folder: Path) -> None:
    """Save each figure, and each slider's middle frame, for the author to look at."""
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir(parents=True)
    for cell in notebook.cells:
        for output in cell.get("outputs", []):
            data = output.get("data", {})
            frames = re.findall(r'image/webp;base64,([^"]+)', data.get("text/html", ""))
            if "image/png" in data:
                (folder / f"{cell.id}.png").write_bytes(base64.b64decode(data["image/png"]))
            elif frames:
                middle = frames[len(frames) // 2]
                (folder / f"{cell.id}.webp").write_bytes(base64.b64decode(middle))


def main(names: list[str]) -> None:
    """Refresh the named notebooks of the checkout in the current folder, or all of them."""
    sources = [Path("notebooks", f"{name}.py") for name in names]
    if not sources:
        sources = sorted(Path("notebooks").glob("*.py"))
    try:
        done = execute_cached(sources, Path("_build/executed"))
    except (NotebookError, FileNotFoundError) as error:
        sys.exit(str(error))
    for name, executed in done.items():
        write_text(f"notebooks/{name}.ipynb", nbformat.writes(as_reference(executed)) + "\n")
        _save_figures(executed, Path("_build/figures", name))


if __name__ == "__main__":
    main(sys.argv[1:])
