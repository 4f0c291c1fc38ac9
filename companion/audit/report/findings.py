"""Judge an audit topic by topic. The thresholds are rules of thumb, and each says why."""

import math
from typing import Literal

from companion.audit.model.consistency import MATERIAL_LOSS
from companion.audit.reading.words import count, listing, percent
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
)
from companion.audit.study.comparison import shortfall

# *Skill* is the balanced accuracy on a scale from 0 for guessing to 1 for perfect.
WEAK_SKILL = 0.6  # With two classes that is 80% right, under which few assays are used.
LEAST_PLAUSIBLE_SKILL = 0.5  # for the lower end of its interval
MOSTLY_MISSED = 0.5  # Under this rate, a call is wrong on most of a class.
CLEAR_AUC_LEAD = 0.01  # With enough rows any lead is significant, so it must also be this large.
MOST_WITHOUT_RESULT = 0.05  # of the audited rows; more, and the rest may not be typical
MOST_LOSING = 0.05  # of the rows with a material sure loss, which the 95% intervals allow by chance
MOST_NON_MONOTONE = 0.1  # of the rows; more, and the intervals are too wide to contradict anything
ROUNDING = 1e-9

#: What an audit of each level is said to have done.
AUDIT_OUTCOME = {"ok": "found no fault", "caution": "advised care", "poor": "found no skill"}


def span(low: float | None, high: float | None) -> str:
    """Return an interval in words, such as "2% to 5.5%"."""
    return f"{percent(low)} to {percent(high)}"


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
    balanced = measured["balanced_accuracy"]
    per_class = measured["per_class"]
    guessing = 1 / len(measured["classes"])
    skill = (balanced["value"] - guessing) / (1 - guessing)
    least_skill = (balanced["low"] - guessing) / (1 - guessing)

    doubts = []
    if skill < WEAK_SKILL:
        doubts.append("That is a weak assay.")
    elif least_skill < LEAST_PLAUSIBLE_SKILL:
        doubts.append("There are too few rows to rule out a weak assay.")
    sensitivities = [round(rates["sensitivity"]["value"], 12) for rates in per_class]
    worst = min(sensitivities)
    if worst < MOSTLY_MISSED:
        name = measured["classes"][sensitivities.index(worst)]
        share = f"only {percent(worst)}" if worst else "none"
        doubts.append(f"These calls find {share} of “{name}”.")
    single = per_class[0]["best_single"]
    lead = single["auc"]["low"] - per_class[0]["auc"]["value"]
    if len(per_class) == 2 and lead > CLEAR_AUC_LEAD:
        doubts.append(f"“{single['column']}” does better alone: try --columns.")

    fact = (
        f"With the classes equally common it is right on {percent(balanced['value'])} of rows "
        f"({span(balanced['low'], balanced['high'])}), where guessing scores {percent(guessing)}."
    )
    level: Level = "poor" if least_skill <= 0 else _caution_if(doubts)
    return _finding("Accuracy", level, [fact, *doubts])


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
            f"{'negative' if is_upper else 'positive'}. The rule has the nearest one that tells "
            f"any rows apart, with a {aim} of {percent(reached['value'])} and a {other} of "
            f"{percent(price)}."
        )
        return _finding("Cut-off", "caution", [text])

    doubts = []
    if reached["value"] < target - ROUNDING:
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
        text = (
            "The stated confidence agrees with how often calls are right, "
            "as far as this many rows can show."
        )
        return _finding("Reliability", "ok", [text])

    def calls_at_stake(entry: ReliabilityBin) -> float:
        return entry["rows"] * abs(entry["confidence"] - entry["accuracy"]["value"])

    worst = max(off, key=calls_at_stake)
    text = (
        f"The stated confidence is {worst['finding']}: {count(worst['rows'], 'call')} made with "
        f"about {percent(worst['confidence'])} confidence were right "
        f"{percent(worst['accuracy']['value'])} of the time."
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
        _finding("Subsets", "caution", [f"It does worse in {listing(worse)}{link}", first_reason])
    ]


def rule(audit: AuditRecord) -> Finding:
    """A file that a rule classified fares no better than the rule's audit."""
    outcome = AUDIT_OUTCOME[audit["level"]]
    sentences = [f"The audit of {audit['file']} on {audit['date'][:10]} {outcome}."]
    if audit["level"] != "ok":
        sentences.append("Its report says why.")
    return _finding("Rule", audit["level"], sentences)


def repeats(new: NewFile) -> list[Finding]:
    """A caution if any row of a new file has no result."""
    if not new["no_result"]:
        return []
    text = (
        f"No result is given for {count(new['no_result'], 'row')} of {new['file']}, where a "
        "reading that is not there could change it. Measure these samples again."
    )
    return [_finding("Repeats", "caution", [text])]


def new_file(new: NewFile, classes: list[str]) -> Finding:
    """A caution after any warning on the file or a subset. Too small a file is unchecked."""
    level: Level = "caution" if _warnings(new) else "ok"
    if level == "ok" and not new["checkable"]:
        level = "unchecked"
    return _finding("New file", level, new_file_lines(new, classes))


def new_file_lines(new: NewFile, classes: list[str]) -> list[str]:
    """The text of `new_file`, in which each class's estimate after the first starts a line."""
    lines = _estimate(new, classes)
    closing = []
    if new["prevalence_source"] == "estimate":
        closing.append(
            "The calls follow this estimate, so a row's call depends on the rest of its file."
        )
    if new["call_accuracy"] is not None:
        closing.append(
            f"By its own labels, {percent(new['call_accuracy'])} of the calls are right."
        )
    lines[0] = " ".join([*_warnings(new), lines[0]])
    lines[-1] = " ".join([lines[-1], *closing])
    return lines


def _warnings(new: NewFile) -> list[str]:
    sentences = list(new["warnings"])
    unsure = [part["name"] for part in new["by"] if part["warnings"]]
    if unsure:
        sentences.append(f"The results for {listing(unsure)} come with warnings of their own.")
    return sentences


def _estimate(new: NewFile, classes: list[str]) -> list[str]:
    """A line for each class. The last goes on to say what the estimate assumes."""
    shares = new["prevalence_estimate"]
    intervals = new["prevalence_interval"]
    if shares is None or intervals is None:
        return [f"No row of {new['file']} has the readings to estimate a prevalence from."]
    first, *middle, last = [
        f"“{name}” {percent(share)} ({span(*interval)})"
        for name, share, interval in zip(classes, shares, intervals, strict=True)
    ]
    reservation = ", which may therefore be far off" if new["warnings"] else ""
    sentences = [
        f"{last}.",
        "This assumes that each class looks there as it does in the audited file, "
        "and that no other class is present.",
    ]
    if not (new["checkable"] or new["warnings"]):
        sentences.append("The files are too small to check that.")
    left_out = new["rows"] - new["rows_estimated"]
    if left_out:
        sentences.append(
            f"It leaves out {count(left_out, 'row')} for lack of a key reading, "
            "and is off if readings are lost more often in one class."
        )
    return [
        f"Estimated prevalence in {new['file']}{reservation}: {first};",
        *(f"{part};" for part in middle),
        " ".join(sentences),
    ]
