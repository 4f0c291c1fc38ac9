"""Select and join records whose every field has one entry for each row."""

from dataclasses import fields, replace
from typing import Any, TypeVar

import numpy as np

from companion._shared.arrays import Codes, Mask

Record = TypeVar("Record")


def take(record: Record, rows: Codes | Mask) -> Record:
    """Some rows of an array, or of a dataclass of such records. None stays None."""
    if record is None:
        return record
    whole: Any = record
    if isinstance(record, np.ndarray):
        return whole[rows]
    parts = {field.name: take(getattr(whole, field.name), rows) for field in fields(whole)}
    return replace(whole, **parts)


def concatenate(records: list[Record]) -> Record:
    """The rows of several records of one type, in order."""
    each: list[Any] = list(records)
    first = each[0]
    if isinstance(records[0], np.ndarray):
        joined: Any = np.concatenate(each)
        return joined
    parts = {
        field.name: concatenate([getattr(record, field.name) for record in each])
        for field in fields(first)
    }
    return replace(first, **parts)
