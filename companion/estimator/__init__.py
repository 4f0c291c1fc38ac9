"""A scikit-learn classifier that finds density ratios by class switching, pair by pair."""

from companion.estimator._classifier import Assessment, Fit, SwitchingClassifier

__all__ = ["Assessment", "Fit", "SwitchingClassifier"]
