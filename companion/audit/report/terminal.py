"""The verdict, the rates and the results as plain text."""

from companion.audit.reading.words import listing
from companion.audit.records import AuditSummary, FileSummary, NewFile, PlateSummary, Run
from companion.audit.report import tables, wording
from companion.audit.report.tables import Cell, Table
from companion.audit.report.wording import Audit

MOST_NOTES = 8
MOST_LINES = 20  # of a table
MOST_SAMPLES = 30  # of an outcome


def audit_text(summary: AuditSummary) -> str:
    """What ``companion audit`` prints."""
    lines = _notes(summary)
    if summary["log_scale"]:
        lines.append(f"Put on a log scale: {listing(summary['log_scale'])}.")
    lines += _verdict(summary)
    lines += _table(tables.rates_beside_single(summary))
    lines += [wording.beside_the_rates(summary), wording.what_was_audited(summary)]
    lines += _table(tables.subsets(summary))
    if new := summary["applied"]:
        lines += [*_notes(new), f"Results for {new['file']}:", *_new_file(new, summary)]
    if rule := summary["rule"]:
        lines.append(f"Saved the rule as {wording.identity(rule)}.")
        if rule["earlier_kept_as"]:
            lines.append(f"The different rule of this name is kept as {rule['earlier_kept_as']}.")
    return _printable(lines + _kept(summary))


def plate_text(summary: PlateSummary) -> str:
    """What ``companion apply`` prints."""
    audit = summary["audit"]
    lines = _notes(summary["applied"]) + _verdict(summary)
    lines.append(f"Rule {wording.identity(summary['rule'])}. {wording.meaning_of_results(audit)}")
    return _printable(lines + _new_file(summary["applied"], audit) + _kept(summary))


def _printable(lines: list[str]) -> str:
    """Join the lines. A user's text must not send the terminal an escape code or a line break."""
    safe = ["".join(char if char.isprintable() else " " for char in line) for line in lines]
    return "\n".join(line for line in safe if line)


def _first(lines: list[str], most: int) -> list[str]:
    more = len(lines) - most
    return lines if more <= 0 else [*lines[:most], f"  ({more:,} more in the report.)"]


def _notes(file: FileSummary) -> list[str]:
    return _first([f"Note on {file['file']}: {note}" for note in file["notes"]], MOST_NOTES)


def _verdict(run: Run) -> list[str]:
    findings = sorted(run["verdict"]["findings"], key=lambda finding: finding["level"] == "ok")
    lines = [f"  {each['topic']} [{each['level']}]: {each['text']}" for each in findings]
    return [run["verdict"]["headline"], *lines]


def _kept(run: Run) -> list[str]:
    folder = run["earlier_kept_in"]
    return [f"Earlier files of the same names are kept in {folder}."] if folder else []


def _cell(cell: Cell) -> str:
    return f"{cell.text} ({cell.small})" if cell.small else cell.text


def _table(table: Table) -> list[str]:
    lines = []
    for name, *cells in table.rows:
        pairs = zip(table.head[1:], cells, strict=True)
        lines.append(f"  {_cell(name)}: " + ", ".join(f"{h} {_cell(cell)}" for h, cell in pairs))
    return [f"{table.head[0]}:", *_first(lines, MOST_LINES)] if lines else []


def _names(lead: str, names: list[str]) -> list[str]:
    return [f"    {lead}: {listing(names, MOST_SAMPLES)}"] if names else []


def _new_file(new: NewFile, audit: Audit) -> list[str]:
    lines = []
    for outcome in new["outcomes"]:
        lines.append(f"  {wording.title(outcome)}: {outcome['count']:,}")
        lines += _names("Samples", outcome["samples"])
        lines += _names("In doubt", outcome["samples_in_doubt"])
    lines += [wording.predictive_values(new), wording.set_apart(new)]
    return [*lines, *_table(tables.estimates(new, audit))]
