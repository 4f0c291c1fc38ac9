"""Would the paper's Eq. 22 couple the pairs better than Wu, Lin and Weng's method does?

    python benchmarks/peers_coupling.py [--cache DIR]

The estimator is fitted with each coupling in turn, and nothing else changed, to the split of
each development data set of peers.py, whose cache it shares.
"""

import json
import warnings
from pathlib import Path
from unittest.mock import patch

import numpy as np
import pandas as pd
from helpers.peers_data import DEVELOPMENT, Split, split
from helpers.peers_models import BASES, Remembered
from helpers.peers_rivals import FOLDS, shifted_log_loss
from peers import HERE, cache_folder, geometric_mean
from scipy.special import logsumexp
from sklearn.exceptions import ConvergenceWarning

from companion import SwitchingClassifier
from companion._shared.arrays import Floats
from companion._shared.environment import describe
from companion._shared.files import write_text
from companion.estimator import _classifier
from companion.grid import count_classes

RESULTS = HERE / "results" / "peers_coupling.json"


def equation_22(log_ratios: Floats) -> Floats:
    """Log posteriors ``(n, K)`` at equal prevalence: class j gets 1 / sum_k R_jk."""
    n_classes = count_classes(len(log_ratios))
    j, k = np.triu_indices(n_classes, 1)
    square = np.zeros((log_ratios.shape[1], n_classes, n_classes))
    square[:, j, k] = log_ratios.T
    square[:, k, j] = -log_ratios.T
    return -logsumexp(square, axis=2)


def log_loss(base: Remembered, data: Split) -> float:
    model = SwitchingClassifier(base, cv=FOLDS, resamples=0, random_state=0)
    model.fit(data.X, data.y)
    return shifted_log_loss(model.predict_proba(data.pool), data, "uniform")


def ratios(base: str, folder: Path) -> dict[str, float]:
    """The log loss with Eq. 22 over the estimator's own, on each set of three classes or more."""
    found = {}
    for name in DEVELOPMENT:
        data = split(name, seed=0)
        if data.y.max() > 1:
            remembered = Remembered(base, name, folder)
            with patch.object(_classifier, "couple", equation_22):
                with_equation_22 = log_loss(remembered, data)
            found[name] = with_equation_22 / log_loss(remembered, data)
    return found


def main() -> None:
    """Write the ratios, and their geometric means."""
    folder = cache_folder("Compare two couplings inside SwitchingClassifier.")
    warnings.simplefilter("ignore", ConvergenceWarning)
    table = pd.DataFrame({base: ratios(base, folder) for base in BASES})
    summary = table.apply(geometric_mean)
    summary["all"] = geometric_mean(summary)
    print(summary.round(3))
    report = describe() | {
        "summary": summary.round(4).to_dict(),
        "data sets": table.round(4).to_dict(),
    }
    write_text(RESULTS, json.dumps(report, indent=1) + "\n")


if __name__ == "__main__":
    main()
