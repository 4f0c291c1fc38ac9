"""The shares of the classes in unlabelled data, with intervals and a check of the assumption.

`companion.SwitchingClassifier.estimate_prevalence` calls `estimate_prevalence` for you. Call it
yourself if you have log densities, or log posteriors, from some other model.
"""

from companion.prevalence._estimate import PrevalenceEstimate, estimate_prevalence
from companion.prevalence._warnings import PrevalenceWarning

__all__ = ["PrevalenceEstimate", "PrevalenceWarning", "estimate_prevalence"]
