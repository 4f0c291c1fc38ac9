"""Fill in the templates of report.html. Every value is escaped, so a user's text stays text."""

import base64
import re
from functools import cache
from typing import NamedTuple

import jinja2

from companion.audit.model.calls import CLEAR_CONFIDENCE, NEAR_FACTOR
from companion.audit.model.consistency import MATERIAL_LOSS
from companion.audit.reading.words import count, percent
from companion.audit.records import AuditSummary, Finding, Level, PlateSummary
from companion.audit.report import tables, wording
from companion.audit.report.rows import Blocks
from companion.audit.report.tables import Table

_RIGHT_TO_LEFT = "[\u0590-\u08ff\u200f\u202a-\u202e\u2066-\u2069\ufb1d-\ufdff\ufe70-\ufefc]"
_RIGHT_TO_LEFT_WORDS = re.compile(f"{_RIGHT_TO_LEFT}+(?: +{_RIGHT_TO_LEFT}+)*")
_LEVEL_WORDS = {"ok": "OK", "caution": "Take care", "poor": "Poor", "unchecked": "Not checked"}


class Badge(NamedTuple):
    """A finding, with the colour and the word of its level."""

    topic: str
    tone: Level
    word: str
    text: str


def audit_page(summary: AuditSummary, drawn: dict[str, str], to_look_at: list[Table]) -> str:
    """The report of an audit. `drawn` holds its figures as SVG, by file name."""
    return _render("audit.html.jinja", summary, drawn=drawn, to_look_at=to_look_at)


def plate_page(
    summary: PlateSummary, wells: Blocks, to_look_at: list[Table], run_date: str | None
) -> str:
    """The report on a file that a saved rule classified. `run_date` is the file's own."""
    return _render(
        "apply.html.jinja", summary, wells=wells, to_look_at=to_look_at, run_date=run_date
    )


def badge(finding: Finding, n_classes: int) -> Badge:
    """With two classes consistency can't fail, and so earns no green."""
    level = finding["level"]
    if finding["topic"] == "Consistency" and level == "ok" and n_classes == 2:
        return Badge("Consistency", "unchecked", "Not testable", finding["text"])
    return Badge(finding["topic"], level, _LEVEL_WORDS[level], finding["text"])


def tone(summary: AuditSummary | PlateSummary) -> Level:
    """The headline's colour. A new file that could not be checked earns no green."""
    verdict = summary["verdict"]
    unchecked = any(finding["level"] == "unchecked" for finding in verdict["findings"])
    return "unchecked" if unchecked and verdict["level"] == "ok" else verdict["level"]


def _render(template: str, summary: AuditSummary | PlateSummary, **values: object) -> str:
    n_classes = len(summary["classes"])
    badges = [badge(finding, n_classes) for finding in summary["verdict"]["findings"]]
    # Repeats need no explaining at the top: the headline counts them, and a list names them.
    doubts = [
        each for each in badges if each.tone in ("caution", "poor") and each.topic != "Repeats"
    ]
    values |= {
        "s": summary,
        "tone": tone(summary),
        "doubts": doubts,
        "other_findings": [each for each in badges if each not in doubts],
        "moment": summary["date"].replace("T", " "),
    }
    page = _environment().get_template(template).render(values).lstrip()
    head, tag, body = page.partition("<main>")
    # Unless it is isolated, right-to-left text draws the numbers after it to its left.
    return head + tag + _RIGHT_TO_LEFT_WORDS.sub(r"<bdi>\g<0></bdi>", body)


@cache
def _environment() -> jinja2.Environment:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("companion.audit.report"),
        undefined=jinja2.StrictUndefined,
        autoescape=True,
    )
    environment.filters.update(
        percent=percent,
        counted=count,
        short=lambda digits: digits[: wording.SHORT_HASH],
        base64=lambda text: base64.b64encode(text.encode()).decode(),
    )
    environment.globals.update(
        tables=tables,
        wording=wording,
        CLEAR_CONFIDENCE=CLEAR_CONFIDENCE,
        NEAR_FACTOR=NEAR_FACTOR,
        MATERIAL_LOSS=MATERIAL_LOSS,
    )
    return environment
