"""What a user can choose about reading a table."""

from collections.abc import Sequence
from dataclasses import dataclass

from companion.audit.reading.words import quote, spelling_key


@dataclass(frozen=True)
class Options:
    """The reading options of ``companion audit`` and ``companion apply``.

    Attributes
    ----------
    label
        The column with the true class.
    group, weights, by
        The columns of donors, of survey weights, and of the sites to report one by one.
    columns, ignore
        The only columns that the model may use, and those that it may not. ``*`` is any text.
    keep
        Columns to copy to the output.
    missing, above, below
        Texts that mark a reading as lost, or as above or below the instrument's range.
    decimal
        ``"point"`` or ``"comma"``, for a file that leaves its decimal mark open.
    encoding
        The name of a text file's encoding. By default it is detected.
    sheet, apply_sheet
        The worksheets of the audited file and of the new one.
    merge
        Labels to count as one class, each as ``NEW=OLD1,OLD2``.
    drop_label
        Labels whose rows are left out.
    where
        Conditions that a row must meet, each as ``COLUMN=A,B`` or ``COLUMN!=A,B``.

    Examples
    --------
    >>> from companion.audit.reading.options import Options
    >>> Options("status", above=["Undetermined"], where=["site!=pilot"]).label
    'status'
    """

    label: str
    group: str | None = None
    columns: Sequence[str] = ()
    ignore: Sequence[str] = ()
    missing: Sequence[str] = ()
    decimal: str | None = None
    encoding: str | None = None
    sheet: str | None = None
    apply_sheet: str | None = None
    merge: Sequence[str] = ()
    drop_label: Sequence[str] = ()
    where: Sequence[str] = ()
    weights: str | None = None
    by: str | None = None
    keep: Sequence[str] = ()
    above: Sequence[str] = ()
    below: Sequence[str] = ()

    def __post_init__(self) -> None:
        if self.decimal not in (None, "point", "comma"):
            raise ValueError(f"--decimal must be point or comma, not {self.decimal!r}.")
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
        for option, texts in marks.items():
            for text in texts:
                if not text.strip() and option != "--missing":
                    raise ValueError(f"{option} takes a text. An empty cell is always missing.")
                first = given_to.setdefault(spelling_key(text), option)
                if first != option:
                    raise ValueError(f"{quote(text)} is given to both {first} and {option}.")
