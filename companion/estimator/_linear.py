"""A quick way to fit and keep the default model. It changes no result beyond a solver's tolerance.

A standard scaler and a logistic regression come to a *form*: the slopes, and then the intercept.
"""

import numpy as np
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils import check_array

from companion._shared.arrays import Floats
from companion.estimator._logistic import Regression
from companion.estimator._models import Model
from companion.estimator._pairs import FittedPair, PairTask
from companion.estimator._rows import Keywords, Rows

_MOST_COLUMNS = 100  # Newton's steps cost their square, and beyond this scikit-learn is quicker
_OF_NO_ACCOUNT = {"max_iter", "tol", "random_state"}  # options that leave the minimum where it is
_NO_SPREAD = 1e-12  # of a column's size: what rounding leaves of the spread of equal numbers


def _changed_options(step: Model) -> set[str]:
    defaults = type(step)().get_params()
    return {name for name, value in step.get_params().items() if value != defaults[name]}


def applies(model: Model, keywords: Keywords) -> bool:
    """Whether this is the default model, with any finite C, and `fit` has only weights for it."""
    if type(model) is not Pipeline or set(keywords) - {"sample_weight"}:
        return False
    steps = [step for _, step in model.steps]
    if [type(step) for step in steps] != [StandardScaler, LogisticRegression]:
        return False
    scaler, regression = steps
    if _changed_options(scaler) or _changed_options(regression) - _OF_NO_ACCOUNT - {"C"}:
        return False
    return isinstance(regression.C, int | float) and 0 < regression.C < np.inf


def numbers(X: Rows) -> Floats:
    """X as an array, or the error that the model would raise."""
    return check_array(X, dtype=float, input_name="X", estimator="LogisticRegression")


def scores(forms: Floats, X: Floats) -> Floats:
    """The scores ``(..., n)`` of `forms` ``(..., columns + 1)``."""
    return forms[..., :-1] @ X.T + forms[..., -1:]


def _in_own_units(slopes: Floats, intercept: float, mean: Floats, scale: Floats) -> Floats:
    return np.append(slopes / scale, intercept - (slopes / scale) @ mean)


def _by_newton(task: PairTask) -> Floats:
    n_rows, n_columns = task.X.shape
    weights = task.keywords.get("sample_weight", np.ones(n_rows))
    mean = weights @ task.X / weights.sum()
    centred = task.X - mean
    scale = np.sqrt(weights @ centred**2 / weights.sum())
    scale[scale <= _NO_SPREAD * np.abs(mean)] = 1

    design = np.column_stack([centred / scale, np.ones(n_rows)])
    _, model = task.template.steps[-1]
    penalty = np.diag(np.append(np.full(n_columns, 1 / model.C), 0))
    regression = Regression(design, task.second.astype(float), weights, penalty, offset=0)
    coefficients = regression.solve(lowest=np.full(n_columns + 1, -np.inf))
    return _in_own_units(coefficients[:-1], coefficients[-1], mean, scale)


def _by_scikit_learn(task: PairTask) -> Floats:
    scaler, model = task.fit()
    return _in_own_units(model.coef_[0], model.intercept_[0], scaler.mean_, scaler.scale_)


def fit_form(task: PairTask) -> FittedPair:
    """Like `fit_scorer`, for rows that are `numbers`. The fitted model is a form."""
    form = _by_newton(task) if task.X.shape[1] <= _MOST_COLUMNS else _by_scikit_learn(task)
    return FittedPair(form, np.empty(0) if task.held_out is None else scores(form, task.held_out))
