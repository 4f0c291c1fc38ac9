"""The course on paper. The test leaves it in _build/book.pdf."""

import re
import unicodedata
from pathlib import Path

import pytest
from bs4 import BeautifulSoup
from pypdf import PdfReader

from companion.book.course import join
from companion.book.pdf import page_numbers, print_book

pytestmark = pytest.mark.site
ROOT = Path(__file__).parents[2]
SITE = ROOT / "_build/html"


@pytest.fixture(scope="module")
def pdf():
    target = ROOT / "_build/book.pdf"
    print_book(SITE, target)
    return PdfReader(target)


@pytest.fixture(scope="module")
def course():
    return join(SITE)


@pytest.fixture(scope="module")
def joined(course):
    return BeautifulSoup(course.html, "html.parser")


def letters(text):
    return re.sub(r"\W", "", unicodedata.normalize("NFKC", text))


def text_of(pages):
    return letters("".join(page.extract_text() for page in pages))


def flat(marks):
    return [x for mark in marks for x in (flat(mark) if isinstance(mark, list) else [mark])]


def test_the_course_has_under_250_pages(pdf):
    assert 100 < len(pdf.pages) < 250


def test_the_contents_and_bookmarks_give_the_page_of_each_chapter(pdf, course):
    marks = flat(pdf.outline)
    assert [mark.title for mark in marks] == [entry.words for entry in course.contents]
    numbers = [pdf.get_destination_page_number(mark) + 1 for mark in marks]
    assert numbers == sorted(numbers)
    contents = text_of(pdf.pages[1 : numbers[0] - 1])
    for entry, number in zip(course.contents, numbers, strict=True):
        assert f"{letters(entry.words)}{number}" in contents
        if entry.depth == 1:
            text = text_of([pdf.pages[number - 1]])
            assert letters(entry.words) in text
            assert text.startswith(str(number)) or text.endswith(str(number))


def test_the_map_gives_the_page_of_each_item(pdf, joined):
    numbers = page_numbers(pdf)
    text = text_of(pdf.pages[numbers["book-map"] - 1 : numbers["chapters-errata"] - 1])
    links = joined.select("#book-map a.cites-page")
    assert len(links) > 100
    for link in links:
        if not link.select(".math"):
            assert f"{letters(link.text)}p{numbers[link['href'][1:]]}" in text
    lemma = numbers["chapters-consistency--lemma-2"]
    assert "Lemma2" in text_of([pdf.pages[lemma - 1]])


def test_every_link_leads_to_a_printed_place(pdf, joined):
    ids = {f"#{tag['id']}" for tag in joined.select("[id]")}
    assert {link["href"] for link in joined.select("a[href^='#']")} - ids == set()
    links = [a.get_object() for page in pdf.pages for a in page.get("/Annots", [])]
    assert len(links) > 500 and len(pdf.pages[1]["/Annots"]) > 20
    assert not any(link.get("/A", {}).get("/URI", "").startswith("file:") for link in links)


def test_the_paper_is_printed_whole_and_what_is_left_out_has_a_pointer(joined):
    of_the_paper = re.compile(r".*--(eq|definition|lemma|proposition|remark|figure|table)-\d+")
    left_out = [tag["id"] for tag in joined.select(".site-pointer [id]")]
    assert left_out and not list(filter(of_the_paper.fullmatch, left_out))
    assert not joined.select("iframe, article#book-api") and joined.select("#on-the-site #book-api")
    assert not joined.find(string=re.compile("^ site-only $"))
