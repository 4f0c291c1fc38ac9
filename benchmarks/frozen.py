"""Recalibrate a frozen model, beside scikit-learn's CalibratedClassifierCV on the same rows.

    pip install ".[benchmarks]" && python benchmarks/frozen.py

A third of each data set (at most 800 rows) trains the model, as many recalibrate it, and the rest
give the log loss. These are development data sets: they were seen while the settings were chosen.
"""

import json
import warnings
from itertools import product
from pathlib import Path

import numpy as np
import pandas as pd
from helpers.peers_data import load
from sklearn.base import clone
from sklearn.calibration import CalibratedClassifierCV
from sklearn.ensemble import RandomForestClassifier
from sklearn.exceptions import ConvergenceWarning
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import log_loss
from sklearn.model_selection import train_test_split
from sklearn.naive_bayes import GaussianNB
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

from companion import SwitchingClassifier
from companion._shared.environment import describe
from companion._shared.files import write_text

RESULTS = Path(__file__).parent / "results" / "frozen.json"
DATA_SETS = (
    "wisconsin", "mammographic", "hypothyroid", "german", "splice",
    "abalone", "yeast", "satimage", "vowel",
)  # fmt: skip
SPLITS = 2
MOST_ROWS = 800
PEERS = ["sigmoid", "isotonic", "temperature"]
BASES = {
    "logistic regression": make_pipeline(StandardScaler(), LogisticRegression()),
    "random forest": RandomForestClassifier(50, random_state=0),
    "naive Bayes": GaussianNB(),
    "support vector machine": make_pipeline(StandardScaler(), SVC()),
}


def losses(name: str, base: str, seed: int) -> dict[str, float]:
    """Each method's held-out log loss, for one data set, base model and split."""
    X, y = load(name)
    size = min(len(y) // 3, MOST_ROWS)
    rows = np.arange(len(y))
    train, rest = train_test_split(rows, stratify=y, train_size=size, random_state=seed)
    known, test = train_test_split(rest, stratify=y[rest], train_size=size, random_state=seed)
    frozen = FrozenEstimator(clone(BASES[base]).fit(X[train], y[train]))
    methods = {peer: CalibratedClassifierCV(frozen, method=peer, cv=2) for peer in PEERS}
    methods["ours"] = SwitchingClassifier(frozen, resamples=0, random_state=seed)
    found = {}
    for method, model in methods.items():
        model.fit(X[known], y[known])
        found[method] = log_loss(y[test], model.predict_proba(X[test]))
    return found


def main() -> None:
    """Write the losses, and the geometric means of our ratio to each peer."""
    warnings.simplefilter("ignore", ConvergenceWarning)
    runs = pd.DataFrame(
        {"data": name, "base": base, **losses(name, base, seed)}
        for name, base, seed in product(DATA_SETS, BASES, range(SPLITS))
    )
    table = runs.groupby(["base", "data"], sort=False).mean()
    log_ratios = np.log(table[PEERS].rdiv(table["ours"], axis=0))
    log_ratios["best"] = log_ratios.max(axis=1)
    summary = np.exp(log_ratios.groupby("base", sort=False).mean())
    summary.loc["all"] = np.exp(log_ratios.mean())
    worst = np.exp(log_ratios.max())
    print(summary.round(3), worst.round(3), sep="\n")
    report = describe() | {
        "summary": summary.round(4).to_dict("index"),
        "worst": worst.round(4).to_dict(),
        "data sets": table.round(5).reset_index().to_dict("records"),
    }
    write_text(RESULTS, json.dumps(report, indent=1) + "\n")


if __name__ == "__main__":
    main()
