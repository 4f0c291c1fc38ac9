"""A summary's tables as text, for the page and the terminal to lay out."""

from collections.abc import Sequence
from typing import NamedTuple

from companion.audit.reading.words import count, percent
from companion.audit.records import (
    Measured,
    NewFile,
    NewSubset,
    NoRate,
    OperatingPoint,
    Rate,
    Rates,
    Tally,
    is_known,
)
from companion.audit.report.wording import Audit, share_of_class, span, threshold

_RATES = ["Sensitivity", "Specificity", "PPV", "NPV"]


class Cell(NamedTuple):
    """Some text, a smaller line under it, and its class in the style sheet."""

    text: str
    small: str = ""
    style: str = ""


class Table(NamedTuple):
    """The headings, and rows that each start with their name."""

    head: list[str]
    rows: list[list[Cell]]
    caption: str = ""


def _rate(rate: Rate | NoRate, otherwise: str = "never called") -> Cell:
    if not is_known(rate):
        return Cell(otherwise)
    return Cell(percent(rate["value"]), span(rate["low"], rate["high"]))


def _rates(name: str, aside: str, rates: Rates) -> list[Cell]:
    four = [rates["sensitivity"], rates["specificity"], rates["ppv"], rates["npv"]]
    return [Cell(name, aside), *map(_rate, four)]


def _area(auc: Rate) -> Cell:
    return Cell(f"{auc['value']:.3f}", f"{auc['low']:.3f} to {auc['high']:.3f}")


def _telling_classes(audit: Audit) -> list[int]:
    """Every class, unless one is sought among two. The other's figures then only mirror its own."""
    point = audit["operating_point"]
    if point and len(audit["classes"]) == 2:
        return [audit["classes"].index(point["positive"])]
    return list(range(len(audit["classes"])))


def each_class(audit: Audit) -> Table:
    """The rates of each class against the rest."""
    rows = [
        _rates(name, f"prevalence {percent(rates['prevalence'])}", rates)
        for name, rates in zip(audit["classes"], audit["per_class"], strict=True)
    ]
    return Table(["Class", *_RATES], rows)


def main_rates(audit: Audit) -> Table:
    """The positive class's rates if there is one, and otherwise those of each class."""
    point = audit["operating_point"]
    if point is None:
        return each_class(audit)
    sought = audit["per_class"][audit["classes"].index(point["positive"])]
    heading = f"Detecting “{point['positive']}” at a prevalence of {percent(sought['prevalence'])}"
    cutoffs = point["cutoffs"][::-1]
    if not cutoffs:
        return Table([heading, *_RATES], [_rates("Model", "the most probable class", sought)])
    names = ["Model"]
    if len(cutoffs) == 2:
        names = ["Grey zone counted as negative", "Grey zone counted as positive"]
    rows = [_rates(name, threshold(cut), cut) for name, cut in zip(names, cutoffs, strict=True)]
    return Table([heading, *_RATES], rows)


def rates_beside_single(measured: Measured) -> Table:
    """`main_rates`, and those of the best single measurement unless it is the only one."""
    table = main_rates(measured)
    point = measured["operating_point"]
    if point and len(measured["columns"]) > 1:
        table.rows.extend(_single_rows(point))
    return table


def _single_rows(point: OperatingPoint) -> list[list[Cell]]:
    single = point["best_single"]
    asides = single["in_units"]
    if len(asides) != len(single["cutoffs"]):  # The folds and the whole differ on a grey zone.
        asides = [single["column"]] * len(single["cutoffs"])
    pairs = zip(asides, single["cutoffs"], strict=True)
    return [_rates("Best single measurement", aside, cutoff) for aside, cutoff in pairs][::-1]


def areas(measured: Measured) -> Table:
    """The model's AUC beside that of the best single measurement."""
    rows = []
    for j in _telling_classes(measured):
        rates = measured["per_class"][j]
        single = rates["best_single"]
        column = Cell(single["column"], style="words")
        name = Cell(measured["classes"][j])
        rows.append([name, _area(rates["auc"]), column, _area(single["auc"])])
    return Table(["Class against the rest", "Model’s AUC", "Best column", "Its AUC"], rows)


def confusion(measured: Measured) -> Table:
    """The rows with a result, by their true class and their call."""
    rows = []
    for j, counts in enumerate(measured["confusion"]):
        cells = [Cell(str(n), style="right" if k == j else "") for k, n in enumerate(counts)]
        rows.append([Cell(f"{j + 1}. {measured['classes'][j]}"), *cells])
    caption = f"Rows by true class and call: {percent(measured['call_accuracy'])} are right"
    if measured["grey"]:
        caption += ", if those in the grey zone count as their most probable class"
    numbers = [str(j + 1) for j in range(len(rows))]
    return Table(["True class, called as number", *numbers], rows, caption)


def reliability(measured: Measured) -> Table:
    """The stated confidence beside the share that is right, bin by bin."""
    rows = [
        [
            Cell(span(entry["from"], entry["to"])),
            Cell(f"{entry['rows']:,}"),
            Cell(percent(entry["confidence"]), entry["finding"].removeprefix("agrees")),
            _rate(entry["accuracy"]),
        ]
        for entry in measured["reliability"]
    ]
    return Table(["Confidence", "Rows", "Stated", "Right"], rows)


def by_labels(parts: Sequence[tuple[str, Tally]], audit: Audit) -> Table:
    """What the true classes say of the calls, in each named set of rows that has any."""
    rows = [
        [
            Cell(f"{name}, {count(part['rows'], 'row')}", audit["classes"][j]),
            _rate(part["labelled_share"][j]),
            _rate(part["sensitivity"][j], "no rows"),
            _rate(part["specificity"][j], "no rows"),
        ]
        for name, part in parts
        for j in _telling_classes(audit)
        if part["call_accuracy"] is not None
    ]
    return Table(["By the file’s own labels", "Share", "Sensitivity", "Specificity"], rows)


def subsets(measured: Measured) -> Table:
    """`by_labels` for each value of --by."""
    return by_labels([(f"“{part['name']}”", part) for part in measured["by"]], measured)


def parts_of(new: NewFile) -> list[tuple[str, NewFile | NewSubset]]:
    """A new file and each of its subsets, after their names."""
    return [("Whole file", new), *((f"“{part['name']}”", part) for part in new["by"])]


def estimates(new: NewFile, audit: Audit) -> Table:
    """The estimated prevalence in a new file and in each subset, beside the count of calls."""
    rows = [
        [
            Cell(name, audit["classes"][j]) if new["by"] else Cell(audit["classes"][j]),
            Cell(*share_of_class(part, j)),
            Cell(f"{part['call_counts'][j]:,} of {part['rows']:,}"),
        ]
        for name, part in parts_of(new)
        for j in _telling_classes(audit)
    ]
    return Table(
        ["Subset" if new["by"] else "Class", "Estimated prevalence", "Rows called so"], rows
    )
