"""Finding one's way: search, the drawers, the keyboard and folds."""

import pytest
from playwright.sync_api import expect

from companion import __version__

pytestmark = pytest.mark.site
expect.set_options(timeout=60_000)


@pytest.mark.parametrize(
    ("query", "anchor"),
    [("Definition 11", "definition-11"), ("Table 2", "table-2"), ("Eq. 26", "eq-26")],
)
def test_search_by_number_opens_at_the_item(visit, query, anchor):
    page = visit(f"search.html?q={query}")
    first = page.locator("#search-results li a").first
    expect(first).to_contain_text(query)
    first.click()
    page.wait_for_url(f"**/chapters/*#{anchor}")
    page.evaluate("book.ready")
    expect(page.locator(f"#{anchor}")).to_be_in_viewport()
    assert 40 < page.locator(f"#{anchor}").bounding_box()["y"] < 400


def test_search_ranks_what_was_asked_for_first(visit):
    page = visit("search.html")
    expected = {
        "definition 1": "#definition-1",
        "def. 15": "#definition-15",
        "Equation (45e)": "#eq-45e",
        "eq2": "#eq-2",
        "Fig. 1": "#figure-1",
        "Algorithm 1": "#algorithm-1",
        "chapter 1": "chapters/gaussians",
        "Section 4.2.1": "chapters/consistency",
        "§5.2": "chapters/mnist",
        "MNIST": "chapters/mnist",
        "ten digits": "chapters/ten_digits",
        "posterior_bounds": "#companion.RatioBounds.posterior_bounds",
    }
    ranked = "q => Search._performSearch(...Search._parseQuery(q)).map(r => r[0] + r[2]).reverse()"
    for query, place in expected.items():
        assert page.evaluate(ranked, query)[0].endswith(place), query
    assert "chapters/links" in page.evaluate(ranked, "hinge")

    for query in ["changelog", __version__, f"v{__version__}", f"version {__version__}", "0.4"]:
        assert page.evaluate(ranked, query)[0].startswith("CHANGELOG"), query
    errata = {"Lemma 2": "typo-lemma-2", "eq 45": "erratum-eq-45e", "Fig. 5": "typo-figure-5"}
    for query, anchor in errata.items():
        assert page.evaluate(ranked, query)[1] == f"chapters/errata#{anchor}", query


def test_search_says_when_a_number_does_not_exist(visit):
    page = visit("search.html?q=Definition 16")
    expect(page.locator("#search-results li")).to_have_count(1)
    expect(page.locator("#search-results li")).to_contain_text("There is no Definition 16")
    titles = "q => Search._performSearch(...Search._parseQuery(q)).map(r => r[1])"
    for query in ["Eq. 51", "eq 45z", "Section 7", "section 4.3", "Theorem 1", "Appendix A", "99"]:
        (title,) = page.evaluate(titles, query)
        assert " no " in title.replace("Nothing", " no "), query
    assert len(page.evaluate(titles, "Lemma 1")) == 1
    assert "Eq. 26" in page.evaluate(titles, "26")


def test_the_search_box_of_any_page_knows_the_numbers_too(visit):
    page = visit("book/index.html", width=1280)
    page.keyboard.press("Control+k")
    page.keyboard.type("Definition 11")
    page.keyboard.press("Enter")
    expect(page.locator("#search-results li a").first).to_contain_text("Definition 11")


def test_the_phones_drawers_open_and_close(visit):
    page = visit("index.html")
    page.wait_for_url("**/book/index.html")
    page.locator(".secondary-toggle:visible").click()
    section = page.locator("dialog[open] a").last
    target = section.get_attribute("href")
    section.click()
    expect(page.locator("dialog[open]")).to_have_count(0)
    expect(page.locator(f"{target} > h2")).to_be_in_viewport()
    page.evaluate("scrollTo({top: 0, behavior: 'instant'})")
    link = page.locator(".bd-docs-nav a", has_text="Errata")
    expect(link).not_to_be_in_viewport()
    page.locator(".primary-toggle:visible").click()
    link.click()
    page.wait_for_url("**/chapters/errata.html")


def test_formulas_are_no_tab_stops_solutions_fold_whole_and_figures_enlarge(visit):
    page = visit("chapters/gaussians.html")
    page.locator(".take-with-you a").first.focus()
    for _ in range(25):
        page.keyboard.press("Tab")
        assert not page.evaluate("document.activeElement.closest('.math')")

    solution = page.locator("details.solution").first
    parts = solution.get_by_text("Solution.", exact=True), solution.locator("pre").first
    assert not any(part.is_visible() for part in parts)
    solution.locator("> summary").click()
    assert all(part.is_visible() for part in parts)

    page.locator(".cell_output img").first.click()
    page.wait_for_url("**/_images/*.png")


@pytest.mark.parametrize("width", [390, 1280])
def test_a_link_to_a_figure_shows_the_figure(visit, width):
    page = visit("chapters/mnist.html#figure-6", width)
    caption = page.locator(".box-caption", has_text="Figure 6")
    image = caption.locator("xpath=preceding-sibling::*[1]").locator("img")
    box = image.bounding_box()
    assert 40 < box["y"] < 250
