"""The manual's page on tables says what the reader does, and what the benchmark found."""

import json
import re
from pathlib import Path

import pytest

from companion.audit.reading.cells import Marks, Meaning
from companion.audit.reading.options import Options

ROOT = Path(__file__).parents[2]
PAGE = (ROOT / "book/tables.md").read_text("utf-8")
EVIDENCE = (ROOT / "book/evidence/tables.inc").read_text("utf-8")


@pytest.mark.parametrize(
    ("row", "meaning"),
    [
        ("Above the range", Meaning.ABOVE),
        ("Below the range", Meaning.BELOW),
        ("Missing", Meaning.MISSING),
    ],
)
def test_the_listed_marks_are_read_unaided(row, meaning):
    listed = re.search(rf"^\| {row} \|(.*?)\|", PAGE, re.MULTILINE)[1]
    marks = Marks(Options("status"))
    assert {marks.meaning(text) for text in re.findall("`(.*?)`", listed)} == {meaning}


def test_the_counts_of_cautions_are_the_stored_ones():
    stored = json.loads((ROOT / "benchmarks/results/false_alarms.json").read_text())
    printed = re.findall(r"^\| (.*?) \| (\d+)", EVIDENCE.split("Cautioned, of 54")[1], re.MULTILINE)
    assert {case: int(number) for case, number in printed} == {
        case: found["cautioned"] for case, found in stored["draws"].items()
    }
    assert {found["files"] for found in stored["draws"].values()} == {54}
    assert [name for name, found in stored["whole"].items() if found] == ["segment", "vowel"]
