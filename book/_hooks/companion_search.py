"""Sphinx hook: list the chapters, boxes, equations and the paper's sections, for search.js."""

import json
import re
from collections.abc import Iterator
from dataclasses import asdict, dataclass
from pathlib import Path

from companion_boxes import Labels
from companion_chapters import chapter_numbers, notebooks
from companion_pages import equation_homes
from sphinx.application import Sphinx

from companion._shared.files import write_text
from companion.book import outline


@dataclass(frozen=True)
class Item:
    """Something that a reader may ask for by its label, such as "Lemma 2", or by its name."""

    label: str
    name: str
    notebook: str
    anchor: str = ""


def items(root: Path) -> Iterator[Item]:
    book = notebooks(root)
    for name, notebook in book.items():
        chapter = chapter_numbers(root).get(name)
        yield Item(f"Chapter {chapter}" if chapter else "", outline.title(notebook), name)
        labels = Labels(chapter)
        for box in outline.boxes(notebook):
            label = labels.next(box)
            if box.title or box.number:
                without_markup = re.sub(r"[$`\\]", "", box.title or "")
                yield Item(label, without_markup, name, box.anchor)
    for tag, home in equation_homes(book).items():
        yield Item(f"Eq. {tag}", "", home.notebook, f"eq-{tag}")
    for number, (subject, name) in outline.SECTIONS.items():
        yield Item(f"Section {number}", subject, name)


def write_items(app: Sphinx) -> None:
    listed = json.dumps([asdict(item) for item in items(Path(app.srcdir))])
    write_text(Path(app.outdir, "_static", "items.js"), f"const bookItems = {listed};\n")
    app.add_js_file("items.js")


def setup(app: Sphinx) -> dict[str, bool]:
    app.connect("builder-inited", write_items)
    return {"parallel_read_safe": True}
