"""A fitted model as JSON and numbered arrays, and back.

Numbers, text, lists and null stand for themselves. Everything else is an object with one key::

    {"tuple": [...]}         {"array": "arrays/7.npy"}         {"texts": ["igg", "igm"]}
    {"number": "inf"}        {"own model": 3}                  {"forest": {field: value, ...}}

The last form is one of the `RECORDS`. An "own model" is a place in the list that skops stores.
"""

import math
from dataclasses import dataclass, field, fields
from typing import Any

import numpy as np

from companion.audit.storage import archive, conversion, plain
from companion.audit.storage.skops_data import type_name
from companion.estimator._calibration import Calibration, JointCalibration
from companion.estimator._classifier import Fit
from companion.estimator._resampling import SamplingError
from companion.estimator._routes import Fold, Refit, Switches, Threshold
from companion.estimator._trained import ClassScores
from companion.prevalence._summary import Summary, Table

#: The dataclasses that a rule is made of. Their declared fields are stored, and nothing else. A
#: release may add a field, with a default that leaves old rules as they were, and may rename none.
RECORDS: dict[str, Any] = {
    "fit": Fit,
    "threshold route": Threshold,
    "refit route": Refit,
    "switches route": Switches,
    "class scores route": ClassScores,
    "fold": Fold,
    "calibration": Calibration,
    "joint calibration": JointCalibration,
    "sampling error": SamplingError,
    "summary": Summary,
    "table": Table,
    "linear": plain.Linear,
    "gaussian kernel": plain.GaussianKernel,
    "boosting": plain.Boosting,
    "forest": plain.Forest,
    "trees": plain.Trees,
}
_KIND_OF_TYPE = {f"{cls.__module__}.{cls.__qualname__}": kind for kind, cls in RECORDS.items()}
# These routes hold unfitted models too, which no result depends on. They are stored as null.
_FITTING_ROUTES = (Threshold, Refit, Switches)
_TEMPLATES = ("estimator", "preparation")


@dataclass
class Parts:
    """What the JSON refers to: arrays by their files' names, and a user's own models.

    With `copies`, `encode` turns scikit-learn's models into arrays, and no own model is left. It
    lists in `plain_models` those that it stores as arrays.
    """

    copies: bool = False
    arrays: archive.Members = field(default_factory=dict)
    own_models: list[Any] = field(default_factory=list)
    plain_models: list[plain.PlainModel] = field(default_factory=list)


def encode(value: Any, parts: Parts) -> Any:
    """The JSON for `value`, whose objects may be live or saved. The rest is added to `parts`."""
    if isinstance(value, np.generic):
        value = value.item()
    if isinstance(value, float) and not math.isfinite(value):
        return {"number": str(value)}
    if value is None or isinstance(value, int | float | str):
        return value
    if isinstance(value, list):
        return [encode(item, parts) for item in value]
    if isinstance(value, tuple):
        return {"tuple": encode(list(value), parts)}
    if isinstance(value, np.ndarray):
        return _encode_array(value, parts)
    if type_name(value) in _KIND_OF_TYPE:
        return _encode_record(value, parts)
    if parts.copies:
        return _encode_record(conversion.to_plain(value), parts)
    parts.own_models.append(value)
    return {"own model": len(parts.own_models) - 1}


def _encode_array(array: Any, parts: Parts) -> dict[str, Any]:
    if array.dtype == object:  # names, which NumPy could store only as a pickle
        return {"texts": array.tolist()}
    name = f"arrays/{len(parts.arrays)}.npy"
    parts.arrays[name] = archive.dump_array(array)
    return {"array": name}


def _encode_record(record: Any, parts: Parts) -> dict[str, Any]:
    if isinstance(record, plain.PlainModel):
        parts.plain_models.append(record)
    kind = _KIND_OF_TYPE[type_name(record)]
    content: dict[str, Any] = {}
    for name in _field_names(kind):
        if name in _TEMPLATES and RECORDS[kind] in _FITTING_ROUTES:
            content[name] = None
        elif hasattr(record, name):  # one that an earlier release saved lacks the later fields
            content[name] = encode(getattr(record, name), parts)
    return {kind: content}


def _field_names(kind: str) -> list[str]:
    return [declared.name for declared in fields(RECORDS[kind])]


def decode(data: Any, parts: Parts) -> Any:
    """The value that `encode` described."""
    if isinstance(data, list):
        return [decode(item, parts) for item in data]
    if not isinstance(data, dict):
        return data
    [(kind, content)] = data.items()
    match kind:
        case "number":
            return float(content)
        case "tuple":
            return tuple(decode(content, parts))
        case "array":
            return archive.load_array(parts.arrays[content])
        case "texts":
            return np.array(content, dtype=object)
        case "own model":
            return parts.own_models[content]
        case _:
            names = [name for name in _field_names(kind) if name in content]
            return RECORDS[kind](**{name: decode(content[name], parts) for name in names})
