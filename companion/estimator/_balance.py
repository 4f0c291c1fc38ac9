"""A model's own ways to fix the balance of the classes, which would undo a chosen prevalence."""

import warnings
from typing import Any

import numpy as np
from scipy.special import logit
from sklearn.base import clone
from sklearn.model_selection import FixedThresholdClassifier, TunedThresholdClassifierCV
from sklearn.naive_bayes import ComplementNB

from companion._shared.arrays import Codes, Floats
from companion.estimator._coupling import fit_sharpness
from companion.estimator._models import Model, option_name, options, parts

#: The options that set the balance, each with the value at which it does nothing.
_NEUTRAL = {
    "class_weight": None,
    "priors": None,
    "class_prior": None,
    "fit_prior": True,
    "scale_pos_weight": None,  # XGBoost and LightGBM
    "is_unbalance": None,  # LightGBM
}
_THRESHOLDS = (FixedThresholdClassifier, TunedThresholdClassifierCV)
_FEWEST_SWITCHING = 0.01  # of the labels; with fewer, nearly every ratio is off the grid
_REFUTED = 0.7  # a sharpness some three standard errors below a right model's, at any size


def _unwrap_thresholds(model: Model) -> tuple[Model, list[str]]:
    """The model without wrappers that move its threshold, and a name for each that was removed."""
    for key, part in parts(model).items():
        if isinstance(part, _THRESHOLDS):
            unwrapped = model.set_params(**{key: part.estimator}) if key else part.estimator
            model, removed = _unwrap_thresholds(unwrapped)
            return model, [*removed, "The model's own threshold"]
    return model, []


def _refuse_rebalancing(model: Model) -> None:
    for part in parts(model).values():
        if isinstance(part, ComplementNB) or hasattr(part, "fit_resample"):
            raise ValueError(f"{type(part).__name__} undoes the prevalence; use method='threshold'")


def _reset_options(model: Model, names: list[Any], refit: bool) -> list[str]:
    """Make the options neutral, in place, and return the keys of those that were not.

    Recalibration undoes any balance, so without a refit only a list of priors has to go: it has an
    entry for each class, and fits no pair.
    """
    changed = []
    for key, value in options(model, *_NEUTRAL).items():
        if isinstance(value, dict) and not set(value) <= set(names):
            raise ValueError(f"{key} has the keys {list(value)}, but the labels are {names}")
        if option_name(key) == "priors" and isinstance(value, str):
            neutral_value: object = "empirical"  # NearestCentroid names its priors
        else:
            neutral_value = _NEUTRAL[option_name(key)]
        is_list = np.ndim(value) > 0
        if is_list or (refit and value != neutral_value):
            model.set_params(**{key: neutral_value})
            changed.append(key)
    return changed


def _reset_searches(model: Model) -> list[str]:
    """Keep a search from trying those options, in place, and name the ones that it would try."""
    removed = []
    for key, space in options(model, "param_grid", "param_distributions").items():
        grids = [space] if isinstance(space, dict) else space
        tried = {name for grid in grids for name in grid if option_name(name) in _NEUTRAL}
        if tried:
            rest = [{name: grid[name] for name in grid if name not in tried} for grid in grids]
            model.set_params(**{key: rest})
            removed += [f"The search's {name}" for name in sorted(tried)]
    return removed


def neutral(model: Model, names: list[Any], refit: bool) -> Model:
    """A copy that leaves the balance to the estimator, with a warning for each thing set aside."""
    model = clone(model)
    if refit:
        model, ignored = _unwrap_thresholds(model)
        _refuse_rebalancing(model)
        ignored += _reset_options(model, names, refit)
        ignored += _reset_searches(model)
    else:
        ignored = _reset_options(model, names, refit)
    for what in ignored:
        warnings.warn(
            f"{what} is ignored, because each pair's balance is set here. To favour a class, "
            "pass prevalence= to predict or predict_proba.",
            stacklevel=4,
        )
    return model


def softening(log_densities: Floats, classes: Codes, counts: Floats) -> float:
    """1 if held-out rows bear out a refit's switch points, or else the factor that makes them."""
    sharpness = fit_sharpness(log_densities, classes, counts)
    if sharpness > _REFUTED:
        return 1.0
    warnings.warn(
        "Held-out rows show the grid's bins to be far too sure, as when the labels hardly switch "
        "with the prevalence. The probabilities are softened to suit those rows, and so may lie "
        "outside the bins of ratio_bounds.",
        stacklevel=4,
    )
    return sharpness


def check_switching(log_ratios: Floats, classes: Codes, grid: Floats) -> None:
    """Warn if hardly any training rows' labels switch, or fewer than are wrong at every prevalence.

    `log_ratios` are ``(pairs, n)``, and each pair is judged on the rows of its own two classes.
    """
    if len(grid) == 1:
        return
    j, k = np.triu_indices(classes.max() + 1, 1)
    of_first = classes == j[:, None]
    of_second = classes == k[:, None]
    always_first = log_ratios < logit(grid[0])
    always_second = log_ratios > logit(grid[-1])

    own = of_first | of_second
    switching = (~always_first & ~always_second)[own].mean()
    always_wrong = ((of_first & always_second) | (of_second & always_first))[own].mean()
    if switching < max(always_wrong, _FEWEST_SWITCHING):
        warnings.warn(
            f"The labels hardly switch along the grid: {switching:.1%} do, and "
            f"{always_wrong:.1%} are wrong throughout. Unless the classes lie far apart, the "
            "probabilities are too sure. Fit without cv=None, so that held-out rows can mend them.",
            stacklevel=3,
        )
