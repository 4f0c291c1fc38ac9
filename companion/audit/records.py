"""The records that summary.json holds.

They are typed dictionaries, so that one object is checked by mypy, written as JSON, and returned
to the caller. Lists follow the order of the classes, and shares are fractions.
"""

from typing import Literal, NotRequired, TypedDict, TypeGuard

FORMAT_VERSION = 1

Level = Literal["ok", "caution", "poor", "unchecked"]
Topic = Literal[
    "Data",
    "Missing readings",
    "Accuracy",
    "Cut-off",
    "Reliability",
    "Consistency",
    "Subsets",
    "Rule",
    "Repeats",
    "New file",
]
RateName = Literal["sensitivity", "specificity"]
PrevalenceSource = Literal["given", "audited file", "estimate"]


class Rate(TypedDict):
    """A share, and the ends of its 95% interval."""

    value: float
    low: float
    high: float


class NoRate(TypedDict):
    """What stands in a rate's place where there was nothing to count."""

    value: None
    low: None
    high: None


def as_rate(value: float, low: float, high: float) -> Rate:
    """Return a rate of plain floats."""
    return {"value": float(value), "low": float(low), "high": float(high)}


def no_rate() -> NoRate:
    """Return the rate of no rows."""
    return {"value": None, "low": None, "high": None}


def is_known(rate: Rate | NoRate) -> TypeGuard[Rate]:
    """Say whether there was anything to count."""
    return rate["value"] is not None


# How well a class is found


class Rates(TypedDict):
    """The four rates of a test. A predictive value is unknown if its call is never made."""

    sensitivity: Rate
    specificity: Rate
    ppv: Rate | NoRate
    npv: Rate | NoRate


class Performance(Rates):
    """The rates of one class, in a population where it has this prevalence."""

    prevalence: float
    accuracy: float


class ColumnArea(TypedDict):
    """A column, and the area under its ROC curve."""

    column: str
    auc: Rate


class ClassRates(Performance):
    """How well the model finds a class, beside the best single measurement."""

    auc: Rate
    best_single: ColumnArea


class Cutoff(Rates):
    """A score above which a row counts as positive, and the rates that it gives."""

    score: float
    # Rules of format 1 lack these two.
    unreachable: NotRequired[list[RateName]]  # targets met only by giving all rows one result
    in_units: NotRequired[str | None]  # such as "IgG 0.42 mg/L or more"


class Roc(TypedDict):
    """The area under a ROC curve, and its points as [false positive rate, sensitivity]."""

    auc: Rate
    roc: list[list[float]]


class BestSingle(Roc):
    """The column that does best alone, and its cut-offs."""

    column: str
    in_units: list[str]
    cutoffs: list[Cutoff]


class Targets(TypedDict):
    """The rates that the cut-offs are to reach."""

    specificity: float | None
    sensitivity: float | None


class LockedPoint(TypedDict):
    """The class to detect, and its cut-offs: none, one, or the two ends of a grey zone."""

    positive: str
    targets: Targets
    cutoffs: list[Cutoff]
    auc: Rate
    grey_share: Rate | None


class OperatingPoint(LockedPoint):
    """The same with the ROC curves. No rule holds those, since they take a step for each row."""

    roc: list[list[float]]
    best_single: BestSingle


# "from" is a keyword of Python, so this record can't be written as a class.
ReliabilityBin = TypedDict(
    "ReliabilityBin",
    {
        "from": float,
        "to": float,
        "rows": int,
        "confidence": float,
        "accuracy": Rate,
        "finding": Literal["agrees", "too high", "too low"],
    },
)


# What a file's rows were called


class Tally(TypedDict):
    """Counts of some rows. `call_counts`, `grey` and `no_result` add up to `rows`."""

    rows: int
    class_counts: list[int]
    call_counts: list[int]
    grey: int
    no_result: int
    accuracy: float | None
    accuracy_interval: list[float | None]
    call_accuracy: float | None
    call_accuracy_interval: list[float | None]
    labelled_share: list[Rate | NoRate]
    sensitivity: list[Rate | NoRate]
    specificity: list[Rate | NoRate]


class Subset(Tally):
    """The rows with one value of ``--by``."""

    name: str


class FileSummary(Tally):
    """What is said of the audited file and of a new one alike."""

    file: str
    weighted: bool
    inconsistent: int
    contested: int
    undecided: int
    inconsistent_rate: float
    sure_loss: float
    material_loss_rate: float
    mean_width: float
    non_monotone_rate: float
    columns_left_out: dict[str, str]
    skipped_rows: list[int]
    notes: list[str]


class Estimate(TypedDict):
    """The prevalence behind some new rows. It is None where it can't be had without bias."""

    prevalence_estimate: list[float] | None
    prevalence_interval: list[list[float]] | None
    mixture_p_value: float | None
    checkable: bool
    rows_estimated: int
    calls_in_doubt: bool
    warnings: list[str]
    caveats: list[str]  # those of the warnings that concern nothing but the estimate


class NewSubset(Subset, Estimate):
    """The new rows with one value of ``--by``."""


class Outcome(TypedDict):
    """The samples of a new file that share a result. The lists of their names may be cut short."""

    kind: Literal["positive", "grey", "repeat", "negative", "class"]
    name: str
    rows: int
    count: int  # of samples, each of which may have several rows
    count_in_doubt: int
    samples: list[str]  # those not in doubt; none for the negatives
    samples_in_doubt: list[str]
    predictive_value: Rate | NoRate


class NewFile(FileSummary, Estimate):
    """A file that a rule classified. `rows`, `controls` and `excluded` add up to all its rows."""

    samples: int
    controls: int
    excluded: int
    by: list[NewSubset]
    outcomes: list[Outcome]
    prevalence: list[float]  # of the probabilities
    prevalence_source: PrevalenceSource
    assumed_prevalence: float | None  # of the predictive values
    assumed_source: PrevalenceSource


class Measured(FileSummary):
    """Everything measured on the audited file's held-out calls."""

    classes: list[str]
    by: list[Subset]
    warnings: list[str]
    columns: list[str]
    group: str | None
    groups: int | None
    rows_rated: int
    prevalence: list[float]
    prevalence_given: bool
    expected_accuracy: Rate
    balanced_accuracy: Rate
    separation: Rate  # the balanced accuracy of the most probable class, whatever the calls
    confusion: list[list[int]]
    reliability: list[ReliabilityBin]
    per_class: list[ClassRates]
    operating_point: OperatingPoint | None
    against_prevalence: list[list[Performance]]


# The verdict, and the record of a run


class Finding(TypedDict):
    """The judgement on one topic."""

    topic: Topic
    level: Level
    text: str


class Verdict(TypedDict):
    """The worst level among the findings, and a sentence or two that sum them up."""

    level: Level
    headline: str
    findings: list[Finding]


class Input(TypedDict):
    """A file that was read."""

    file: str
    sha256: str


class Provenance(TypedDict):
    """What it takes to repeat a run."""

    format_version: int
    command: str
    date: str
    inputs: list[Input]
    versions: dict[str, str]


class RuleFile(TypedDict):
    """The rule that a run saved or used."""

    file: str
    checksum: str
    earlier_kept_as: str | None  # the new name of a different rule that this one replaced


class AuditRecord(TypedDict):
    """What a rule remembers of the audit that made it: nothing that belongs to one row."""

    file: str
    classes: list[str]
    rows: int
    sensitivity: list[Rate | NoRate]
    per_class: list[ClassRates]
    prevalence_given: bool
    operating_point: LockedPoint | None
    level: Level


class Run(Provenance):
    """What both commands' summaries hold."""

    verdict: Verdict
    earlier_kept_in: str | None  # the folder that earlier results were moved to


class AuditSummary(Measured, Run):
    """The summary of ``companion audit``."""

    model: str
    log_scale: list[str] | None
    rule: RuleFile | None
    applied: NewFile | None
    figures: list[str]


class PlateSummary(Run):
    """The summary of ``companion apply``."""

    classes: list[str]
    rows: int
    rule: RuleFile
    audit: AuditRecord
    applied: NewFile
