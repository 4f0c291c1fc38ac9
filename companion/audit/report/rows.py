"""Set out the calls row by row: the spreadsheets, a plate's wells, and the rows to look at."""

import math
import re
from typing import NamedTuple

import numpy as np
import pandas as pd

from companion._shared.arrays import Codes, Floats, blocks
from companion.audit.model.calls import NEGATIVE, NO_RESULT, POSITIVE, Calls
from companion.audit.reading.dataset import Dataset
from companion.audit.reading.words import count, percent
from companion.audit.records import Measured, NewFile
from companion.audit.report.tables import Cell, Table
from companion.audit.report.wording import LARGEST_PLATE
from companion.audit.rule.samples import is_control, is_excluded

DIGITS = 6
MOST_EXPLAINED = 12  # rows of each kind that a report explains
MOST_READINGS = 6  # columns that fit beside a well's name and its result
#: What an A4 page holds below the heading and above the signatures.
PAGE_CHARACTERS = 120
PAGE_LINES = 48
MOST_ABREAST = 3
#: Below this probability a positive result is more likely wrong than right.
EVEN_ODDS = 0.5


class Predictive(NamedTuple):
    """How often the results by a cut-off are right, and the prevalence that this assumes."""

    positive: float | None
    negative: float | None
    prevalence: float | None


class Blocks(NamedTuple):
    """Tables, of which so many stand side by side, and whether they show the readings."""

    tables: list[Table]
    abreast: int = 1
    with_readings: bool = False


def audit_table(data: Dataset, calls: Calls, folds: Codes, measured: Measured) -> pd.DataFrame:
    """The content of rows.csv."""
    point = measured["operating_point"]
    predictive = None
    if point and point["cutoffs"]:
        cutoffs = point["cutoffs"]
        share = measured["prevalence"][data.classes.index(point["positive"])]
        predictive = Predictive(cutoffs[-1]["ppv"]["value"], cutoffs[0]["npv"]["value"], share)
    return _table(data, calls, predictive).assign(fold=folds)


def new_table(new: Dataset, calls: Calls, found: NewFile, has_cutoff: bool) -> pd.DataFrame:
    """The content of applied.csv."""
    values = {each["kind"]: each["predictive_value"]["value"] for each in found["outcomes"]}
    predictive = None
    if has_cutoff:
        predictive = Predictive(values["positive"], values["negative"], found["assumed_prevalence"])
    return _table(new, calls, predictive)


def _table(data: Dataset, calls: Calls, predictive: Predictive | None) -> pd.DataFrame:
    """One line for each row, in the file's order. Only a sample with a result has its figures."""
    assessed = calls.assessed
    classes = np.array([*data.classes, ""], dtype=object)  # The class -1 has no name.
    is_called = data.wells.is_sample & ~calls.no_result

    def figure(values: Floats) -> Floats:
        return np.where(is_called, values, np.nan).round(DIGITS)

    first = _results(data, calls, predictive)
    rest = {"label": classes[data.y], "predicted": classes[np.where(is_called, calls.call, -1)]}
    if calls.score is not None:
        rest["score"] = np.where(calls.no_result, np.nan, calls.score).round(DIGITS)
    if predictive:
        value = np.full(len(data.y), np.nan)
        value[calls.zone == POSITIVE] = predictive.positive
        value[calls.zone == NEGATIVE] = predictive.negative
        rest["predictive_value"] = figure(value)
        rest["assumed_prevalence"] = np.full(len(value), predictive.prevalence, float).round(DIGITS)
    rest["confidence"] = figure(calls.of_call(assessed.probabilities))
    rest["confidence_low"] = figure(calls.of_call(assessed.low))
    rest["confidence_high"] = figure(calls.of_call(assessed.high))
    for name, probability in zip(data.classes, assessed.probabilities.T, strict=True):
        rest[f"p_{name}"] = figure(probability)
    rest["sure_loss"] = figure(assessed.contradictions.sure_loss)
    rest["filled_cells"] = data.missing_cells
    rest["wild_cells"] = data.wild_cells

    sample: dict[str, np.ndarray] = {}
    others: dict[str, np.ndarray] = {}
    for name, cells in data.identifiers.items():
        heading = f"{name} (input)" if name in ("row", "fold", *first, *rest) else name
        (sample if name == data.sample else others)[heading] = cells.astype(object)
    return pd.DataFrame({"row": data.rows, **sample, **first, **others, **rest})


def _results(data: Dataset, calls: Calls, predictive: Predictive | None) -> dict[str, np.ndarray]:
    """Each row's result, status and reason. A control has its kind in place of the first two."""
    result = calls.result_names(data.classes)
    status = calls.status.copy()
    reason = calls.reason.copy()

    confidence = calls.of_call(calls.assessed.probabilities)
    is_clear_positive = (calls.zone == POSITIVE) & (status == "decided")
    has_no_reason = reason == ""  # A doubt about the file outranks this note.
    for i in np.flatnonzero(is_clear_positive & has_no_reason):
        reason[i] = _false_alarm(confidence[i], predictive)
    status[is_excluded(data)] = "excluded"
    for i in np.flatnonzero(is_control(data)):
        reason[i] = f"Not a sample, so in no count or estimate. It reads “{result[i]}”."
        result[i] = status[i] = str(data.wells.kinds[i])
    return {"result": result, "status": status, "reason": reason}


def _false_alarm(confidence: float, predictive: Predictive | None) -> str:
    """Say so if a positive result is more likely wrong than right."""
    warning = "It is clear of the cut-off, but may well be a false alarm:"
    if confidence < EVEN_ODDS:
        return f"{warning} its own confidence is only {percent(confidence)}."
    if predictive and predictive.positive is not None and predictive.positive < EVEN_ODDS:
        return (
            f"{warning} at a prevalence of {percent(predictive.prevalence)}, only "
            f"{percent(predictive.positive)} of positives are right."
        )
    return ""


def wells(new: Dataset, calls: Calls, with_score: bool) -> Blocks:
    """A plate's samples and then its controls, in tables that stand side by side on a page."""
    if (~is_excluded(new)).sum() > LARGEST_PLATE:
        return Blocks([])
    columns = {"Row": new.rows} if new.wells.positions is None else {"Well": new.wells.positions}
    columns["Sample"] = new.wells.names
    with_readings = len(new.wells.typed) <= MOST_READINGS
    if with_readings:
        for name, cells in new.wells.typed.items():
            # The space keeps a measurement apart from a heading of ours, such as Score.
            columns[f"{name} "] = np.array([_shortened(cell) for cell in cells.tolist()])
    if with_score and calls.score is not None:
        columns["Score"] = np.where(calls.no_result, "", np.char.mod("%.2f", calls.score))
    results = calls.result_names(new.classes)
    in_doubt = (calls.status != "decided") & ~calls.no_result & ~calls.grey

    def line(i: np.intp) -> list[Cell]:
        result = results[i]
        style = "result" if result == "negative" else "result act"
        if calls.zone is None:
            style = "result long"  # A class's name may take several lines.
        cells = [Cell(str(column[i])) for column in columns.values()]
        return [*cells, Cell(result + "*" * bool(in_doubt[i]), style=style)]

    samples = [line(i) for i in np.flatnonzero(new.wells.is_sample)]
    controls = [line(i) for i in np.flatnonzero(is_control(new))]
    head = [*columns, "Result"]
    control_head = [head[0], "Control", *head[2:-1], "Reads"]
    cut, abreast = _in_blocks([Table(head, samples), Table(control_head, controls)])
    return Blocks(cut, abreast, with_readings)


def _shortened(reading: str) -> str:
    """A reading as it was typed, unless a computer has left it with a dozen decimals."""
    return f"{float(reading):.6g}" if re.fullmatch(r"-?\d+\.\d{7,}", reading) else reading


def _in_blocks(tables: list[Table]) -> tuple[list[Table], int]:
    """Cut tables into as few blocks as fill the width of a page, and none longer than one."""
    lines = [line for table in tables for line in table.rows]
    widths = [max(len(cell.text) for cell in column) + 2 for column in zip(*lines, strict=True)]
    abreast = np.clip(PAGE_CHARACTERS // max(sum(widths), 1), 1, MOST_ABREAST)
    cut = []
    for table in tables:
        length = np.clip(math.ceil(len(table.rows) / abreast), 1, PAGE_LINES)
        cut += [Table(table.head, table.rows[part]) for part in blocks(len(table.rows), length)]
    return cut, int(abreast)


def to_look_at(data: Dataset, calls: Calls) -> list[Table]:
    """The first rows without a result, the surest mistakes, and the least sure of the others."""
    confidence = calls.of_call(calls.assessed.probabilities)
    is_mistake = (calls.status == "decided") & (data.y >= 0) & (data.y != calls.call)
    sure_loss = calls.assessed.contradictions.sure_loss
    kinds = {
        "without a result": (calls.no_result, -data.rows),
        "decided against the label": (is_mistake, confidence),
        "inconsistent": (calls.status == "inconsistent", sure_loss),
        "undecided": ((calls.status == "undecided") & ~calls.grey, -confidence),
    }
    classes = [*data.classes, ""]
    tables = []
    for kind, (is_member, key) in kinds.items():
        members = np.flatnonzero(is_member & data.wells.is_sample)
        rows = []
        for i in members[np.argsort(-key[members].round(DIGITS), kind="stable")[:MOST_EXPLAINED]]:
            name = str(data.wells.names[i])
            call = NO_RESULT if calls.no_result[i] else f"called “{classes[calls.call[i]]}”"
            said = f"labelled “{classes[data.y[i]]}”, {call}" if data.y[i] >= 0 else call
            why = calls.reason[i] or f"Its confidence is {percent(confidence[i])}."
            place = f"row {data.rows[i]}"
            heading = Cell(name, place, "name") if name else Cell(place)
            rows.append([heading, Cell(said, why, "prose")])
        caption = f"{count(len(members), 'row')} {kind}"
        if len(members) > len(rows):
            caption += f" ({len(rows)} are shown)"
        tables.append(Table([data.sample or "Row", "Call, and why"], rows, caption))
    return tables
