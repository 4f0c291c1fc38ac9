"""What reading a new file needs to know of the audited one, and its form as plain JSON data."""

import json
import math
from dataclasses import asdict, dataclass, replace

from companion.audit.reading.features import Feature, stand_ins
from companion.audit.reading.options import Options
from companion.audit.reading.ranges import Interval, Range
from companion.audit.reading.words import quote, spelling_key

#: Version 2 adds the marks `above` and `below`, and each feature's stand-ins and titre scale.
FORMAT_VERSION = 2


@dataclass(frozen=True)
class Schema:
    """The classes, columns and reading options of an audited file: no identifier, and no row.

    Attributes
    ----------
    classes, features
        In the order of a dataset's `y` and `X`.
    label, group
        The columns of the true class, and of the groups if there were any.
    smallest_class
        The number of groups, or else rows, in the smallest class.
    missing, above, below, merge, drop_label
        As in `Options`.
    separator
        None for a workbook.
    decimal
        The decimal marks that were given or seen: none, one or both.

    Examples
    --------
    >>> from companion.audit.reading.features import Feature
    >>> from companion.audit.reading.schema import Schema
    >>> schema = Schema(["ill", "well"], [Feature("sex", categories=["F", "M"])], "status", None, 9)
    >>> Schema.from_json(schema.to_json()) == schema
    True
    """

    classes: list[str]
    features: list[Feature]
    label: str
    group: str | None
    smallest_class: int
    missing: tuple[str, ...] = ()
    above: tuple[str, ...] = ()
    below: tuple[str, ...] = ()
    merge: tuple[str, ...] = ()
    drop_label: tuple[str, ...] = ()
    separator: str | None = None
    decimal: str = ""

    def extend(self, options: Options) -> Options:
        """Return a new file's `options` together with those that the audit stored.

        The meaning of a text is part of the fitted rule, and cannot be changed: a model that was
        fitted without the readings beyond the range knows nothing of them.
        """
        given_to = {spelling_key(text): option for option, text in _marks(options)}
        for option, text in _marks(self):
            other = given_to.get(spelling_key(text), option)
            if other != option:
                raise ValueError(
                    f"the audit read {quote(text)} with {option}, and the rule was fitted that "
                    f"way. To read it with {other}, repeat the audit with that option."
                )
        return replace(
            options,
            missing=list(dict.fromkeys([*self.missing, *options.missing])),
            above=list(dict.fromkeys([*self.above, *options.above])),
            below=list(dict.fromkeys([*self.below, *options.below])),
            merge=list(dict.fromkeys([*self.merge, *options.merge])),
        )

    def to_json(self) -> dict[str, object]:
        """Return the schema as dictionaries, lists, texts and numbers."""
        features = []
        for feature in self.features:
            known = feature.range._asdict() if feature.range else None
            features.append(asdict(feature) | {"range": known})
        stored = {"format_version": FORMAT_VERSION, **asdict(self), "features": features}
        return json.loads(json.dumps(stored))  # Tuples become lists.

    @classmethod
    def from_json(cls, stored: object) -> "Schema":
        """Open what `to_json` gave in this or an earlier version, or raise a `ValueError`."""
        try:
            record = _record(stored)
            version = _count(record["format_version"])
            if version <= FORMAT_VERSION:
                return _schema(record, version)
        except (KeyError, TypeError):
            raise ValueError(
                "the rule's schema of columns and classes is damaged. Save the rule again."
            ) from None
        raise ValueError(
            "the rule's schema is from a later version of companion. Upgrade to read it."
        )


def _marks(source: Schema | Options) -> list[tuple[str, str]]:
    """List each text that stands in for a reading, after its option."""
    texts = {"--missing": source.missing, "--above": source.above, "--below": source.below}
    return [(option, text) for option in texts for text in texts[option]]


# Each function below returns a stored value with its type, or raises a KeyError or a TypeError.


def _schema(record: dict[str, object], version: int) -> Schema:
    if version == 1:
        record = {**record, "above": [], "below": []}
    schema = Schema(
        classes=_texts(record["classes"]),
        features=[_feature(_record(entry), version) for entry in _list(record["features"])],
        label=_text(record["label"]),
        group=_optional_text(record["group"]),
        smallest_class=_count(record["smallest_class"]),
        missing=tuple(_texts(record["missing"])),
        above=tuple(_texts(record["above"])),
        below=tuple(_texts(record["below"])),
        merge=tuple(_texts(record["merge"])),
        drop_label=tuple(_texts(record["drop_label"])),
        separator=_optional_text(record["separator"]),
        decimal=_optional_text(record["decimal"]) or "",
    )
    _require(len(set(schema.classes)) == len(schema.classes) > 1)
    _require(len({feature.name for feature in schema.features}) == len(schema.features) > 0)
    _require(schema.decimal in ("", ".", ",", ",."))
    return schema


def _feature(record: dict[str, object], version: int) -> Feature:
    name = _text(record["name"])
    unit = _text(record["unit"])
    if record["range"] is None:
        categories = _texts(record["categories"])
        _require(len(categories) > 0)
        return Feature(name, unit, categories)
    _require(record["categories"] is None)
    known = _range(_record(record["range"]))
    if version == 1:
        return Feature(name, unit, range=known, stand_ins=stand_ins(known.seen))
    _require(isinstance(record["titre"], bool))
    return Feature(
        name,
        unit,
        range=known,
        stand_ins=_interval(record["stand_ins"]),
        titre=bool(record["titre"]),
        series=None if record["series"] is None else _number(record["series"]),
    )


def _range(record: dict[str, object]) -> Range:
    usual, seen, far, wild = (_interval(record[key]) for key in ("usual", "seen", "far", "wild"))
    ends = [wild[0], far[0], seen[0], *usual, seen[1], far[1], wild[1]]
    _require(ends == sorted(ends))
    return Range(usual, seen, far, wild, tuple(map(_number, _list(record["codes"]))))


def _interval(value: object) -> Interval:
    ends = list(map(_number, _list(value)))
    _require(len(ends) == 2 and ends[0] <= ends[1])
    return ends[0], ends[1]


def _record(value: object) -> dict[str, object]:
    if not isinstance(value, dict):
        raise TypeError
    return value


def _list(value: object) -> list[object]:
    if not isinstance(value, list):
        raise TypeError
    return value


def _text(value: object) -> str:
    if not isinstance(value, str):
        raise TypeError
    return value


def _optional_text(value: object) -> str | None:
    return None if value is None else _text(value)


def _texts(value: object) -> list[str]:
    return list(map(_text, _list(value)))


def _number(value: object) -> float:
    if not isinstance(value, int | float) or math.isnan(value):
        raise TypeError
    return float(value)


def _count(value: object) -> int:
    if not isinstance(value, int) or not 0 < value < 2**31:
        raise TypeError
    return value


def _require(condition: bool) -> None:
    if not condition:
        raise TypeError
