"""The terms on which a rule reads a new file, and their form as plain JSON data."""

import json
import math
from dataclasses import asdict, dataclass, field, replace
from types import NoneType, UnionType
from typing import Any, get_args, get_origin, get_type_hints

from companion.audit.reading import limits
from companion.audit.reading.features import Feature, stand_ins
from companion.audit.reading.options import Options
from companion.audit.reading.ranges import Range
from companion.audit.reading.words import quote, spelling_key

#: Version 2 adds the marks `above` and `below`, and each feature's stand-ins and titre scale.
#: Version 3 adds `where`.
FORMAT_VERSION = 3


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
    where
        The columns that say what a row measures, such as its dye, with the audited rows' values.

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
    where: dict[str, list[str]] = field(default_factory=dict)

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
            label=self.label,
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
            version = _typed(_typed(stored, dict)["format_version"], int)
            if version <= FORMAT_VERSION:
                return _checked(_typed(_upgraded(_typed(stored, dict), version), cls))
        except (KeyError, TypeError, ValueError):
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


def _upgraded(record: dict[str, Any], version: int) -> dict[str, Any]:
    """Fill in what an earlier version lacks."""
    if version < 2:
        features = []
        for feature in record["features"]:
            known = _typed(feature["range"], Range | None)
            ends = list(stand_ins(known.seen)) if known else None
            features.append(feature | {"stand_ins": ends, "titre": False, "series": None})
        record = record | {"above": [], "below": [], "features": features}
    if version < 3:
        record = record | {"where": {}, "decimal": record["decimal"] or ""}
    return record


def _typed(value: Any, kind: Any) -> Any:
    """Return JSON data as the type `kind`, or raise a `TypeError`, `KeyError` or `ValueError`."""
    origin, parts = get_origin(kind), get_args(kind)
    if origin is UnionType:
        return None if value is None and NoneType in parts else _typed(value, parts[0])
    if kind in (Schema, Feature, Range):
        hints = get_type_hints(kind)
        return kind(**{name: _typed(_typed(value, dict)[name], hints[name]) for name in hints})
    if origin is dict:
        return {key: _typed(item, parts[1]) for key, item in _typed(value, dict).items()}
    if origin in (list, tuple):
        items = _typed(value, list)
        is_fixed = origin is tuple and parts[-1] is not Ellipsis
        kinds = parts if is_fixed else parts[:1] * len(items)
        return origin(_typed(item, part) for item, part in zip(items, kinds, strict=True))
    if kind is float and type(value) in (int, float) and not math.isnan(value):
        return float(value)
    if kind is float or type(value) is not kind:
        raise TypeError
    return value


def _checked(schema: Schema) -> Schema:
    """Return a schema whose parts agree, or raise a `ValueError`."""
    names = [feature.name for feature in schema.features]
    agree = [
        len(set(schema.classes)) == len(schema.classes) > 1,
        len(set(names)) == len(names) > 0,
        0 < schema.smallest_class <= limits.MAX_ROWS,
        schema.decimal in ("", ".", ",", ",."),
        *map(_is_whole, schema.features),
    ]
    if not all(agree):
        raise ValueError
    return schema


def _is_whole(feature: Feature) -> bool:
    """A feature has categories, or else nested ranges and its stand-ins."""
    known = feature.range
    if known is None:
        return bool(feature.categories)
    if feature.categories is not None or feature.stand_ins is None:
        return False
    lows, highs = zip(known.wild, known.far, known.seen, known.usual, strict=True)
    ends = [*lows, *reversed(highs)]
    return ends == sorted(ends) and feature.stand_ins[0] <= feature.stand_ins[1]
