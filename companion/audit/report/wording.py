"""The sentences that the report and the terminal share. Users' names are quoted, and never cut."""

from collections.abc import Iterable

import numpy as np

from companion._shared.ties import first_largest
from companion.audit.reading.words import count, listing, percent
from companion.audit.records import (
    AuditRecord,
    AuditSummary,
    Cutoff,
    Estimate,
    Measured,
    NewFile,
    Outcome,
    Performance,
    Rate,
    RuleFile,
    is_known,
)

SHORT_HASH = 12  # digits, which are enough to compare by eye
RARE = 0.01  # the prevalence that the captions of the curves quote
#: A file of more samples than a plate of 384 wells holds is read for its prevalence.
LARGEST_PLATE = 400

Audit = Measured | AuditRecord


def is_survey(new: NewFile) -> bool:
    """Whether a new file's question is its prevalence, rather than each sample's result."""
    return new["weighted"] or new["samples"] > LARGEST_PLATE


def quoted(names: Iterable[str]) -> str:
    """List the first few names."""
    return listing([f"“{name}”" for name in names], quoted=False)


def joined(items: list[str]) -> str:
    """Return words such as "a, b and c"."""
    return " and ".join([", ".join(items[:-1]), items[-1]] if len(items) > 1 else items)


def span(low: float | None, high: float | None) -> str:
    """Return an interval, such as "2% to 5.5%"."""
    return f"{percent(low)} to {percent(high)}"


def with_interval(rate: Rate) -> str:
    """Return words such as "3% (2% to 5.5%)"."""
    return f"{percent(rate['value'])} ({span(rate['low'], rate['high'])})"


def identity(rule: RuleFile) -> str:
    """A rule's name, and the start of its checksum."""
    return f"{rule['file']}, checksum {rule['checksum'][:SHORT_HASH]}"


def what_was_audited(summary: AuditSummary) -> str:
    """The rows, the model and the population behind the rates."""
    rows = count(summary["rows"], "row")
    unseen = "it"
    if summary["groups"]:
        rows += f", grouped by “{summary['group']}” into {summary['groups']:,}"
        unseen = "it or its group"
    weights = ", with survey weights" if summary["weighted"] else ""
    population = "this file’s prevalence; for your population’s, give --prevalence"
    if summary["prevalence_given"]:
        population = "the prevalence you gave"
    return (
        f"{rows}; {count(len(summary['columns']), 'measurement')}; {summary['model']}{weights}. "
        f"Each row was classified by a model that never saw {unseen}. "
        f"PPV and NPV are at {population}."
    )


def beside_the_rates(measured: Measured) -> str:
    """The grey zone and the AUC of the class to detect."""
    point = measured["operating_point"]
    if point is None:
        return ""
    sentences = []
    if point["grey_share"]:
        sentences.append(f"The grey zone holds {with_interval(point['grey_share'])} of the rows.")
    elif all(point["targets"].values()):
        sentences.append("One cut-off meets both demands, so there is no grey zone.")
    single = point["best_single"]
    sentences.append(
        f"The AUC is {point['auc']['value']:.3f}, "
        f"against {single['auc']['value']:.3f} for “{single['column']}” alone."
    )
    return " ".join(sentences)


def when_rare(curve: list[Performance]) -> str:
    """The caption of a class's rates against prevalence."""
    rare = next(point for point in curve if point["prevalence"] == RARE)
    text = f"At {percent(RARE)} prevalence: sensitivity {percent(rare['sensitivity']['value'])}"
    return text + (f", PPV {with_interval(rare['ppv'])}." if is_known(rare["ppv"]) else ".")


def threshold(cutoff: Cutoff) -> str:
    """What lies beyond a cut-off: in the measurement's units if it has them."""
    return cutoff.get("in_units") or f"score above {cutoff['score']:.3f}"


def goes_by_score(audit: Audit) -> bool:
    """Whether there is a cut-off that can't be given in a measurement's units."""
    point = audit["operating_point"]
    return point is not None and any(not cutoff.get("in_units") for cutoff in point["cutoffs"])


def meaning_of_results(audit: Audit) -> str:
    """Say what makes a row positive."""
    point = audit["operating_point"]
    if point is None:
        return "Each sample is called its most probable class."
    cutoffs = point["cutoffs"]
    if not cutoffs:
        return f"Positive means that “{point['positive']}” is the most probable class."
    text = f"Positive for “{point['positive']}”: {threshold(cutoffs[-1])}."
    if len(cutoffs) == 2:
        text += f" Grey zone: otherwise, {threshold(cutoffs[0])}."
    if goes_by_score(audit):
        text += (
            " The score is computed from the readings: at 0 they are as typical of that class as "
            "of the rest, at 1 ten times more typical, and at −1 ten times less."
        )
    return text


def basis_of_calls(new: NewFile, audit: Audit) -> str:
    """Say whether a sample's result depends on the rest of its file."""
    if new["prevalence_source"] == "estimate":
        return (
            "The calls follow the estimated prevalence, so a borderline sample could be called "
            "otherwise in another file. To lock them, use --save and companion apply."
        )
    point = audit["operating_point"]
    basis = "at the audited file’s prevalence"
    if point and point["cutoffs"]:
        basis = "by the locked cut-off"
    elif new["prevalence_source"] == "given":
        basis = "at the prevalence that was given"
    return f"The calls were made {basis}, so no sample’s result depends on another sample."


def title(outcome: Outcome) -> str:
    """The heading of the samples with one result."""
    if outcome["kind"] == "class":
        return f"Called “{outcome['name']}”"
    return "No result (repeat)" if outcome["kind"] == "repeat" else outcome["name"].capitalize()


def predictive_values(new: NewFile) -> str:
    """How often the results by a cut-off are right, and the prevalence that this assumes."""
    values = [
        f"{with_interval(value)} for a {outcome['name']}"
        for outcome in new["outcomes"]
        if outcome["count"] and is_known(value := outcome["predictive_value"])
    ]
    if not values:
        return ""
    sources = {
        "given": "as given",
        "audited file": "as in the audited file (give yours with --prevalence)",
        "estimate": "as estimated here, since this file rules out the audited one’s",
    }
    return (
        f"Predictive value {joined(values)}, at a prevalence of "
        f"{percent(new['assumed_prevalence'])}, {sources[new['assumed_source']]}."
    )


def not_named(outcome: Outcome) -> str:
    """Say so if the lists of an outcome's samples were cut short."""
    expected = outcome["count_in_doubt"] if outcome["kind"] == "negative" else outcome["count"]
    more = expected - len(outcome["samples"]) - len(outcome["samples_in_doubt"])
    return f"And {more:,} more in applied.csv." if more else ""


def set_apart(new: NewFile) -> str:
    """Account for the rows that are in no count."""
    parts = []
    if new["controls"]:
        parts.append(f"{count(new['controls'], 'well')} of blanks, controls or standards")
    if new["excluded"]:
        parts.append(f"{count(new['excluded'], 'row')} that the rule does not cover")
    if new["skipped_rows"]:
        parts.append(f"{count(len(new['skipped_rows']), 'row')} that the notes account for")
    return f"In no count or estimate: {joined(parts)}." if parts else ""


def share_of_class(found: Estimate, j: int) -> tuple[str, str]:
    """A class's estimated share and its interval. One that may be zero is only bounded."""
    shares = found["prevalence_estimate"]
    intervals = found["prevalence_interval"]
    if shares is None or intervals is None:
        return "withheld", ""
    low, high = intervals[j]
    if low <= 0 and high < 1:
        return "not detected", f"below {percent(high)}"
    return percent(shares[j]), span(low, high)


def prevalence(new: NewFile, audit: Audit) -> str:
    """The estimate for the class to detect, or else the rarer of two or the commonest of more."""
    shares = new["prevalence_estimate"]
    if shares is None:
        return "No prevalence is estimated."
    classes = audit["classes"]
    point = audit["operating_point"]
    subject = "Estimated prevalence of"
    if point:
        j = classes.index(point["positive"])
    elif len(classes) == 2:
        j = int(first_largest(-np.array(shares)))
    else:
        j = int(first_largest(np.array(shares)))
        subject = f"Estimated commonest of {len(classes)} classes,"
    value, interval = share_of_class(new, j)
    return f"{subject} “{classes[j]}”: {value} ({interval})."
