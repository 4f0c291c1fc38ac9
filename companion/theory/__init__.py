r"""The theory of exactly known density ratios.

`companion.RatioBounds` handles ratios known up to intervals, which is what a trained classifier
gives. The functions here take the ratios as numbers, as Sections 3 and 4 of the paper do.

A *ratio matrix* has shape ``(..., K, K)``. Entry ``[j, k]`` is :math:`R_{jk} = P_k / P_j` in
:math:`[0, \infty]`, the diagonal is 1, and NaN stands for the indeterminate form 0/0. With
``log=True`` the densities and ratios passed in are natural logarithms, which cannot overflow.
"""

from companion.theory.binary import binary_densities
from companion.theory.fit import OverlapTest, overlap_test
from companion.theory.normalization import Normalizability, normalizability
from companion.theory.posteriors import (
    pairwise_posterior,
    recover_densities,
    total_probability_defect,
)
from companion.theory.ratios import prevalence_function, ratio_matrix
from companion.theory.self_consistency import StandardForm, standard_form

__all__ = [
    "Normalizability",
    "OverlapTest",
    "StandardForm",
    "binary_densities",
    "normalizability",
    "overlap_test",
    "pairwise_posterior",
    "prevalence_function",
    "ratio_matrix",
    "recover_densities",
    "standard_form",
    "total_probability_defect",
]
