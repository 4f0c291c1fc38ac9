"""Choose what the report and the terminal show, and in which words. The templates lay it out."""

import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

from companion.audit.reading.words import percent
from companion.audit.records import (
    AuditRecord,
    AuditSummary,
    ClassRates,
    CurvePoint,
    Cutoff,
    Level,
    Measured,
    NewFile,
    OperatingPoint,
    Outcome,
    Rates,
    Tally,
    Verdict,
    is_known,
)
from companion.audit.report.findings import new_file_lines, span

SHORT_CHECKSUM = 12  # digits, which are enough to compare by eye
RARE = 0.01  # the prevalence that the captions of the curves quote

_LEVEL_WORDS = {"ok": "OK", "caution": "Take care", "poor": "Poor", "unchecked": "Not checked"}
_NAMES_AND_NUMBERS = re.compile(r"(?<!\w)'.*?'(?!\w)|\".*?\"|“.*?”|\d+|and [\d,]+ more")
_PLURALS_AND_MARKS = re.compile(r"s\b|\W|\b(was|were)\b")


@dataclass(frozen=True)
class RatesRow:
    """A line of a table of sensitivity, specificity and predictive values."""

    name: str
    aside: str
    rates: Rates


@dataclass(frozen=True)
class RatesTable:
    """The heading of a table's first column, and its lines."""

    heading: str
    rows: list[RatesRow]


@dataclass(frozen=True)
class Badge:
    """A finding, with the word and the colour of its level."""

    topic: str
    tone: Level
    word: str
    lines: list[str]


@dataclass(frozen=True)
class SubsetColumns:
    """Whether a table of subsets has the columns that need labels, and how many it has in all."""

    labelled: bool
    total: int


@dataclass(frozen=True)
class Listing:
    """The samples of one outcome."""

    kind: str
    title: str
    rows: int
    aside: str
    samples: str
    in_doubt: str


def tone(verdict: Verdict) -> Level:
    """The headline's colour. A new file that could not be checked earns no green."""
    unchecked = any(finding["level"] == "unchecked" for finding in verdict["findings"])
    return "unchecked" if unchecked and verdict["level"] == "ok" else verdict["level"]


def badges(verdict: Verdict, classes: list[str], new: NewFile | None) -> list[Badge]:
    """The findings. With two classes consistency can't fail, and so earns no green either."""
    shown = []
    for finding in verdict["findings"]:
        topic = finding["topic"]
        level = finding["level"]
        lines = new_file_lines(new, classes) if new and topic == "New file" else [finding["text"]]
        if topic == "Consistency" and level == "ok" and len(classes) == 2:
            shown.append(Badge(topic, "unchecked", "Not testable", lines))
        else:
            shown.append(Badge(topic, level, _LEVEL_WORDS[level], lines))
    return shown


def all_notes(summary: AuditSummary) -> list[str]:
    """The notes on the audited file, and on the new one if there is one."""
    new = summary["applied"]
    return summary["notes"] + (new["notes"] if new else [])


def subset_columns(parts: Sequence[Tally], estimated: bool) -> SubsetColumns:
    """The class has one column, an estimate adds two, and labels in any subset add three."""
    labelled = any(part["call_accuracy"] is not None for part in parts)
    return SubsetColumns(labelled, 1 + (2 if estimated else 0) + (3 if labelled else 0))


def short_checksum(checksum: str) -> str:
    """The start of a rule's checksum."""
    return checksum[:SHORT_CHECKSUM]


def day(moment: str) -> str:
    """The date of an ISO date and time."""
    return moment.partition("T")[0]


def day_and_time(moment: str) -> str:
    """An ISO date and time, as part of a sentence."""
    return moment.replace("T", " at ")


def threshold(cutoff: Cutoff) -> str:
    """What lies beyond a cut-off: in the measurement's units if it has them."""
    return cutoff.get("in_units") or f"score above {cutoff['score']:.3f}"


def each_class(audit: Measured | AuditRecord) -> RatesTable:
    """A line for each class against the rest."""
    rows = [
        RatesRow(name, f"prevalence {percent(rates['prevalence'])}", rates)
        for name, rates in zip(audit["classes"], audit["per_class"], strict=True)
    ]
    return RatesTable("Class", rows)


def cutoff_rows(cutoffs: list[Cutoff]) -> list[RatesRow]:
    """A line for each cut-off, the higher first."""
    names = ["Model"]
    if len(cutoffs) == 2:
        names = ["Grey zone counted as negative", "Grey zone counted as positive"]
    return [
        RatesRow(name, threshold(cutoff), cutoff)
        for name, cutoff in zip(names, reversed(cutoffs), strict=False)
    ]


def single_rows(point: OperatingPoint) -> list[RatesRow]:
    """A line for each cut-off of the best single measurement, the higher first."""
    single = point["best_single"]
    asides = single["in_units"]
    if len(asides) != len(single["cutoffs"]):  # The folds and the whole differ on a grey zone.
        asides = [single["column"]] * len(single["cutoffs"])
    pairs = zip(asides, single["cutoffs"], strict=True)
    return [RatesRow("Best single measurement", aside, cutoff) for aside, cutoff in pairs][::-1]


def main_rates(audit: Measured | AuditRecord) -> RatesTable:
    """The positive class's rates if there is one, and otherwise those of each class."""
    point = audit["operating_point"]
    if point is None:
        return each_class(audit)
    sought = audit["per_class"][audit["classes"].index(point["positive"])]
    heading = f"Detecting “{point['positive']}” at a prevalence of {percent(sought['prevalence'])}"
    if point["cutoffs"]:
        return RatesTable(heading, cutoff_rows(point["cutoffs"]))
    return RatesTable(heading, [RatesRow("Model", "calls the most probable class", sought)])


def rates_beside_single(measured: Measured) -> RatesTable:
    """`main_rates`, and those of the best single measurement unless it is the only one."""
    table = main_rates(measured)
    point = measured["operating_point"]
    if point is None or len(measured["columns"]) == 1:
        return table
    return RatesTable(table.heading, table.rows + single_rows(point))


def compared_classes(measured: Measured) -> list[tuple[str, ClassRates]]:
    """The classes whose AUC is shown. Two classes have the same one, so one of them will do."""
    pairs = list(zip(measured["classes"], measured["per_class"], strict=True))
    point = measured["operating_point"]
    if len(pairs) > 2:
        return pairs
    return [pairs[measured["classes"].index(point["positive"]) if point else 1]]


def grey_zone(point: OperatingPoint) -> str:
    """A sentence on the grey zone, if one was asked for."""
    share = point["grey_share"]
    if share:
        interval = span(share["low"], share["high"])
        return f"The grey zone holds {percent(share['value'])} of this file’s rows ({interval})."
    if all(point["targets"].values()):
        return "One cut-off meets both demands, so there is no grey zone."
    return ""


def when_rare(curve: list[CurvePoint]) -> str:
    """The caption of a class's rates against prevalence."""
    rare = next(point for point in curve if point["prevalence"] == RARE)
    text = f"At {percent(RARE)} prevalence: sensitivity {percent(rare['sensitivity']['value'])}"
    if is_known(rare["ppv"]):
        text += f", PPV {span(rare['ppv']['low'], rare['ppv']['high'])}"
    text += "."
    unadjusted = rare["ppv_unadjusted"]
    if is_known(unadjusted):
        interval = span(unadjusted["low"], unadjusted["high"])
        text += f" Calls left at the file’s prevalence would have a PPV of {interval} there."
    return text


def meaning_of_results(audit: Measured | AuditRecord) -> str:
    """Say what makes a row positive."""
    point = audit["operating_point"]
    if point is None:
        return "Each row is called its most probable class."
    cutoffs = point["cutoffs"]
    if not cutoffs:
        return f"Positive means that “{point['positive']}” is the most probable class."
    text = f"Positive for “{point['positive']}”: {threshold(cutoffs[-1])}."
    if len(cutoffs) == 2:
        text += f" Grey zone: otherwise, {threshold(cutoffs[0])}."
    return text


def basis_of_calls(new: NewFile, point: OperatingPoint | None) -> str:
    """Say whether a new row's call depends on the rest of its file."""
    if new["prevalence_source"] == "estimate":
        return (
            "They follow the estimated prevalence, so a borderline row could be called otherwise "
            "in another file. For calls that depend on the row alone, use --save and "
            "companion apply."
        )
    basis = "at the audited file’s prevalence"
    if point and point["cutoffs"]:
        basis = "by the locked cut-off"
    elif new["prevalence_source"] == "given":
        basis = "at the prevalence given to the audit"
    return f"They were made {basis}, so no row’s call depends on another row."


def listings(new: NewFile, audit: Measured | AuditRecord) -> list[Listing]:
    """A new file's samples, by their result. The counts add up to its rows."""
    point = audit["operating_point"]
    prevalence = new["prevalence"][audit["classes"].index(point["positive"])] if point else None
    return [_listing(outcome, prevalence) for outcome in new["outcomes"]]


def _listing(outcome: Outcome, prevalence: float | None) -> Listing:
    titles = {
        "positive": "Positive",
        "grey": "Grey zone",
        "repeat": "No result (repeat)",
        "negative": "Negative",
        "class": f"Called “{outcome['name']}”",
    }
    kind = outcome["kind"]
    value = outcome["predictive_value"]
    aside = ""
    if outcome["rows"] and is_known(value):
        aside = (
            f"Predictive value {percent(value['value'])} ({span(value['low'], value['high'])}) "
            f"at a prevalence of {percent(prevalence)}"
        )
    not_in_doubt = outcome["rows"] - outcome["rows_in_doubt"]
    return Listing(
        kind=kind,
        title=titles[kind],
        rows=outcome["rows"],
        aside=aside,
        samples=_names(outcome["samples"], not_in_doubt),
        in_doubt=_names(outcome["samples_in_doubt"], outcome["rows_in_doubt"]),
    )


def _names(names: list[str], total: int) -> str:
    more = total - len(names)
    return ", ".join(names) + (f" and {more:,} more in applied.csv" if names and more else "")


def grouped(notes: Sequence[str]) -> list[list[str]]:
    """Gather the notes that differ only in their names and numbers."""
    groups = defaultdict(list)
    for note in notes:
        skeleton = _PLURALS_AND_MARKS.sub("", _NAMES_AND_NUMBERS.sub("", note))
        groups[skeleton].append(note)
    return list(groups.values())
