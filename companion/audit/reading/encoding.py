"""Turn the bytes of a text file into text."""

import chardet

from companion.audit.reading.words import quote

UNICODE = ("ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32")
#: One Windows code page for each of several scripts. A table has too few words to tell apart the
#: pages of one script, so a Polish or Turkish file needs --encoding.
CODE_PAGES = ("cp1252", "cp1251", "cp1253", "cp932", "cp949", "cp950", "gb18030")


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


def to_utf8(data: bytes, encoding: str) -> bytes:
    r"""Return `data` as UTF-8, without byte-order marks, NULs or the end-of-file mark of DOS.

    >>> from companion.audit.reading.encoding import to_utf8
    >>> to_utf8(b"5 \xb5g", "cp1252").decode()
    '5 µg'
    """
    try:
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
