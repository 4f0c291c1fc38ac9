"""Every chapter keeps to the form that book/contributing.md describes."""

import ast
import codeop
import re
from collections import Counter
from itertools import pairwise
from pathlib import Path

import nbformat
import pytest
import yaml

from companion import __version__
from companion.book import outline

ROOT = Path(__file__).parents[2]
# test_notebooks.py holds each reference to its source. The references also show what is displayed.
NOTEBOOKS = {p.stem: nbformat.read(p, as_version=4) for p in sorted(ROOT.glob("notebooks/*.ipynb"))}
each_notebook = pytest.mark.parametrize("name", NOTEBOOKS)
SHEETS = [name for name in NOTEBOOKS if name.startswith("problems_")]
CHAPTERS = [name for name in NOTEBOOKS if name not in ("errata", "hard_labels", *SHEETS)]
each_chapter = pytest.mark.parametrize("name", CHAPTERS)


def tagged(cell, tag):
    return tag in cell.metadata.get("tags", [])


def code(name):
    return [cell for cell in NOTEBOOKS[name].cells if cell.cell_type == "code"]


@each_chapter
def test_chapter_opens_with_goals_and_ends_with_a_take_away_exercises_and_reading(name):
    cells, boxes = NOTEBOOKS[name].cells, outline.boxes(NOTEBOOKS[name])
    kinds = Counter(box.kind for box in boxes)
    assert boxes[0].kind == "Goals" and boxes[0].body.count("\n- ") >= 2
    assert kinds["Take-away"] == 1 and 2 <= kinds["Exercise"] <= 3
    assert kinds["Typo"] == 0, "typos belong in the errata"
    assert "bibliography.md#" in cells[-1].source.partition("## Further reading")[2]


@each_chapter
def test_each_exercise_is_solved_in_prose_and_then_in_code(name):
    cells = NOTEBOOKS[name].cells
    starts = [i for i, cell in enumerate(cells) if "> **Exercise" in cell.source]
    assert len(starts) == sum(box.kind == "Exercise" for box in outline.boxes(NOTEBOOKS[name]))
    for prose, program in (cells[i + 1 : i + 3] for i in starts):
        assert tagged(prose, "solution") and prose.source.startswith("**Solution.**")
        assert tagged(program, "solution") and program.cell_type == "code"
        assert len(prose.source.split()) > 15
        assert not re.search(r"^\s*#", program.source, re.MULTILINE), "explain in the prose"


@each_notebook
def test_each_figure_and_table_is_followed_by_its_caption(name):
    def displays(cell):
        if cell.cell_type != "code":
            return False
        shown = any("data" in output for output in cell.outputs)
        last = ast.parse(cell.source).body[-1]
        # The reference leaves out what depends on the processor, so there the code must tell.
        value = isinstance(last, ast.Expr) and not ast.unparse(last).startswith(
            ("print", "np.test")
        )
        return shown or (tagged(cell, "nbval-ignore-output") and value)

    cells = [*NOTEBOOKS[name].cells, nbformat.v4.new_markdown_cell()]
    bare = [
        cell.source.splitlines()[-1]
        for cell, after in pairwise(cells)
        if displays(cell) and not after.source.startswith(("> **Figure", "> **Table"))
    ]
    assert bare == []


@each_notebook
def test_boxes_are_understood_and_have_anchors_of_their_own(name):
    boxes = outline.boxes(NOTEBOOKS[name])
    anchors = Counter(box.anchor for box in boxes)
    assert [anchor for anchor, count in anchors.items() if count > 1] == []
    leads = sum(len(re.findall(r"(?:\A|\n\n)> \*\*", c.source)) for c in NOTEBOOKS[name].cells)
    assert leads == len(boxes), "a bold lead is not of the form 'Kind 1 (Name).'"


@each_notebook
def test_no_cell_warns(name):
    outputs = [output for cell in code(name) for output in cell.outputs]
    assert [output.text for output in outputs if output.get("name") == "stderr"] == []


@each_notebook
def test_code_fits_the_page(name):
    cells = [cell for cell in code(name) if not tagged(cell, "parameters")]
    assert [line for cell in cells for line in cell.source.splitlines() if len(line) > 79] == []


@pytest.mark.parametrize("name", [name for name in NOTEBOOKS if name not in SHEETS])
def test_each_parameters_help_gives_the_range_that_is_enforced(name):
    helps = {key: text for key, _, text in outline.parameters(NOTEBOOKS[name])}
    calls = [
        node for node in ast.walk(ast.parse(code(name)[1].source)) if isinstance(node, ast.Call)
    ]
    check = next(call for call in calls if ast.unparse(call.func) == "check_parameters")
    missing = {}
    for rule in (keyword for keyword in check.keywords if keyword.arg):
        text = re.sub(r"(?<=\d),(?=\d{3}\b)", "", helps[rule.arg])
        numbers = [float(n) for n in re.findall(r"-?\d+(?:\.\d+)?(?:e-?\d+)?", text)]
        for value in (node.value for node in ast.walk(rule) if isinstance(node, ast.Constant)):
            if not (value in text if isinstance(value, str) else value in [*numbers, None]):
                missing[rule.arg] = value
    assert missing == {}


def test_the_contents_list_every_page_under_a_name_of_its_own():
    toc = yaml.safe_load((ROOT / "_toc.yml").read_text())
    titles = {f"chapters/{name}": outline.title(notebook) for name, notebook in NOTEBOOKS.items()}
    for path in [ROOT / "CHANGELOG.md", *ROOT.glob("book/*.md")]:
        page = path.relative_to(ROOT).with_suffix("").as_posix()
        titles[page] = path.read_text("utf-8").partition("\n")[0].lstrip("# ")
    listed = [entry["file"] for part in toc["parts"] for entry in part["chapters"]]
    assert sorted([toc["root"], *listed]) == sorted(titles)
    names = [name.lower() for name in [*titles.values(), *(p["caption"] for p in toc["parts"])]]
    assert len(set(names)) == len(names)
    assert not any(name[0].isdigit() for name in names), "the contents number the chapters"


def test_a_link_named_for_a_chapters_number_leads_to_that_chapter():
    parts = yaml.safe_load((ROOT / "_toc.yml").read_text())["parts"]
    files = [entry["file"] for part in parts if part.get("numbered") for entry in part["chapters"]]
    pages = [*ROOT.glob("book/*.md"), *ROOT.glob("notebooks/*.py")]
    text = "".join(path.read_text("utf-8") for path in pages)
    links = re.findall(r"\[Chapter (\d+)\]\((?:\.\./chapters/)?(\w+)\.ipynb", text)
    assert (
        links and [(n, name) for n, name in links if files[int(n) - 1] != f"chapters/{name}"] == []
    )


def unfinished_blocks(text):
    """The lines that would be typed at the prompt while it still waits for the end of a block."""
    typed = []
    for line in map(str.strip, text.splitlines()):
        if line.startswith(">>> "):
            if typed and codeop.compile_command("\n".join(typed)) is None:
                yield line
            typed = [line[4:]]
        elif typed and (line == "..." or line.startswith("... ")):
            typed.append(line[4:])
        elif typed:
            if line and line != '"""' and codeop.compile_command("\n".join(typed)) is None:
                yield line
            typed = []


def test_every_example_can_be_typed_at_the_prompt():
    assert list(unfinished_blocks(">>> def f():\n...     pass\n>>> f()")) == [">>> f()"]
    assert list(unfinished_blocks(">>> def f():\n...     pass\n...\n>>> f()")) == []
    paths = [*ROOT.glob("companion/**/*.py"), *ROOT.glob("book/*.md"), *ROOT.glob("book/**/*.inc")]
    found = [
        f"{path.relative_to(ROOT)}: {line}"
        for path in paths
        for line in unfinished_blocks(path.read_text("utf-8"))
    ]
    assert not found, "a bare `...` must end the block before:\n" + "\n".join(found)


def test_the_citation_puts_the_paper_first_and_names_this_version():
    citation = yaml.safe_load((ROOT / "CITATION.cff").read_text())
    page = (ROOT / "book/citing.md").read_text()
    assert citation["preferred-citation"]["url"].endswith("2507.21670")
    assert citation["version"] == __version__
    assert page.index("2507.21670") < page.index(f"Version {__version__}")
