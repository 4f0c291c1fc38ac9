"""Copy a scikit-learn model's numbers into a plain model.

This is the only module that knows how scikit-learn lays a model out. It reads attributes and calls
no method, so it serves a live model and a `SavedObject` from an old rule alike.
"""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np

from companion.audit.storage.plain import (
    LEAF,
    Boosting,
    Forest,
    GaussianKernel,
    Linear,
    PlainModel,
    Trees,
)
from companion.audit.storage.skops_data import type_name


def has_plain_form(model: Any) -> bool:
    """Whether `to_plain` can copy this model, once it is fitted to two classes."""
    classifier = _split(model)[1]
    name = scikit_learn_name(classifier)
    if name == "SVC":
        return classifier.kernel == "rbf"
    # Trees split on categories only if they are told to: the audit hands them floats.
    categories = getattr(classifier, "categorical_features", None)
    return name in _COPIERS and (categories is None or isinstance(categories, str))


def to_plain(model: Any) -> PlainModel:
    """The plain form of a fitted model for which `has_plain_form` holds."""
    scaler, classifier = _split(model)
    plain = _COPIERS[scikit_learn_name(classifier)](classifier)
    if scaler is not None and scaler.with_mean:
        plain = replace(plain, mean=scaler.mean_)
    if scaler is not None and scaler.with_std:
        plain = replace(plain, scale=scaler.scale_)
    return plain


def scikit_learn_name(model: Any) -> str:
    """The name of the model's class, or "" if that is not scikit-learn's own."""
    name = type_name(model)
    return name.rpartition(".")[2] if name.startswith("sklearn.") else ""


def _split(model: Any) -> tuple[Any, Any]:
    """The standard scaler in front of a model, or None, and the rest."""
    if scikit_learn_name(model) != "Pipeline":
        return None, model
    steps = [step for _, step in model.steps]
    if len(steps) == 1:
        return None, steps[0]
    if len(steps) == 2 and scikit_learn_name(steps[0]) == "StandardScaler":
        return steps[0], steps[1]
    return None, model


def _linear(model: Any) -> Linear:
    return Linear(slopes=model.coef_[0], intercept=float(model.intercept_[0]))


def _gaussian_kernel(model: Any) -> GaussianKernel:
    return GaussianKernel(
        vectors=model.support_vectors_,
        weights=model.dual_coef_[0],
        gamma=float(model._gamma),
        intercept=float(model.intercept_[0]),
    )


def _boosting(model: Any) -> Boosting:
    trees = [boosted_tree(predictor) for (predictor,) in model._predictors]
    return Boosting(_join(trees), intercept=model._baseline_prediction.item())


def _forest(model: Any) -> Forest:
    return Forest(_join([decision_tree(member.tree_) for member in model.estimators_]))


def _single_tree(model: Any) -> Forest:
    return Forest(decision_tree(model.tree_))


_COPIERS: dict[str, Callable[[Any], PlainModel]] = {
    "LogisticRegression": _linear,
    "SVC": _gaussian_kernel,
    "HistGradientBoostingClassifier": _boosting,
    "RandomForestClassifier": _forest,
    "ExtraTreesClassifier": _forest,
    "DecisionTreeClassifier": _single_tree,
}


def decision_tree(tree: Any) -> Trees:
    """scikit-learn's ``Tree``, with the last class's share as each node's value."""
    return Trees(
        roots=np.array([0]),
        column=tree.feature,
        threshold=tree.threshold,
        left=tree.children_left,
        right=tree.children_right,
        value=tree.value[:, 0, -1],
    )


def boosted_tree(predictor: Any) -> Trees:
    """scikit-learn's ``TreePredictor``, which is one tree of its gradient boosting."""
    nodes = predictor.nodes
    return Trees(
        roots=np.array([0]),
        column=nodes["feature_idx"].astype(np.intp),
        threshold=nodes["num_threshold"],
        left=np.where(nodes["is_leaf"], LEAF, nodes["left"].astype(np.intp)),
        right=np.where(nodes["is_leaf"], LEAF, nodes["right"].astype(np.intp)),
        value=nodes["value"],
    )


def _join(trees: list[Trees]) -> Trees:
    """Put single trees in one table, and renumber their nodes."""
    sizes = np.array([len(tree.value) for tree in trees])
    roots = sizes.cumsum() - sizes
    offsets = np.repeat(roots, sizes)
    left = np.concatenate([tree.left for tree in trees])
    right = np.concatenate([tree.right for tree in trees])
    is_leaf = left == LEAF
    return Trees(
        roots=roots,
        column=np.concatenate([tree.column for tree in trees]),
        threshold=np.concatenate([tree.threshold for tree in trees]),
        left=np.where(is_leaf, LEAF, left + offsets),
        right=np.where(is_leaf, LEAF, right + offsets),
        value=np.concatenate([tree.value for tree in trees]),
    )
