"""The command that reruns Table 2, and the stored runs that it made."""

import re
from dataclasses import replace

import numpy as np
import pytest

from companion.grid import pairs
from companion.mnist import reproduce
from companion.mnist.comparison import first_gaps
from companion.mnist.readings import length_trials, printed_reading, reproduction
from companion.mnist.runs import stored_runs
from companion.mnist.tables import outline, table_2_of

FULL = stored_runs("reproduction-?")


@pytest.mark.parametrize(
    ("flags", "form", "batch_size"), [([], "stand-in", 192), (["--full"], "reproduction", None)]
)
def test_the_command_trains_each_seed_and_prints_its_table_beside_the_papers(
    flags, form, batch_size, tmp_path, monkeypatch, capsys
):
    run = stored_runs("paper-full")["paper-full"]
    calls = []
    monkeypatch.setattr(reproduce, "train", lambda *given, out: calls.append((*given, out)) or run)
    reproduce.main([*flags, "--seeds", "3", "4", "--out", str(tmp_path)])

    wanted = replace(printed_reading(), initial_steps=150, batch_size=batch_size, unseen=0)
    assert calls == [(replace(wanted, seed=s), "auto", tmp_path / f"{form}-{s}") for s in (3, 4)]
    printed = capsys.readouterr().out
    ours = outline(table_2_of(run, "test"))["correct"]
    assert re.search(rf"Correct, of the consistent +99.34% +{ours:.2%} +{ours:.2%}", printed)
    assert ("This was the stand-in" in printed) == (form == "stand-in")
    assert printed.isascii()


def test_an_interruption_says_how_to_resume(monkeypatch):
    def interrupted(*given, out):
        raise KeyboardInterrupt

    monkeypatch.setattr(reproduce, "train", interrupted)
    with pytest.raises(SystemExit, match="same command resumes"):
        reproduce.main([])


def test_the_length_was_chosen_from_three_seeds_of_each():
    seeds = length_trials().groupby(["initial_steps", "split"]).seed.nunique()
    assert len(seeds) == 8 and (seeds == 3).all()


def test_three_full_batch_seeds_are_stored_and_reach_the_papers_accuracy():
    assert [run.settings for run in FULL.values()] == [reproduction(seed) for seed in range(3)]
    assert all(run.labels["train"].shape == (3, 18965, 99) for run in FULL.values())

    def mean(split, share):
        return np.mean([outline(table_2_of(run, split))[share] for run in FULL.values()])

    assert mean("test", "correct") >= 0.9915
    assert mean("train", "correct") >= 0.995
    assert mean("train", "inconsistent") <= 0.009


@pytest.mark.parametrize("name", FULL)
def test_each_runs_first_networks_are_its_own(name):
    def agreement(run):
        """On the third digit, which a pair never saw, each seed has labels of its own."""
        truth = run.classes["train"]
        shares = []
        by_pair = zip(first_gaps(name, "train"), run.labels["train"], pairs(3), strict=True)
        for gaps, labels, pair in by_pair:
            third = ~np.isin(truth, pair)
            shares.append(np.mean((gaps > 0)[third] == (labels[third, 0] == pair[1])))
        return np.mean(shares)

    assert max(FULL, key=lambda other: agreement(FULL[other])) == name
