"""The times on the landing page and in the syllabus add up, and fit the reading that they name."""

import re
from pathlib import Path

import nbformat
import pytest
import yaml
from myst_parser.mdit_to_docutils.base import default_slugify

ROOT = Path(__file__).parents[2]
LANDING = (ROOT / "book/index.md").read_text("utf-8")
SYLLABUS = (ROOT / "book/syllabus.md").read_text("utf-8")
LINK = re.compile(r"\]\(\.\./chapters/(\w+)\.ipynb(?:#([\w-]+))?\)")


def section(page, heading):
    return re.split(r"\n#+ ", page.split(f"# {heading}\n")[1])[0]


def minutes_to_read(name, anchor=""):
    """By the syllabus's rates: a figure, a section, or a whole chapter up to its exercises."""
    if anchor.startswith(("figure-", "table-")):
        return 1
    cells = nbformat.read(ROOT / f"notebooks/{name}.ipynb", as_version=4).cells
    text = "\n".join(cell.source for cell in cells if cell.cell_type == "markdown")
    text = text.partition("\n## Exercises")[0]
    if anchor:
        parts = text.split("\n## ")
        text = {default_slugify(part.partition("\n")[0]): part for part in parts}[anchor]
    figures = len(re.findall(r"^> \*\*(?:Figure|Table)", text, re.MULTILINE))
    prose, formulas = re.subn(r"\$\$.+?\$\$", "", text, flags=re.DOTALL)
    words = re.findall(r"(?:\$[^$]+\$|[^\s$>|])+", prose)
    return len(words) / 150 + figures + formulas / 2


@pytest.mark.parametrize(
    ("page", "heading", "total"),
    [(LANDING, "The ten-minute path", 10), (SYLLABUS, "An hour", 60)],
    ids=["ten minutes", "an hour"],
)
def test_a_path_takes_as_long_as_it_says(page, heading, total):
    steps = re.findall(r"\((\d+) minutes?\)\.((?:.|\n {3}(?!-))+)", section(page, heading))
    assert sum(int(stated) for stated, _ in steps) == total
    needed = [sum(minutes_to_read(*link) for link in LINK.findall(text)) for _, text in steps]
    assert sum(needed) <= 1.05 * total
    for (stated, text), minutes in zip(steps, needed, strict=True):
        assert 0.6 * int(stated) <= minutes <= 1.2 * int(stated), text


@pytest.mark.parametrize("number", [1, 2, 3])
def test_a_lecture_fills_its_90_minutes_and_each_stop_is_a_link(number):
    rows = re.findall(r"^\| (\d+) \|.+\|(.+)\|$", section(SYLLABUS, f"Lecture {number}"), re.M)
    assert sum(int(minutes) for minutes, _ in rows) == 90
    for _, material in rows:
        assert LINK.search(material)
        unlinked = re.sub(r"\[.+?\]\(.+?\)", "", material)
        assert not re.search(r"\d|as far as|section|rest of|[A-Z]", unlinked), material


def test_the_reading_course_covers_every_chapter_once_in_the_hours_that_it_gives():
    parts = yaml.safe_load((ROOT / "_toc.yml").read_text())["parts"]
    numbered = [part["chapters"] for part in parts if part.get("numbered")]
    chapters = [Path(entry["file"]).name for entries in numbered for entry in entries]
    weeks = re.findall(
        r"\((\d+) hours\)\.((?:.|\n {3}(?!-))+)", section(SYLLABUS, "A reading course")
    )
    read = []
    for hours, text in weeks:
        places = [chapters.index(name) for name, _ in LINK.findall(text)]
        names = chapters[min(places) : max(places) + 1]
        read += names
        reading = 3 * sum(map(minutes_to_read, names)) / 60
        assert 1.5 <= int(hours) - reading <= 4, text
    assert read == chapters
