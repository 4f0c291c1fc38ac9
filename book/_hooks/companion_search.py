"""Sphinx hook: list the chapters, boxes, equations and versions, for search.js."""

import json
import re
from collections.abc import Iterator
from dataclasses import asdict, dataclass
from pathlib import Path

from companion_boxes import Labels
from companion_chapters import chapter_numbers, notebooks
from companion_pages import equation_homes
from sphinx.application import Sphinx
from sphinx.environment import BuildEnvironment

from companion._shared.files import write_text
from companion.book import outline

_CHANGELOG = "CHANGELOG"


@dataclass(frozen=True)
class Item:
    """Something that a reader may ask for by its label, such as "Lemma 2", or by its name."""

    label: str
    name: str
    page: str
    anchor: str = ""


def items(root: Path) -> Iterator[Item]:
    book = notebooks(root)
    for name, notebook in book.items():
        page = f"chapters/{name}"
        chapter = chapter_numbers(root).get(name)
        yield Item(f"Chapter {chapter}" if chapter else "", outline.title(notebook), page)
        labels = Labels(chapter)
        for box in outline.boxes(notebook):
            label = labels.next(box)
            if box.title or box.number:
                without_markup = re.sub(r"[$`\\]", "", box.title or "")
                yield Item(label, without_markup, page, box.anchor)
    for tag, home in equation_homes(book).items():
        yield Item(f"Eq. {tag}", "", f"chapters/{home.notebook}", f"eq-{tag}")
    for number, (subject, name) in outline.SECTIONS.items():
        yield Item(f"Section {number}", subject, f"chapters/{name}")


def versions(env: BuildEnvironment) -> Iterator[Item]:
    """The changelog's headings, such as "0.4.0". Sphinx's own search ignores numbers."""
    for _, anchor, heading in env.metadata[_CHANGELOG].get("myst_slugs", {}).values():
        version = re.match(r"\d+(\.\d+)+", heading)
        if version:
            yield Item(f"Version {version[0]}", "", _CHANGELOG, anchor)


def write_items(app: Sphinx, env: BuildEnvironment) -> None:
    found = [*items(Path(app.srcdir)), *versions(env)]
    listed = json.dumps([asdict(item) for item in found])
    write_text(Path(app.outdir, "_static", "items.js"), f"const bookItems = {listed};\n")


def setup(app: Sphinx) -> dict[str, bool]:
    app.add_js_file("items.js")
    app.connect("env-updated", write_items)
    return {"parallel_read_safe": True}
