"""Every figure among the README's headlines is that of a stored result."""

import json
import re
from pathlib import Path

import numpy as np
import pytest

from companion.metrics import scorecard
from companion.mnist import tables
from companion.mnist.runs import STORED, stored_runs

ROOT = Path(__file__).parents[2]
README = (ROOT / "README.md").read_text("utf-8")
HEADLINES = " ".join(README.partition("## Headlines")[2].partition("##")[0].split())
FLEXIBLE = ["Calibrated boosting", "Kernel logistic", "Ensemble of networks"]


def the_picture():
    results = json.loads((STORED.parent / "right_tool/fan.json").read_text())["results"]
    error = {row["method"]: np.mean(row["rms_errors"]) for row in results}
    one_line = min(value for method, value in error.items() if method.endswith("one line"))
    flexible = min(error[method] for method in FLEXIBLE)
    return [
        f"true probability by {error['Switching, smooth curve']:.2f}",
        f"one line by {one_line:.2f}",
        f"flexible model misses it by {flexible:.2f}",
    ]


def algorithm_1():
    def right(pattern):
        runs = stored_runs(pattern).values()
        return np.mean([tables.outline(tables.table_2_of(run, "test"))["correct"] for run in runs])

    return [
        f"Three seeds average {right('reproduction-?'):.2%}",
        f"against its {tables.paper_outline('test')['correct']:.2%}",
        f"At the stated length we get {right('paper-full'):.1%}",
    ]


def the_default_method():
    runs = stored_runs("heads-*").values()
    cards = [scorecard(run.bounds(), run.classes["test"], run.prevalence()) for run in runs]
    return [
        f"labels {np.mean([card['accuracy'] for card in cards]):.1%} of the same",
        "the seeds {}, {} and {})".format(*(run.settings.seed for run in runs)),
    ]


def the_peers():
    summary = json.loads((ROOT / "benchmarks/results/peers.json").read_text())["summary"]
    uniform, sparse = (summary["held out"][shift]["all"] for shift in ("uniform", "sparse"))
    return [
        f"prevalence error is {uniform['error ratio']:.2f}",
        f"and {sparse['error ratio']:.2f} where",
        f"hold the truth {min(uniform['coverage'], sparse['coverage']):.0%}",
    ]


@pytest.fixture(scope="module")
def phrases():
    parts = [the_picture, algorithm_1, the_default_method, the_peers]
    return [phrase for part in parts for phrase in part()]


def test_each_stored_figure_is_quoted_as_it_is(phrases):
    assert [phrase for phrase in phrases if phrase not in HEADLINES] == []


def test_no_other_figure_is_quoted(phrases):
    rest = HEADLINES.replace("Algorithm 1", "")
    for phrase in phrases:
        rest = rest.replace(phrase, "")
    assert re.findall(r"\d[\d.,]*", rest) == []
