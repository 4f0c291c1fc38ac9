"""Judge an audit topic by topic. The thresholds are rules of thumb, and each says why."""

import math
from typing import Literal

from companion.audit.model.consistency import MATERIAL_LOSS
from companion.audit.reading.words import count, percent
from companion.audit.records import (
    AuditRecord,
    Finding,
    Level,
    Measured,
    NewFile,
    OperatingPoint,
    RateName,
    ReliabilityBin,
    Topic,
    as_rate,
)
from companion.audit.report.wording import is_survey, quoted, with_interval
from companion.audit.study.comparison import shortfall

# *Skill* is the separation of the classes, on a scale from 0 for guessing to 1 for perfect.
WEAK_SKILL = 0.6  # With two classes that is 80% right, under which few assays are used.
LEAST_PLAUSIBLE_SKILL = 0.5  # for the lower end of its interval
MOSTLY_MISSED = 0.5  # Under this rate, a call is wrong on most of a class.
CLEAR_AUC_LEAD = 0.01  # With enough rows any lead is significant, so it must also be this large.
MOST_WITHOUT_RESULT = 0.05  # of the audited rows; more, and the rest may not be typical
MOST_LOSING = 0.05  # of the rows with a material sure loss, which the 95% intervals allow by chance
MOST_NON_MONOTONE = 0.1  # of the rows; more, and the intervals are too wide to contradict anything
ROUNDING = 1e-9

#: What an audit of each level is said to have done.
_AUDIT_OUTCOME = {"ok": "found no fault", "caution": "advised care", "poor": "found no skill"}


def _finding(topic: Topic, level: Level, sentences: list[str]) -> Finding:
    return {"topic": topic, "level": level, "text": " ".join(sentences)}


def _caution_if(doubt: object) -> Literal["caution", "ok"]:
    return "caution" if doubt else "ok"


def data(measured: Measured) -> list[Finding]:
    """A caution for each warning about the table."""
    return [_finding("Data", "caution", [text]) for text in measured["warnings"]]


def gaps(measured: Measured) -> list[Finding]:
    """How many audited rows lack a result, or a place in the rates, for a missing reading."""
    without_result = measured["no_result"]
    not_rated = measured["rows"] - measured["rows_rated"]
    sentences = []
    if without_result:
        sentences.append(
            f"No result is given for {count(without_result, 'row')}, "
            "where a reading that is not there could change it."
        )
    if not_rated:
        sentences.append(
            f"The rates leave out {count(not_rated, 'row')} for lack of a key reading."
        )
    if not sentences:
        return []
    many = max(without_result, not_rated) > MOST_WITHOUT_RESULT * measured["rows"]
    return [_finding("Missing readings", _caution_if(many), sentences)]


def accuracy(measured: Measured) -> Finding:
    """Poor if guessing is not ruled out. A caution if the assay is weak or misses a class."""
    separation = measured["separation"]
    per_class = measured["per_class"]
    guessing = 1 / len(measured["classes"])
    skill = (separation["value"] - guessing) / (1 - guessing)
    least_skill = (separation["low"] - guessing) / (1 - guessing)

    doubts = []
    if skill < WEAK_SKILL:
        doubts.append("The classes overlap much: this is a weak assay.")
    elif least_skill < LEAST_PLAUSIBLE_SKILL:
        doubts.append("There are too few rows to rule out a weak assay.")
    sensitivities = [round(rates["sensitivity"]["value"], 12) for rates in per_class]
    worst = min(sensitivities)
    if worst < MOSTLY_MISSED and not measured["grey"]:
        name = measured["classes"][sensitivities.index(worst)]
        share = f"only {percent(worst)}" if worst else "none"
        doubts.append(f"These calls find {share} of “{name}”.")
    single = per_class[0]["best_single"]
    lead = single["auc"]["low"] - per_class[0]["auc"]["value"]
    if len(per_class) == 2 and lead > CLEAR_AUC_LEAD:
        doubts.append(f"“{single['column']}” does better alone: try --columns.")

    if least_skill <= 0:
        return _finding("Accuracy", "poor", ["These rows do not rule out that it is guessing."])
    return _finding("Accuracy", _caution_if(doubts), [*doubts, _share_right(measured)])


def _share_right(measured: Measured) -> str:
    """A grey zone leaves no one share of right calls, so then the rates have to speak."""
    value = measured["call_accuracy"]
    low, high = measured["call_accuracy_interval"]
    if measured["grey"] or value is None or low is None or high is None:
        return "It does better than guessing."
    return f"Of this file's calls, {with_interval(as_rate(value, low, high))} are right."


def cutoffs(point: OperatingPoint | None) -> list[Finding]:
    """A finding for each target."""
    if point is None:
        return []
    targets = point["targets"]
    found = []
    if targets["specificity"]:
        found.append(_cutoff(point, "specificity", targets["specificity"]))
    if targets["sensitivity"]:
        found.append(_cutoff(point, "sensitivity", targets["sensitivity"]))
    return found


def _cutoff(point: OperatingPoint, aim: RateName, target: float) -> Finding:
    """A caution if the target is out of reach, costs too much, or is better met by one column."""
    is_upper = aim == "specificity"
    other: RateName = "sensitivity" if is_upper else "specificity"
    end = -1 if is_upper else 0
    cutoff = point["cutoffs"][end]
    reached = cutoff[aim]
    price = cutoff[other]["value"]

    if aim in cutoff.get("unreachable", []):
        text = (
            f"No cut-off meets a {aim} of {percent(target)}, short of calling every row "
            f"{'negative' if is_upper else 'positive'}. The rule's has a {aim} of "
            f"{percent(reached['value'])} and a {other} of {percent(price)}."
        )
        return _finding("Cut-off", "caution", [text])

    doubts = []
    if reached["value"] < target - ROUNDING and target < 1:
        needed = math.ceil(round(target / (1 - target), 6))  # from n / (n + 1) >= target
        doubts.append(
            f"To aim so high takes at least {count(needed, 'independent row')} "
            f"{'that are not' if is_upper else 'of'} “{point['positive']}”."
        )
    has_grey_zone = len(point["cutoffs"]) == 2
    if price < MOSTLY_MISSED and not has_grey_zone:
        doubts.append(f"It leaves a {other} of only {percent(price)}.")
    single = point["best_single"]
    rival = single["cutoffs"][end]
    if rival[other]["low"] > price and aim not in rival.get("unreachable", []):
        doubts.append(f"“{single['column']}” gives a higher {other} alone: try --columns.")
    fact = (
        f"Chosen on these rows for a {aim} of {percent(target)}, which on new ones may be as low "
        f"as {percent(reached['low'])}."
    )
    return _finding("Cut-off", _caution_if(doubts), [fact, *doubts])


def reliability(bins: list[ReliabilityBin]) -> Finding:
    """A caution if any bin's confidence is off. It names the bin with the most calls at stake."""
    off = [entry for entry in bins if entry["finding"] != "agrees"]
    if not off:
        text = "The stated confidence can be believed, as far as this many rows can show."
        return _finding("Reliability", "ok", [text])

    def calls_at_stake(entry: ReliabilityBin) -> float:
        return entry["rows"] * abs(entry["confidence"] - entry["accuracy"]["value"])

    worst = max(off, key=calls_at_stake)
    text = (
        f"The stated confidence is {worst['finding']}: of {count(worst['rows'], 'row')} given "
        f"about {percent(worst['confidence'])} for one class, "
        f"{percent(worst['accuracy']['value'])} were of that class."
    )
    return _finding("Reliability", "caution", [text])


def consistency(measured: Measured) -> Finding:
    """A caution if many rows have a material sure loss, or switch their label more than once."""
    losing = measured["material_loss_rate"]
    non_monotone = measured["non_monotone_rate"] > MOST_NON_MONOTONE
    if len(measured["classes"]) == 2:
        sentences = ["With two classes no row can be inconsistent, so this check says nothing."]
    elif measured["inconsistent"]:
        sentences = [
            "The pairwise comparisons disagree beyond chance on "
            f"{percent(measured['inconsistent_rate'])} of the rows, and by enough to matter "
            f"(a sure loss over {MATERIAL_LOSS}) on {percent(losing) if losing else 'none'}."
        ]
    else:
        sentences = [
            "The pairwise comparisons never disagree beyond chance. That alone proves little."
        ]
    if non_monotone:
        sentences.append("Many labels switch more than once, which makes consistency easy.")
    return _finding("Consistency", _caution_if(non_monotone or losing > MOST_LOSING), sentences)


def subsets(measured: Measured) -> list[Finding]:
    """A caution if some value of --by is called worse than the whole."""
    parts = measured["by"]
    if not parts:
        return []
    worse = {}
    for part in parts:
        reason = shortfall(part, measured["classes"], measured["sensitivity"], looks=len(parts))
        if reason:
            worse[part["name"]] = reason
    if not worse:
        text = (
            f"None of the {count(len(parts), 'subset')} does worse than the whole, beyond chance."
        )
        return [_finding("Subsets", "ok", [text])]
    link = ". In the first," if len(worse) > 1 else ":"
    first_reason = next(iter(worse.values()))
    return [
        _finding("Subsets", "caution", [f"It does worse in {quoted(worse)}{link}", first_reason])
    ]


def rule(audit: AuditRecord) -> Finding:
    """A file that a rule classified fares no better than the rule's audit."""
    outcome = _AUDIT_OUTCOME[audit["level"]]
    sentences = [f"Its audit, of {audit['file']}, {outcome}."]
    if audit["level"] != "ok":
        sentences.append("That report says why.")
    return _finding("Rule", audit["level"], sentences)


def repeats(new: NewFile) -> list[Finding]:
    """A caution if any sample of a new file has no result."""
    samples = next(outcome["count"] for outcome in new["outcomes"] if outcome["kind"] == "repeat")
    if not samples:
        return []
    text = (
        f"Repeat {count(samples, 'sample')} of {new['file']}, where wells disagree or a reading "
        "that is not there could change the result."
    )
    return [_finding("Repeats", "caution", [text])]


def new_file(new: NewFile) -> Finding:
    """A caution after a warning. One that concerns only the estimate counts only in a survey."""
    sentences = list(new["warnings"])
    if len(new["warnings"]) > len(new["caveats"]) or (new["caveats"] and is_survey(new)):
        return _finding("New file", "caution", sentences)
    if not new["checkable"]:
        sentences.append("There are too few rows to check that it is like the audited file.")
        return _finding("New file", "unchecked", sentences)
    return _finding("New file", "ok", [*sentences, "It is like the audited file, by every check."])
