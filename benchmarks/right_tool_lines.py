"""Three ways to fit a straight line for each prevalence, in "When is this the right tool?".

A set of lines is an array with a column for each prevalence: the intercept, and then a slope for
each feature. The book's class 1, which is `first` here, lies on the positive side.
"""

from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import minimize
from scipy.special import expit, logit
from sklearn.linear_model import LogisticRegression
from sklearn.preprocessing import StandardScaler, add_dummy_feature
from sklearn.utils.class_weight import compute_sample_weight

from companion import RatioBounds
from companion._shared.arrays import Floats

Flags = NDArray[np.bool_]

SIGMAS = [0.4, 0.3, 0.22, 0.17]  # each step makes the homotopy loss about 2.4 times as steep
TRAINING_GRID = (np.arange(20) + 0.5) / 20  # the middles of equal steps, for a mean over q
STEEPNESS = 5  # of the curve's soft labels; 2 was a little worse on the validation seeds


def posterior_of_lines(lines: Floats, grid: Floats, X: Floats) -> Floats:
    """The first class's posterior at equal prevalences, read from the lines' labels alone."""
    labels = (add_dummy_feature(X) @ lines < 0).astype(np.intp)
    # The lines were fitted to heed the prevalence, so a poor fit is scored and not set aside.
    bounds = RatioBounds.from_labels(labels[None], grid, check_switching=False)
    return bounds.posterior([0.5, 0.5])[:, 0]


def logistic_line(X: Floats, first: Flags, C: float = 1.0) -> Floats:
    """Logistic regression's line at equal prevalences."""
    model = LogisticRegression(C=C, class_weight="balanced", solver="newton-cholesky")
    model.fit(X, first)
    return np.append(model.intercept_, model.coef_)


def margins(line: Floats, X: Floats) -> Floats:
    """The signed distance of each row from a line, which is given by a direction and an offset."""
    direction, offset = line
    return X @ [np.cos(direction), np.sin(direction)] + offset


def homotopy_loss(line: Floats, X: Floats, first: Flags, q: float, sigma: float) -> float:
    """The corrected Eq. 45e for two equally large classes."""

    def g(x: Floats) -> Floats:
        return (1 + np.tanh((x - 0.5) / sigma)) / 2

    lead = np.tanh(np.where(first, 1, -1) * margins(line, X) / 2)
    beaten = (1 - np.tanh(lead / sigma)) / 2
    weights = np.where(first, 2 * q, 2 * (1 - q))
    return float(np.mean(weights * g(g(beaten))))


def homotopy_lines(X: Floats, first: Flags, grid: Floats, last_sigma: float) -> Floats:
    """Fit each line in the plane by the paper's loss, as sigma falls to `last_sigma`."""
    intercept, across, up = logistic_line(X, first)
    start = np.array([np.arctan2(up, across), intercept / np.hypot(across, up)])
    lines = []
    for q in grid:
        line = start
        for sigma in SIGMAS[: SIGMAS.index(last_sigma) + 1]:
            line = minimize(homotopy_loss, line, (X, first, q, sigma), tol=1e-4).x
        direction, offset = line
        lines.append([offset, np.cos(direction), np.sin(direction)])
    return np.transpose(lines)


def sigmoid_loss(
    line: Floats, rows: Floats, first: Flags, q: float, width: float
) -> tuple[float, Floats]:
    """The weighted count of errors, smoothed over a distance `width`, and its gradient.

    The classes are equally large, and `rows` begins with a column of ones.
    """
    slopes = np.append(0, line[1:])
    length = np.linalg.norm(slopes)
    distances = rows @ line / length
    signs = np.where(first, 1, -1)
    wrong = expit(-signs * distances / width)
    weights = np.where(first, 2 * q, 2 * (1 - q)) / len(rows)
    by_distance = -weights * signs * wrong * (1 - wrong) / width
    gradient = by_distance @ rows / length - (by_distance @ distances) * slopes / length**2
    return float(weights @ wrong), gradient


def sigmoid_lines(X: Floats, first: Flags, grid: Floats, width: float) -> Floats:
    """Fit each line by one minimisation of the sigmoid loss, with no homotopy."""
    start = logistic_line(X, first)
    start /= np.linalg.norm(start[1:])
    rows = add_dummy_feature(X)
    fits = [
        minimize(sigmoid_loss, start, (rows, first, q, width), jac=True, tol=1e-4) for q in grid
    ]
    return np.column_stack([fit.x for fit in fits])


def curve_of_lines(
    X: Floats, first: Flags, ridge: float, C: float = 1.0
) -> Callable[[Floats], Floats]:
    """Fit all the lines together, and return the function from prevalences to their lines.

    The chapter derives this function and prints it. A test holds the two copies to one result.
    """
    scaler = StandardScaler().fit(X)
    start = logistic_line(scaler.transform(X), first, C)
    rows = add_dummy_feature(scaler.transform(X))
    weights = compute_sample_weight("balanced", first) / len(rows)

    def lines(turn: Floats, q: Floats) -> Floats:
        found = start[:, None] + turn.reshape(-1, 3) @ np.vander(2 * q - 1, 3).T
        found[0] += logit(q)
        return found

    def loss_and_gradient(turn: Floats) -> tuple[float, Floats]:
        soft = expit(STEEPNESS * rows @ lines(turn, TRAINING_GRID))
        miss = soft.mean(axis=1) - first
        loss = weights @ miss**2 + ridge * turn @ turn
        slopes = STEEPNESS * soft * (1 - soft) / len(TRAINING_GRID)
        by_line = (2 * weights * miss * rows.T) @ slopes
        by_turn = by_line @ np.vander(2 * TRAINING_GRID - 1, 3)
        return loss, by_turn.ravel() + 2 * ridge * turn

    no_turn = np.zeros(3 * len(start))
    best = minimize(loss_and_gradient, no_turn, method="L-BFGS-B", jac=True, tol=1e-8).x

    def in_units_of_table(q: Floats) -> Floats:
        found = lines(best, np.asarray(q))
        found[1:] /= scaler.scale_[:, None]
        found[0] -= scaler.mean_ @ found[1:]
        return found

    return in_units_of_table
