"""The built book, opened from disk in a real browser."""

import os
import shutil
from functools import cache
from pathlib import Path
from urllib.parse import unquote, urlsplit

import nbformat
import pytest
from bs4 import BeautifulSoup
from playwright.sync_api import expect, sync_playwright

from companion.book.outline import PAPER

pytestmark = pytest.mark.site
ROOT = Path(__file__).parents[1]
SITE = ROOT / "_build/html"
PAGES = [f"book/{path.stem}.html" for path in sorted(ROOT.glob("book/*.md"))] + [
    f"chapters/{path.stem}.html" for path in sorted(ROOT.glob("notebooks/*.py"))
]


@cache
def soup(path):
    return BeautifulSoup(path.read_text(encoding="utf-8"), "html.parser")


@cache
def ids(path):
    return {tag["id"] for tag in soup(path).select("[id]")}


@pytest.fixture(scope="module")
def browser():
    executable = os.environ.get("CHROMIUM") or shutil.which("chromium")
    assert executable, "install Chromium, or set CHROMIUM to its path"
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=executable, args=["--disable-quic"])


@pytest.fixture
def phone(browser):
    """A narrow page. The test fails if it asks for anything missing, or outside the book."""
    page, problems = browser.new_page(viewport={"width": 390, "height": 800}), []
    page.route("http*://**", lambda route: route.abort())
    page.on(
        "request", lambda r: r.url.startswith(("file:", "data:", "blob:")) or problems.append(r.url)
    )
    page.on("requestfailed", lambda r: problems.append(r.url))
    page.on("pageerror", lambda e: "THEBE_JS_URL" in e.message or problems.append(e.message))
    yield page
    page.close()
    assert problems == []


@pytest.mark.parametrize("name", PAGES)
def test_page_renders_offline_on_a_phone(phone, name):
    phone.goto((SITE / name).as_uri())
    formulas = phone.locator("article .math").count()
    if formulas:
        phone.evaluate("MathJax.startup.promise")
    assert phone.locator("article .math:has(mjx-container)").count() == formulas
    # An unknown macro is not an error to MathJax: it comes out red.
    assert phone.locator("mjx-merror, mjx-container [style*='color: red']").count() == 0
    assert "$" not in "".join(phone.locator("article p").all_inner_texts())
    assert phone.evaluate("document.documentElement.scrollWidth") <= 390
    for image in phone.locator("article img").all():
        assert image.evaluate("img => img.naturalWidth > 0 && img.alt.includes(' ')")
    for slider in phone.locator(".companion-slider").all():
        shown, control = slider.locator("img:visible"), slider.locator("input")
        control.press("Home")
        before = shown.get_attribute("src"), slider.locator("output").inner_text()
        control.press("End")
        assert shown.get_attribute("src") != before[0]
        assert slider.locator("output").inner_text() != before[1]


@pytest.mark.parametrize("name", PAGES)
def test_links_lead_somewhere(name):
    page = SITE / name
    for link in soup(page).select("a[href]"):
        url = urlsplit(link["href"])
        if not url.scheme:
            target = (page.parent / unquote(url.path)).resolve() if url.path else page
            assert target.is_file(), link["href"]
            assert not url.fragment or unquote(url.fragment) in ids(target), link["href"]


def test_every_item_has_its_id_and_there_are_sliders():
    found = set().union(*(ids(SITE / name) for name in PAGES))
    assert {f"{kind.lower()}-{n + 1}" for kind in PAPER for n in range(PAPER[kind])} <= found
    assert sum(len(soup(SITE / name).select(".companion-slider")) for name in PAGES) >= 4


def test_index_leads_to_the_book_and_the_menu_opens(phone):
    phone.goto((SITE / "index.html").as_uri())
    phone.wait_for_url("**/book/index.html")
    link = phone.locator(".bd-docs-nav a", has_text="Errata")
    expect(link).not_to_be_in_viewport()
    phone.locator(".primary-toggle:visible").click()
    link.click()
    phone.wait_for_url("**/errata.html")


def test_search_finds_a_chapter(phone):
    phone.goto((SITE / "search.html").as_uri() + "?q=hinge")
    expect(phone.locator("#search-results a[href*='chapters/links']").first).to_be_visible()


@pytest.mark.parametrize("source", sorted(ROOT.glob("notebooks/*.ipynb")), ids=lambda p: p.stem)
def test_download_holds_the_code_that_nbval_runs(source):
    page = SITE / "chapters" / f"{source.stem}.html"
    download = page.parent / soup(page).select_one("a.btn-download-source-button")["href"]
    notebooks = [nbformat.read(path, as_version=4) for path in (download, source)]
    assert notebooks[0].metadata.kernelspec.name == "python3"
    assert [c.source for c in notebooks[0].cells] == [c.source for c in notebooks[1].cells]
