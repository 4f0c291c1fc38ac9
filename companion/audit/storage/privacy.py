"""A rule is passed on, so it may hold only a model that is known to keep no patient's readings."""

from typing import Any

from companion.audit.storage import plain
from companion.audit.storage.conversion import scikit_learn_name

#: What these keep is coefficients, moments or a few quantiles, or else other models.
_SUMMARISING = {
    "LogisticRegression", "LogisticRegressionCV", "RidgeClassifier", "SGDClassifier", "LinearSVC",
    "LinearDiscriminantAnalysis", "QuadraticDiscriminantAnalysis", "MLPClassifier",
    "GaussianNB", "BernoulliNB", "MultinomialNB",
    "StandardScaler", "RobustScaler", "MinMaxScaler", "MaxAbsScaler", "Normalizer",
    "PowerTransformer", "FunctionTransformer", "PolynomialFeatures", "KBinsDiscretizer",
    "SimpleImputer", "PCA", "VarianceThreshold",
    "Pipeline", "ColumnTransformer", "FrozenEstimator",
    "OneVsRestClassifier", "OutputCodeClassifier",
}  # fmt: skip
#: A tree splits midway between two readings, and many such midpoints give the readings back.
_TREES = {"RandomForestClassifier", "HistGradientBoostingClassifier"}


def check_keeps_no_rows(model: Any, rounded: bool) -> None:
    """Refuse any other model, fitted or not. Trees pass if they see only `rounded` readings."""
    name = scikit_learn_name(model)
    is_trees = name in _TREES or isinstance(model, plain.Forest | plain.Boosting)
    if not (name in _SUMMARISING or isinstance(model, plain.Linear) or (is_trees and rounded)):
        raise ValueError(
            f"A rule cannot hold this {type(model).__name__} model, since it may keep patients' "
            "readings. Run the audit with --save and --model logistic, forest or boosting. Or keep "
            "the model, and give the audit --apply NEW_FILE in place of --save."
        )
    options = model.get_params() if name else {}
    for option in options.values():
        if hasattr(option, "fit"):
            check_keeps_no_rows(option, rounded)
