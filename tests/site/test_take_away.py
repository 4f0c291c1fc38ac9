"""The book away from its pages: as notebooks, and on Colab and Binder."""

import ast
import importlib.util
import os
import re
import subprocess
import sys
from pathlib import Path

import nbformat
import pytest
from bs4 import BeautifulSoup

from companion.book.handouts import with_links_to_site

pytestmark = pytest.mark.site
ROOT = Path(__file__).parents[2]
SITE = ROOT / "_build/html"


def cells(path):
    notebook = nbformat.read(path, as_version=4)
    nbformat.validate(notebook)
    assert notebook.metadata.kernelspec.name == "python3"
    return [cell for cell in notebook.cells if cell.id not in ("needs", "install")]


def code(path, solutions=True):
    kept = [c for c in cells(path) if solutions or "solution" not in c.metadata.get("tags", [])]
    return [c.source for c in kept if c.cell_type == "code" and c.source != "# Your solution"]


def test_both_downloads_work_from_disk(visit):
    page = visit("chapters/gaussians.html")
    for button, name in zip(
        page.locator("a[download]").all(), ["gaussians", "gaussians-exercises"], strict=True
    ):
        with page.expect_download() as started:
            button.click()
        assert started.value.suggested_filename == f"{name}.ipynb"
        assert cells(started.value.path()) == cells(SITE / f"_sources/chapters/{name}.ipynb")
    assert page.url.endswith("gaussians.html")


@pytest.mark.parametrize("source", sorted(ROOT.glob("notebooks/*.ipynb")), ids=lambda p: p.stem)
def test_downloads_hold_the_code_that_nbval_runs(source):
    assert code(SITE / "_sources/chapters" / source.name) == code(source)
    if "**Solution" in source.read_text(encoding="utf-8"):
        unsolved = SITE / f"_sources/chapters/{source.stem}-exercises.ipynb"
        assert code(unsolved) == code(source, solutions=False) != code(source)
        assert "**Solution" not in unsolved.read_text(encoding="utf-8")


def test_no_chapter_needs_a_name_from_its_solutions():
    unsolved = list(SITE.glob("_sources/chapters/*-exercises.ipynb"))
    command = [sys.executable, "-m", "ruff", "check", "--isolated", "--select", "F821", *unsolved]
    result = subprocess.run(command, capture_output=True, text=True)
    assert unsolved and result.returncode == 0, result.stdout


def test_there_are_launch_buttons_exactly_if_the_repository_is_known():
    page = BeautifulSoup((SITE / "chapters/mnist.html").read_text("utf-8"), "html.parser")
    known = bool(os.environ.get("COMPANION_REPOSITORY"))
    assert len(page.select("a[href*='colab.research'], a[href*='mybinder']")) == 2 * known


@pytest.fixture
def downloads(monkeypatch):
    monkeypatch.syspath_prepend(ROOT / "book/_hooks")
    for name in ("COMPANION_REPOSITORY", "COMPANION_SITE"):
        monkeypatch.delenv(name, raising=False)
    return importlib.import_module("companion_downloads")


def test_each_download_says_what_to_install_and_has_no_link_that_needs_the_book():
    paths = list(SITE.glob("_sources/chapters/*.ipynb"))
    assert paths
    for path in paths:
        notebook = nbformat.read(path, as_version=4)
        assert "needs the book's package `companion`" in notebook.cells[0].source
        text = "\n".join(cell.source for cell in notebook.cells if cell.cell_type == "markdown")
        assert not re.findall(r"\]\((?!https?:)(?:#|\S+\.(?:ipynb|md))\S*", text), path.name


def test_a_download_that_does_not_ask_for_torch_imports_none():
    light = [
        path
        for path in SITE.glob("_sources/chapters/*.ipynb")
        if "and torch" not in nbformat.read(path, as_version=4).cells[0].source
    ]
    assert {"gaussians", "hard_labels"} <= {path.stem for path in light}
    statements = [node for path in light for cell in code(path) for node in ast.parse(cell).body]
    imports = {ast.unparse(s) for s in statements if isinstance(s, ast.Import | ast.ImportFrom)}
    program = "\n".join([*imports, "import sys", "sys.exit('torch' in sys.modules)"])
    assert subprocess.run([sys.executable, "-c", program]).returncode == 0


def test_without_a_repository_the_first_cell_gives_the_command(downloads):
    assert "`pip install . torch`" in downloads.opening_cells("mnist", True)[0].source
    assert "`pip install .`" in downloads.opening_cells("gaussians", False)[0].source


def test_links_lead_to_the_site_if_it_is_known(downloads, monkeypatch):
    text = "[a\nb](links.ipynb#eq.-1), [$[0, 1]$](../book/map.md), [c](#goals), [d](https://x.org/a.md)"
    anchors = {"chapters/links": {"eq.-1": "eq-1"}}
    plain = with_links_to_site(text, "mnist", anchors)
    assert plain == "a\nb, $[0, 1]$, c, [d](https://x.org/a.md)"
    monkeypatch.setenv("COMPANION_REPOSITORY", "https://github.com/Owner/name.git")
    assert re.findall(r"\]\((.+?)\)", with_links_to_site(text, "mnist", anchors)) == [
        "https://owner.github.io/name/chapters/links.html#eq-1",
        "https://owner.github.io/name/book/map.html",
        "https://owner.github.io/name/chapters/mnist.html#goals",
        "https://x.org/a.md",
    ]
    monkeypatch.setenv("COMPANION_SITE", "https://example.org/book/")
    assert "(https://example.org/book/book/map.html)" in with_links_to_site(text, "a", {})


def test_the_first_cell_installs_the_package_only_where_it_is_missing(downloads, monkeypatch):
    monkeypatch.setenv("GITHUB_SHA", "abc123")
    monkeypatch.setenv("COMPANION_REPOSITORY", "https://github.com/owner/name")
    first = downloads.opening_cells("mnist", needs_torch=True)[-1].source
    installed = []
    monkeypatch.setattr(subprocess, "run", lambda command, check: installed.append(command[-1]))
    exec(first, {})
    assert installed == []
    with monkeypatch.context() as bare:
        bare.setattr(importlib.util, "find_spec", lambda name: None)
        exec(first, {})
    assert installed == ["git+https://github.com/owner/name@abc123", "torch"]
