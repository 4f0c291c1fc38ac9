"""Intervals for density ratios.

The mathematics is in `_ratio_bounds`, `_closure`, `_posteriors`, `bayes`, `_sure_loss` and
`_vertices`. `_labels`, `_switching` and `_packing` take the input in, `_reasons` puts a verdict
into words, and `_speed` changes no result.
"""

from companion.bounds._ratio_bounds import RatioBounds

__all__ = ["RatioBounds"]
