"""The live picture on the first page says what the package says."""

import json
import re
from itertools import product

import numpy as np
import pytest

from companion import RatioBounds
from companion.grid import pairs, uniform_grid

pytestmark = pytest.mark.site
GRID = uniform_grid(19)


def bounds_at(switches):
    """The bounds from labels that name each pair's second class in that many cells."""
    early = np.arange(19) < np.array(switches).T[:, :, None]
    labels = {(j, k): np.where(early[i], k, j) for i, (j, k) in enumerate(pairs(3))}
    return RatioBounds.from_labels(labels, GRID)


def populations(page):
    values = page.locator(".idea option").evaluate_all("all => all.map(option => option.value)")
    return [[float(share) for share in value.split(",")] for value in values]


def test_every_position_agrees_with_the_package(visit):
    page, switches = visit("book/index.html"), list(product(range(20), repeat=3))
    bounds = bounds_at(switches)
    assert 0.1 < bounds.consistent.mean() < 0.9 and len(populations(page)) == 3
    table = """chi => JSON.stringify([...Array(8000).keys()].map(i => {
        const found = idea.analyse([i / 400 | 0, (i / 20 | 0) % 20, i % 20], chi);
        return [+found.consistent, found.loss, ...found.posteriors?.flat() ?? Array(6).fill(null)];
    }))"""
    for chi in populations(page):
        found = np.array(json.loads(page.evaluate(table, chi)), dtype=float)
        np.testing.assert_array_equal(found[:, 0], bounds.consistent)
        np.testing.assert_allclose(found[:, 1], bounds.sure_loss(chi), atol=1e-6)
        posteriors = np.stack(bounds.posterior_bounds(chi), axis=-1).reshape(-1, 6)
        np.testing.assert_allclose(found[:, 2:], posteriors, atol=1e-9)


@pytest.mark.parametrize("width", [390, 1280])
def test_pointer_and_keyboard_move_it_and_the_words_follow(visit, width):
    page = visit("book/index.html", width)
    inputs = page.locator(".idea input").all()

    def numbers(selector):
        text = " ".join(page.locator(f".idea {selector}").all_inner_texts())
        return [float(number) for number in re.findall(r"[\d.]+", text)]

    def check(switches, consistent, population=0):
        assert [int(control.input_value()) for control in inputs] == switches
        bounds, chi = bounds_at([switches]), populations(page)[population]
        assert bounds.consistent[0] == consistent
        verdict = page.locator(".idea .verdict").inner_text()
        assert verdict == ("Consistent." if consistent else "Inconsistent.")
        assert numbers(".loss") == pytest.approx(bounds.sure_loss(chi), abs=5.1e-5)
        ratios = [side[0, j, k] for j, k in pairs(3) for side in (bounds.lower, bounds.upper)]
        assert numbers(".interval") == pytest.approx(ratios, abs=5.1e-3)
        posteriors = np.stack(bounds.posterior_bounds(chi), axis=-1).ravel()
        assert numbers(".range") == pytest.approx(posteriors if consistent else [], abs=5.1e-4)

    check([7, 11, 13], True)
    page.locator(".idea .strip").nth(1).scroll_into_view_if_needed()
    handle = page.locator(".idea .handle").nth(1).bounding_box()
    cell = page.locator(".idea .labels").nth(1).locator("span").nth(4).bounding_box()
    page.mouse.move(handle["x"] + handle["width"] / 2, cell["y"] + 10)
    page.mouse.down()
    page.mouse.move(cell["x"], cell["y"] + 10, steps=4)
    page.mouse.up()
    check([7, 4, 13], False)
    assert page.locator(".idea .labels").nth(1).text_content() == "C" * 4 + "A" * 15
    page.locator(".idea select").select_option(index=1)
    check([7, 4, 13], False, population=1)
    for _ in range(6):
        inputs[2].press("ArrowLeft")
    check([7, 4, 7], True, population=1)


@pytest.mark.parametrize(
    ("address", "selector"),
    [("book/index.html", ".idea .steered"), ("chapters/gaussians.html", ".steered")],
)
def test_a_finger_scrolls_past_a_slider_and_moves_it_only_sideways(visit, address, selector):
    page = visit(address)
    surface = page.locator(selector).first
    control = surface.locator("input")
    session = page.context.new_cdp_session(page)
    session.send("Emulation.setTouchEmulationEnabled", {"enabled": True})

    def swipe(start, right, up):
        """Put a finger on the slider, at the share `start` of its width, and move it."""
        surface.evaluate("node => node.scrollIntoView({block: 'center', behavior: 'instant'})")
        box = surface.bounding_box()
        x = box["x"] + start * box["width"]
        y = box["y"] + box["height"] / 2
        scrolled = page.evaluate("scrollY")
        for step in range(11):
            point = {"x": x + right * step / 10, "y": y - up * step / 10}
            kind = "touchMove" if step else "touchStart"
            session.send("Input.dispatchTouchEvent", {"type": kind, "touchPoints": [point]})
        session.send("Input.dispatchTouchEvent", {"type": "touchEnd", "touchPoints": []})
        return scrolled

    try:
        before = int(control.input_value())
        swipe(0.4, right=150, up=5)
        moved = int(control.input_value())
        assert moved > before
        scrolled = swipe(0.1, right=10, up=200)
        page.wait_for_function(f"scrollY > {scrolled} + 100")
        assert int(control.input_value()) == moved
    finally:
        session.send("Emulation.setTouchEmulationEnabled", {"enabled": False})
