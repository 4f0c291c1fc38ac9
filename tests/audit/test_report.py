"""The reports in a real browser: on a screen, on a phone and on paper."""

import hashlib
import json
import os
import re
import shutil
import subprocess

import numpy as np
import pandas as pd
import pytest
from playwright.sync_api import sync_playwright

from companion.audit import apply_rule, audit_file
from tests.audit.audit_tables import assay, save, set_resamples

pytestmark = pytest.mark.site
NAMES = [f"Convalescent after infection with lineage BA.{i}, unvaccinated" for i in range(8)]
NAMES += ["Orthopoxvirus_seropositive_confirmed_by_neutralisation_test", "חיובי מאומת"]
# A4 less its margins is 184 mm wide.
SCREENS = {
    "desktop": (1280, 800, "screen"),
    "phone": (390, 800, "screen"),
    "in the book": (310, 704, "screen"),
    "A4": (695, 1009, "print"),
}
FAULTS = """() => [...document.querySelectorAll('main *')].filter(e => {
    if (e.closest('#wells') && innerWidth < 390) return false;  // It scrolls sideways.
    if (e.closest('#outcomes') && matchMedia('print').matches) return false;
    if (!e.textContent.trim() && !e.matches('img')) return false;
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
        np.arange(200) % 10,
    )
    for name in ("ten", "new"):
        frame = pd.DataFrame(rng.normal(4 * np.eye(10)[y])).add_prefix("IgG_against_antigen_")
        frame = frame.assign(status=np.array(NAMES)[y], sample_id=[f"S{i}" for i in range(200)])
        save(frame.assign(site=rng.choice(["North", "South"], 200)), folder / f"{name}.csv")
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
    plate = plate.drop(columns="status").round(2)
    plate.loc[[3, 50, 70], "a"] = np.nan
    plate.loc[90:, "sample_id"] = "NEG CTRL"
    apply_rule(folder / "r", save(plate, folder / "p.csv"), folder / "plate")
    apply_rule(
        folder / "r", save(plate.assign(a=plate.a + 9).round(2), folder / "q.csv"), folder / "doubt"
    )
    survey = assay([300, 300], seed=3).assign(w=[1] * 300 + [9] * 300).drop(columns="status")
    apply_rule(folder / "r", save(survey, folder / "s.csv"), folder / "survey", weights="w")
    return folder


@pytest.fixture(scope="module")
def page():
    executable = os.environ.get("CHROMIUM") or shutil.which("chromium")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=executable).new_page()


@pytest.mark.parametrize("name", ["ten", "two", "plate", "survey"])
@pytest.mark.parametrize("screen", SCREENS)
def test_nothing_is_cut_off_hidden_or_tiny(reports, page, name, screen):
    width, height, media = SCREENS[screen]
    page.set_viewport_size({"width": width, "height": height})
    page.emulate_media(media=media)
    page.goto((reports / name / "report.html").as_uri())
    assert page.evaluate(FAULTS) == []
    headline = page.locator(".headline").bounding_box()
    assert headline["height"] < (75 if screen == "desktop" else height / 3)  # two lines
    if name in ("two", "survey"):
        answer = page.locator("tbody tr").first.bounding_box()
        assert answer["y"] + answer["height"] < height


@pytest.mark.parametrize("screen", ["desktop", "phone"])
def test_a_plates_first_screen_has_its_rule_and_the_samples_to_act_on(reports, page, screen):
    width, height, media = SCREENS[screen]
    page.set_viewport_size({"width": width, "height": height})
    page.emulate_media(media=media)
    page.goto((reports / "plate/report.html").as_uri())
    rows = pd.read_csv(reports / "plate/applied.csv")
    results = {"positive": "positive", "grey": "grey zone", "repeat": "no result"}
    for kind, result in results.items():
        shown = page.locator(f".outcome.{kind}")
        names = rows.sample_id[rows.result == result]
        assert len(names) and all(name in shown.inner_text() for name in names)
    for selector in ("#which-rule", ".outcome.positive"):
        box = page.locator(selector).bounding_box()
        assert box["y"] + box["height"] < height
    lines = "spans => spans.map(span => Math.round(span.offsetHeight / spans[0].offsetHeight))"
    assert set(page.eval_on_selector_all(".names span", lines)) == {1}


@pytest.mark.skipif(not shutil.which("pdftotext"), reason="needs Poppler to read the print")
@pytest.mark.parametrize(("name", "file"), [("plate", "p.csv"), ("doubt", "q.csv")])
def test_a_plates_first_page_can_be_signed(reports, page, name, file):
    page.emulate_media(media="print")
    page.goto((reports / name / "report.html").as_uri())
    pdf = page.pdf(prefer_css_page_size=True)
    text = subprocess.check_output(["pdftotext", "-layout", "-", "-"], input=pdf).decode()
    *pages, _ = text.split("\f")
    summary = json.loads((reports / name / "summary.json").read_text())
    marks = [summary["date"][:10], summary["rule"]["checksum"][:12]]
    marks.append(hashlib.sha256((reports / file).read_bytes()).hexdigest()[:12])
    for number, printed in enumerate(pages, 1):
        assert all(mark in printed for mark in [*marks, f"Page {number} of {len(pages)}"])

    assert "Run by" in pages[0] and "Reviewed by" in pages[0]
    plate = pd.read_csv(reports / file, dtype=str, keep_default_na=False)[:90]
    results = pd.read_csv(reports / name / "applied.csv").result
    for well in plate.itertuples():
        readings = " +".join(filter(None, [well.a, well.b, well.c]))
        assert re.search(f"{well.sample_id} +{readings} .{{0,15}}?{results[well.Index]}", pages[0])


def test_a_right_to_left_name_keeps_its_place_among_numbers(reports, page):
    page.set_viewport_size({"width": 1280, "height": 800})
    page.goto((reports / "ten/report.html").as_uri())
    name, number = page.evaluate("""() => {
        const name = document.querySelector('.counts bdi'), range = new Range();
        name.after(document.createTextNode(' 12'));
        range.selectNode(name.nextSibling);
        return [name.getBoundingClientRect().right, range.getBoundingClientRect().left];
    }""")
    assert name <= number + 1
