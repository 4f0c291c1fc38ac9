"""Write a rule for each model that can be saved and what it makes of a plate.

Run it from a checkout of a release that brings a new format, and commit what it writes::

    python tests/data/rules/record_rules.py FOLDER
"""

import shutil
import sys
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.naive_bayes import GaussianNB

from companion.audit import apply_rule, audit_file

PLATE = Path(__file__).with_name("plate.csv")
MODELS = {name: name for name in ("logistic", "forest", "boosting")} | {"own": GaussianNB()}


def assay(rows_of_each_class, seed):
    """Two overlapping classes, with one skewed measurement and one Gaussian."""
    ill = np.repeat([True, False], rows_of_each_class)
    levels = np.random.default_rng(seed).normal(np.outer(ill, [2.0, 1.0]))
    return pd.DataFrame(
        {
            "sample": [f"S{i:03}" for i in range(len(ill))],
            "igg": np.exp(levels[:, 0]).round(3),
            "igm": levels[:, 1].round(3),
            "status": np.where(ill, "ill", "well"),
        }
    )


def record(folder, scratch):
    table = scratch / "assay.csv"
    assay(20, seed=0).to_csv(table, index=False)
    if not PLATE.exists():
        assay(12, seed=1).drop(columns="status").to_csv(PLATE, index=False)
    for name, model in MODELS.items():
        rule = folder / f"{name}.rule"
        audit_file(
            table, "status", scratch / name, model=model, save=rule, positive="ill", specificity=0.9
        )
        apply_rule(rule, PLATE, scratch / "plate")
        shutil.copy(scratch / "plate/applied.csv", folder / f"{name}.csv")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        record(Path(sys.argv[1]), Path(scratch))
