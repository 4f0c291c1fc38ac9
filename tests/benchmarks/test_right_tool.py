"""The stored comparisons are what their scripts make, and their checks mean what they say."""

import json
import sys
from pathlib import Path

import numpy as np
import pytest
import torch

from companion.training.losses import class_weights, homotopy_loss

sys.path.insert(0, str(Path(__file__).parents[2] / "benchmarks"))
import right_tool_consistency as consistency
import right_tool_posteriors as posteriors


def stored_results(name):
    return json.loads((posteriors.STORED / f"{name}.json").read_text())["results"]


def test_the_lines_are_fitted_by_the_papers_loss():
    sample = posteriors.draw(posteriors.fan, seed=0)
    line = np.array([2.5, 0.1])
    margins = torch.tensor(posteriors.margins(line, sample.X))
    logits = torch.stack([margins, torch.zeros_like(margins)], dim=1)
    y = torch.tensor(sample.y)
    weights = class_weights(y, torch.tensor([0.3, 0.7], dtype=torch.float64))
    packaged = homotopy_loss(logits, y, weights, 0.4).item()
    assert posteriors.homotopy_loss(line, sample.X, sample.y, 0.3, 0.4) == pytest.approx(packaged)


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
