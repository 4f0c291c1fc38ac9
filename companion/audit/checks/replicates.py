"""Find rows that are one sample measured again, and so test a model on what it has seen."""

from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy import stats

from companion._shared.arrays import Codes, Floats
from companion.audit.checks.common import CHANCE, DataWarning, joined
from companion.audit.reading.dataset import Dataset
from companion.audit.reading.groups import repeating_columns
from companion.audit.reading.words import as_typed, name_rows, quote

# Exact copies
MATERIAL_COPIES = 0.03  # Fewer can hardly move the figures, and get only a note.
RAREST_VALUES = 8  # Columns are correlated, so only this many of a row's values count as evidence.
SPARE_BITS = 5  # A clean table has one chance in 2 ** 5 of so rare a match, if columns are free.
COMMON_ROWS = 0.3  # Matches by chance gather among this share of the rows, the most ordinary ones.

# Near twins
FEWEST_ROWS = 30
MOST_COLUMNS = 60
ROWS_JUDGED = 2_000  # for whether a column varies
MOST_AT_ONE_VALUE = 0.25  # of a column that is to tell rows apart
PROBES = 300  # rows whose neighbours are looked for
NEIGHBOURS = 12  # more than any sample has replicates
ROWS_PER_BLOCK = 20_000  # A larger table takes its probes in several blocks, to save memory.
TWIN_CHANCE = 0.02  # that a row without a twin seems to have one
FARTHEST_TWIN = 0.5  # of the k-th distance; in many dimensions the chance alone is too lenient
MATERIAL_TWINS = 0.15


def replicates(data: Dataset) -> DataWarning | None:
    """Warn of replicates that may fall in different folds, by the plainest sign that there is."""
    parts = _named(data) or _copies(data) or _twins(data)
    return _warning(parts) if parts else None


def overlap(new: Dataset, audited: Dataset) -> DataWarning | None:
    """Warn of new rows that the model was fitted to."""
    hashes = _hashes(new.X)
    seen = np.isin(hashes, _hashes(audited.X)) & new.wells.is_sample
    if not (seen.any() and _too_rare_to_recur(audited.X, hashes[seen])):
        return None
    warning = _warning([f"The audited file also holds {name_rows(new.rows[seen])}"])
    return warning._replace(whole_file=False)


def _warning(parts: list[str]) -> DataWarning:
    return DataWarning(
        "Replicates",
        f"{joined(parts)}. Replicates make the figures too good, since the model is tested on "
        "samples that it has seen.",
    )


def _named(data: Dataset) -> list[str]:
    """The columns whose donors or samples the groups of --group cut through."""
    return [
        f"Column {quote(name)} has one value in several groups (give {as_typed('--group', name)})"
        for name in repeating_columns(data.context, data.y, data.units)
    ]


def _hashes(X: Floats) -> np.ndarray:
    return pd.util.hash_pandas_object(pd.DataFrame(X, copy=False), index=False).to_numpy()


def _copies(data: Dataset) -> list[str]:
    """The rows that equal an earlier one of another group."""
    frame = pd.DataFrame({"row": _hashes(data.X), "unit": data.units})
    is_copy = frame.duplicated("row") & ~frame.duplicated()
    if not (is_copy.any() and _too_rare_to_recur(data.X, frame["row"][is_copy].to_numpy())):
        return []
    text = (
        f"Earlier rows recur exactly in {name_rows(data.rows[is_copy])} "
        "(remove them, or give --group a column that ties them)"
    )
    if is_copy.mean() > MATERIAL_COPIES:
        return [text]
    data.notes.append(text + ".")
    return []


def _too_rare_to_recur(X: Floats, recurring: np.ndarray) -> bool:
    """Say whether the rows with these hashes are copies, and not alike by chance.

    A value that one row in 2 ** b has carries b bits. Among n rows there are about n ** 2 pairs,
    so a match of more than 2 log2(n) bits is not expected. Rows also recur by chance only where
    their values are common, whereas copies have values as rare as any other row's.
    """
    hashes, distinct = np.unique(_hashes(X), return_index=True)
    bits = np.column_stack([_bits(column[distinct]) for column in X.T])
    copied = np.isin(hashes, recurring)

    rarest = np.sort(bits[copied])[:, -RAREST_VALUES:].sum(axis=1)
    unexpected = np.median(rarest) > 2 * np.log2(len(distinct)) + SPARE_BITS
    whole = bits.sum(axis=1)
    ordinary = np.median(whole[copied]) < np.quantile(whole, COMMON_ROWS)
    return bool(unexpected and not ordinary)


def _bits(values: Floats) -> np.ndarray:
    levels, _ = pd.factorize(values, use_na_sentinel=False)
    return np.log2(len(levels) / np.bincount(levels), dtype=np.float32)[levels]


class _Neighbours(NamedTuple):
    """For each probe: its nearest row, and the distances to the first, k-th and 2k-th nearest."""

    partner: Codes
    first: Floats
    inner: Floats
    outer: Floats


def _twins(data: Dataset) -> list[str]:
    """Test whether many rows have a neighbour far nearer than the density around them allows.

    Where points are spread smoothly in d dimensions, the volume out to the 2k-th neighbour is twice
    that out to the k-th, which gives d. The first neighbour then comes within a share s of the
    k-th's distance with a chance of about k s ** d. A row has a twin if that is under
    `TWIN_CHANCE`. The count of such rows gets a binomial test at the level `CHANCE`, halved since
    twins come in pairs.
    """
    n_rows = len(data.y)
    columns = _varied_columns(data.X)
    if n_rows < FEWEST_ROWS or len(columns) < 2:
        return []
    rng = np.random.default_rng(0)
    ranks = np.column_stack([_ranks(data.X[:, j], rng) for j in columns])
    probes = rng.permutation(n_rows)[:PROBES]
    k = min(NEIGHBOURS, n_rows // 6)  # so that the 2k nearest are still a neighbourhood
    near = _neighbours(ranks, data.units, probes, k)

    doubling = np.log(near.outer / near.inner).mean()
    dimension = np.log(2) / max(doubling, np.log(2) / len(columns))
    nearness = near.first / near.inner
    has_twin = (nearness < FARTHEST_TWIN) & (k * nearness**dimension < TWIN_CHANCE)
    p_value = stats.binom.sf(has_twin.sum() // 2 - 1, len(probes) // 2, TWIN_CHANCE)
    if has_twin.mean() <= MATERIAL_TWINS or p_value >= CHANCE:
        return []
    plainest = nearness.round(6).argmin()
    pair = sorted(data.rows[[probes[plainest], near.partner[plainest]]])
    return [
        f"About {has_twin.mean():.0%} of the rows have a near twin, as {name_rows(pair)} do "
        "(give --group a column that ties them)"
    ]


def _varied_columns(X: Floats) -> Codes:
    judged = np.nan_to_num(X[:: len(X) // ROWS_JUDGED + 1])
    varied = stats.mode(judged).count <= MOST_AT_ONE_VALUE * len(judged)
    return np.flatnonzero(varied)[:MOST_COLUMNS]


def _ranks(values: Floats, rng: np.random.Generator) -> Floats:
    """Ranks tame long tails, and breaking their ties by lot keeps rounding from making twins."""
    lot = rng.permutation(len(values))
    filled = np.nan_to_num(values[lot], nan=np.nanmedian(values))
    ranks = np.empty(len(values))
    ranks[lot[filled.argsort(kind="stable")]] = np.arange(len(values)) / len(values)
    return ranks


def _neighbours(points: Floats, units: Codes, probes: Codes, k: int) -> _Neighbours:
    """Find the probes' neighbours outside their own groups."""
    norms = (points**2).sum(axis=1)
    out_of_reach = 10.0 * MOST_COLUMNS  # No coordinate exceeds 1.
    partners = []
    nearest = []
    for block in np.array_split(probes, min(len(probes), 1 + len(points) // ROWS_PER_BLOCK)):
        squares = norms - 2 * points[block] @ points.T + norms[block, None]
        squares[units[block, None] == units] = out_of_reach
        partners.append(squares.argmin(axis=1))
        nearest.append(np.sort(np.partition(squares, 2 * k)[:, : 2 * k]))
    distances = np.sqrt(np.vstack(nearest).clip(1e-12))
    return _Neighbours(
        np.concatenate(partners), distances[:, 0], distances[:, k - 1], distances[:, -1]
    )
