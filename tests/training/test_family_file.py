"""A saved family gives the same labels, or says why it cannot."""

import datetime
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import torch
from numpy.testing import assert_array_equal
from torch import nn

from companion.training import Family, fit_family
from companion.training.methods import METHODS

SAMPLE = Path(__file__).parents[1] / "data/family-v1.npz"
Y = np.arange(60) % 3
FRAME = pd.DataFrame(np.random.default_rng(0).normal(3 * np.eye(3)[Y]), columns=["a", "b", "c"])
NEW = pd.DataFrame(np.random.default_rng(1).normal(1, 2, (2000, 3)), columns=["c", "a", "b"])


def make(n_outputs, hidden=4, activation=nn.Tanh):
    return nn.Sequential(nn.Linear(3, hidden), activation(), nn.Linear(hidden, n_outputs))


def fit(make=make, X=FRAME, y=Y, method="heads"):
    steps = 20 if "steps" in METHODS[method].options else None
    return fit_family(make, X, y, method=method, grid=[0.3, 0.7], steps=steps, seed=5)


@pytest.fixture
def path(tmp_path):
    return tmp_path / "model"


@pytest.mark.parametrize("method", METHODS)
def test_a_loaded_family_is_the_one_that_was_saved(method, path):
    family = fit(X=140 + 3 * FRAME, method=method)
    family.save(path)
    loaded = Family.load(path, make)
    assert list(path.parent.iterdir()) == [path] and loaded.record == family.record
    assert_array_equal(loaded.grid, family.grid)
    assert_array_equal(loaded.labels(140 + 3 * NEW), family.labels(140 + 3 * NEW))
    with np.load(path, allow_pickle=False) as file:
        assert file["format_version"] == 2 and all(file[name].dtype != object for name in file)


@pytest.mark.parametrize(
    "y", [pd.Series(["é", "b", "c"] * 20), ["x", "y"] * 30, Y > 0, Y / 2, pd.Series([1, "b"] * 30)]
)
def test_classes_of_any_plain_kind_come_back(y, path):
    family = fit(y=y, method="joint")
    family.save(path)
    assert_array_equal(Family.load(path, make).classes, family.classes, strict=True)


def test_other_classes_are_refused_with_advice_that_works(path):
    family = fit(y=[datetime.date(2020, 1, 1 + k) for k in Y], method="joint")
    with pytest.raises(ValueError, match=r"family.classes.astype\(str\)"):
        family.save(path)
    family.classes = family.classes.astype(str)
    family.save(path)
    assert Family.load(path, make).classes[0] == "2020-01-01"


class RandomCodes(nn.Module):
    """Takes whole numbers, has a lazy layer, and holds random numbers outside its state."""

    def __init__(self, n_outputs):
        super().__init__()
        self.words, self.head = nn.Embedding(20, 3), nn.LazyLinear(n_outputs)
        self.mixing = torch.randn(3, 3)

    def forward(self, x):
        return self.head((self.words(x) @ self.mixing).flatten(1))


def test_what_a_network_holds_besides_its_weights_comes_back_too(path):
    tokens = np.random.default_rng(0).integers(0, 20, (60, 2))
    family = fit(RandomCodes, tokens)
    family.save(path)
    assert_array_equal(Family.load(path, RandomCodes).labels(tokens), family.labels(tokens))


@pytest.mark.parametrize(
    ("other", "cause"),
    [
        (lambda n: make(n, hidden=5), "(?s)not make the network.*size mismatch"),
        (lambda n: make(n, activation=nn.ReLU), "same weights, but gives other outputs"),
        (lambda n: nn.Linear(7, n), r"fails on rows of shape \(3,\)"),
        (make(2), "must be a function"),
    ],
)
def test_another_network_is_refused(other, cause):
    with pytest.raises((ValueError, TypeError), match=cause):
        Family.load(SAMPLE, other)


def test_other_files_are_refused_by_name(path):
    damaged = bytearray(SAMPLE.read_bytes())
    damaged[len(damaged) // 2 :] = b""
    for content in (damaged, b"text", SAMPLE.with_name("labels-v1.npz").read_bytes()):
        path.write_bytes(content)
        with pytest.raises(ValueError, match="model is not a saved family"):
            Family.load(path, make)
    np.savez(path, format_version=99)
    with pytest.raises(ValueError, match="version 99.*upgrade"):
        Family.load(path.with_suffix(".npz"), make)


def test_a_version_1_family_opens():
    family = Family.load(SAMPLE, make)
    centres = pd.DataFrame(3 * np.eye(3), columns=["c", "b", "a"])
    posterior = family.ratio_bounds(centres).posterior(np.full(3, 1 / 3))
    assert family.classes[posterior.argmax(axis=1)].tolist() == ["well", "mild", "ill"]


@pytest.mark.parametrize("version", [1, 2])
def test_a_stored_family_gives_the_labels_that_it_gave_when_it_was_saved(version):
    family = Family.load(SAMPLE.with_name(f"family-v{version}.npz"), make)
    with np.load(SAMPLE.with_name("family-labels.npz")) as recorded:
        assert_array_equal(family.labels(NEW[:100]), recorded[f"v{version}"])
