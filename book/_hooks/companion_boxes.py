"""Sphinx hook: turn a blockquote that opens with "**Definition 11 (Name).**" into a box."""

from collections import Counter
from pathlib import Path

from companion_chapters import chapter_numbers, notebooks
from companion_pages import ERRATA, item_addresses
from docutils import nodes
from sphinx.application import Sphinx
from sphinx.transforms import SphinxTransform

from companion.book.outline import CAPTIONS, PAPER, Box, parse_lead


class Labels:
    """The labels of one chapter's boxes, which must be asked for in reading order."""

    def __init__(self, chapter: int | None) -> None:
        self.chapter = chapter
        self.captions: Counter[str] = Counter()

    def next(self, box: Box) -> str:
        """Such as "Figure 5" for the paper's, and "Figure 3.2" for our second in chapter 3."""
        if box.number:
            return f"{box.kind} {box.number}"
        if box.kind in CAPTIONS and self.chapter:
            self.captions[box.kind] += 1
            return f"{box.kind} {self.chapter}.{self.captions[box.kind]}"
        return box.kind


def _style(box: Box) -> str:
    """The name by which book.css colours a box."""
    if box.kind in CAPTIONS:
        return "caption"
    if box.kind in PAPER:
        return "paper"
    return box.kind.split()[0].lower()


def _number_caption(lead: nodes.strong, box: Box, label: str) -> None:
    """Write our number into a caption's lead, or say that the number there is the paper's."""
    if box.number:
        note = nodes.inline("", "the paper's number", classes=["origin"])
        lead.parent.insert(lead.parent.index(lead) + 1, [nodes.Text(" "), note])
    else:
        text = next(part for part in lead.findall(nodes.Text) if box.kind in part)
        text.parent.replace(text, nodes.Text(text.replace(box.kind, label, 1)))


def _link_to_item(lead: nodes.strong, item: str, root: Path) -> None:
    """Make the name of the item in an erratum's lead a link to it."""
    address = item_addresses(notebooks(root))[item]
    before, _, after = lead.astext().partition(item)
    link = nodes.reference("", item, refuri=address, internal=True)
    lead[:] = [nodes.Text(before), link, nodes.Text(after)]


def _subject(caption: nodes.Element) -> nodes.Element:
    """What a caption describes: the table or the cell's output just before it, or else itself."""
    before = caption.previous_sibling()
    if isinstance(before, nodes.table):
        return before
    if before is not None and before.get("nb_element") == "cell_code":
        return before[-1]
    return caption


class Boxes(SphinxTransform):
    """Style, number and anchor every box of a page."""

    default_priority = 200

    def apply(self, **kwargs: object) -> None:
        # MyST looks here to resolve links such as other.ipynb#definition-11.
        slugs = self.env.metadata[self.env.docname].setdefault("myst_slugs", {})
        name = self.env.docname.removeprefix("chapters/")
        labels = Labels(chapter_numbers(Path(self.env.srcdir)).get(name))
        for quote in list(self.document.findall(nodes.block_quote)):
            lead = quote.next_node(nodes.strong)
            box = parse_lead(lead.astext()) if lead else None
            if box is None:
                continue
            container = nodes.container("", *quote.children, classes=["box", f"box-{_style(box)}"])
            quote.replace_self(container)
            anchored: nodes.Element = container
            if box.kind in CAPTIONS:
                _number_caption(lead, box, labels.next(box))
                # A link to the caption itself would leave the figure out of sight above it.
                anchored = _subject(container)
            if name == ERRATA and box.corrects:
                _link_to_item(lead, box.corrects, Path(self.env.srcdir))
            anchored["ids"].append(box.anchor)
            slugs[box.anchor] = (quote.line, box.anchor, lead.astext())


def setup(app: Sphinx) -> dict[str, bool]:
    app.add_transform(Boxes)
    return {"parallel_read_safe": True}
