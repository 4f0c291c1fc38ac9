"""Every address of a released book leads to its subject, and a link to a figure shows it."""

import json
import posixpath
import re
from functools import cache
from pathlib import Path

import pytest
from bs4 import BeautifulSoup

pytestmark = pytest.mark.site
SITE = Path(__file__).parents[2] / "_build/html"
RECORDS = sorted(Path(__file__).with_name("anchors").glob("*.json"))


@cache
def soup(page):
    return BeautifulSoup((SITE / f"{page}.html").read_text(encoding="utf-8"), "html.parser")


def destination(page, anchor, hops=5):
    """Where an address ends, after any forwarding; None if it leads nowhere."""
    if not hops or not (SITE / f"{page}.html").is_file():
        return None
    target = soup(page).find(id=anchor) if anchor else None
    if target and "moved" in target.get("class", []):
        href = target.a["href"]
    elif soup(page).article is None:
        href = soup(page).find(id="page")["href"] + (f"#{anchor}" if anchor else "")
    else:
        return (page, anchor) if target or not anchor else None
    path, _, anchor = href.partition("#")
    if path:
        page = posixpath.normpath(f"{page}/../{path.removesuffix('.html')}")
    return destination(page, anchor, hops - 1)


@pytest.mark.parametrize("record", RECORDS, ids=lambda path: path.stem)
def test_every_released_address_leads_somewhere(record):
    lost = [
        f"{page}#{anchor}"
        for page, anchors in json.loads(record.read_text(encoding="utf-8")).items()
        for anchor in ["", *anchors]
        if destination(page, anchor) is None
    ]
    assert not lost, "add these to book/moved.yml:\n" + "\n".join(lost)


def test_an_address_that_never_was_leads_nowhere():
    assert destination("chapters/gaussians", "definition-99") is None
    assert destination("book/errata", "definition-99") is None


@pytest.mark.parametrize(
    ("page", "anchor"),
    [
        ("book/errata", ""),
        ("book/errata", "eq-45e"),
        ("book/estimator", "on-a-real-assay"),
        ("book/contributing", "layout"),
    ],
)
def test_a_browser_follows_a_moved_address(tab, page, anchor):
    browser, _ = tab
    new_page, new_anchor = destination(page, anchor)
    assert (new_page, new_anchor) != (page, anchor)
    browser.goto(f"{SITE.as_uri()}/{page}.html#{anchor}".rstrip("#"), wait_until="commit")
    browser.wait_for_url(re.compile(rf"/{new_page}\.html#?{new_anchor}$"))


@pytest.mark.parametrize("width", [390, 1280])
def test_a_link_to_a_figure_shows_the_figure(visit, width):
    page = visit("chapters/mnist.html#figure-6", width)
    caption = page.locator(".box-caption", has_text="Figure 6")
    image = caption.locator("xpath=preceding-sibling::*[1]").locator("img")
    box = image.bounding_box()
    assert 40 < box["y"] < 250
