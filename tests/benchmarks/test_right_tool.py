"""The stored comparisons are what their scripts make, and their checks mean what they say."""

import json
import sys
from pathlib import Path

import nbformat
import numpy as np
import pandas as pd
import pytest
import torch
from scipy.optimize import approx_fprime
from sklearn.preprocessing import add_dummy_feature

from companion.grid import uniform_grid
from companion.training.losses import class_weights, homotopy_loss

sys.path.insert(0, str(Path(__file__).parents[2] / "benchmarks"))
import right_tool_consistency as consistency
import right_tool_lines as lines
import right_tool_posteriors as posteriors
import right_tool_tables as tables


def stored_results(name):
    return json.loads((posteriors.STORED / f"{name}.json").read_text())["results"]


def test_the_lines_are_fitted_by_the_papers_loss():
    sample = posteriors.draw(posteriors.fan, seed=0)
    line = np.array([2.5, 0.1])
    margins = torch.tensor(lines.margins(line, sample.X))
    logits = torch.stack([margins, torch.zeros_like(margins)], dim=1)
    y = torch.tensor(sample.y)
    weights = class_weights(y, torch.tensor([0.3, 0.7], dtype=torch.float64))
    packaged = homotopy_loss(logits, y, weights, 0.4).item()
    assert lines.homotopy_loss(line, sample.X, sample.y == 0, 0.3, 0.4) == pytest.approx(packaged)


def test_the_sigmoid_loss_returns_its_own_gradient():
    sample = posteriors.draw(posteriors.noisy_fan, seed=0)
    given = add_dummy_feature(sample.X), sample.y == 0, 0.3, 0.2
    line = np.random.default_rng(0).normal(size=11)
    numerical = approx_fprime(line, lambda at: lines.sigmoid_loss(at, *given)[0])
    np.testing.assert_allclose(lines.sigmoid_loss(line, *given)[1], numerical, atol=1e-6)


@pytest.fixture(scope="module")
def chapter():
    """The names that the chapter's imports and its cell with the curve of lines define."""
    path = Path(__file__).parents[2] / "notebooks/right_tool.ipynb"
    cells = [cell for cell in nbformat.read(path, as_version=4).cells if cell.cell_type == "code"]
    (curve,) = [cell for cell in cells if "curve-of-lines" in cell.metadata.get("tags", [])]
    imports = cells[1].source.partition("\ncheck_parameters(")[0]
    names = {}
    exec(f"{imports}\n{curve.source}", names)
    return names


@pytest.fixture(scope="module")
def uneven():
    """Rows of the noisy fan, of which a fifth are of the second class, and new points."""
    sample = posteriors.draw(posteriors.noisy_fan, seed=0)
    return sample.X[:1250], sample.y[:1250] == 0, sample.new


def test_the_chapters_curve_is_the_one_that_was_measured_in_any_units(chapter, uneven):
    X, first, new = uneven

    def as_table(rows):
        return (
            pd.DataFrame(rows * np.logspace(-3, 3, 10) + 7).assign(constant=1).rename(columns=str)
        )

    grid = uniform_grid()
    measured = lines.posterior_of_lines(lines.curve_of_lines(X, first, 1e-3)(grid), grid, new)
    printed = chapter["curve_of_lines"](as_table(X), pd.Series(first), 1e-3)
    assert np.abs(chapter["posterior_of_curve"](printed, as_table(new)) - measured).mean() < 0.001


def test_a_large_ridge_gives_logistic_regression_back(uneven):
    by_curve = tables.by_curve(*uneven, ridge=1e4, C=1)
    np.testing.assert_allclose(by_curve, tables.by_logistic(*uneven, C=1), atol=0.007)


def test_the_brier_loss_of_the_count_is_the_weighted_error_averaged_over_prevalence(uneven):
    X, first, _ = uneven
    posterior = tables.by_logistic(X, first, X, C=1)
    q = (np.arange(1000) + 0.5) / 1000
    says_first = posterior[:, None] > 1 - q
    errors = q * (~says_first[first]).mean(axis=0) + (1 - q) * says_first[~first].mean(axis=0)
    assert errors.mean() == pytest.approx(tables.brier(posterior, first), abs=1e-4)


def test_the_real_tables_include_none_that_is_held_out():
    tried = {result["table"] for result in stored_results("tables")}
    assert tried == set(tables.peers_data.DEVELOPMENT)


@pytest.mark.parametrize("name", posteriors.COMPARISONS)
def test_every_method_is_stored_with_a_setting_that_it_could_choose(name):
    methods = posteriors.COMPARISONS[name].methods
    for method, result in zip(methods, stored_results(name), strict=True):
        assert result["method"] == method.name
        assert result["setting"].keys() == method.choices.keys()
        assert all(value in method.choices[key] for key, value in result["setting"].items())


@pytest.mark.parametrize(
    ("name", "method_name"),
    [
        ("wave", "Platt, tuned SVM"),
        ("wave", "Votes, default SVM"),
        ("fan", "Switching, homotopy loss"),
        ("fan", "Kernel logistic"),
        ("noisy_fan", "Switching, smooth curve"),
        ("bent_fan", "Switching, sigmoid loss"),
    ],
)
def test_a_stored_error_comes_back(name, method_name):
    comparison = posteriors.COMPARISONS[name]
    (method,) = [method for method in comparison.methods if method.name == method_name]
    (stored,) = [result for result in stored_results(name) if result["method"] == method_name]
    again = posteriors.score(method, stored["setting"], [posteriors.draw(comparison.problem, 0)])
    assert again.rms_errors[0] == pytest.approx(stored["rms_errors"][0], abs=0.002)


def test_the_calibration_tests_pass_true_posteriors_and_fail_overconfident_ones():
    rng = np.random.default_rng(0)
    truth = rng.dirichlet(np.ones(3), size=1000)
    classes = rng.multinomial(1, truth).argmax(axis=1)
    overconfident = truth**2 / (truth**2).sum(axis=1, keepdims=True)
    assert (consistency.calibration_p_values(truth, classes, rng) > 0.05).all()
    assert (consistency.calibration_p_values(overconfident, classes, rng) <= 0.01).all()
    assert consistency.better_model_p_value(overconfident, truth, classes) < 0.01
    assert consistency.better_model_p_value(truth, overconfident, classes) > 0.99
