"""A user's own model that has no plain form is stored by skops, in scikit-learn's layout.

It opens for as long as scikit-learn keeps that layout.
"""

import json
from typing import Any

from companion.audit.storage import archive, conversion
from companion.audit.storage.skops_data import TREE, TREE_PREDICTOR, SkopsData

# Besides the types that skops trusts. A rule never adds to this list, and no release shortens it.
_TRUSTED = [
    "companion.estimator._calibration.Calibration",
    "companion.estimator._calibration.JointCalibration",
    "companion.estimator._classifier.SwitchingClassifier",
    "companion.estimator._resampling.SamplingError",
    "companion.estimator._routes.Fold",
    "companion.estimator._routes.Refit",
    "companion.estimator._routes.Switches",
    "companion.estimator._routes.Threshold",
    "companion.estimator._trained.ClassScores",
    "numpy.dtype",
    "sklearn.multiclass._ConstantPredictor",
    "sklearn.neural_network._stochastic_optimizers.AdamOptimizer",
    "sklearn.neural_network._stochastic_optimizers.SGDOptimizer",
]
# skops does not trust trees, since scikit-learn follows their branches in C without a check.
# Copying one checks its branches, so these are let in only once they have been copied.
_TREE_COPIERS = {TREE: conversion.decision_tree, TREE_PREDICTOR: conversion.boosted_tree}


def dump(models: Any) -> bytes:
    """Store models, unless `load` would refuse them."""
    import skops.io  # here, since it takes a second to load and no built-in model needs it

    content = skops.io.dumps(models)
    unknown = _unknown_types(content)
    if unknown:
        raise ValueError(f"--save cannot store this --model: no rule may hold {unknown}.")
    return _renumbered(content)


def _renumbered(content: bytes) -> bytes:
    """skops names objects and files by their place in memory, which differs from run to run."""
    members = archive.unzip(content)
    numbers: dict[int | str, int] = {}
    renamed = {}

    def renumber(node: dict[str, Any]) -> dict[str, Any]:
        if "__loader__" in node and "__id__" in node:
            node["__id__"] = numbers.setdefault(node["__id__"], len(numbers) + 1)
        if "__loader__" in node and "file" in node:
            name = str(numbers.setdefault(node["file"], len(numbers) + 1))
            renamed[name] = members[node["file"]]
            node["file"] = name
        return node

    schema = json.loads(members["schema.json"], object_hook=renumber)
    return archive.zip_members(renamed | {"schema.json": json.dumps(schema).encode()})


def load(content: bytes) -> Any:
    """Build stored models, unless one has a type that is not on the list or a broken tree."""
    import skops.io

    unknown = _unknown_types(content)
    if unknown:
        raise ValueError(f"no rule may hold {unknown}")
    for saved in SkopsData(content).objects:
        if saved.type_name in _TREE_COPIERS:
            _TREE_COPIERS[saved.type_name](saved)
    return skops.io.loads(content, trusted=[*_TRUSTED, *_TREE_COPIERS])


def _unknown_types(content: bytes) -> str:
    import skops.io

    untrusted = skops.io.get_untrusted_types(data=content)
    return ", ".join(name for name in untrusted if name not in (*_TRUSTED, *_TREE_COPIERS))
