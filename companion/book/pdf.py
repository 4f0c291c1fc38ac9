"""Print the course as one PDF, through Chromium."""

import io
import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from playwright.sync_api import Browser, Error, Page, sync_playwright
from pypdf import PdfReader, PdfWriter
from pypdf.generic import IndirectObject

from companion._shared.files import atomic_path
from companion.book.course import Course, Entry, join

_BROWSERS = (
    "chromium",
    "chromium-browser",
    "google-chrome",
    "/Applications/Chromium.app/Contents/MacOS/Chromium",
    "/Applications/Google Chrome.app/Contents/MacOS/Google Chrome",
    r"C:\Program Files\Google\Chrome\Application\chrome.exe",
)
_FLAGS = ["--disable-gpu", "--disable-quic"]
_ADVICE = (
    "Install Chromium or Google Chrome (on Debian: apt install chromium), "
    "and put it on PATH or set CHROMIUM to its path."
)
#: The width of A4 between the margins of print.css, in CSS pixels.
TEXT_WIDTH = 657
#: Setting every formula of the book takes minutes on a busy machine.
_PATIENCE_MILLISECONDS = 600_000


@contextmanager
def chromium() -> Iterator[Browser]:
    """Start the browser that ``$CHROMIUM`` names, or an installed one, or say what to install."""
    path = _find_browser()
    with sync_playwright() as playwright:
        try:
            browser = playwright.chromium.launch(executable_path=path, args=_FLAGS)
        except Error as error:
            raise OSError(f"{path} did not start as a browser. {_ADVICE}") from error
        yield browser


def _find_browser() -> str:
    chosen = os.environ.get("CHROMIUM")
    names = [chosen] if chosen else _BROWSERS
    for name in names:
        path = shutil.which(name)
        if path is not None:
            return path
    raise FileNotFoundError(f"a PDF needs Chromium, and {names[0]} was not found. {_ADVICE}")


def print_book(site: Path, target: Path) -> None:
    """Print the course in the folder `site` to `target`, with bookmarks and page numbers."""
    course = join(site)
    with chromium() as browser:
        tab = _open(browser, site, course)
        # Chromium cannot cite a page's number, so a first printing finds the numbers for a second.
        # print.css keeps room for them, so that nothing moves in between.
        numbers = page_numbers(_print(tab))
        tab.evaluate("numbers => book.citePages(numbers)", numbers)
        printed = _print(tab)

    writer = PdfWriter(printed, incremental=True)
    writer.add_metadata({"/Title": "Probabilistic Consistency"})
    _add_bookmarks(writer, course.contents, numbers)
    with atomic_path(target) as temporary:
        writer.write(temporary)


def _open(browser: Browser, site: Path, course: Course) -> Page:
    """A tab that shows the course as if it were a file of the site, once its formulas are set."""
    tab = browser.new_page(viewport={"width": TEXT_WIDTH, "height": 950})
    tab.set_default_timeout(_PATIENCE_MILLISECONDS)
    tab.emulate_media(media="print", color_scheme="light")
    address = (site / "book/whole.html").resolve().as_uri()
    tab.route(address, lambda route: route.fulfill(body=course.html, content_type="text/html"))
    tab.goto(address)
    tab.evaluate("book.ready")
    return tab


def _print(tab: Page) -> PdfReader:
    return PdfReader(io.BytesIO(tab.pdf(prefer_css_page_size=True, print_background=True)))


def page_numbers(pdf: PdfReader) -> dict[str, int]:
    """For each id that a link leads to, its page, counted from 1."""
    numbers = {}
    for name, place in pdf.named_destinations.items():
        index = pdf.get_destination_page_number(place)
        if index is not None:
            numbers[name.lstrip("/")] = index + 1
    return numbers


def _add_bookmarks(writer: PdfWriter, contents: list[Entry], numbers: dict[str, int]) -> None:
    latest: dict[int, IndirectObject] = {}  # the last bookmark at each depth
    for depth, words, target in contents:
        latest[depth] = writer.add_outline_item(
            title=words,
            page_number=numbers[target] - 1,
            parent=latest.get(depth - 1),
            is_open=depth == 0,
        )
    writer.page_mode = "/UseOutlines"
