"""The map and the table of parameters, generated from the executed notebooks, as Markdown."""

from collections.abc import Iterable, Iterator, Sequence
from string import ascii_lowercase
from typing import NamedTuple

from nbformat import NotebookNode
from sphinx.util.logging import getLogger

from companion.book import outline

#: The executed notebooks, by name.
Notebooks = dict[str, NotebookNode]
#: More of the package's names than this would crowd a row of the map.
_NAMES_IN_A_ROW = 3
#: The notebook that lists the errata.
ERRATA = "errata"
_log = getLogger(__name__)


class Home(NamedTuple):
    """Where an equation is displayed."""

    notebook: str
    heading: str


def table(header: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    """A Markdown table."""
    lines = []
    for row in [header, ["---"] * len(header), *rows]:
        cells = [cell.replace("|", r"\|") for cell in row]
        lines.append(f"| {' | '.join(cells)} |\n")
    return "".join(lines) + "\n"


def link(text: str, notebook: str, anchor: str = "") -> str:
    """A Markdown link from a page in book/ to a notebook."""
    fragment = f"#{anchor}" if anchor else ""
    return f"[{text}](../chapters/{notebook}.ipynb{fragment})"


def without_letter(tag: str) -> str:
    """The number of the equation that a part such as 45e belongs to."""
    return tag.rstrip(ascii_lowercase)


def equation_homes(notebooks: Notebooks) -> dict[str, Home]:
    """The home of each equation, by its tag. A number stands for its first part too."""
    homes: dict[str, Home] = {}
    for name, notebook in notebooks.items():
        for equation in outline.equations(notebook):
            homes.setdefault(equation.tag, Home(name, equation.heading))
    for tag in sorted(homes):
        homes.setdefault(without_letter(tag), homes[tag])
    return homes


def item_addresses(notebooks: Notebooks) -> dict[str, str]:
    """Where each of the paper's items, equations and sections is, as seen from a chapter."""
    addresses = {}
    for name, box in _boxes(notebooks):
        if box.kind in outline.PAPER and box.number:
            addresses[f"{box.kind} {box.number}"] = f"{name}.html#{box.anchor}"
    for tag, home in equation_homes(notebooks).items():
        addresses[f"Eq. {tag}"] = f"{home.notebook}.html#eq-{tag}"
    for number, (_, name) in outline.SECTIONS.items():
        addresses[f"Section {number}"] = f"{name}.html"
    return addresses


def _errata_on(item: str, notebooks: Notebooks) -> str:
    """A link in brackets for each erratum on an item, or on a lettered part of it."""
    links = [
        link(box.kind.lower(), ERRATA, box.anchor)
        for box in outline.boxes(notebooks[ERRATA])
        if box.corrects and without_letter(box.corrects) == item
    ]
    return f" ({', '.join(links)})" if links else ""


def paper_map(notebooks: Notebooks) -> str:
    """Where the book has each item, equation and section of the paper, and what it adds."""
    return (
        "## The paper's numbered items\n\n"
        + table(["Item", "Chapter", "In the package"], _item_rows(notebooks))
        + "## The paper's equations\n\n"
        + table(["Equation", "Chapter", "Section"], _equation_rows(notebooks))
        + "## The paper's sections\n\n"
        + table(["Section", "Subject", "Chapter"], _section_rows(notebooks))
        + "## Beyond the paper\n\n"
        + table(["Result", "Chapter", "In the package"], _rows_beyond(notebooks))
    )


def _boxes(notebooks: Notebooks) -> list[tuple[str, outline.Box]]:
    return [(name, box) for name, notebook in notebooks.items() for box in outline.boxes(notebook)]


def _box_row(label: str, box: outline.Box, name: str, notebooks: Notebooks) -> list[str]:
    code = [f"{{py:obj}}`~{path}`" for path in box.names[:_NAMES_IN_A_ROW]]
    errata = _errata_on(f"{box.kind} {box.number}", notebooks)
    return [link(label, name, box.anchor) + errata, outline.title(notebooks[name]), ", ".join(code)]


def _item_rows(notebooks: Notebooks) -> Iterator[list[str]]:
    found = {f"{box.kind} {box.number}": (name, box) for name, box in _boxes(notebooks)}
    for kind, count in outline.PAPER.items():
        for number in range(1, count + 1):
            item = f"{kind} {number}"
            if item not in found:
                _log.warning(f"no notebook holds the paper's {item}")
                continue
            name, box = found[item]
            label = f"{item}: {box.title}" if box.title else item
            yield _box_row(label, box, name, notebooks)


def _equation_rows(notebooks: Notebooks) -> Iterator[list[str]]:
    homes = equation_homes(notebooks)
    for number in map(str, range(1, outline.EQUATIONS + 1)):
        if number not in homes:
            _log.warning(f"no notebook displays the paper's Eq. {number}")
            continue
        name, heading = homes[number]
        parts = [number + letter for letter in ascii_lowercase if number + letter in homes]
        label = f"Eqs. {', '.join(parts)}" if len(parts) > 1 else f"Eq. {number}"
        label += _errata_on(f"Eq. {number}", notebooks)
        yield [label, link(outline.title(notebooks[name]), name), heading]


def _section_rows(notebooks: Notebooks) -> Iterator[list[str]]:
    for number, (subject, name) in outline.SECTIONS.items():
        label = link(f"Section {number}", name) + _errata_on(f"Section {number}", notebooks)
        yield [label, subject, outline.title(notebooks[name])]


def _rows_beyond(notebooks: Notebooks) -> Iterator[list[str]]:
    for name, box in _boxes(notebooks):
        if box.kind == outline.BEYOND:
            yield _box_row(str(box.title), box, name, notebooks)


def parameters(notebooks: Notebooks) -> str:
    """A table of each notebook's parameters."""
    sections = []
    for name, notebook in notebooks.items():
        rows = [
            [f"`{parameter.name}`", f"`{parameter.default}`", parameter.help]
            for parameter in outline.parameters(notebook)
        ]
        if not rows:
            continue
        sections.append(f"### `{name}`\n\n{link(outline.title(notebook), name)}\n\n")
        sections.append(table(["Parameter", "Default", "Meaning and range"], rows))
    return "".join(sections)
