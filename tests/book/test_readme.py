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


def the_picture():
    results = json.loads((STORED.parent / "right_tool/fan.json").read_text())["results"]
    error = {row["method"]: np.mean(row["rms_errors"]) for row in results}
    one_line = min(value for method, value in error.items() if method.endswith("one line"))
    return [
        f"true probability by {error['Switching, homotopy loss']:.2f}",
        f"one line by {one_line:.2f}",
        f"flexible model misses it by {error['Kernel logistic']:.2f}",
    ]


def its_reversed_schedule():
    runs = stored_runs("chosen-?").values()
    counts = [tables.table_2(run.bounds(), run.classes["test"], run.prevalence()) for run in runs]
    right = np.mean([t.correct["All consistent"] / t.samples["All consistent"] for t in counts])
    flagged = np.mean([t.samples["Inconsistent"] / t.samples["All"] for t in counts])
    return [f"three seeds average {right:.1%} right", f"with {flagged:.1%} of the test images"]


def algorithm_1():
    run = stored_runs("paper-full")["paper-full"]
    test = tables.table_2(run.bounds(), run.classes["test"], run.prevalence())
    correct, consistent = test.loc["All consistent", ["correct", "samples"]]
    paper_correct, paper_consistent = tables.PAPER_TABLE_2["test"][-1]
    return [
        f"{(~run.bounds('train').consistent).sum()} inconsistent training images",
        f"against its {tables.PAPER_TABLE_2['train'][0][1]},",
        f"{correct / consistent:.1%} of the consistent test images",
        f"against its {paper_correct / paper_consistent:.2%}",
    ]


def the_default_method():
    def score(pattern, name):
        runs = stored_runs(pattern).values()
        cards = [scorecard(run.bounds(), run.classes["test"], run.prevalence()) for run in runs]
        return np.mean([card[name] for card in cards])

    return [
        f"labels {score('heads-*', 'accuracy'):.1%} of the same",
        f"reaches {score('ten-digits', 'accuracy'):.1%}",
        f"with {score('ten-digits', 'inconsistent'):.1%} inconsistent",
    ]


def the_peers():
    held_out = json.loads((ROOT / "benchmarks/results/peers.json").read_text())["summary"][
        "held out"
    ]
    uniform, sparse = held_out["uniform"], held_out["sparse"]
    return [
        f"log loss is {uniform['all']['log loss ratio']:.2f}",
        f"prevalence error {uniform['all']['error ratio']:.2f}",
        f"second figure is {uniform['logistic']['error ratio']:.2f}",
        f"we lose, at {sparse['forest']['error ratio']:.2f}",
    ]


@pytest.fixture(scope="module")
def phrases():
    parts = [the_picture, algorithm_1, its_reversed_schedule, the_default_method, the_peers]
    return [phrase for part in parts for phrase in part()]


def test_each_stored_figure_is_quoted_as_it_is(phrases):
    assert [phrase for phrase in phrases if phrase not in HEADLINES] == []


def test_no_other_figure_is_quoted(phrases):
    rest = HEADLINES.replace("Algorithm 1", "")
    for phrase in phrases:
        rest = rest.replace(phrase, "")
    assert re.findall(r"\d[\d.,]*", rest) == []
