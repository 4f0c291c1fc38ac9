"""Sphinx hook: let an equation of several lines keep the paper's number.

Sphinx puts any formula that has a line break into a split environment, where a tag is an error.
"""

from docutils import nodes
from sphinx.application import Sphinx


def unwrap_tagged(app: Sphinx, doctree: nodes.document) -> None:
    for block in doctree.findall(nodes.math_block):
        latex = block.astext()
        if r"\tag" in latex and r"\\" in latex:
            block["nowrap"] = True
            block[:] = [nodes.Text(rf"\begin{{equation*}}{latex}\end{{equation*}}")]


def setup(app: Sphinx) -> dict[str, bool]:
    app.connect("doctree-read", unwrap_tagged)
    return {"parallel_read_safe": True}
