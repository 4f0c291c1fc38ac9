"""Tell the rows of samples from a row of units above them, remarks below, and summaries.

A sample whose readings were all lost looks much like these. In doubt a row counts as a sample:
it is then listed without a result, or refused, and does not vanish.
"""

import re
from collections import Counter

import numpy as np

from companion._shared.arrays import Mask
from companion.audit.reading import limits
from companion.audit.reading.cells import Cells, Marks
from companion.audit.reading.roles import CODE, SUBJECTS, role_of_name
from companion.audit.reading.units import looks_like_unit
from companion.audit.reading.words import name_words

#: Remarks are sought in this many rows at the foot of the table.
MOST_REMARKS = 30
#: A sample may be called "Neg ctrl". A longer text is a sentence.
MOST_WORDS_IN_A_NAME = 2
#: A word that heads no more rows than this may be a summary, however short the table.
FEW_SUMMARIES = 4
#: A longer table may have a summary under each block, which has at least so many names and rows.
TEXTS_PER_SUMMARY = 5
ROWS_PER_SUMMARY = 8
#: In a table of no more rows than this, the last ones are not taken to close it.
SHORT_TABLE = 10
DASHES = ("-", "–", "—")

_SUMMARY = re.compile(
    r"""\b(?:
    (?P<sure>(grand|sub)?totals?|sum|summe|gesamt|(geo)?means?|average|avg|mittelwert|moyenne|median)
    |sd|se|sem|cv|st(d|andard)?\s?(dev(iation)?|err(or)?)?|var(iance)?|min(imum)?|max(imum)?
    |iqr|q[13]|count|n
    )\b""",
    re.VERBOSE,
)
# A quick first test, which spares codes such as S17 the slower one.
_MAY_BE_SUMMARY = re.compile(r"[^\W\d]{2}|^[nNqQ][13]?\b")


def starts_with_units(columns: dict[str, Cells], marks: Marks) -> bool:
    """Say whether the first row gives the units of the `columns`, and is no sample.

    >>> import numpy as np
    >>> from companion.audit.reading.cells import Marks
    >>> from companion.audit.reading.margins import starts_with_units
    >>> from companion.audit.reading.options import Options
    >>> marks = Marks(Options("status"))
    >>> starts_with_units({"IgG": np.array(["mg/L", "0.4"])}, marks)
    True
    >>> starts_with_units({"IgG": np.array(["ND", "0.4"])}, marks)
    False
    """
    if _length(columns) < 2 or not _is_prose(columns, 0, marks):
        return False
    numeric = []  # the first cells of the columns that hold readings
    textual = []  # and those of the columns that name or label every other row
    for cells in columns.values():
        below = cells[1 : limits.HEAD_ROWS].tolist()
        if marks.holds_reading(below):
            numeric.append(cells[0])
        elif re.search(r"\d", cells[0]) and not looks_like_unit(cells[0]):
            return False  # a sample's code
        elif all(below):
            textual.append(cells[0])
    if any(looks_like_unit(cells[0]) for cells in columns.values()):
        return True
    # Unfamiliar words are units if they stand above readings, in a row without a name or label.
    # A dash there says "no unit".
    has_words = any(marks.meaning(text) is None or text in DASHES for text in numeric)
    return has_words and any(marks.meaning(text) is not None for text in textual)


def remark_rows(columns: dict[str, Cells], marks: Marks) -> Mask:
    """Mark the rows at the foot of the table that hold one remark and nothing else."""
    length = _length(columns)
    remarks = np.zeros(length, dtype=bool)
    for i in range(length - 1, max(0, length - MOST_REMARKS), -1):
        filled = [name for name, cells in columns.items() if cells[i]]
        if len(filled) != 1 or not _is_prose(columns, i, marks):
            break
        name = filled[0]
        above = columns[name][: min(i, limits.HEAD_ROWS)].tolist()
        remarks[i] = _is_remark(columns[name][i], name, above, marks)
    return remarks


def summary_rows(cells: Cells) -> Mask:
    """Mark the cells of a column, such as "Mean" or "SD (positive)", that head a summary.

    >>> import numpy as np
    >>> from companion.audit.reading.margins import summary_rows
    >>> summary_rows(np.array(["S1", "Max", "S3", "S4"])).any().item()
    False
    >>> summary_rows(np.array(["S1", "S2", "S3", "Mean", "Max"])).tolist()
    [False, False, False, True, True]
    """
    counts = Counter(cells.tolist())
    # A word that heads more rows than this is a category, such as a class called "average".
    by_texts = len(counts) // TEXTS_PER_SUMMARY
    by_rows = len(cells) // ROWS_PER_SUMMARY
    most_rows = max(FEW_SUMMARIES, min(by_texts, by_rows))
    subject_of = {}  # what is left of a text without its summary words
    sure_subjects = set()
    for text in filter(_MAY_BE_SUMMARY.search, counts):
        words = name_words(text)
        match = _SUMMARY.search(words)
        if match and counts[text] <= most_rows:
            subject_of[text] = _SUMMARY.sub("", words).strip()
            if match["sure"] and not re.search(r"\d\d", subject_of[text]):
                sure_subjects.add(subject_of[text])
    # "N 1" is a sample unless there is a "Mean 1".
    found = [text for text, subject in subject_of.items() if subject in {"", *sure_subjects}]
    marked = np.isin(cells, np.array(found, dtype=cells.dtype))
    # Without a sure word, "Max" is a donor unless it closes the table together with its like.
    n_marked = marked.sum()
    closes_table = len(cells) > SHORT_TABLE and n_marked > 1 and marked[-n_marked:].all()
    # Summaries outnumber the samples only if there are very few of those.
    leaves_samples = marked.mean() < 0.5 or (len(cells) <= SHORT_TABLE and not marked.all())
    if leaves_samples and (sure_subjects or closes_table):
        return marked
    return np.zeros(len(cells), dtype=bool)


def _length(columns: dict[str, Cells]) -> int:
    return len(next(iter(columns.values())))


def _is_prose(columns: dict[str, Cells], i: int, marks: Marks) -> bool:
    """Rows of data hold a reading, or share a label or another text with other rows."""
    if marks.holds_reading(cells[i] for cells in columns.values()):
        return False
    texts = (cells for cells in columns.values() if marks.meaning(cells[i]) is None)
    return all((cells == cells[i]).sum() == 1 for cells in texts)


def _is_remark(text: str, column: str, above: list[str], marks: Marks) -> bool:
    """Say whether `text` is neither a sample's name nor a reading, given the cells `above` it."""
    if marks.meaning(text) is not None:
        return False
    # "P49 not received" is a sample if the other names are built like P49.
    first_word = text.split()[0].rstrip(":,")
    if CODE.fullmatch(first_word) and _shape(first_word) in map(_shape, above):
        return False
    texts = [cell for cell in above if cell]
    if not texts or not any(map(str.isalnum, text)):
        return True
    # In a column of labels the same words recur, so a text that occurs once is none of them.
    holds_words = not re.search(r"\d", "".join(texts))
    if holds_words and 2 * len(set(texts)) < len(texts) and role_of_name(column) not in SUBJECTS:
        return True
    usual_words = np.median([len(cell.split()) for cell in texts])
    return ": " in text or len(text.split()) > max(MOST_WORDS_IN_A_NAME, usual_words)


def _shape(code: str) -> str:
    return re.sub(r"\d+", "0", code)
