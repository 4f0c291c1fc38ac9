"""The recipe "From hard labels to Table 2" runs unchanged on other people's answers."""

from itertools import combinations
from pathlib import Path

import jupytext
import numpy as np
import pandas as pd
import pytest

from companion.grid import bayes_labels, log_odds_grid

NOTEBOOK = jupytext.read(Path(__file__).parents[2] / "notebooks" / "hard_labels.py")
PARAMETERS, IMPORTS, _STAND_IN, *REST = (
    cell.source for cell in NOTEBOOK.cells if cell.cell_type == "code"
)
GRID = log_odds_grid(7, 5)


def follow(**step_1):
    names = {}
    exec(PARAMETERS + "\n" + IMPORTS, names)
    names.update(step_1)
    exec("\n".join(REST), names)
    return names


def system(names, gap, heed=1.0, grid=GRID, n=300):
    """Gaussian classes, and a Bayes classifier that gives the prevalence the weight `heed`."""
    rng = np.random.default_rng(0)
    classes = np.arange(n) % len(names)
    log_p = gap * rng.normal(gap * np.eye(len(names))[classes])
    answers = np.array(names)[bayes_labels(log_p / heed, grid)]
    return {"names": names, "grid": grid, "answers": answers, "truth": np.array(names)[classes]}


@pytest.mark.parametrize(
    "names", [["no", "yes"], [0, 1], [7, 1, 2], ["win", "tie", "loss", "void"]]
)
@pytest.mark.parametrize("gap", [1.5, 3])
def test_an_honest_system_gets_its_table_and_passes(names, gap, capsys):
    result = follow(**system(names, gap))["result"]
    assert len(result) == 10 and result.loc["All consistent", "samples"] == 300
    assert "The two agree" in capsys.readouterr().out


@pytest.mark.parametrize(
    ("names", "gap", "heed", "grid"),
    [("abc", 1.5, 1e-9, GRID), ("ab", 12, 1, GRID), ("abc", 2, 1, [0.5])],
)
@pytest.mark.filterwarnings("ignore:These labels do not follow")
def test_labels_that_never_switch_get_an_accuracy_and_no_confidence(names, gap, heed, grid):
    result = follow(**system(list(names), gap, heed, grid))["result"]
    assert list(result.index) == ["Inconsistent", "All consistent", "All"]
    assert result.loc["All", "correct"] > 200


def test_a_system_that_hardly_heeds_the_prevalence_is_called_too_sure(capsys):
    follow(**system(["a", "b"], 1.5, heed=0.05))
    assert "too sure" in capsys.readouterr().out


def test_a_shuffled_log_with_repeats_both_orders_and_chatter_gives_the_same_table(tmp_path, capsys):
    clean = system(["None", "viral", "Gram +"], 1.5, n=60)
    lines = []
    for (a, b), answers in zip(combinations(clean["names"], 2), clean["answers"], strict=True):
        for (row, column), answer in np.ndenumerate(answers):
            item = (f"{row:03}", clean["truth"][row])
            lines.append((*item, a, b, GRID[column], f" {answer.upper()}."))
            lines.append((*item, b, a, 1 - GRID[column], answer))
            lines.append((*item, a, b, GRID[column], "I cannot say"))
    table = pd.DataFrame(
        lines, columns=["Item", "truth", "first", "second", "prevalence", "answer"]
    )
    table.sample(frac=1, random_state=0).to_csv(tmp_path / "log.csv", encoding="utf-8-sig")
    found = follow(log=tmp_path / "log.csv")
    assert "No answer to 1260 of 3780" in capsys.readouterr().out
    assert found["result"].equals(follow(**clean)["result"])
