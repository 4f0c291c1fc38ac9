"""Scores do not depend on how the classes are coded."""

import numpy as np
import pandas as pd
import pytest
import torch

from companion import RatioBounds
from companion.metrics import scorecard, wilson_interval

BOUNDS = RatioBounds.from_log_densities(np.log([[8, 1, 1], [1, 8, 1], [1, 1, 8], [1, 1, 8]]))
TRUTH = np.array([0, 1, 2, 0])
EVEN = np.full(3, 1 / 3)


@pytest.mark.parametrize(
    ("classes", "names"),
    [
        (TRUTH.astype(float), None),
        (torch.tensor(TRUTH), None),
        ([7, 2, 1, 7], (7, 2, 1)),
        ([2, 0, 1, 2], torch.tensor([2, 0, 1])),
        (pd.Series(list("abca"), dtype="category"), np.array(list("abc"), dtype=object)),
    ],
)
def test_any_coding_gives_the_same_scores(classes, names):
    found = scorecard(BOUNDS, classes, EVEN, names)
    assert found == scorecard(BOUNDS, TRUTH, EVEN) and found["accuracy"] == 0.75


@pytest.mark.parametrize(
    ("classes", "names", "cause"),
    [
        ([1, 2, 7, 1], None, "from 0 to 2, but holds 7.*names="),
        ([-1, 0, 1, -1], None, "holds -1"),
        ([0, 0.5, 1, 2], None, "holds 0.5"),
        ([0, np.nan, 1, 2], None, "holds nan"),
        (list("abcd"), list("abc"), "'d', which is not among"),
        (list("abba"), list("abb"), "3 different classes"),
        (np.eye(3)[TRUTH], None, "one class for each point"),
        (TRUTH[:3], None, r"shape \(4,\)"),
    ],
)
def test_a_coding_that_cannot_be_read_is_refused(classes, names, cause):
    with pytest.raises(ValueError, match=cause):
        scorecard(BOUNDS, classes, EVEN, names)


@pytest.mark.parametrize("nudge", [-1e-13, 1e-13])
def test_a_tie_goes_to_the_earlier_class_whatever_the_rounding(nudge):
    tied = RatioBounds.from_log_densities([[0, nudge]])
    assert scorecard(tied, [0], [0.5, 0.5])["accuracy"] == 1


def test_a_level_in_percent_is_refused():
    with pytest.raises(ValueError, match="between 0 and 1"):
        wilson_interval(4, 9, level=95)
