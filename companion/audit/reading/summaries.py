"""Find the rows that summarise others. The proof is that a row called Mean holds the mean."""

import re
from collections import Counter
from collections.abc import Callable, Iterator
from functools import cache

import numpy as np

from companion._shared.arrays import Codes, Floats
from companion.audit.reading import limits
from companion.audit.reading.cells import parse_number
from companion.audit.reading.roles import SUBJECTS, Kind, kind_of, role_of_name
from companion.audit.reading.table import Table
from companion.audit.reading.words import listing, name_words, shape

#: A summary is proved by this many of its numbers, since a long column is slow to parse.
JUDGED_NUMBERS = 3
#: A summary may be this far off, beyond its last digit, if it was made from unrounded values.
TOLERANCE = 0.01


def _sd(values: Floats) -> list[float]:
    return [values.std(), values.std(ddof=min(1, len(values) - 1))]


def _quartile(values: Floats, share: float) -> Floats:
    return np.array([np.quantile(values, share), np.quantile(values, share, method="weibull")])


#: The words that head a summary, and the values that such a row may hold.
_STATISTICS: dict[str, Callable[[Floats], object]] = {
    r"geo(metric)? ?mean": lambda values: np.exp(np.log(values).mean()),
    r"means?|average|avg|mittelwert|moyenne": np.mean,
    r"median": np.median,
    r"(grand ?|sub ?)?totals?|sum|summe|gesamt": lambda values: [values.sum(), len(values)],
    r"sem?|st(d|andard)? ?err(or)?": lambda values: _sd(values) / np.sqrt(len(values)),
    r"sd|st(d|andard)? ?dev(iation)?|std": _sd,
    r"cv": lambda values: np.outer(_sd(values) / values.mean(), [1, 100]),
    r"var(iance)?": lambda values: np.square(_sd(values)),
    r"min(imum)?": np.min,
    r"max(imum)?": np.max,
    r"q1": lambda values: _quartile(values, 0.25),
    r"q3": lambda values: _quartile(values, 0.75),
    r"iqr": lambda values: _quartile(values, 0.75) - _quartile(values, 0.25),
    r"count|n": len,
}
_SUMMARY_WORD = re.compile(rf"\b({'|'.join(_STATISTICS)})\b")
#: Nobody gives a sample one of these names, whereas "Max" and "SD" may be donors.
_SURE_WORD = re.compile(rf"\b({'|'.join(list(_STATISTICS)[:4])})\b")
# A quick first test, which spares codes such as S17 the slower one.
_MAY_BE_SUMMARY = re.compile(r"[^\W\d]{2}|^[nNqQ][13]?\b")


def drop_summaries(table: Table, needed: list[str]) -> None:
    """Drop the summaries, or refuse a row that only claims to be one.

    A row that leaves the `needed` columns empty can do no harm, and so needs no proof.
    """
    headings = _summary_headings(table)
    if not headings:
        return
    summaries = _proved_summaries(table, headings, needed)
    texts = dict.fromkeys(table.columns[headings[i]][i] for i in summaries)
    mask = np.isin(np.arange(len(table.rows)), summaries)
    table.drop(mask, f"of summaries ({listing(texts, 4)})", samples=False)


def _summary_headings(table: Table) -> dict[int, str]:
    """Return the rows that are headed like a summary, each with the column that heads it."""
    headings: dict[int, str] = {}
    first = next(iter(table.columns.values()))
    for place, (name, cells) in enumerate(table.columns.items()):
        names_samples = role_of_name(name) in SUBJECTS
        if names_samples or place < 2:
            words = _summary_words(Counter(cells.tolist()), names_samples)
            heads = np.isin(cells, np.array(words, dtype="T"))
            if place and not names_samples:
                heads &= first == ""
            for i in np.flatnonzero(heads).tolist():
                headings.setdefault(i, name)
    # Alone, a row called Max is a donor's, even if it holds the highest reading.
    texts = {i: table.columns[name][i] for i, name in headings.items()}
    runs = _runs(sorted(headings))
    kept = [
        run for run in runs if len(run) > 1 or any(_claims_to_be_summary(texts[i]) for i in run)
    ]
    return {i: headings[i] for run in kept for i in run}


def _summary_words(counts: Counter[str], names_samples: bool) -> list[str]:
    """Pick the texts of a column, given with their `counts`, that may head a summary."""
    found = [text for text in filter(_MAY_BE_SUMMARY.search, counts) if _statistic(text)]
    if not names_samples:  # A class may be called "average", or "N".
        found = [text for text in found if counts[text] < max(limits.MIN_CLASS_SIZE, len(counts))]
    if not found:
        return []
    # Q1 is a sample if there is a Q2, and so is N-1 unless there is a Mean-1.
    series = set(map(shape, counts.keys() - found))
    subjects = {"", *map(_subject, filter(_SURE_WORD.search, map(name_words, found)))}
    return [text for text in found if shape(text) not in series and _subject(text) in subjects]


def _statistic(heading: str) -> Callable[[Floats], object] | None:
    word = _SUMMARY_WORD.search(name_words(heading))
    if not word:
        return None
    return next(found for words, found in _STATISTICS.items() if re.fullmatch(words, word[0]))


def _subject(heading: str) -> str:
    """What a heading says beside its statistic: "positive" in "Mean (positive)"."""
    return " ".join(_SUMMARY_WORD.sub("", name_words(heading)).split())


def _proved_summaries(table: Table, headings: dict[int, str], needed: list[str]) -> list[int]:
    """Return the rows of `headings` that are summaries, or refuse one that only claims to be."""
    proof = _Proof(table, headings)
    proved = {i for i in headings if proof.holds(i)}
    texts = {i: table.columns[name][i] for i, name in headings.items()}
    summaries = []
    for run in _runs(list(headings)):
        sure = [i for i in run if _claims_to_be_summary(texts[i])]
        for i in run:
            is_bare = not _subject(texts[i])
            is_harmless = not any(table.columns[name][i] for name in needed)
            is_proved = i in proved and (bool(sure) or len(proved.intersection(run)) > 1)
            if is_proved or (i in sure and is_bare and is_harmless):
                summaries.append(i)
            elif (i in sure or (sure and is_bare)) and not is_harmless:
                problem = (
                    "heads a row that holds no such summary of the other rows. Delete the row if "
                    "it is a summary, and give it another name if it is a sample."
                )
                raise table.cell_error(headings[i], i, problem)
    return summaries


def _claims_to_be_summary(text: str) -> bool:
    """A sure word makes no claim in a control's name, or in a code: Median QC, TOTAL-0012."""
    is_code = re.fullmatch(r"\d\d+", _subject(text))
    is_control = kind_of(text) != Kind.SAMPLE
    return bool(_SURE_WORD.search(name_words(text))) and not is_code and not is_control


def _runs(rows: list[int]) -> list[list[int]]:
    """Split rising indices where they leave a gap."""
    return [run.tolist() for run in np.split(np.array(rows), np.flatnonzero(np.diff(rows) > 1) + 1)]


class _Proof:
    """Tests whether rows hold the statistics that their `headings` name."""

    def __init__(self, table: Table, headings: dict[int, str]) -> None:
        self._table = table
        self._headings = headings
        self._samples = np.setdiff1d(np.arange(len(table.rows)), list(headings))
        self._values = cache(self._parse)

    def holds(self, i: int) -> bool:
        """Say whether most of row `i`'s numbers are its statistic of some one set of rows."""
        names = [name for name, cells in self._table.columns.items() if parse_number(cells[i])]
        names = names[-JUDGED_NUMBERS:]
        return bool(names) and any(
            2 * sum(self._matches(i, name, rows) for name in names) >= len(names)
            for rows in self._sets(i)
        )

    def _sets(self, i: int) -> Iterator[Codes]:
        """The block above row `i`, all rows above, all rows, and those of its class or subject."""
        above = self._samples[: np.searchsorted(self._samples, i)]
        gaps = np.flatnonzero(np.diff(above) > 1)
        yield above[gaps[-1] + 1 :] if len(gaps) else above
        yield above
        yield self._samples
        subject = _subject(self._table.columns[self._headings[i]][i])
        for cells in self._table.columns.values():
            own = cells[self._samples]
            yield self._samples[own == cells[i]]
            if subject:
                alike = [text for text in set(own.tolist()) if name_words(text) == subject]
                yield self._samples[np.isin(own, np.array(alike, dtype="T"))]

    def _matches(self, i: int, name: str, rows: Codes) -> bool:
        cell = self._table.columns[name][i]
        statistic = _statistic(self._table.columns[self._headings[i]][i])
        for mark in ".,":
            values = self._values(name, mark)[rows]
            values = values[~np.isnan(values)]
            if statistic and len(values):
                last_digit = 10.0 ** -sum(map(str.isdigit, cell.partition(mark)[2]))
                with np.errstate(all="ignore"):  # A mean of 0 has no CV.
                    allowed = np.asarray(statistic(values))
                written = self._values(name, mark)[i]
                if np.isclose(written, allowed, rtol=TOLERANCE, atol=last_digit / 2).any():
                    return True
        return False

    def _parse(self, name: str, mark: str) -> Floats:
        """A column's numbers under one decimal mark. A spreadsheet passes over limits and words."""
        cells = self._table.columns[name]
        value_of = {}
        for text in set(cells.tolist()):
            number = parse_number(text)
            values = number.values if number and not number.side else {}
            value_of[text] = values.get(mark, np.nan)
        return np.array([value_of[text] for text in cells.tolist()])
