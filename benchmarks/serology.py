"""Try the prevalence estimate and the mixture check on a real three-class antibody assay.

    python benchmarks/serology.py mpox.csv

The file is a wide form of the data in the GitHub repository SternDan/Mpox_Multiplex_Assay, with a
row for each serum: its panel, donor and status, then log antibody levels. Panel SPox is a survey,
and the others are reference sera. Going from those to the survey is more than a change of
prevalence, so the check should warn. Within the survey it should seldom do so.
"""

import argparse
import json
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.model_selection import StratifiedGroupKFold

from companion import SwitchingClassifier
from companion._shared.environment import describe
from companion._shared.files import write_text
from companion.prevalence import PrevalenceEstimate, PrevalenceWarning
from companion.prevalence._mixture import LEVEL

SEEDS = 10
RESAMPLES = 100
LEAST_KEPT = 0.2  # of a class's rows, when the survey is thinned
RESULTS = Path(__file__).parent / "results" / "serology.json"


def transfer(train: pd.DataFrame, test: pd.DataFrame, seed: int) -> PrevalenceEstimate:
    """Fit on one table, and estimate the prevalence in another."""
    levels = train.columns.drop(["panel", "donor", "status"])
    model = SwitchingClassifier(resamples=0, random_state=seed)
    model.fit(train[levels], train["status"], groups=train["donor"])
    return model.estimate_prevalence(test[levels], groups=test["donor"])


def shares(sera: pd.DataFrame) -> pd.Series:
    """The share of each class, in the estimator's order."""
    return sera["status"].value_counts(normalize=True).sort_index()


def reference_to_survey(reference: pd.DataFrame, survey: pd.DataFrame) -> dict[str, object]:
    """The first seed's estimate, and how often the mixture check warns."""
    results = [transfer(reference, survey, seed) for seed in range(SEEDS)]
    p_values = np.array([result.mixture_p_value for result in results])
    truth = shares(survey)
    return {
        "classes": truth.index.tolist(),
        "truth": truth.round(3).tolist(),
        "estimate": results[0].estimate.round(3).tolist(),
        "interval": results[0].interval.round(3).tolist(),
        "seeds": SEEDS,
        "warned": (p_values < LEVEL).mean(),
        "largest p-value": p_values.max(),
    }


def thinned_half(survey: pd.DataFrame, seed: int, rng: np.random.Generator) -> dict[str, float]:
    """Train on half of the donors. Thin the other half, class by class, to shift the prevalence."""
    halves = StratifiedGroupKFold(2, shuffle=True, random_state=seed)
    first, second = next(halves.split(survey, survey["status"], survey["donor"]))
    before = shares(survey)
    chance_kept = pd.Series(rng.uniform(LEAST_KEPT, 1, len(before)), before.index)
    truth = (before * chance_kept / (before @ chance_kept)).to_numpy()
    test = survey.iloc[second]
    test = test[rng.random(len(test)) < test["status"].map(chance_kept)]

    result = transfer(survey.iloc[first], test, seed)
    low, high = result.interval.T
    return {
        "warned": result.mixture_p_value < LEVEL,
        "error": np.abs(result.estimate - truth).mean(),
        "coverage": ((low <= truth) & (truth <= high)).mean(),
        "width": (high - low).mean(),
        "test rows": len(test),
    }


def within_survey(survey: pd.DataFrame) -> dict[str, float]:
    """The means of `thinned_half` over many resamples."""
    rng = np.random.default_rng(0)
    runs = pd.DataFrame(thinned_half(survey, seed, rng) for seed in range(RESAMPLES))
    return {"resamples": RESAMPLES, **runs.mean().round(3).to_dict()}


def main() -> None:
    """Read the table, and write both results."""
    parser = argparse.ArgumentParser(description="Estimate prevalences in an antibody assay.")
    parser.add_argument("file", type=Path, help="the table of sera, as CSV")
    sera = pd.read_csv(parser.parse_args().file)
    warnings.simplefilter("ignore", PrevalenceWarning)
    reference = sera[sera["panel"] != "SPox"]
    survey = sera[sera["panel"] == "SPox"]
    report = describe() | {
        "rows": {"reference": len(reference), "survey": len(survey)},
        "reference to survey": reference_to_survey(reference, survey),
        "within the survey": within_survey(survey),
    }
    write_text(RESULTS, json.dumps(report, indent=1) + "\n")
    print(json.dumps(report, indent=1))


if __name__ == "__main__":
    main()
