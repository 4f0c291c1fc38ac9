"""What the status page says of a stored run, and what print leaves out of a page."""

import json
from pathlib import Path

import numpy as np
import pytest

from companion.book import course

ROOT = Path(__file__).parents[2]


def test_the_status_page_shows_the_command_and_cost_in_each_record(tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(ROOT / "book/_hooks")
    from companion_status import stored_section

    record = {"command": "python slow.py", "cpu_seconds": 5400, "seconds": 90, "hardware": "a Z80"}
    (tmp_path / "digits").mkdir()
    np.savez(tmp_path / "digits/full.npz", record=json.dumps(record))
    (tmp_path / "pilot.json").write_text(json.dumps({"command": "python pilot.py"}))
    np.savez(tmp_path / "images.npz", pixels=[0])
    text = stored_section(tmp_path)
    assert "On a Z80." in text and "| digits/full | `python slow.py` | 90.0 | 1.5 |" in text
    assert "| pilot | `python pilot.py` | not recorded | not recorded |" in text
    assert "images" not in text


def printed(folder, html):
    (folder / "page.html").write_text(f'<article class="bd-article">{html}</article>')
    return course._article(folder, "/page.html")


def test_print_leaves_out_the_rest_of_a_marked_section_and_points_to_it(tmp_path, monkeypatch):
    monkeypatch.setenv("COMPANION_SITE", "https://example.org")
    article = printed(
        tmp_path,
        '<section id="a"><p>finding</p><!-- site-only --><p id="figure-x">detail</p>'
        '<section id="inner"><!-- site-only --><p id="deep">more detail</p></section></section>'
        '<section id="b"><a href="#figure-x">later</a></section>',
    )
    assert "finding" in article.text and "later" in article.text and "detail" not in article.text
    (pointer,) = article.select(".site-pointer")
    assert pointer.a["href"] == "https://example.org/page.html#a"
    assert pointer.select(article.select_one("#page--b a")["href"])
    assert pointer.select("#page--deep")


def test_a_mark_inside_a_paragraph_is_refused(tmp_path):
    with pytest.raises(ValueError, match="must be a paragraph alone"):
        printed(tmp_path, '<section id="a"><p>words <!-- site-only --></p></section>')
