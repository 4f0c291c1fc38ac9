"""Fill in the templates of report.html. Every value is escaped, so a user's text stays text."""

import base64
import re
from functools import cache

import jinja2

from companion.audit.model.calls import CLEAR_CONFIDENCE, NEAR_FACTOR
from companion.audit.model.consistency import MATERIAL_LOSS
from companion.audit.reading.words import count, percent
from companion.audit.records import AuditSummary, PlateSummary
from companion.audit.report import layout
from companion.audit.report.findings import span
from companion.audit.report.rows import DoubtfulList

_RIGHT_TO_LEFT = "[\u0590-\u08ff\u200f\u202a-\u202e\u2066-\u2069\ufb1d-\ufdff\ufe70-\ufefc]"
_RIGHT_TO_LEFT_WORDS = re.compile(f"{_RIGHT_TO_LEFT}+(?: +{_RIGHT_TO_LEFT}+)*")


def audit_page(summary: AuditSummary, drawn: dict[str, str], doubtful: list[DoubtfulList]) -> str:
    """The report of an audit. `drawn` holds its figures as SVG, by file name."""
    return _render("audit.html.jinja", s=summary, drawn=drawn, doubtful=doubtful)


def plate_page(summary: PlateSummary) -> str:
    """The report on a file that a saved rule classified."""
    return _render("apply.html.jinja", s=summary)


def _render(template: str, **values: object) -> str:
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
        base64=lambda text: base64.b64encode(text.encode()).decode(),
    )
    environment.globals.update(
        layout=layout,
        span=span,
        CLEAR_CONFIDENCE=CLEAR_CONFIDENCE,
        NEAR_FACTOR=NEAR_FACTOR,
        MATERIAL_LOSS=MATERIAL_LOSS,
    )
    return environment
