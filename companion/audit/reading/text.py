"""Decode a CSV or TSV file, and split it into rows."""

import csv
import io
import re
from collections.abc import Iterator
from itertools import islice

import chardet

from companion.audit.reading import limits
from companion.audit.reading.cells import Row, numbers_in
from companion.audit.reading.units import names_in
from companion.audit.reading.words import quote

UNICODE = ("ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32")
WESTERN = "cp1252"
CODE_PAGES = (WESTERN, "cp1251", "cp1253", "cp932", "cp949", "cp950", "gb18030")
#: A table has few words. Below this confidence chardet takes Chinese, or a lone µ, for Russian.
SURE = 0.1

#: What other scripts, and UTF-8, turn into when they are taken for Western text: runs of accented
#: letters, a word of nothing else, or a sign such as ³ where a letter should be.
_GARBLED = re.compile(
    r"""[^\0-\x7f\xa0]{3} | (?<![A-Za-z]) [^\0-\x7f\xa0]{2} (?![A-Za-z])
    | [^\0-\x7f\xa0À-ÿœŒ‘’“„«–—µ°±·] [A-Za-z] | [ÃÂ][^\0-\x7fÀ-ÿ] | [ðþý�]""",
    re.VERBOSE,
)
_EXCEL_HINT = re.compile(r'"?sep=(.)"?\s*$', re.IGNORECASE)
_QUOTED_NAMES_OF_R = re.compile(r'"[^"]+" "')
_UNKNOWN = "the file is not all UTF-8, and line {} does not show what else it is."
_ADVICE = "Name its encoding, as in --encoding cp1250 or gb18030, or save it as 'CSV UTF-8'."


def decode(data: bytes, named: str | None) -> tuple[str, str | None]:
    r"""Return the text of `data`, and its code page if that had to be guessed.

    >>> from companion.audit.reading.text import decode
    >>> decode(b"IgG,5 \xb5g", None)
    ('IgG,5 µg', 'cp1252')
    """
    encoding = named or _detect(data)
    try:
        text = data.decode(encoding)
    except LookupError:
        raise ValueError(f"--encoding {quote(encoding)} is unknown. Try utf-8 or cp1252.") from None
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + 1
        problem = f"line {line} is not {named} text." if named else _UNKNOWN.format(line)
        raise ValueError(f"{problem} {_ADVICE}") from None
    if not encoding.lower().startswith(("utf", "ascii")):
        _refuse_mixture(data, text)

    guessed = encoding if not named and encoding not in UNICODE else None
    garbled = _GARBLED.search(text) if guessed == WESTERN else None
    if garbled:
        line = text.count("\n", 0, garbled.start()) + 1
        raise ValueError(f"{_UNKNOWN.format(line)} {_ADVICE}")
    return text.replace("\ufeff", "").replace("\0", "").removesuffix("\x1a"), guessed


def _detect(data: bytes) -> str:
    found = chardet.detect(
        data, include_encodings=UNICODE + CODE_PAGES, max_bytes=len(data) + 1, compat_names=False
    )
    if found["encoding"] is None:
        raise ValueError(
            "this is not a text file or an xlsx workbook. Save it as CSV or xlsx. If it is text "
            "with control characters in it, name its encoding, as in --encoding utf-8."
        )
    is_sure = found["encoding"] in UNICODE or found["confidence"] >= SURE
    return found["encoding"] if is_sure else WESTERN


def _refuse_mixture(data: bytes, text: str) -> None:
    """Refuse a word that is there in UTF-8 too, since one label would become two classes."""
    words = {word for word in re.split(r'[\s,;|"]+', text) if not word.isascii()}
    for word in sorted(words):
        if word.encode() in data:
            raise ValueError(
                f"the file mixes two encodings, and has {quote(word)} in both. If it was joined "
                "from several files, save each as 'CSV UTF-8' and join them again."
            )


def find_separator(data: bytes, wanted: set[str]) -> str:
    r"""Return the separator of the line that has most of the `wanted` names.

    >>> from companion.audit.reading.text import find_separator
    >>> find_separator(b"Plate 4, Monday\nid;IgG\nS1;0,5\n", {"igg"})
    ';'
    """
    lines = list(islice(_lines(data), limits.HEAD_ROWS)) or [""]
    hint = _EXCEL_HINT.match(lines[0])
    if hint:
        return hint[1]
    if _QUOTED_NAMES_OF_R.match(lines[0]):
        return " "

    def likeness(line: str) -> tuple[int, bool, int]:
        pieces = re.split(r"[\t;|,]", line.replace('"', ""))
        has_only_words = len(pieces) > 1 and not numbers_in(pieces)
        return names_in(pieces, wanted), has_only_words, len(pieces)

    sniffer = csv.Sniffer()
    sniffer.preferred = list("\t;|,")  # A comma may be part of a name.
    try:
        return sniffer.sniff(max(reversed(lines), key=likeness), "\t;|,").delimiter
    except csv.Error:
        return ","  # The table has one column.


def read_rows(data: bytes, separator: str) -> Iterator[Row]:
    r"""Yield the rows of UTF-8 `data` that are not empty.

    >>> from companion.audit.reading.text import read_rows
    >>> list(read_rows(b"id,IgG\n\nS1,0.5\n", ","))[1]
    Row(number=3, cells=['S1', '0.5'])
    """
    reader = csv.reader(_lines(data), delimiter=separator, skipinitialspace=separator != " ")
    number = 0
    lines_read = 0
    above: list[str] = []
    try:
        for number, cells in enumerate(reader, 1):
            spans_lines = reader.line_num > lines_read + 1
            if spans_lines and any(_holds_rows(cell, separator, above) for cell in cells):
                raise _open_quote(number)
            lines_read = reader.line_num
            is_hint = number == 1 and _EXCEL_HINT.match(separator.join(cells))
            if any(map(str.strip, cells)) and not is_hint:
                above = cells
                yield Row(number, cells)
    except csv.Error:
        raise _open_quote(number + 1) from None


def _lines(data: bytes) -> Iterator[str]:
    # A StringIO would hold four bytes for each character.
    return io.TextIOWrapper(io.BytesIO(data), encoding="utf-8", newline="")


def _holds_rows(cell: str, separator: str, above: list[str]) -> bool:
    """Tell a remark with line breaks from swallowed rows, which have numbers like the row above."""
    numeric = [i for i, text in enumerate(above) if numbers_in([text])] or range(len(above))
    lines = (line.split(separator) for line in cell.splitlines()[1:])
    return any(len(line) >= len(above) and numbers_in(line[i] for i in numeric) for line in lines)


def _open_quote(number: int) -> ValueError:
    return ValueError(
        f"row {number} opens a quotation mark that is not closed, or holds an enormous cell."
    )
