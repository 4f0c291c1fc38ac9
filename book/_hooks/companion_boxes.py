"""Sphinx hook: turn a blockquote that opens with "**Definition 11 (Name).**" into a box."""

from typing import Any

from docutils import nodes
from sphinx.application import Sphinx
from sphinx.transforms import SphinxTransform

from companion.book.outline import PAPER, parse_lead


class Boxes(SphinxTransform):
    default_priority = 200

    def apply(self, **kwargs: Any) -> None:
        # MyST looks here to resolve links such as other.ipynb#definition-11.
        slugs = self.env.metadata[self.env.docname].setdefault("myst_slugs", {})
        for quote in list(self.document.findall(nodes.block_quote)):
            lead = quote.next_node(nodes.strong)
            box = parse_lead(lead.astext()) if lead else None
            if box:
                style = "paper" if box.kind in PAPER else box.kind.split()[0].lower()
                style = "caption" if box.kind in ("Figure", "Table") else style
                classes = ["box", f"box-{style}"]
                quote.replace_self(
                    nodes.container("", *quote.children, ids=[box.anchor], classes=classes)
                )
                slugs[box.anchor] = (quote.line, box.anchor, lead.astext())


def setup(app: Sphinx) -> dict[str, bool]:
    app.add_transform(Boxes)
    return {"parallel_read_safe": True}
