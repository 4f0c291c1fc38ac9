"""Every page can be read on a phone, on a desk and on paper, and its links lead somewhere."""

import doctest
import re
from functools import cache
from pathlib import Path
from urllib.parse import unquote, urlsplit

import pytest
import yaml
from bs4 import BeautifulSoup

from companion.book.outline import EQUATIONS, PAPER
from companion.book.pdf import TEXT_WIDTH

pytestmark = pytest.mark.site
ROOT = Path(__file__).parents[2]
SITE = ROOT / "_build/html"
PARTS = yaml.safe_load((ROOT / "_toc.yml").read_text())["parts"]
PAGES = ["book/index.html", *(f"{e['file']}.html" for part in PARTS for e in part["chapters"])]
FAULTS = Path(__file__).with_name("faults.js").read_text()
SETTLE = """unfolded => {
    book.all("article details").forEach(details => details.open = unfolded);
    book.undoPrint = null;
    document.getAnimations().forEach(animation => animation.finish());
    book.fit();
}"""


@cache
def parsed(file):
    return BeautifulSoup(file.read_text(encoding="utf-8"), "html.parser")


def soup(path):
    return parsed((SITE / path).resolve())


@cache
def ids(path):
    return {tag["id"] for tag in soup(path).select("[id]")}


def faults(page):
    """The faults at 390 px, at 1280 px and in print, with everything unfolded on screen."""
    found = []
    for medium, width in [("phone", 390), ("desk", 1280), ("print", TEXT_WIDTH)]:
        page.set_viewport_size({"width": width, "height": 800})
        page.emulate_media(media="print" if medium == "print" else "screen")
        page.evaluate(SETTLE, medium != "print")
        found += [f"{medium}: {fault}" for fault in page.evaluate(FAULTS, medium)]
    return found


@pytest.mark.parametrize("name", PAGES)
def test_page_is_readable_anywhere(visit, name):
    page = visit(name, color_scheme="dark")
    for slider in page.locator(".companion-slider").all():
        shown, control = slider.locator("img:visible"), slider.locator("input")
        control.press("Home")
        before = shown.get_attribute("src"), slider.locator("output").inner_text()
        control.press("End")
        assert shown.get_attribute("src") != before[0]
        assert slider.locator("output").inner_text() != before[1]
    found = faults(page)
    assert not found, "\n".join(found)
    for slider in page.locator(".companion-slider").all():
        assert slider.locator("img:visible").count() == 1, "paper shows one still"


def test_planted_faults_are_found(visit):
    page = visit("book/index.html", color_scheme="dark")
    cells = "".join(f"<td>column&nbsp;number&nbsp;{i}</td>" for i in range(12))
    planted = (
        rf'<div class="math">\[{" + ".join("abcdefghijklmnop")}\]</div>'
        f'<pre style="white-space: pre">{"code " * 60}</pre>'
        f'<p style="color: #ffd">faint</p><table class="dataframe"><tr><th>raw_name{cells}</table>'
    )
    page.locator("article").evaluate(
        "(a, html) => a.insertAdjacentHTML('beforeend', html)", planted
    )
    page.locator("article").evaluate(
        "(a, html) => a.insertAdjacentHTML('afterbegin', html)",
        '<div><table style="height: 400px"><tr><td>far above</table></div>'
        '<div class="box-caption" id="table-planted">Its caption</div>',
    )
    page.evaluate("book.frameTable(book.all('table.dataframe')[0]), MathJax.typesetPromise()")
    found = "\n".join(faults(page))
    for fault in ("phone: formula cut", "desk: code cut", "print: code cut", "print: pale"):
        assert fault in found
    assert "desk: table cut" in found and "desk: out of sight from its link: Its caption" in found
    assert "raw name" in found and "table tiny" in found
    assert "labels lost" not in found and "no hint" not in found
    page.add_style_tag(content=".bd-article .table-frame .pinned { position: static }")
    page.evaluate("book.all('.table-frame').forEach(frame => frame.scrollLeft = 0)")
    assert "phone: labels lost" in "\n".join(faults(page))


@pytest.mark.parametrize("name", PAGES)
def test_links_lead_somewhere(name):
    for link in soup(name).select("a[href]"):
        url = urlsplit(link["href"])
        if not url.scheme:
            target = (
                ((SITE / name).parent / unquote(url.path)).resolve() if url.path else SITE / name
            )
            assert target.is_file(), link["href"]
            assert not url.fragment or unquote(url.fragment) in ids(target), link["href"]


def test_every_item_and_equation_has_one_anchor_and_a_row_in_the_map():
    counts = {kind.lower(): count for kind, count in PAPER.items()} | {"eq": EQUATIONS}
    rows = {link["href"].partition("#")[2] for link in soup("book/map.html").select("td a")}
    for anchor in (f"{kind}-{n + 1}" for kind, count in counts.items() for n in range(count)):
        assert sum(anchor in ids(name) for name in PAGES if "errata" not in name) == 1, anchor
        assert anchor in rows or f"{anchor}a" in rows


def test_each_erratum_links_to_its_item_and_the_map_links_back():
    in_map = {link["href"] for link in soup("book/map.html").select("td a")}
    entries = soup("chapters/errata.html").select(".box-erratum, .box-typo, .box-clarification")
    assert len(entries) > 10
    for entry in entries:
        link = entry.strong.a
        item = re.sub(r"\W+", "-", link.text.lower())
        assert link["href"].endswith(f"#{item}") or item.startswith("section"), link
        assert f"../chapters/errata.html#{entry['id']}" in in_map


def test_a_fold_promises_plotting_code_exactly_if_a_figure_follows():
    cells = [cell for name in PAGES for cell in soup(name).select(".cell.tag_hide-input")]
    promised = ["plotting" in cell.summary.text for cell in cells]
    assert promised == [bool(cell.select(".cell_output img")) for cell in cells]
    assert set(promised) == {True, False}


def test_every_mention_of_an_equation_is_a_link_to_it():
    for name in PAGES:
        for text in soup(name).article.find_all(string=re.compile(r"(?<!heir )\bEqs?\.\s\d")):
            if not text.find_parents(["pre", "code", "h1", "h2", "h3", "a", "th"]):
                assert text.find_parent(class_="cell_output"), (name, text)
        for link in soup(name).select("article a[href*='#eq-']"):
            number = re.fullmatch(r"(?:Eqs?\.\s)?(\d+[a-z]?)", link.text)
            assert not number or number[1].startswith(link["href"].partition("#eq-")[2])


def test_chapters_count_on_and_our_captions_count_by_chapter():
    chapters = [e["file"] for part in PARTS if part.get("numbered") for e in part["chapters"]]
    for number, file in enumerate(chapters, 1):
        article = soup(f"{file}.html").article
        assert article.h1.text.startswith(f"{number}. ")
        for box in article.select(".box-caption"):
            label = r"\d+(?!\.\d)" if box.select(".origin") else rf"{number}\.\d+"
            assert re.match(f"(Figure|Table) {label}", box.strong.text), box.strong.text


def test_each_api_example_runs_as_copied_into_an_empty_namespace(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    api = soup("book/api.html")
    blocks = [block.text for block in api.select("article pre") if ">>>" in block.text]
    assert len(blocks) > 40
    for text in blocks:
        example = doctest.DocTestParser().get_doctest(text, {"__name__": "copy"}, "api", None, 0)
        flags = doctest.ELLIPSIS | doctest.NORMALIZE_WHITESPACE
        assert doctest.DocTestRunner(optionflags=flags).run(example).failed == 0, text
    for name in ("RatioBounds.posterior_bounds", "SwitchingClassifier.estimate_prevalence"):
        assert ">>>" in api.find(id=f"companion.{name}").find_next_sibling("dd").text, name


def test_the_status_page_has_a_date_and_a_commit():
    commit = r", commit [0-9a-f]{7}" if (ROOT / ".git").exists() else ""
    text = soup("book/status.html").article.text
    assert re.search(rf"Built on \d{{4}}-\d\d-\d\d from version [\d.]+{commit}", text)
