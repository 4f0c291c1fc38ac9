"""What a user can choose about reading a table. Each option is declared here and nowhere else."""

from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass, field
from typing import Any, NamedTuple

from companion.audit.reading.words import quote, spelling_key

SEPARATORS = {"comma": ",", "semicolon": ";", "tab": "\t", "bar": "|", "space": " "}


class Usage(NamedTuple):
    """An option on the command line: its `value`'s name, its `help`, and whether apply has it."""

    value: str
    help: str
    for_apply: bool


def option(value: str, help: str, default: Any = None, *, for_apply: bool = False) -> Any:
    """Declare a field that is also a flag. With the default ``()`` it takes several values."""
    return field(default=default, metadata={"usage": Usage(value, help, for_apply)})


def _shared(value: str, help: str, default: Any = None) -> Any:
    return option(value, help, default, for_apply=True)


@dataclass(frozen=True)
class Options:
    """The options that say how a table is read.

    Examples
    --------
    >>> from companion.audit.reading.options import Options
    >>> Options("status", above=["Undetermined"], where=["site!=pilot"]).label
    'status'
    """

    label: str = option("COLUMN", "the column with the true class", "")
    _: KW_ONLY
    columns: Sequence[str] = option("NAME", "use only these columns; * stands for any text", ())
    ignore: Sequence[str] = option("NAME", "leave these columns out; * stands for any text", ())
    merge: Sequence[str] = option("NEW=OLD,OLD", "count several labels as one class", ())
    drop_label: Sequence[str] = option("LABEL", "leave out the rows with these labels", ())
    where: Sequence[str] = _shared("COLUMN=A,B", "use only these rows, or with != the others", ())
    group: str | None = _shared("COLUMN", "rows that belong together (default: a donor's)")
    by: str | None = _shared("COLUMN", "give results for each site, panel or round too")
    weights: str | None = _shared("COLUMN", "survey weights")
    keep: Sequence[str] = _shared("NAME", "copy these columns to the output too", ())
    above: Sequence[str] = _shared("TEXT", "marks a reading above the range: Undetermined", ())
    below: Sequence[str] = _shared("TEXT", "marks a reading below the range: ND", ())
    missing: Sequence[str] = _shared("TEXT", "marks a reading that was lost or not made: QNS", ())
    decimal: str | None = _shared("MARK", "point or comma, if FILE leaves the decimal mark open")
    separator: str | None = _shared("NAME", f"{', '.join(SEPARATORS)} (default: detect)")
    encoding: str | None = _shared("NAME", "the text encoding, such as cp1250 (default: detect)")
    sheet: str | None = _shared("NAME", "the worksheet of FILE")
    apply_sheet: str | None = option("NAME", "the worksheet of NEW_FILE")

    def __post_init__(self) -> None:
        if self.decimal not in (None, "point", "comma"):
            raise ValueError(f"--decimal must be point or comma, not {self.decimal!r}.")
        if self.separator not in (None, *SEPARATORS, *SEPARATORS.values()):
            names = ", ".join(SEPARATORS)
            raise ValueError(f"--separator must be one of {names}, not {self.separator!r}.")
        for merge in self.merge:
            new, _, old = merge.partition("=")
            if not new.strip() or not old.strip():
                raise ValueError(f"--merge takes NEW=OLD1,OLD2, not {merge!r}.")
        for condition in self.where:
            column, equals, _ = condition.partition("=")
            if not column or not equals or column.endswith(("<", ">")):
                raise ValueError(f"--where takes COLUMN=A,B or COLUMN!=A,B, not {condition!r}.")
        self._check_marks()

    def _check_marks(self) -> None:
        """Refuse a text with two meanings, and a direction for the empty cell."""
        marks = {"--missing": self.missing, "--above": self.above, "--below": self.below}
        given_to: dict[str, str] = {}
        for flag, texts in marks.items():
            for text in texts:
                if not text.strip() and flag != "--missing":
                    raise ValueError(f"{flag} takes a text. An empty cell is always missing.")
                first = given_to.setdefault(spelling_key(text), flag)
                if first != flag:
                    raise ValueError(f"{quote(text)} is given to both {first} and {flag}.")
