"""Compare what people type, and phrase the parts that many messages share."""

import difflib
import math
import re
import shlex
import unicodedata
from collections.abc import Iterable

#: A longer text is cut, so that a message stays readable. No one gives a class so long a name.
LONGEST_QUOTE = 250


def spelling_key(text: str) -> str:
    """Return the key shared by all spellings that differ only in case or spaces.

    >>> from companion.audit.reading.words import spelling_key
    >>> spelling_key(" Past  Infection")
    'pastinfection'
    """
    return "".join(unicodedata.normalize("NFC", text).casefold().split())


def loosen(name: str) -> str:
    """Return a key for a column name that also ignores underscores and character width.

    >>> from companion.audit.reading.words import loosen
    >>> loosen("Sample_ID") == loosen("sample id")
    True
    """
    return spelling_key(unicodedata.normalize("NFKC", name)).replace("_", "")


def level_key(text: str) -> str:
    """Return a key for a label or a category: spreadsheets write 1 as 1.0 here and there.

    Three zeros may be thousands, so they are dropped only after 0 and 1.

    >>> from companion.audit.reading.words import level_key
    >>> [level_key(text) for text in ["2.0", "1,000", "2,000"]]
    ['2', '1', '2,000']
    """
    return re.sub(r"^([-+]?\d+)[.,]0{1,2}$|^([01])[.,]0+$", r"\1\2", spelling_key(text))


def name_words(name: str) -> str:
    """Split a name into words in lower case.

    >>> from companion.audit.reading.words import name_words
    >>> name_words("SampleID"), name_words("sample_id")
    ('sample id', 'sample id')
    """
    spaced = re.sub(r"([a-z])([A-Z])", r"\1 \2", name)
    return " ".join(re.findall(r"[^\W_]+", spaced)).lower()


def shape(text: str) -> str:
    """Return what the codes of one series have in common.

    >>> from companion.audit.reading.words import shape
    >>> shape("S2") == shape("S117")
    True
    """
    return re.sub(r"\d+", "0", text)


def quote(text: object) -> str:
    """Quote a user's text on one short line.

    >>> from companion.audit.reading.words import quote
    >>> print(quote("IgG"))
    'IgG'
    """
    text = str(text)
    if len(text) > LONGEST_QUOTE:
        text = text[: LONGEST_QUOTE - 3] + "..."
    return repr(text)


def as_typed(option: str, text: str) -> str:
    """Write an option and its value so that they can be pasted into a command.

    >>> from companion.audit.reading.words import as_typed
    >>> print(as_typed("--below", "<LOD"), as_typed("--missing", "-x-"))
    --below "<LOD" --missing="-x-"
    """
    text = " ".join(text.split())
    # Every shell takes double quotes, but a POSIX shell acts on these characters within them.
    value = shlex.quote(text) if re.search(r'["$`\\!]', text) else f'"{text}"'
    return f"{option}={value}" if text.startswith("-") else f"{option} {value}"


def count(number: int, noun: str) -> str:
    """Put a number before a noun.

    >>> from companion.audit.reading.words import count
    >>> count(1, "row"), count(1200, "row")
    ('1 row', '1,200 rows')
    """
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def listing(items: Iterable[object], most: int = 8, *, quoted: bool = True) -> str:
    """Join the first `most` items, and say how many more there are.

    >>> from companion.audit.reading.words import listing
    >>> listing("abcd", 2)
    "'a', 'b' and 2 more"
    """
    items = list(items)
    shown = ", ".join(map(quote if quoted else str, items[:most]))
    return shown + (f" and {len(items) - most:,} more" if len(items) > most else "")


def name_rows(rows: Iterable[object]) -> str:
    """List the numbers of rows.

    >>> from companion.audit.reading.words import name_rows
    >>> name_rows([3]), name_rows([3, 5])
    ('row 3', 'rows 3, 5')
    """
    rows = list(rows)
    return f"{'row' if len(rows) == 1 else 'rows'} {listing(rows, quoted=False)}"


def suggest(name: str, names: Iterable[str]) -> str:
    """Ask whether a near miss of `name` was meant, if `names` holds one.

    >>> from companion.audit.reading.words import suggest
    >>> suggest("staus", ["status", "IgG"])
    " Did you mean 'status'?"
    """
    close = difflib.get_close_matches(unicodedata.normalize("NFKC", name), list(names), 1)
    return f" Did you mean {quote(close[0])}?" if close else ""


def percent(share: float | None) -> str:
    """Format a fraction, never rounding it to none or all.

    >>> from companion.audit.reading.words import percent
    >>> percent(0.123), percent(0.9998)
    ('12.3%', '99.98%')
    """
    if share is None:
        return "n/a"
    from_edge = 100 * min(share, 1 - share)
    digits = -math.floor(math.log10(from_edge)) if 1e-10 < from_edge < 0.1 else 1
    return f"{100 * share:.{digits}f}".rstrip("0").removesuffix(".") + "%"
