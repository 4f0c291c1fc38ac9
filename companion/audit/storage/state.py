"""A fitted `SwitchingClassifier` as JSON and numbered arrays, and back.

Numbers, text, lists and null stand for themselves. Everything else is an object with one key::

    {"tuple": [...]}         {"array": "arrays/7.npy"}         {"texts": ["igg", "igm"]}
    {"number": "inf"}        {"own model": 3}                  {"forest": {field: value, ...}}

The last form names a row of `KINDS`. An "own model" is a place in the list that skops stores.
"""

import math
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from companion.audit.storage import archive, conversion, plain
from companion.audit.storage.skops_data import type_name
from companion.estimator import SwitchingClassifier
from companion.estimator._calibration import Calibration, JointCalibration
from companion.estimator._resampling import SamplingError
from companion.estimator._routes import Fold, Refit, Switches, Threshold
from companion.estimator._trained import ClassScores
from companion.prevalence._summary import Summary, Table

#: The only classes that a rule can name. Their attributes are part of the format: a release may add
#: one, with a default that leaves old rules as they were, and may rename none.
KINDS: dict[str, Any] = {
    "classifier": SwitchingClassifier,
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
_KIND_OF_TYPE = {f"{cls.__module__}.{cls.__qualname__}": kind for kind, cls in KINDS.items()}

# Unfitted templates and the number of workers, which no result depends on. They are stored as null.
_ONLY_FOR_FITTING = {
    "classifier": ("estimator", "n_jobs", "_sklearn_version"),
    "threshold route": ("estimator", "preparation"),
    "refit route": ("estimator", "preparation"),
    "switches route": ("estimator", "preparation"),
}


@dataclass
class Parts:
    """What the JSON refers to: arrays by their files' names, and a user's own models.

    With `plain`, `encode` copies scikit-learn's models to arrays, and no own model is left.
    """

    plain: bool = False
    arrays: archive.Members = field(default_factory=dict)
    own_models: list[Any] = field(default_factory=list)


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
        return _encode_object(value, parts)
    if parts.plain:
        return _encode_object(conversion.to_plain(value), parts)
    parts.own_models.append(value)
    return {"own model": len(parts.own_models) - 1}


def _encode_array(array: Any, parts: Parts) -> dict[str, Any]:
    if array.dtype == object:  # the columns' names, which NumPy could store only as a pickle
        return {"texts": array.tolist()}
    name = f"arrays/{len(parts.arrays)}.npy"
    parts.arrays[name] = archive.dump_array(array)
    return {"array": name}


def _encode_object(value: Any, parts: Parts) -> dict[str, Any]:
    kind = _KIND_OF_TYPE[type_name(value)]
    unneeded = _ONLY_FOR_FITTING.get(kind, ())
    fields = {}
    for name, attribute in vars(value).items():
        fields[name] = None if name in unneeded else encode(attribute, parts)
    return {kind: fields}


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
            return _build(KINDS[kind], {name: decode(content[name], parts) for name in content})


def _build(cls: Any, fields: dict[str, Any]) -> Any:
    if cls.__module__ == plain.__name__:
        return cls(**fields)
    # The estimator's constructors fit, so its objects are given their attributes directly.
    built = cls.__new__(cls)
    if cls is SwitchingClassifier:
        built.__setstate__({name: fields[name] for name in fields if name != "_sklearn_version"})
    else:
        vars(built).update(fields)
    return built
