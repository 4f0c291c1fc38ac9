"""What the notebooks hold: the paper's numbered items, its equations, and the parameters."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

from nbformat import NotebookNode

#: How many of each numbered item the paper has.
PAPER = {
    "Definition": 15,
    "Lemma": 2,
    "Corollary": 1,
    "Proposition": 4,
    "Construction": 2,
    "Remark": 8,
    "Conjecture": 1,
    "Algorithm": 1,
    "Figure": 8,
    "Table": 2,
}
#: How many equations the paper numbers. Some have lettered parts, such as 45e.
EQUATIONS = 50
#: The paper's sections: the subject of each, and the notebook that takes it up.
SECTIONS = {
    "1": ("Introduction", "gaussians"),
    "1.1": ("Conventions", "gaussians"),
    "2": ("Uncertainty in machine learning", "partitions"),
    "2.1": ("What a classifier is", "partitions"),
    "2.2": ("The sources of uncertainty", "budget"),
    "3": ("The mathematical tools", "partitions"),
    "3.1": ("Classifiers as sets", "partitions"),
    "3.2": ("Density ratios for two classes", "switching"),
    "4": ("Class switching for many classes", "multiclass"),
    "4.1": ("The Bayes classifier from pairs", "multiclass"),
    "4.2": ("Testing whether a classifier is Bayes", "consistency"),
    "4.2.1": ("Total probability", "consistency"),
    "4.2.2": ("Normalization", "normalization"),
    "4.2.3": ("Two classes again", "normalization"),
    "5": ("Examples", "gaussians"),
    "5.0.1": ("Examples of induced ratios", "consistency"),
    "5.1": ("Three Gaussian classes", "gaussians"),
    "5.2": ("Handwritten digits", "mnist"),
    "5.2.1": ("The network, its loss and its training", "losses"),
    "5.2.2": ("Consistency from intervals", "feasible"),
    "5.2.3": ("The results on the digits", "reproduce"),
    "6": ("Discussion", "normalization"),
    "6.1": ("Prevalence as a coordinate", "normalization"),
    "6.2": ("Homotopy, H-consistency and cross-entropy", "losses"),
    "6.3": ("Generative and discriminative learning", "normalization"),
    "6.4": ("Limits and open directions", "methods"),
}
#: The kinds of item that a computation must check.
CHECKED = ("Definition", "Lemma", "Corollary", "Proposition", "Construction", "Conjecture")

#: The kinds of box that correct the paper, the gravest first.
ERRATA = ("Erratum", "Typo", "Clarification")
#: The kinds of box that describe the output before them.
CAPTIONS = ("Figure", "Table")
BEYOND = "Beyond the paper"

_KINDS = "|".join([*PAPER, *ERRATA, BEYOND, "Goals", "Exercise", "Problem", "Take-away"])
_LEAD = re.compile(rf"(?P<kind>{_KINDS})(?: (?P<number>\d+))?(?: \((?P<title>.+)\))?\.")
_BOX = re.compile(
    r"""
    ^(?<!\S\n)                      # at the start of a paragraph
    >[ ]\*\*(?P<lead>(?s:.+?))\*\*  # a bold lead, which may run over lines
    (?P<body>.*(?:\n>.*)*)          # and the rest of the blockquote
    """,
    re.MULTILINE | re.VERBOSE,
)
_ITEM = re.compile(rf"(?:{'|'.join(PAPER)}|Eq\.|Section) \d+(?:\.\d+)*[a-z]?\b")
#: The paper's number in a displayed formula.
TAG = re.compile(r"\\tag\{(\d+[a-z]?)\}")
_PACKAGE_NAME = re.compile(r"`(companion(?:\.\w+){2,})")
_ASSERTION = re.compile(r"^\s*(assert |np\.testing\.)", re.MULTILINE)
_SECTION_START = re.compile(r"^## ", re.MULTILINE)
_HEADING_OR_TAG = re.compile(rf"^#+ (.+)$|{TAG.pattern}", re.MULTILINE)
_PARAMETER = re.compile(r"^(\w+)(?::.+?)? = (.+?)  # (.+)$", re.MULTILINE)


@dataclass
class Box:
    """A blockquote that opens with a bold lead, such as ``Definition 11 (Self-consistency).``

    Attributes
    ----------
    kind, number, title : str
        The parts of the lead. The last two may be None.
    body : str
        The Markdown inside the box, after the lead.
    names : tuple of str
        The package's names that the text gives in the box's stretch, up to the end of its section.
    checked : bool
        Whether any code in its stretch asserts anything.

    Notes
    -----
    A box's stretch is what follows its start, up to the next box. That of a definition or a result
    runs on past remarks and figures, up to the next definition or result.
    """

    kind: str
    number: str | None
    title: str | None
    body: str = ""
    names: tuple[str, ...] = ()
    checked: bool = False

    @property
    def anchor(self) -> str:
        """Its HTML id, such as ``definition-11`` or ``erratum-eq-45e``."""
        words = f"{self.kind} {self.number or self.title or ''}".lower()
        return re.sub(r"[^a-z0-9]+", "-", words).strip("-")

    @property
    def corrects(self) -> str | None:
        """For an erratum, the item of the paper that its title names, such as ``Eq. 45e``."""
        match = _ITEM.search(self.title or "")
        return match[0] if match and self.kind in ERRATA else None


class Equation(NamedTuple):
    """The paper's number for a displayed formula, and the heading that it stands under."""

    tag: str
    heading: str


class Parameter(NamedTuple):
    """A line of a notebook's parameters cell."""

    name: str
    default: str
    help: str


class _Text(NamedTuple):
    """A cell, or the part of a Markdown cell from the start of one box to that of the next."""

    cell_type: str
    source: str


def has_tag(cell: NotebookNode, tag: str) -> bool:
    """Whether a cell carries a tag."""
    return tag in cell.metadata.get("tags", [])


def is_solution(cell: NotebookNode) -> bool:
    """Whether a cell belongs to a worked solution."""
    return has_tag(cell, "solution")


def code_cells(notebook: NotebookNode) -> list[NotebookNode]:
    """The cells that run."""
    return [cell for cell in notebook.cells if cell.cell_type == "code"]


def parse_lead(text: str) -> Box | None:
    """Read a box's bold lead; None if it is some other bold text.

    Examples
    --------
    >>> from companion.book.outline import parse_lead
    >>> parse_lead("Definition 11 (Self-consistency).").anchor
    'definition-11'
    """
    match = _LEAD.fullmatch(" ".join(text.split()))
    if match is None:
        return None
    return Box(match["kind"], match["number"], match["title"])


def boxes(notebook: NotebookNode) -> list[Box]:
    """The boxes of a notebook, in order."""
    pieces = list(_pieces(notebook))
    found = []
    for place, box in enumerate(pieces):
        if isinstance(box, Box):
            stretch = list(_stretch(box, pieces[place + 1 :]))
            code = [text.source for text in stretch if text.cell_type == "code"]
            prose = [text.source for text in stretch if text.cell_type == "markdown"]
            own_section = _SECTION_START.split("\n".join(prose))[0]
            box.checked = any(_ASSERTION.search(source) for source in code)
            box.names = tuple(dict.fromkeys(_PACKAGE_NAME.findall(own_section)))
            found.append(box)
    return found


def _pieces(notebook: NotebookNode) -> Iterator[Box | _Text]:
    """The notebook's text in reading order, with each box at the place where it starts."""
    for cell in notebook.cells:
        if cell.cell_type != "markdown":
            yield _Text(cell.cell_type, cell.source)
            continue
        start = 0
        for match in _BOX.finditer(cell.source):
            box = parse_lead(match["lead"].replace("\n>", " "))
            if box is not None:
                box.body = re.sub(r"\n> ?", "\n", match["body"]).strip()
                yield _Text("markdown", cell.source[start : match.start()])
                yield box
                start = match.start()
        yield _Text("markdown", cell.source[start:])


def _stretch(box: Box, later: list[Box | _Text]) -> Iterator[_Text]:
    for piece in later:
        if isinstance(piece, _Text):
            yield piece
        elif piece.kind in CHECKED or box.kind not in CHECKED:
            return


def equations(notebook: NotebookNode) -> list[Equation]:
    """The paper's equations that a notebook displays, in order."""
    text = "\n".join(cell.source for cell in notebook.cells if cell.cell_type == "markdown")
    found = []
    heading = ""
    for new_heading, tag in _HEADING_OR_TAG.findall(text):
        if new_heading:
            heading = new_heading
        else:
            found.append(Equation(tag, heading))
    return found


def parameters(notebook: NotebookNode) -> list[Parameter]:
    """The lines of the parameters cell. A sheet of problems has none."""
    text = "\n".join(cell.source for cell in notebook.cells if has_tag(cell, "parameters"))
    return [Parameter(*parts) for parts in _PARAMETER.findall(text)]


def title(notebook: NotebookNode) -> str:
    """The notebook's first heading."""
    first_line = notebook.cells[0].source.partition("\n")[0]
    return first_line.lstrip("# ")
