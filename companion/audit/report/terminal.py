"""The notes, the rates and the verdict as plain text."""

import textwrap

from companion.audit.reading.words import count, listing, percent
from companion.audit.records import (
    AuditRecord,
    AuditSummary,
    FileSummary,
    Measured,
    NewFile,
    NoRate,
    PlateSummary,
    Rate,
    RuleFile,
    Subset,
    Verdict,
    is_known,
)
from companion.audit.report import layout
from companion.audit.report.findings import span

MOST_SUBSETS = 20
MOST_CHARACTERS = 400  # of a list of samples


def audit_text(summary: AuditSummary) -> str:
    """What ``companion audit`` prints."""
    new = summary["applied"]
    lines = _notes(summary) + (_notes(new) if new else [])
    if summary["log_scale"]:
        lines.append(f"Put on a log scale: {listing(summary['log_scale'], quoted=False)}.")
    lines.append(summary["verdict"]["headline"])
    lines += _rates(summary)
    lines += _findings(summary["verdict"])
    lines.append(_calls(summary, summary["classes"]))
    for part in summary["by"][:MOST_SUBSETS]:
        shares = [rate["value"] for rate in part["labelled_share"]]
        lines.append(_subset(summary["file"], part, shares, summary))
    if new:
        lines.append(f"Results for {new['file']}:")
        lines += _new_file(new, summary)
    if summary["rule"]:
        lines += _saved(summary["rule"])
    return _printable(lines)


def plate_text(summary: PlateSummary) -> str:
    """What ``companion apply`` prints."""
    audit = summary["audit"]
    lines = _notes(summary["applied"])
    lines.append(summary["verdict"]["headline"])
    lines.append(f"  Rule {_identity(summary['rule'])}. {layout.meaning_of_results(audit)}")
    lines += _new_file(summary["applied"], audit)
    lines += _findings(summary["verdict"])
    return _printable(lines)


def _printable(lines: list[str]) -> str:
    """Join the lines. A user's text must not send the terminal an escape code or a line break."""
    safe = ["".join(char if char.isprintable() else " " for char in line) for line in lines]
    return "\n".join(safe)


def _notes(file: FileSummary) -> list[str]:
    lines = []
    for first, *alike in layout.grouped(file["notes"]):
        more = f" ({len(alike)} more like this in the report.)" if alike else ""
        lines.append(f"Note on {file['file']}: {first}{more}")
    return lines


def _rate(rate: Rate | NoRate) -> str:
    if not is_known(rate):
        return "never called"
    return f"{percent(rate['value'])} ({span(rate['low'], rate['high'])})"


def _rates(measured: Measured) -> list[str]:
    table = layout.rates_beside_single(measured)
    point = measured["operating_point"]
    lines = [f"  {table.heading}"] if point else []
    for row in table.rows:
        rates = row.rates
        lines += [
            f"  {row.name}, {row.aside}",
            f"    sensitivity {_rate(rates['sensitivity'])}, "
            f"specificity {_rate(rates['specificity'])}",
            f"    PPV {_rate(rates['ppv'])}, NPV {_rate(rates['npv'])}",
        ]
    if point and layout.grey_zone(point):
        lines.append(f"  {layout.grey_zone(point)}")
    for name, found in layout.compared_classes(measured):
        single = found["best_single"]
        lines.append(
            f"  AUC for “{name}” {found['auc']['value']:.3f}; the best single measurement, "
            f"“{single['column']}”, has {single['auc']['value']:.3f}"
        )
    return lines


def _findings(verdict: Verdict) -> list[str]:
    return [
        f"  {finding['topic']} [{finding['level']}]: {finding['text']}"
        for finding in verdict["findings"]
    ]


def _calls(file: FileSummary, classes: list[str]) -> str:
    parts = [f"“{name}” {n}" for name, n in zip(classes, file["call_counts"], strict=True)]
    if file["grey"]:
        parts.append(f"grey zone {file['grey']}")
    if file["no_result"]:
        parts.append(f"no result {file['no_result']}")
    return (
        f"  Calls in {file['file']}: {', '.join(parts)}; "
        f"{file['undecided']} are undecided and {file['inconsistent']} inconsistent"
    )


def _subset(
    file: str, part: Subset, shares: list[float | None], audit: Measured | AuditRecord
) -> str:
    line = f"  {file}, {part['name']}: {count(part['rows'], 'row')}"
    if part["call_accuracy"] is not None:
        line += f", {percent(part['call_accuracy'])} right"
    point = audit["operating_point"]
    for name, share in zip(audit["classes"], shares, strict=False):
        if point is None or name == point["positive"]:
            line += f"; “{name}” {percent(share)}"
    return line


def _new_file(new: NewFile, audit: Measured | AuditRecord) -> list[str]:
    lines = []
    for shown in layout.listings(new, audit):
        lines.append(f"  {shown.title}: {shown.rows:,}" + (shown.aside and f". {shown.aside}"))
        if shown.samples:
            lines.append(f"    {_shorten(shown.samples)}")
        if shown.in_doubt:
            lines.append(f"    In doubt: {_shorten(shown.in_doubt)}")
    for part in new["by"][:MOST_SUBSETS]:
        lines.append(_subset(new["file"], part, [*(part["prevalence_estimate"] or [])], audit))
    return lines


def _shorten(samples: str) -> str:
    return textwrap.shorten(samples, MOST_CHARACTERS, placeholder=" and more in the report")


def _identity(rule: RuleFile) -> str:
    return f"{rule['file']}, checksum {rule['checksum'][: layout.SHORT_CHECKSUM]}"


def _saved(rule: RuleFile) -> list[str]:
    lines = [f"Saved the rule as {_identity(rule)}."]
    if rule["earlier_kept_as"]:
        lines.append(f"The different rule that had this name is kept as {rule['earlier_kept_as']}.")
    return lines
