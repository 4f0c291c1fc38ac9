"""Sphinx hook: give each of the paper's equations an anchor, and make "Eq. 26" a link to it."""

import re
from collections.abc import Iterator
from pathlib import Path

from companion_chapters import notebooks
from companion_pages import equation_homes, without_letter
from docutils import nodes
from sphinx.application import Sphinx

from companion.book.outline import TAG

_NUMBER = re.compile(r"\d+[a-z]?\b")
_BETWEEN = r"(?:,\s|,?\s(?:and|to|or)\s|[-–])"
_MENTION = re.compile(
    rf"""
    (?<![Tt]heir\s)\b                                  # "their Eq. 3" is not the paper's
    (?: (?:Eq\.|Equation)\s{_NUMBER.pattern}           # "Eq. 26"
      | (?:Eqs\.|Equations)\s{_NUMBER.pattern}         # "Eqs. 11"
        (?:{_BETWEEN}{_NUMBER.pattern}(?!\.\d))*       # ", 12 and 47"
    )
    (?!\.\d|\sof\s[A-Z])                               # nor are "Eq. 3.1" and "Eq. 3 of Wu"
    """,
    re.VERBOSE,
)
#: No link is put inside these.
_VERBATIM = (nodes.reference, nodes.title, nodes.literal, nodes.math, nodes.FixedTextElement)


def anchor_equations(app: Sphinx, doctree: nodes.document) -> None:
    slugs = app.env.metadata[app.env.docname].setdefault("myst_slugs", {})
    for block in doctree.findall(nodes.math_block):
        latex = block.astext()
        tags = TAG.findall(latex)
        for tag in tags + [without_letter(tag) for tag in tags]:
            anchor = f"eq-{tag}"
            if anchor not in slugs:
                block["ids"].append(anchor)
                slugs[anchor] = (block.line, anchor, f"Eq. {tag}")
        # Sphinx puts a formula with a line break into a split environment, which refuses a tag.
        if tags and r"\\" in latex and not block["nowrap"]:
            block["nowrap"] = True
            block[:] = [nodes.Text(rf"\begin{{equation*}}{latex}\end{{equation*}}")]


def linked(text: str, addresses: dict[str, str]) -> Iterator[nodes.Node]:
    """`text` in pieces, with a link for each equation that it mentions and that has an address."""
    done = 0
    for mention in _MENTION.finditer(text):
        numbers = list(_NUMBER.finditer(text, mention.start(), mention.end()))
        for number in numbers:
            address = addresses.get(number[0]) or addresses.get(without_letter(number[0]))
            if address is None:
                continue
            # The first link takes in the word "Eq." too.
            start = mention.start() if number is numbers[0] else number.start()
            words = re.sub(r"\s", "\N{NO-BREAK SPACE}", text[start : number.end()])
            yield nodes.Text(text[done:start])
            yield nodes.reference("", words, refuri=address, internal=True)
            done = number.end()
    yield nodes.Text(text[done:])


def _is_verbatim(node: nodes.Node | None) -> bool:
    while node is not None:
        if isinstance(node, _VERBATIM):
            return True
        node = node.parent
    return False


def link_mentions(app: Sphinx, doctree: nodes.document, docname: str) -> None:
    addresses = {}
    for tag, home in equation_homes(notebooks(Path(app.srcdir))).items():
        page = app.builder.get_relative_uri(docname, f"chapters/{home.notebook}")
        addresses[tag] = f"{page}#eq-{tag}"
    for text in list(doctree.findall(nodes.Text)):
        if _MENTION.search(text) and not _is_verbatim(text):
            text.parent.replace(text, list(linked(str(text), addresses)))


def setup(app: Sphinx) -> dict[str, bool]:
    app.connect("doctree-read", anchor_equations)
    app.connect("doctree-resolved", link_mentions)
    return {"parallel_read_safe": True}
