"""Bayes' rule from density ratios alone: the paper's Eq. 21."""

import numpy as np

from companion._shared.arrays import Floats


def posterior_from_ratios(ratios: Floats, chi: Floats) -> Floats:
    r""":math:`p_j = \chi_j / \sum_k \chi_k R_{jk}`, ``(..., K)``, from ratios ``(..., K, K)``.

    Nothing is rescaled, so the posteriors sum to 1 only if the ratios are self-consistent.
    """
    return chi / np.einsum("...jk,k->...j", ratios, chi)
