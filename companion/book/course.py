"""Join the rendered pages into the one long page that is printed: the course.

The manual and the problems stay on the site, and so does whatever follows ``<!-- site-only -->`` in
a section. Print has a pointer in place of each, and a link to one of them leads to its pointer.

An *address* here is a path from the site's root, such as ``/book/map.html#equations``.
"""

from dataclasses import dataclass
from html import escape
from pathlib import Path
from typing import NamedTuple
from urllib.parse import urljoin, urlsplit

from bs4 import BeautifulSoup, Comment, Tag
from bs4.element import PageElement

from companion.book.places import site_url

#: The parts of the contents, and the single pages, that are not printed.
SITE_ONLY_PARTS = ("Problems", "Manual")
SITE_ONLY_PAGES = (
    "/chapters/hard_labels.html",
    "/chapters/own_network.html",
    "/book/status.html",
    "/book/citing.html",
)
#: The comment that ends the printed part of a section.
SITE_ONLY_MARK = "site-only"
#: The links after which print gives a page number: those of the map and of the syllabus.
_CITING = {
    "/book/map.html": "td:first-child a[href^='#']",
    "/book/syllabus.html": "a[href^='#']",
}
#: Sections that the table of contents does not list.
_IN_EVERY_CHAPTER = ("Exercises", "Further reading")
_LANDING = "/book/index.html"
#: In an id of the joined book, this parts the page from the anchor.
_BEFORE_ANCHOR = "--"
_LAST_PAGE = "on-the-site"


class Entry(NamedTuple):
    """A line of the contents: a part (depth 0), a chapter (1) or a section (2), and its id."""

    depth: int
    words: str
    target: str


class _Page(NamedTuple):
    part: str
    title: str
    address: str


@dataclass(frozen=True)
class Course:
    """The joined book.

    Attributes
    ----------
    html : str
        One page, whose relative paths start in the site's folder ``book``. Each link of the class
        ``cites-page`` waits for the number of the page that it leads to.
    contents : list of Entry
        Its table of contents.
    """

    html: str
    contents: list[Entry]


def join(site: Path) -> Course:
    """The course, from the rendered book in the folder `site`."""
    landing = _read(site / _LANDING.lstrip("/"))
    pages = _pages(landing)
    left_out = [page for page in pages if _is_site_only(page)]
    printed = [page for page in pages if not _is_site_only(page)]

    articles = {address: _article(site, address) for _, _, address in printed}
    contents = _contents(printed, articles)
    contents.append(Entry(0, "On the site", _LAST_PAGE))

    body = _cover(site, contents)
    body.append(_article(site, _LANDING))
    body.extend(list(articles.values()))
    body.append(_list_of_site_pages(left_out))
    _lead_links_to_list(body, left_out)
    html = f'<!DOCTYPE html><html lang="en">{landing.head}<body class="whole">{body}'
    return Course(html, contents)


def _parse(html: str) -> BeautifulSoup:
    return BeautifulSoup(html, "html.parser")


def _read(path: Path) -> BeautifulSoup:
    return _parse(path.read_text(encoding="utf-8"))


def _id(address: str) -> str:
    """The id that an address has in the joined book, such as ``book-map--equations``."""
    path, _, anchor = address.partition("#")
    page = path.strip("/").removesuffix(".html").replace("/", "-")
    return page + _BEFORE_ANCHOR + anchor if anchor else page


def _pages(landing: BeautifulSoup) -> list[_Page]:
    """Every page after the first, in the order of the site's menu."""
    pages = []
    for caption in landing.select(".bd-docs-nav p.caption"):
        part = caption.get_text().strip()
        for link in caption.find_next_siblings("ul")[0].select(":scope > li > a"):
            address = urljoin(_LANDING, str(link["href"]))
            pages.append(_Page(part, link.get_text(), address))
    return pages


def _is_site_only(page: _Page) -> bool:
    return page.part in SITE_ONLY_PARTS or page.address in SITE_ONLY_PAGES


def _contents(pages: list[_Page], articles: dict[str, Tag]) -> list[Entry]:
    contents = [Entry(0, "Introduction", _id(_LANDING))]
    part = None
    for page in pages:
        if page.part != part:
            part = page.part
            contents.append(Entry(0, part, _id(page.address)))
        contents.append(Entry(1, page.title, _id(page.address)))
        for section in articles[page.address].select("section:has(> h2)"):
            heading = section.select("h2")[0].get_text()
            if heading not in _IN_EVERY_CHAPTER:
                contents.append(Entry(2, heading, str(section["id"])))
    return contents


def _cover(site: Path, contents: list[Entry]) -> BeautifulSoup:
    """The title page and the table of contents."""
    cover = _read(site / "_static/cover.html")
    listing = cover.select(".listing")[0]
    for depth, words, target in contents:
        line = f'<a class="cites-page depth-{depth}" href="#{target}">{escape(words)}</a>'
        listing.append(_parse(line))
    return cover


def _article(site: Path, address: str) -> Tag:
    """A page's printed text, with ids and links that are unique in the joined book."""
    article = _read(site / address.lstrip("/")).select("article.bd-article")[0]
    for extra in article.select(".headerlink, .take-with-you, .toctree-wrapper"):
        extra.decompose()
    _leave_out_marked(article, address)
    # A frame scrolls, so paper would show only its top.
    for frame in article.select("iframe"):
        frame.replace_with(_pointer("This is on the site, where it scrolls", frame, address))

    for tag in article.select("[id]:not(svg *)"):
        tag["id"] = _id(f"{address}#{tag['id']}")
    article["id"] = _id(address)
    for link in article.select("a[href]"):
        target = urlsplit(urljoin(address, str(link["href"])))
        if target.scheme:
            continue
        if target.path.endswith(".html"):
            link["href"] = "#" + _id(target.geturl())
        else:
            del link["href"]  # a file, such as a figure at full size
    if address in _CITING:
        for link in article.select(_CITING[address]):
            link["class"] = "cites-page"
    return article


def _leave_out_marked(article: Tag, address: str) -> None:
    """Replace each mark, and the rest of its section, by a pointer that takes over their ids."""
    marks = [text for text in article.descendants if _is_mark(text)]
    # The last first, so that a mark inside a part that is left out has done its work by then.
    for mark in reversed(marks):
        section = mark.parent
        if section is None or section.name != "section":
            raise ValueError(f"in {address}, <!-- {SITE_ONLY_MARK} --> must be a paragraph alone")
        pointer = _pointer("The rest of this section is on the site", mark, address)
        removed = _parse("")
        removed.extend(list(mark.next_siblings))
        for tag in removed.select("[id]:not(svg *)"):
            pointer.insert(0, removed.new_tag("span", id=str(tag["id"])))
        mark.replace_with(pointer)


def _is_mark(element: object) -> bool:
    return isinstance(element, Comment) and element.strip() == SITE_ONLY_MARK


def _pointer(words: str, place: PageElement, address: str) -> Tag:
    """A line that sends the reader to the section of the site that holds `place`."""
    section = place.find_parents("section")[0]
    where = _on_the_site(f"{address}#{section['id']}")
    return _parse(f'<p class="site-pointer">{words}: {where}</p>').select("p")[0]


def _on_the_site(address: str) -> str:
    """HTML that names an address, and links to it if the site's URL is known."""
    words = f"<code>{escape(address.lstrip('/'))}</code>"
    url = site_url()
    return f'<a href="{escape(url + address)}">{words}</a>' if url else words


def _list_of_site_pages(pages: list[_Page]) -> BeautifulSoup:
    """The last page, which names those that were left out."""
    url = site_url()
    root = escape(f"{url}/") if url else "the folder that <code>companion book</code> writes"
    items = "".join(
        f'<li id="{_id(page.address)}">{escape(page.title)}: {_on_the_site(page.address)}</li>'
        for page in pages
    )
    return _parse(
        f'<article class="bd-article" id="{_LAST_PAGE}"><h1>On the site</h1>'
        "<p>These pages are for use at the keyboard, so they are not printed. "
        f"Their addresses, like those in the chapters, start from {root}.</p>"
        f"<ul>{items}</ul></article>"
    )


def _lead_links_to_list(body: BeautifulSoup, left_out: list[_Page]) -> None:
    """Send each link into a page that was left out to that page's line in the list."""
    lines = {f"#{_id(page.address)}" for page in left_out}
    for link in body.select("a[href^='#']"):
        page = str(link["href"]).partition(_BEFORE_ANCHOR)[0]
        if page in lines:
            link["href"] = page
