"""The base models of the comparison in peers.py, each fitted only once to any set of rows."""

from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple, Self

import joblib
import numpy as np
import sklearn
from sklearn.base import BaseEstimator, ClassifierMixin, clone
from sklearn.ensemble import HistGradientBoostingClassifier, RandomForestClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.naive_bayes import GaussianNB
from sklearn.neural_network import MLPClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.metaestimators import available_if

from companion._shared.arrays import Codes, Floats
from companion._shared.files import read_arrays, write_arrays
from helpers.peers_data import load

Arrays = dict[str, np.ndarray]


class Base(NamedTuple):
    """A model, and the methods that give its distinct outputs."""

    model: Any
    outputs: tuple[str, ...]


#: The last three are overconfident. The boosting and the network run on with no early stopping.
BASES = {
    "logistic": Base(
        make_pipeline(StandardScaler(), LogisticRegression(max_iter=1000)),
        ("predict_proba", "decision_function"),
    ),
    "forest": Base(RandomForestClassifier(random_state=0), ("predict_proba",)),
    "naive Bayes": Base(GaussianNB(), ("predict_proba", "predict_log_proba")),
    "boosting": Base(
        HistGradientBoostingClassifier(
            learning_rate=0.4, max_iter=100, max_leaf_nodes=8, max_bins=32, early_stopping=False
        ),
        ("predict_proba", "decision_function"),
    ),
    "network": Base(
        make_pipeline(
            StandardScaler(), MLPClassifier(16, solver="lbfgs", max_iter=100, random_state=0)
        ),
        ("predict_proba",),
    ),
}


def cached(folder: Path, key: object, compute: Callable[[], Arrays]) -> Arrays:
    """The arrays that `compute` returns, which are kept in `folder` under a hash of `key`."""
    path = folder / f"{joblib.hash(key)}.npz"
    if not path.exists():
        write_arrays(path, **compute())
    return read_arrays(path)


def _offers(method: str) -> Callable[["Remembered"], bool]:
    return lambda self: method in BASES[self.base].outputs


class Remembered(ClassifierMixin, BaseEstimator):
    """A base model that is given row numbers, and keeps its outputs on the whole data set.

    Methods that fit it to the same rows and labels share one fit, within a run and between runs.
    """

    def __init__(self, base: str, data: str, folder: Path) -> None:
        self.base = base
        self.data = data
        self.folder = folder

    def fit(self, X: Codes, y: Codes) -> Self:
        template, methods = BASES[self.base]
        features, _ = load(self.data)
        rows = X[:, 0].astype(int)

        def outputs() -> Arrays:
            model = clone(template).fit(features[rows], y)
            return {method: getattr(model, method)(features) for method in methods}

        self.classes_, codes = np.unique(y, return_inverse=True)
        key = (sklearn.__version__, repr(template), self.data, rows.tolist(), codes.tolist())
        self.outputs_ = cached(self.folder, key, outputs)
        return self

    def _output(self, method: str, X: Codes) -> Floats:
        return self.outputs_[method][X[:, 0].astype(int)]

    def predict(self, X: Codes) -> Codes:
        return self.classes_[self.predict_proba(X).argmax(axis=1)]

    def predict_proba(self, X: Codes) -> Floats:
        return self._output("predict_proba", X)

    @available_if(_offers("predict_log_proba"))
    def predict_log_proba(self, X: Codes) -> Floats:
        return self._output("predict_log_proba", X)

    @available_if(_offers("decision_function"))
    def decision_function(self, X: Codes) -> Floats:
        return self._output("decision_function", X)
