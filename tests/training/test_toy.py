import json
import math
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
import torch
from scipy.special import expit

from companion.grid import uniform_grid
from companion.training import toy, toy_study

GRID = uniform_grid(9)


def test_rounding_barely_changes_the_gaussian_switch_point():
    np.testing.assert_allclose(toy.PROBABILITIES.sum(axis=1), 1)
    np.testing.assert_allclose(toy.TRUTH, expit(2 * toy.READINGS), atol=2e-4)


def test_printed_rule_matches_a_plain_transcription_on_the_samples_themselves():
    runs, grid, rate = toy.Runs([3], 20), [0.3, 0.6], 5.0
    counts = np.rint(20 * runs.frequencies[0]).astype(int)
    samples = [torch.tensor(np.repeat(toy.READINGS, count)) for count in counts]
    weights = [part[0, 0].double().requires_grad_() for part in runs._initial]

    def logits(x):
        return weights[2] @ torch.tanh(weights[0] * x + weights[1]) + weights[3]

    def eq_45e(q, sigma):
        def g(x):
            return (torch.tanh((x - 0.5) / sigma) + 1) / 2

        total = 0
        for k, share in enumerate([q, 1 - q]):
            y = logits(samples[k]).softmax(dim=0)
            inner = sum(g((1 - torch.tanh((y[k] - y[m]) / sigma)) / 2) for m in (0, 1))
            total = total + share * g(inner).mean()
        return total

    def eq_50():
        return -sum(logits(samples[k]).log_softmax(dim=0)[k].mean() for k in (0, 1)) / 2

    def argmin(loss, step):
        for _ in range(15):
            for weight, slope in zip(weights, torch.autograd.grad(loss(), weights), strict=True):
                weight.data -= step * slope

    argmin(lambda: eq_45e(grid[0], 1) + eq_50(), 0.01)
    expected = []
    for q in grid:
        for sigma in 2, 4:
            argmin(lambda q=q, sigma=sigma: eq_45e(q, sigma), rate)
        first, second = logits(torch.tensor(toy.READINGS)).detach().numpy()
        expected.append(first - second)
    found = toy.Homotopy(learning_rate=rate)(runs, grid)[0]
    np.testing.assert_allclose(found, expected, atol=1e-5)
    assert np.abs(found[1] - found[0]).max() > 0.05


def test_a_batch_of_runs_equals_the_runs_alone():
    rule = toy.Homotopy(steps=3, learning_rate=[0.5, 5.0])
    together = rule(toy.Runs([0, 1], [50, math.inf]), GRID)
    alone = replace(rule, learning_rate=5.0)(toy.Runs([1], math.inf), GRID)
    np.testing.assert_allclose(together[1:], alone, atol=1e-5)


def test_a_restart_does_not_depend_on_the_other_prevalences():
    rule, runs = toy.Homotopy(learning_rate=1.0, restart=True), toy.Runs([0], 100)
    both, skipping = rule(runs, [0.1, 0.4, 0.8]), rule(runs, [0.1, 0.8])
    np.testing.assert_allclose(both[:, 2], skipping[:, 1], atol=1e-5)


def test_the_bayes_classifier_errs_by_at_most_half_a_bin():
    middle, wavers = toy.switch_points(toy.exact_margins(GRID), GRID)
    assert np.abs(middle - toy.TRUTH).max() <= 0.05 + 1e-12
    assert not wavers.any()


def test_a_label_that_runs_backwards_is_scored_as_knowing_nothing():
    margins = np.ones((1, 2, 161)) * [[1], [-1]]
    middle, wavers = toy.switch_points(margins, [0.25, 0.75])
    assert (middle == 0.5).all() and wavers.all()


@pytest.mark.parametrize("name", ["repaired", "weighted cross-entropy", "logit shift"])
def test_sound_rules_reach_the_floor_of_the_grid_with_unlimited_data(name):
    floor = toy.errors(toy.exact_margins(GRID), GRID)[0]
    error, wavering = toy.errors(toy_study.RULES[name](toy.Runs([0], math.inf), GRID), GRID)
    assert error < floor + 0.003 and wavering == 0


def test_stored_study_is_reproduced():
    table = toy_study.load().table.query("experiment == 'grid'")
    assert table.query("grid == 99").groupby("rule")["error"].mean().min() < 0.02
    for name, rule in toy_study.RULES.items():
        stored = table[(table["rule"] == name) & (table["grid"] == 9)].head(2)
        error, _ = toy.errors(rule(toy.Runs(stored["seed"].tolist(), 1000), GRID), GRID)
        np.testing.assert_allclose(error, stored["error"], atol=0.003)


def test_a_study_labels_its_rows_rightly_and_survives_saving(tmp_path, monkeypatch):
    monkeypatch.setattr(toy_study, "RULES", {"shift": toy.logit_shift})
    monkeypatch.setattr(toy_study, "RELAPSES", {"none": toy_study.PRINTED})
    monkeypatch.setattr(toy_study, "CHANGES", {"step 10": toy.Homotopy(learning_rate=10.0)})
    study = toy_study.run(
        [4, 5], "remake", size=50, grid=3, sizes=[50, math.inf], grids=[3], rates=[0.01, 10]
    )

    def error(query):
        return study.table.query(query).set_index("seed")["error"][[4, 5]].to_numpy()

    for one, other in [
        ("experiment == 'size' and size == 50", "experiment == 'grid'"),
        ("rule == '1, 2, 4' and rate == 10", "experiment == 'change'"),
        ("rule == '1, 2, 4' and rate == 0.01", "experiment == 'relapse'"),
    ]:
        np.testing.assert_allclose(error(one), error(other))
    study.save(tmp_path / "study.npz")
    loaded = toy_study.load(tmp_path / "study.npz")
    pd.testing.assert_frame_equal(loaded.table, study.table)
    assert loaded.about == study.about
    assert {"command", "seeds", "versions", "hardware", "cpu_seconds"} <= set(loaded.about)


def test_foreign_damaged_and_newer_files_are_refused(tmp_path):
    (tmp_path / "text.npz").write_text("not an archive")
    np.savez(tmp_path / "newer.npz", about=json.dumps({"format": 2}))
    stored = toy_study.STORED.read_bytes()
    (tmp_path / "damaged.npz").write_bytes(stored[:80] + bytes(8) + stored[88:])
    for name in "text.npz", "damaged.npz":
        with pytest.raises(ValueError, match="not a saved study"):
            toy_study.load(tmp_path / name)
    with pytest.raises(ValueError, match="format version 2"):
        toy_study.load(tmp_path / "newer.npz")


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda: toy.Runs([], 10), "seeds"),
        (lambda: toy.Runs([0], 2.5), "whole number"),
        (lambda: toy.Homotopy(start="warm"), "start"),
        (lambda: toy.Homotopy(sigmas=()), "sigmas"),
        (lambda: toy.Homotopy(learning_rate=-1), "negative"),
        (lambda: toy.Homotopy(learning_rate=[1, 2])(toy.Runs([0], 5), GRID), "each run"),
        (lambda: toy.errors(np.full((1, 9, 161), np.nan), GRID), "diverged"),
    ],
)
def test_bad_input_names_its_cause(call, cause):
    with pytest.raises(ValueError, match=cause):
        call()
