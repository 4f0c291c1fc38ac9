"""Sum the findings up in a level, and in a headline that gives any doubt and then the answer."""

from companion.audit.reading.words import count, percent
from companion.audit.records import (
    AuditRecord,
    Finding,
    Level,
    Measured,
    NewFile,
    Outcome,
    Topic,
    Verdict,
)
from companion.audit.report import findings, wording
from companion.audit.report.wording import Audit, joined

#: A headline names the classes if their names come to no more characters than this.
ROOM_FOR_NAMES = 45
MOST_SUBJECTS = 3  # of doubt that a headline names

#: How the headline refers to each topic. Repeats are among its counts.
_SUBJECTS: dict[Topic, str] = {
    "Data": "the data",
    "Missing readings": "the missing readings",
    "Accuracy": "its accuracy",
    "Cut-off": "the cut-off",
    "Reliability": "its probabilities",
    "Consistency": "its consistency",
    "Subsets": "some subsets",
    "Rule": "the rule",
    "New file": "the new file",
}


def judge_audit(measured: Measured, new: NewFile | None = None) -> Verdict:
    """Judge an audit, and the new file that came with it, if any."""
    found = [
        *findings.data(measured),
        *findings.gaps(measured),
        findings.accuracy(measured),
        *findings.cutoffs(measured["operating_point"]),
        findings.reliability(measured["reliability"]),
        findings.consistency(measured),
        *findings.subsets(measured),
    ]
    answer = f"The classifier finds {_success(measured)}"
    if new:
        found += [*findings.repeats(new), findings.new_file(new)]
        return _verdict(found, new, f"{answer}. New file, {_answer(new, measured)}")
    is_sound = _worst_level(found) == "ok"
    return _verdict(found, None, answer + (", and no check found a fault." if is_sound else "."))


def judge_plate(audit: AuditRecord, new: NewFile) -> Verdict:
    """Judge a file that a saved rule classified."""
    found = [findings.new_file(new), findings.rule(audit), *findings.repeats(new)]
    return _verdict(found, new, _answer(new, audit))


def _verdict(found: list[Finding], new: NewFile | None, answer: str) -> Verdict:
    level = _worst_level(found)
    doubted = [finding["topic"] for finding in found if finding["level"] == "caution"]
    subjects = list(dict.fromkeys(_SUBJECTS[topic] for topic in doubted if topic in _SUBJECTS))
    if len(subjects) > MOST_SUBJECTS:
        subjects[MOST_SUBJECTS - 1 :] = ["more"]

    doubt = f"Take care with {joined(subjects)}. " if subjects else ""
    if level == "poor":
        doubt = "These measurements are not shown to tell the classes apart. "
    elif new and new["calls_in_doubt"]:
        doubt = f"The results for {new['file']} are in doubt. "
    return {"level": level, "headline": doubt + answer, "findings": found}


def _worst_level(found: list[Finding]) -> Level:
    """What could not be checked does not lower a verdict."""
    levels = [finding["level"] for finding in found]
    if "poor" in levels:
        return "poor"
    return "caution" if "caution" in levels else "ok"


def _names_fit(classes: list[str]) -> bool:
    return len("".join(classes)) <= ROOM_FOR_NAMES


def _success(measured: Measured) -> str:
    classes = measured["classes"]
    point = measured["operating_point"]
    found = [percent(rates["sensitivity"]["value"]) for rates in measured["per_class"]]
    if point:
        j = classes.index(point["positive"])
        specificity = percent(measured["per_class"][j]["specificity"]["value"])
        return f"{found[j]} of “{classes[j]}” at a specificity of {specificity}"
    if len(classes) == 2 and _names_fit(classes):
        return f"{found[0]} of “{classes[0]}” and {found[1]} of “{classes[1]}”"
    least = min(rates["sensitivity"]["value"] for rates in measured["per_class"])
    return f"{percent(least)} or more of each class"


def _answer(new: NewFile, audit: Audit) -> str:
    """A survey's prevalence, or a plate's counts."""
    samples = count(new["samples"], "sample")
    if new["rows"] > new["samples"]:
        samples += f" in {new['rows']:,} wells"
    if wording.is_survey(new):
        weighted = ", weighted" if new["weighted"] else ""
        return f"{samples}{weighted}. {wording.prevalence(new, audit)}"
    outcomes = [outcome for outcome in new["outcomes"] if outcome["count"]]
    called = [outcome for outcome in outcomes if outcome["kind"] == "class"]
    parts = [_counted(outcome) for outcome in outcomes]
    if called and not _names_fit([outcome["name"] for outcome in called]):
        parts = [_counted(outcome) for outcome in outcomes if outcome not in called]
        total = sum(outcome["count"] for outcome in called)
        parts.insert(0, f"{total:,} called (in {len(called)} of {len(audit['classes'])} classes)")
    return f"{samples}: {joined(parts)}.{_close_calls(new)}" if parts else f"{samples}."


def _close_calls(new: NewFile) -> str:
    """How many of the results are in doubt, unless the whole file is."""
    results = [outcome for outcome in new["outcomes"] if outcome["kind"] not in ("grey", "repeat")]
    in_doubt = sum(outcome["count_in_doubt"] for outcome in results)
    if not in_doubt or new["calls_in_doubt"]:
        return ""
    return f" In doubt: {count(in_doubt, 'result')}."


def _counted(outcome: Outcome) -> str:
    phrases = {"grey": "in the grey zone", "repeat": "to repeat", "class": f"“{outcome['name']}”"}
    return f"{outcome['count']:,} {phrases.get(outcome['kind'], outcome['name'])}"
