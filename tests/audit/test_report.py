"""The report in a real browser, with ten classes that have long names."""

import os
import shutil

import numpy as np
import pandas as pd
import pytest
from playwright.sync_api import sync_playwright

from companion.audit import apply_rule, audit_file
from tests.audit.audit_tables import assay, save, set_resamples

pytestmark = pytest.mark.site
NAMES = [f"Convalescent after infection with lineage BA.{i}, unvaccinated" for i in range(8)]
NAMES += ["Orthopoxvirus_seropositive_confirmed_by_neutralisation_test", "חיובי מאומת"]
# A4 less its margins is 180 mm wide.
SCREENS = {
    "desktop": (1280, 800, "screen"),
    "phone": (390, 800, "screen"),
    "A4": (680, 1009, "print"),
}
FAULTS = """() => [...document.querySelectorAll('main *')].filter(e => {
    const box = e.getBoundingClientRect(), text = e.matches('td, th, small, p, li, dd, pre');
    return box.right > innerWidth || box.left < 0 || (text && e.scrollWidth > e.clientWidth + 1
        && e.clientWidth) || (text && parseFloat(getComputedStyle(e).fontSize) < 11)
        || !e.checkVisibility();
}).map(e => e.outerHTML.slice(0, 80))"""


@pytest.fixture(scope="module")
def reports(tmp_path_factory):
    folder, rng, y = (
        tmp_path_factory.mktemp("reports"),
        np.random.default_rng(0),
        np.arange(400) % 10,
    )
    for name in ("ten", "new"):
        frame = pd.DataFrame(rng.normal(4 * np.eye(10)[y])).add_prefix("IgG_against_antigen_")
        frame = frame.assign(status=np.array(NAMES)[y], sample_id=[f"S{i}" for i in range(400)])
        save(frame.assign(site=rng.choice(["North", "South"], 400)), folder / f"{name}.csv")
    with pytest.MonkeyPatch.context() as patch:
        set_resamples(patch, 2)
        audit_file(
            folder / "ten.csv", "status", folder / "ten", apply=folder / "new.csv", by="site"
        )
        targets = {"positive": "ill", "specificity": 0.99, "sensitivity": 0.99}
        file = save(assay([200, 200]), folder / "two.csv")
        audit_file(
            file, "status", folder / "two", prevalence="ill=2%", save=folder / "r", **targets
        )
    plate = assay([30, 66], seed=2).assign(sample_id=[f"S24-{i:04}" for i in range(96)])
    plate.loc[[3, 50, 70], "a"] = np.nan
    apply_rule(folder / "r", save(plate, folder / "p.csv"), folder / "plate")
    return folder


@pytest.fixture(scope="module")
def page():
    executable = os.environ.get("CHROMIUM") or shutil.which("chromium")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=executable).new_page()


@pytest.mark.parametrize("name", ["ten", "two", "plate"])
@pytest.mark.parametrize("screen", SCREENS)
def test_nothing_is_cut_off_hidden_or_tiny(reports, page, name, screen):
    width, height, media = SCREENS[screen]
    page.set_viewport_size({"width": width, "height": height})
    page.emulate_media(media=media)
    page.goto((reports / name / "report.html").as_uri())
    assert page.evaluate(FAULTS) == []
    if name != "plate":
        rates = page.locator("#verdict tbody tr").nth(1).bounding_box()
        assert rates["y"] + rates["height"] < height


@pytest.mark.parametrize("screen", SCREENS)
def test_a_plates_first_screen_has_its_rule_and_the_samples_to_act_on(reports, page, screen):
    width, height, media = SCREENS[screen]
    page.set_viewport_size({"width": width, "height": height})
    page.emulate_media(media=media)
    page.goto((reports / "plate/report.html").as_uri())
    rows = pd.read_csv(reports / "plate/applied.csv")
    for kind, result in {
        "positive": "positive",
        "grey": "grey zone",
        "repeat": "no result",
    }.items():
        shown = page.locator(f".outcome.{kind}")
        names = rows.sample_id[rows.result == result]
        assert len(names) and all(name in shown.inner_text() for name in names)
    for selector in ("#which-rule", ".outcome.total"):
        box = page.locator(selector).bounding_box()
        assert box["y"] + box["height"] < height


def test_a_right_to_left_name_keeps_its_place_among_numbers(reports, page):
    page.set_viewport_size({"width": 1280, "height": 800})
    page.goto((reports / "ten/report.html").as_uri())
    name, number = page.evaluate("""() => {
        const name = [...document.querySelectorAll('dd bdi')].pop(), range = new Range();
        name.closest('dd').style.whiteSpace = 'nowrap';
        range.setStart(name.nextSibling, 2), range.setEnd(name.nextSibling, 3);
        return [name.getBoundingClientRect().right, range.getBoundingClientRect().left];
    }""")
    assert name <= number
