"""Density ratios from class switching, and whether they agree with probability.

The companion to Patrone and Kearsley, arXiv:2507.21670. Start from `RatioBounds` if you have
labels on a grid of prevalences, or from `SwitchingClassifier` if you have data.
"""

from typing import TYPE_CHECKING, Any

from companion._shared import __version__ as __version__
from companion.bounds import RatioBounds

if TYPE_CHECKING:
    from companion.estimator import SwitchingClassifier

__all__ = ["RatioBounds", "SwitchingClassifier"]


def __getattr__(name: str) -> Any:
    # Imported on first use, so that the mathematics loads without scikit-learn.
    if name == "SwitchingClassifier":
        from companion.estimator import SwitchingClassifier

        return SwitchingClassifier
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
