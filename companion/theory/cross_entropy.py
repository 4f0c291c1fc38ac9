r"""What prevalence-weighted cross-entropy learns, which settles the paper's Conjecture 1.

With unlimited data, Eq. 50 at the affine prevalence :math:`q` is

.. math:: -\sum_k q_k \int P_k(r) \log S_k(r) \, dr .

Over all softmax functions :math:`S`, it is least at the posterior for that prevalence, and any
other minimiser differs from that only on a set of probability zero.
"""

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import rel_entr

from companion._shared.arrays import Floats, as_floats, check_prevalence


def _non_negative(values: ArrayLike, name: str) -> Floats:
    array = as_floats(values, name)
    if array.ndim == 0 or not np.all(np.isfinite(array) & (array >= 0)):
        raise ValueError(f"{name} must be finite and not negative, with shape (..., K)")
    return array


def _softmax(values: ArrayLike) -> Floats:
    softmax = _non_negative(values, "softmax")
    if not np.allclose(softmax.sum(axis=-1), 1):
        raise ValueError("softmax must sum to 1 over its last axis; are these logits?")
    return softmax


def optimal_softmax(densities: ArrayLike, prevalence: ArrayLike) -> Floats:
    r"""Return the minimiser of weighted cross-entropy over all functions.

    .. math:: S_k = \frac{q_k P_k}{\sum_m q_m P_m}

    Parameters
    ----------
    densities : array_like, shape (..., K)
        The class densities at each point.
    prevalence : array_like, shape (K,)
        The affine prevalence :math:`q`.

    Returns
    -------
    numpy.ndarray, shape (..., K)
        NaN at a point that has no weight in the loss.

    Examples
    --------
    >>> from companion.theory.cross_entropy import optimal_softmax
    >>> optimal_softmax([4, 1], [0.2, 0.8])
    array([0.5, 0.5])
    """
    values = _non_negative(densities, "densities")
    joint = values * check_prevalence(prevalence, values.shape[-1])
    with np.errstate(invalid="ignore"):
        return joint / joint.sum(axis=-1, keepdims=True)


def shift_softmax(softmax: ArrayLike, trained: ArrayLike, target: ArrayLike) -> Floats:
    r"""Move a softmax output from one prevalence to another, without training again.

    .. math:: S_k(r, q) \propto \frac{q_k}{q'_k} S_k(r, q')

    That adds :math:`\log(q_k / q'_k)` to each logit. It is exact for `optimal_softmax`.

    Parameters
    ----------
    softmax : array_like, shape (..., K)
        The outputs at the prevalence :math:`q'`.
    trained : array_like, shape (K,)
        The prevalence :math:`q'`, all positive.
    target : array_like, shape (K,)
        The prevalence :math:`q`.

    Returns
    -------
    numpy.ndarray, shape (..., K)
        NaN at a point that only classes absent from `target` can produce.

    Examples
    --------
    >>> from companion.theory.cross_entropy import shift_softmax
    >>> shift_softmax([0.5, 0.5], trained=[0.2, 0.8], target=[0.5, 0.5])
    array([0.8, 0.2])
    """
    outputs = _softmax(softmax)
    before = check_prevalence(trained, outputs.shape[-1])
    if not before.all():
        raise ValueError("trained must be positive: a model knows nothing of a class it never saw")
    return optimal_softmax(outputs / before, target)


def excess_risks(
    softmax: ArrayLike, probabilities: ArrayLike, prevalence: ArrayLike
) -> tuple[float, float]:
    r"""Return how far a model is from the best possible, in error rate and in cross-entropy.

    .. math:: \text{excess error} \le \sqrt{2 \times \text{excess cross-entropy}}

    Parameters
    ----------
    softmax : array_like, shape (n, K)
        The model's output on each of n cells. Its label is the first class with the largest output.
    probabilities : array_like, shape (n, K)
        The probability of each cell in each class. Every column sums to 1.
    prevalence : array_like, shape (K,)
        The affine prevalence that weights both losses.

    Returns
    -------
    error, cross_entropy : float
        Each risk less its minimum over all functions. Cross-entropy is in nats.

    Examples
    --------
    >>> from companion.theory.cross_entropy import excess_risks
    >>> risks = excess_risks([[0.4, 0.6], [0.2, 0.8]], [[0.8, 0.2], [0.2, 0.8]], [0.5, 0.5])
    >>> [round(risk, 3) for risk in risks]
    [0.3, 0.167]
    """
    outputs = _softmax(softmax)
    cells = _non_negative(probabilities, "probabilities")
    if cells.ndim != 2 or cells.shape != outputs.shape:
        raise ValueError(
            f"softmax and probabilities must both have shape (n, K), not {outputs.shape} "
            f"and {cells.shape}"
        )
    if not np.allclose(cells.sum(axis=0), 1):
        raise ValueError("each column of probabilities must sum to 1")
    joint = cells * check_prevalence(prevalence, cells.shape[1])
    chosen = joint[np.arange(len(joint)), outputs.argmax(axis=1)]
    divergence = rel_entr(joint, joint.sum(axis=1, keepdims=True) * outputs).sum()
    return float((joint.max(axis=1) - chosen).sum()), max(float(divergence), 0.0)
