"""Sum the findings up in a level and a headline."""

from companion.audit.reading.words import count, percent
from companion.audit.records import (
    AuditRecord,
    Finding,
    Level,
    Measured,
    NewFile,
    Outcome,
    Rates,
    Topic,
    Verdict,
)
from companion.audit.report import findings

#: How the headline refers to each topic of the audited file.
_SUBJECTS: dict[Topic, str] = {
    "Data": "the data",
    "Missing readings": "the missing readings",
    "Accuracy": "its accuracy",
    "Cut-off": "the cut-off",
    "Reliability": "its probabilities",
    "Consistency": "its consistency",
    "Subsets": "some subsets",
}
_ON_NEW_FILE = {
    "caution": "The estimate of the new file's prevalence is in doubt.",
    "unchecked": "There are too few rows to check the estimate for the new file.",
    "ok": "The new file passes the checks.",
}


def judge_audit(measured: Measured, new: NewFile | None = None) -> Verdict:
    """Judge an audit, and the new file that came with it, if any."""
    own = [
        *findings.data(measured),
        *findings.gaps(measured),
        findings.accuracy(measured),
        *findings.cutoffs(measured["operating_point"]),
        findings.reliability(measured["reliability"]),
        findings.consistency(measured),
        *findings.subsets(measured),
    ]
    if worst_level(own) == "poor":
        headline = "These measurements are not shown to tell the classes apart."
    else:
        headline = f"The classifier finds {_success(measured)}, {_reservation(own, new)}."
    if new is None:
        return {"level": worst_level(own), "headline": headline, "findings": own}
    return _with_new_file(headline, own, new, measured["classes"])


def judge_plate(audit: AuditRecord, new: NewFile) -> Verdict:
    """Judge a file that a saved rule classified."""
    results = _and([_counted(outcome) for outcome in new["outcomes"] if outcome["rows"]])
    headline = (
        f"{count(new['rows'], 'row')}: {results}. "
        f"The rule's audit {findings.AUDIT_OUTCOME[audit['level']]}."
    )
    return _with_new_file(headline, [findings.rule(audit)], new, audit["classes"])


def worst_level(found: list[Finding]) -> Level:
    """The level of a verdict. What could not be checked does not lower it."""
    levels = [finding["level"] for finding in found]
    if "poor" in levels:
        return "poor"
    return "caution" if "caution" in levels else "ok"


def _with_new_file(
    headline: str, earlier: list[Finding], new: NewFile, classes: list[str]
) -> Verdict:
    on_new_file = findings.new_file(new, classes)
    found = [*earlier, *findings.repeats(new), on_new_file]
    sentences = [headline]
    if new["no_result"]:
        sentences.append(f"Repeat {count(new['no_result'], 'sample')} of {new['file']}.")
    if new["calls_in_doubt"]:
        sentences.append("The results for the new file are in doubt.")
    elif on_new_file["level"] == "caution" or not new["no_result"]:
        sentences.append(_ON_NEW_FILE[on_new_file["level"]])
    return {"level": worst_level(found), "headline": " ".join(sentences), "findings": found}


def _success(measured: Measured) -> str:
    classes = measured["classes"]
    point = measured["operating_point"]
    if point:
        rates: Rates = measured["per_class"][classes.index(point["positive"])]
        if point["cutoffs"]:
            rates = point["cutoffs"][-1]
        return (
            f"{percent(rates['sensitivity']['value'])} of “{point['positive']}” "
            f"at a specificity of {percent(rates['specificity']['value'])}"
        )
    found = [rates["sensitivity"]["value"] for rates in measured["per_class"]]
    if len(classes) == 2:
        return f"{percent(found[0])} of “{classes[0]}” and {percent(found[1])} of “{classes[1]}”"
    return f"{percent(min(found))} or more of each class"


def _reservation(own: list[Finding], new: NewFile | None) -> str:
    doubted = [_SUBJECTS[finding["topic"]] for finding in own if finding["level"] != "ok"]
    if doubted:
        return f"but take care with {_and(list(dict.fromkeys(doubted)))}"
    return "and no check found a fault" + (" in the audited file" if new else "")


def _counted(outcome: Outcome) -> str:
    phrases = {"grey": "in the grey zone", "repeat": "with no result"}
    name = f"“{outcome['name']}”" if outcome["kind"] == "class" else outcome["name"]
    return f"{outcome['rows']:,} {phrases.get(outcome['kind'], name)}"


def _and(items: list[str]) -> str:
    return items[0] if len(items) == 1 else f"{', '.join(items[:-1])} and {items[-1]}"
