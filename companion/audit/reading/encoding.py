"""Turn the bytes of a text file into text."""

import re

import chardet

from companion.audit.reading.words import quote

UNICODE = ("ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32")
#: One Windows code page for each of several scripts. A table has too few words to tell apart the
#: pages of one script, so a Polish or Turkish file needs --encoding.
CODE_PAGES = ("cp1252", "cp1251", "cp1253", "cp932", "cp949", "cp950", "gb18030")

_BETWEEN_WORDS = re.compile(rb'[\s,;|"]+')
#: A small letter, and then an accented one in UTF-8. No Western code page makes sense of that.
_ACCENT_IN_UTF8 = re.compile(rb"[a-z]\xc3[\x80-\xbf]")


def detect(data: bytes) -> str:
    """Return the name of the encoding of `data`.

    >>> from companion.audit.reading.encoding import detect
    >>> detect("négatif".encode())
    'utf-8'
    """
    encoding = chardet.detect(
        data, include_encodings=UNICODE + CODE_PAGES, max_bytes=len(data) + 1, compat_names=False
    )["encoding"]
    if encoding is None:
        raise ValueError(
            "this is not a text file or an xlsx workbook. Save it as CSV or xlsx. If it is text "
            "with control characters in it, name its encoding, as in --encoding utf-8."
        )
    return encoding


def to_utf8(data: bytes, encoding: str, *, guessed: bool = False) -> bytes:
    r"""Return `data` as UTF-8, without byte-order marks, NULs or the end-of-file mark of DOS.

    `guessed` says that the `encoding` is a code page that the user did not name.

    >>> from companion.audit.reading.encoding import to_utf8
    >>> to_utf8(b"5 \xb5g", "cp1252").decode()
    '5 µg'
    """
    try:
        _refuse_mixture(data, encoding, guessed)
        text = data.decode(encoding)
    except LookupError:
        raise ValueError(f"--encoding {quote(encoding)} is unknown. Try utf-8 or cp1252.") from None
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + 1
        raise ValueError(
            f"line {line} is not {encoding} text. Name the right encoding with --encoding, "
            "or save the file as 'CSV UTF-8'."
        ) from None
    return text.replace("\ufeff", "").replace("\0", "").removesuffix("\x1a").encode()


def _refuse_mixture(data: bytes, encoding: str, guessed: bool) -> None:
    """Refuse a file that is partly UTF-8, as when two exports were joined.

    Read as a code page, one label would become two classes. But a code page's word can be valid
    UTF-8 by chance, as the Chinese for "female" is. So the file must also hold the word's twin in a
    code page or, if the `encoding` was only `guessed`, the word must have a Western accent.
    """
    if _is_utf8(data):
        return
    lines = data.splitlines()
    first_line: dict[bytes, int] = {}
    for number, line in enumerate(lines, 1):
        if not line.isascii():
            for word in _BETWEEN_WORDS.split(line):
                first_line.setdefault(word, number)

    for word, number in first_line.items():
        if word.isascii() or not _is_utf8(word):
            continue
        text = word.decode()
        twins = {text.encode(page, "backslashreplace") for page in (encoding, *CODE_PAGES)}
        has_twin = any(twin in first_line and not _is_utf8(twin) for twin in twins)
        if has_twin or (guessed and _ACCENT_IN_UTF8.search(word)):
            other = next(i for i, line in enumerate(lines, 1) if not _is_utf8(line))
            raise ValueError(
                f"the file mixes two encodings: {quote(text)} in line {number} is UTF-8, but line "
                f"{other} is not, so one name could be read as two. If it was joined from several "
                "files, save each as 'CSV UTF-8' and join them again. Otherwise retype the "
                "characters that are not UTF-8."
            )


def _is_utf8(data: bytes) -> bool:
    try:
        data.decode()
    except UnicodeDecodeError:
        return False
    return True
