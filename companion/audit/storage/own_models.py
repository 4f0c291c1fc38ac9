"""A user's own model that has no plain form is stored by skops, in scikit-learn's layout.

It opens for as long as scikit-learn keeps that layout.
"""

from typing import Any

from companion.audit.storage import conversion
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
    return content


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
