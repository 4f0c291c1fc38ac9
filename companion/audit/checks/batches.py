"""Find plates, sites, dates and run orders that the class follows."""

import numpy as np
import pandas as pd
from scipy import stats

from companion._shared.arrays import Codes
from companion.audit.checks.common import (
    CHANCE,
    DataWarning,
    explained_share,
    joined,
    runs,
)
from companion.audit.reading.cells import UNKNOWN
from companion.audit.reading.dataset import Dataset
from companion.audit.reading.labels import read_levels
from companion.audit.reading.roles import role
from companion.audit.reading.words import quote

BATCH_ROLES = ("batch", "setting", "date")
ORDER_ROLES = ("date", "serial", "sample")
#: Sites differ in prevalence without harm, so a batch must explain most of the class.
CONFOUNDED = 0.5
FEWEST_IN_A_BATCH = 12  # rows, on average
CELLS_JUDGED = 200  # enough to show the form of a column's cells
NUMBERS_JUDGED = 9  # enough to tell whole numbers from fractions
UNITS_JUDGED = 5_000
MATERIAL_DRIFT = 0.2  # a rank correlation


def batches(data: Dataset) -> DataWarning | None:
    """Name the columns that say where or when a row was measured, and also predict its class.

    The test is that of `explained_share`, so a column that is unrelated to the class is named less
    than `CHANCE` of the time.
    """
    columns = dict(data.context)
    for feature, values in zip(data.inputs, data.X.T, strict=True):
        if role(feature.name, values[:NUMBERS_JUDGED].astype(str)) in BATCH_ROLES:
            columns[feature.name] = values.astype(str)
    names = [quote(name) for name, cells in columns.items() if _is_confounded(name, cells, data)]
    if not names:
        return None
    return DataWarning(
        "Batches",
        f"The class can largely be told from {joined(names)} alone, so the model may have learned "
        "a difference between plates, sites or days, and not between the classes. Measure the "
        "classes side by side, or hold whole batches out with --group.",
    )


def _is_confounded(name: str, cells: np.ndarray, data: Dataset) -> bool:
    kind = role(name, cells)
    texts = pd.Series(cells.tolist())
    if kind in BATCH_ROLES or not kind:
        levels = read_levels(cells, UNKNOWN).codes
        is_batch = bool(kind) or _are_batch_codes(texts, levels, data)
        if is_batch and explained_share(levels, data) > CONFOUNDED:
            return True
    if kind not in ORDER_ROLES:
        return False
    order = _dates(texts) if kind == "date" else _last_numbers(texts)
    if explained_share(runs(order), data) <= CONFOUNDED:
        return False
    return kind == "date" or _drifts(order, data)


def _are_batch_codes(texts: pd.Series, levels: Codes, data: Dataset) -> bool:
    """Unused words for the classes or their subtypes are harmless. Codes like P1 or B are not."""
    code = r"\D*\d+"
    if levels.max() >= len(data.classes):
        code += "|.?.?"  # A letter or two, unless there is just one for each class.
    few_levels = levels.max() < len(levels) / FEWEST_IN_A_BATCH
    return bool(few_levels and texts[:CELLS_JUDGED].str.fullmatch(code).all())


def _last_numbers(texts: pd.Series) -> pd.Series:
    return texts.str.extract(r"(\d+)(?:\.\d*)?\D*$")[0].astype(float)


def _dates(texts: pd.Series) -> pd.Series:
    if texts.str.fullmatch(r"\d*(\.\d*)?").all():  # a spreadsheet's count of days
        return _last_numbers(texts)
    day_first = bool(texts.str.match(r"(1[3-9]|[23]\d)\D").any())
    return pd.to_datetime(texts, "coerce", dayfirst=day_first, format="mixed", utc=True)


def _drifts(order: pd.Series, data: Dataset) -> bool:
    """Test whether any measurement follows the order within the classes.

    Numbering the samples by class is harmless unless one does. This is Spearman's test on ranks
    within each class, and without a drift any column passes about `CHANCE` of the time, or less.
    """
    _, rows = np.unique(data.units, return_index=True)
    rows = rows[:: data.units.max() // UNITS_JUDGED + 1]
    table = pd.DataFrame(np.column_stack([order[rows], data.X[rows]]))
    ranks = table.groupby(data.y[rows]).rank(pct=True)
    with np.errstate(all="ignore"):  # A constant column has no correlation.
        strongest = ranks.iloc[:, 1:].corrwith(ranks[0]).abs().max()
    by_chance = stats.norm.isf(CHANCE / 2 / len(data.inputs)) / np.sqrt(len(rows))
    return bool(strongest > max(MATERIAL_DRIFT, by_chance))
