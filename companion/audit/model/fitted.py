"""A fitted classifier with its transforms, and all that it can say of some rows."""

import warnings
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import pandas as pd

from companion._shared.arrays import Codes, Floats, Mask, blocks
from companion.audit.model.calls import Assessed, least_lead
from companion.audit.model.choices import Model
from companion.audit.model.consistency import contradictions
from companion.audit.model.gaps import Leeway, OpenRows, Question, find_leeway
from companion.audit.model.rowwise import concatenate, take
from companion.audit.model.scores import evidence, leading_class
from companion.audit.model.transforms import Transform, fit_transforms
from companion.audit.reading.dataset import Dataset
from companion.estimator import SwitchingClassifier
from companion.prevalence import PrevalenceEstimate

BLOCK_ENTRIES = 1_000_000  # rows times classes squared, which bounds the memory of the ratios
#: Further than any score can move: the leeway of a row that has no reading at all.
UNBOUNDED = 1_000.0


@dataclass
class Fitted:
    """A classifier, and the transforms that prepare its columns.

    Attributes
    ----------
    classes
        The classes' names, whose order every argument and result follows.
    inputs, transforms
        The name and the transform of each column.
    model
        The classifier itself, which sorts the classes as text.
    """

    classes: list[str]
    inputs: list[str]
    transforms: list[Transform]
    model: SwitchingClassifier

    @classmethod
    def fit(cls, data: Dataset, train: Codes, model: Model) -> Self:
        """Fit the transforms and the classifier to the rows `train`."""
        X = data.X[train]
        y = data.y[train]
        classifier = SwitchingClassifier(
            model.estimator, n_jobs=model.jobs, random_state=model.seed
        )
        transforms = fit_transforms(X, y, model.reshape, titre_columns(data), model.trees)
        fitted = cls(data.classes, input_names(data), transforms, classifier)
        try:
            classifier.fit(
                fitted._named(fitted.prepare(X)),
                np.array(data.classes)[y],
                take(data.groups, train),
                sample_weight=take(data.weights, train),
            )
        except (ValueError, TypeError) as error:
            raise ValueError(f"--model could not be fitted to {data.name}: {error}") from error
        return fitted

    def prepare(self, X: Floats) -> Floats:
        """What the classifier sees of ``(n, d)`` readings."""
        columns = [transform(x) for transform, x in zip(self.transforms, X.T, strict=True)]
        return np.array(columns).T

    def probabilities(self, X: Floats, prevalence: Floats) -> Floats:
        """The ``(n, K)`` probabilities, with any missing readings filled in."""
        return self._predict(self.prepare(X), prevalence)

    def score(self, X: Floats, positive: int, prevalence: Floats) -> Floats:
        """The ``(n,)`` scores of the class `positive`, with any missing readings filled in."""
        return evidence(self.probabilities(X, prevalence), positive, prevalence)

    def assess(self, data: Dataset, rows: Codes, question: Question) -> Assessed:
        """The probabilities of some rows, and everything that may put them in doubt."""
        parts = blocks(len(rows), BLOCK_ENTRIES // len(self.classes) ** 2)
        return concatenate([self._assess_block(data, rows[part], question) for part in parts])

    def estimate(
        self, X: Floats, groups: Codes, weights: Floats, alternatives: Sequence[Floats] = ()
    ) -> PrevalenceEstimate:
        """The prevalence behind some readings. `alternatives` are others that they may hide."""
        frame = self._named(self.prepare(X))
        others = [self._named(self.prepare(other)) for other in alternatives]
        with warnings.catch_warnings(action="ignore", category=UserWarning):  # They are returned.
            found = self.model.estimate_prevalence(frame, groups, weights, alternatives=others)
        order = self._from_model
        return replace(found, estimate=found.estimate[order], interval=found.interval[order])

    @property
    def _to_model(self) -> Codes:
        """Indexing by this puts our classes in the classifier's order."""
        return np.argsort(self.classes)

    @property
    def _from_model(self) -> Codes:
        return self._to_model.argsort()

    def _named(self, prepared: Floats) -> pd.DataFrame:
        return pd.DataFrame(prepared, columns=self.inputs, copy=False)

    def _predict(self, prepared: Floats, prevalence: Floats) -> Floats:
        found = self.model.predict_proba(self._named(prepared), prevalence[self._to_model])
        return found[:, self._from_model]

    def _assess_block(self, data: Dataset, rows: Codes, question: Question) -> Assessed:
        prevalence = question.prevalence
        order = self._from_model
        prepared = self.prepare(data.X[rows])
        found = self.model.assess(
            self._named(prepared), prevalence[self._to_model], confidence=0.95
        )
        probabilities = found.probabilities[:, order]
        bounds = found.bounds.restrict(order.tolist())
        best = leading_class(probabilities)
        return Assessed(
            probabilities,
            found.low[:, order],
            found.high[:, order],
            least_lead(bounds, best, prevalence),
            contradictions(bounds, best, self.classes, prevalence),
            self._leeway(data, rows, prepared, probabilities, question),
            _has_wild_reading(data, rows),
            found.grid_bounds.width,
            bounds.monotone,
        )

    def _leeway(
        self,
        data: Dataset,
        rows: Codes,
        prepared: Floats,
        probabilities: Floats,
        question: Question,
    ) -> Leeway:
        low, high = data.intervals(rows)
        leeway = find_leeway(
            lambda trials: self._predict(trials, question.prevalence),
            OpenRows(prepared, self.prepare(low), self.prepare(high)),
            probabilities,
            question,
        )
        # Even a model that ignores its readings must not call a sample that was never measured.
        unmeasured = np.isnan(data.X[rows]).all(axis=1)
        leeway.fall[unmeasured] = UNBOUNDED
        leeway.rise[unmeasured] = UNBOUNDED
        leeway.class_open[unmeasured] = True
        return leeway


def input_names(data: Dataset) -> list[str]:
    """The name of each column of ``data.X``."""
    return [name for feature in data.features for name in feature.inputs]


def titre_columns(data: Dataset) -> list[int]:
    """The columns of ``data.X`` that hold the logarithm of a titre."""
    return [j for j, feature in enumerate(data.inputs) if feature.titre]


def _has_wild_reading(data: Dataset, rows: Codes) -> Mask:
    wild = np.zeros(len(rows), dtype=bool)
    for j, written in data.tamed.items():
        wild |= np.abs(written[rows] - data.X[rows, j]) > 0  # An emptied code gives NaN.
    return wild
