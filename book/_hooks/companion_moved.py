"""Sphinx hook: forward the addresses that book/moved.yml lists.

A moved anchor leaves a hidden note on its old page, which shows when an address points at it, and
which book.js follows at once. A moved page leaves a small page that does the same.
"""

from collections.abc import Iterator
from functools import cache
from html import escape
from pathlib import Path
from typing import Any, NamedTuple

import yaml
from sphinx.application import Sphinx

from companion._shared.files import write_text

_NOTE = '<p class="moved" id="{anchor}">This has moved. <a href="{href}">Go to its place.</a></p>'
_OLD_PAGE = """\
<!DOCTYPE html>
<html lang="en">
<meta charset="utf-8">
<title>This page has moved</title>
<style>.moved:not(:target) {{ display: none; }}</style>
<p>This page has moved. <a id="page" href="{href}">Go to its place.</a></p>
{notes}
<script>
  const note = document.getElementById(location.hash.slice(1))?.querySelector("a");
  location.replace(note ? note.href : document.getElementById("page").href + location.hash);
</script>
</html>
"""


class Address(NamedTuple):
    """A page, such as ``chapters/truth``, and an anchor on it, which may be empty."""

    page: str
    anchor: str


def _parse(text: str) -> Address:
    page, _, anchor = text.partition("#")
    return Address(page, anchor)


@cache
def moves(root: Path) -> dict[Address, Address]:
    """Today's address for each old one."""
    listed = yaml.safe_load((root / "book/moved.yml").read_text(encoding="utf-8"))
    return {_parse(old): _parse(new) for old, new in listed.items()}


def _href(app: Sphinx, page: str, target: Address) -> str:
    fragment = f"#{target.anchor}" if target.anchor else ""
    path = app.builder.get_relative_uri(page, target.page)
    # With neither, the link would lead to the address that it stands at.
    return escape(path + fragment or "#")


def _notes(app: Sphinx, page: str, body: str = "") -> Iterator[str]:
    """A note for each moved anchor of a page, unless its `body` uses that anchor again."""
    for old, new in moves(Path(app.srcdir)).items():
        if old.page == page and old.anchor and f' id="{old.anchor}"' not in body:
            yield _NOTE.format(anchor=escape(old.anchor), href=_href(app, page, new))


def add_notes(app: Sphinx, page: str, template: str, context: dict[str, Any], _: object) -> None:
    if "body" in context:
        context["body"] += "".join(_notes(app, page, context["body"]))


def write_old_pages(app: Sphinx) -> None:
    for old, new in moves(Path(app.srcdir)).items():
        if not old.anchor:
            notes = "\n".join(_notes(app, old.page))
            text = _OLD_PAGE.format(href=_href(app, old.page, new), notes=notes)
            write_text(Path(app.outdir, f"{old.page}.html"), text)


def setup(app: Sphinx) -> dict[str, bool]:
    app.connect("builder-inited", write_old_pages)
    app.connect("html-page-context", add_notes)
    return {"parallel_read_safe": True}
