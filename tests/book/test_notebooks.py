"""What nbval cannot see: that the references are real, and that the book holds the whole paper."""

import ast
import os
import pkgutil
import shutil
import subprocess
import sys
from pathlib import Path

import nbformat
import pytest

from companion import parameters
from companion.book import outline
from companion.book.execution import read_source

ROOT = Path(__file__).parents[2]
NOTEBOOKS = {path.stem: read_source(path) for path in sorted(ROOT.glob("notebooks/*.py"))}
BOXES = [box for notebook in NOTEBOOKS.values() for box in outline.boxes(notebook)]
each_notebook = pytest.mark.parametrize("name", NOTEBOOKS)


@each_notebook
def test_reference_is_executed_and_matches_its_source(name):
    reference = nbformat.read(ROOT / "notebooks" / f"{name}.ipynb", as_version=4)

    def content(notebook):
        return [(c.cell_type, c.source, c.metadata.get("tags") or []) for c in notebook.cells]

    assert content(reference) == content(NOTEBOOKS[name]), "run make references"
    code = [cell for cell in reference.cells if cell.cell_type == "code"]
    assert [cell.execution_count for cell in code] == list(range(1, len(code) + 1))
    outputs = [output for cell in code for output in cell.outputs]
    assert any(output.get("name") == "stdout" for output in outputs)
    assert all(set(output.get("data", ())) <= {"text/plain"} for output in outputs)


@pytest.mark.parametrize("name", [name for name in NOTEBOOKS if not name.startswith("problems_")])
def test_parameters_are_documented_and_checked_at_once(name):
    first, second = [cell for cell in NOTEBOOKS[name].cells if cell.cell_type == "code"][:2]
    assert "parameters" in first.metadata["tags"] and "check_parameters(" in second.source
    assert len(outline.parameters(NOTEBOOKS[name])) == len(ast.parse(first.source).body) > 0


def test_every_numbered_item_of_the_paper_appears_once():
    found = sorted((b.kind, int(b.number)) for b in BOXES if b.kind in outline.PAPER and b.number)
    assert found == sorted((k, n + 1) for k, count in outline.PAPER.items() for n in range(count))


def test_every_equation_of_the_paper_is_displayed_once():
    tags = [tag for notebook in NOTEBOOKS.values() for tag, _ in outline.equations(notebook)]
    numbers = [tag.rstrip("abcde") for tag in tags]
    assert {tag for tag in tags if tags.count(tag) > 1} == set()
    assert {tag for tag in tags if tag.isdigit() and numbers.count(tag) > 1} == set()
    assert set(map(int, numbers)) == set(range(1, outline.EQUATIONS + 1))


def test_every_definition_and_result_is_followed_by_an_assertion():
    assert [box.anchor for box in BOXES if box.kind in outline.CHECKED and not box.checked] == []


def test_every_name_that_the_map_gives_exists():
    names = {name for box in BOXES for name in box.names}
    assert names and all(pkgutil.resolve_name(name) is not None for name in names)


def test_a_two_percent_error_in_the_posterior_bounds_fails_nbval(tmp_path):
    ignored = shutil.ignore_patterns("data", "stored")
    shutil.copytree(ROOT / "companion", tmp_path / "companion", ignore=ignored)
    shutil.copy(ROOT / "conftest.py", tmp_path)
    reference = nbformat.read(ROOT / "notebooks/gaussians.ipynb", as_version=4)
    # The slider takes most of the time, and shows no posterior.
    reference.cells = [cell for cell in reference.cells if "slider(" not in cell.source]
    nbformat.write(reference, tmp_path / "gaussians.ipynb")
    source = tmp_path / "companion/bounds/_ratio_bounds.py"
    # Outward, so that no assertion that the truth lies inside can be what notices.
    planted = source.read_text().replace("return low.T, high.T", "return low.T, 1.02 * high.T")
    assert planted != source.read_text()
    source.write_text(planted)
    command = [
        sys.executable,
        "-m",
        "pytest",
        "-x",
        "--nbval",
        "--nbval-current-env",
        "gaussians.ipynb",
    ]
    env = os.environ | {"PYTHONPATH": str(tmp_path)}
    result = subprocess.run(command, cwd=tmp_path, env=env, capture_output=True, text=True)
    assert result.returncode == 1 and "true posterior" in result.stdout
    assert "Cell outputs differ" in result.stdout


def test_papermill_refuses_a_mistyped_parameter(tmp_path):
    command = [sys.executable, "-m", "papermill", ROOT / "notebooks/gaussians.ipynb", "out.ipynb"]
    env = os.environ | {"PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"}
    result = subprocess.run(
        [*command, "-p", "sead", "1"], cwd=tmp_path, env=env, capture_output=True, text=True
    )
    assert result.returncode and "Did you mean seed?" in result.stderr


@pytest.mark.parametrize(
    ("rule", "value"),
    [
        *[(parameters.integer(0, 9), value) for value in (-1, 10, 1.5, "1", True, None)],
        *[(parameters.number(0), value) for value in (-1, float("nan"), float("inf"), "1")],
        (parameters.choice("a", "b"), "c"),
        (parameters.optional_path, 1.5),
        (parameters.optional_path, 2024_01),
    ],
)
def test_a_bad_value_is_refused_by_name(rule, value):
    with pytest.raises(ValueError, match="Bad parameter size="):
        parameters.check_parameters({"size": value}, size=rule)
