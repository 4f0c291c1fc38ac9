"""The MNIST tables, on cases whose counts are known."""

from dataclasses import replace

import matplotlib.pyplot as plt
import numpy as np
import pytest
import torch

from companion import RatioBounds
from companion.mnist import tables
from companion.mnist.data import load_test
from companion.mnist.figures import gallery
from companion.mnist.runs import Settings, stored_runs

EVEN = np.full(3, 1 / 3)
#: Densities whose largest share is Z, then how many such points have class 0, and how many class 1.
WORKED = [
    ((0.45, 0.30, 0.25), 1, 2),
    ((0.55, 0.40, 0.05), 2, 2),
    ((0.30, 0.65, 0.05), 2, 3),
    ((0.85, 0.10, 0.05), 5, 1),
    ((0.95, 0.03, 0.02), 6, 1),
    ((0.005, 0.99, 0.005), 1, 19_999),
]


def worked_case():
    """The points above, and two at which R_01 = R_12 = 1/9 but R_02 = 1, one of each class."""
    densities = np.repeat([p for p, *_ in WORKED], [a + b for _, a, b in WORKED], axis=0)
    classes = np.concatenate([[0] * a + [1] * b for _, a, b in WORKED] + [[0, 1]])
    torn = RatioBounds.from_log_ratios(np.log([[1 / 9] * 2, [1] * 2, [1 / 9] * 2]))
    bounds = RatioBounds.concatenate([RatioBounds.from_log_densities(np.log(densities)), torn])
    return bounds, classes


def test_table_2_of_a_worked_case():
    table = tables.table_2(*worked_case(), EVEN)
    assert list(table.itertuples(name=None)) == [
        ("Inconsistent", 2, 1, "50.00 (9.45 to 90.55)"),
        ("Z < 0.5", 3, 1, "33.33 (6.14 to 79.24)"),
        ("0.5 ≤ Z < 0.6", 4, 2, "50.00 (15.00 to 85.00)"),
        ("0.6 ≤ Z < 0.7", 5, 3, "60.00 (23.07 to 88.24)"),
        ("0.7 ≤ Z < 0.8", 0, 0, "–"),
        ("0.8 ≤ Z < 0.9", 6, 5, "83.33 (43.64 to 97.00)"),
        ("0.9 ≤ Z < 0.98", 7, 6, "85.71 (48.68 to 97.44)"),
        ("Z ≥ 0.98", 20_000, 19_999, "100.00 (99.97 to 100.00)"),
        ("All consistent", 20_025, 20_016, "99.96 (99.91 to 99.98)"),
        ("All", 20_027, 20_017, "99.95 (99.90 to 99.98)"),
    ]
    assert list(table) == ["samples", "correct", "% correct (95% interval)"]


def test_table_2_follows_the_prevalence():
    # At (0.1, 0.8, 0.1) the posterior is (0.055, 0.32, 0.005) / 0.38: class 1, with Z = 0.842.
    bounds = RatioBounds.from_log_densities(np.log([[0.55, 0.40, 0.05]]))
    table = tables.table_2(bounds, np.array([1]), np.array([0.1, 0.8, 0.1]))
    assert table.correct["0.8 ≤ Z < 0.9"] == table.correct["All"] == 1


def test_z_is_the_vertex_mean_at_three_classes_and_the_middle_at_two():
    # R_01 in [1, 3] gives Z from 1/2 to 3/4.
    two = RatioBounds([[[1, 1], [1, 1]]], [[[1, 3], [1, 1]]])
    np.testing.assert_allclose(tables.pointwise_accuracy(two, np.array([0.5, 0.5])), [0.625])
    # R_01 and R_12 in [2, 4], with R_02 left free: four corners P = (1, a, a b).
    three = RatioBounds([[[1, 2, 1], [1, 1, 2], [1, 1, 1]]], [[[1, 4, 99], [1, 1, 4], [1, 1, 1]]])
    corners = [a * b / (1 + a + a * b) for a in (2, 4) for b in (2, 4)]
    np.testing.assert_allclose(tables.pointwise_accuracy(three, EVEN), [np.mean(corners)])


@pytest.mark.parametrize(
    ("split", "counts", "percentages"),
    [
        (
            "train",
            "0 of 95, not listed, 0 of 2, 7 of 11, 0 of 0, 50 of 53, 336 of 340, 18424 of 18464, "
            "18817 of 18870, 18817 of 18965",
            "0.00 – 0.00 63.64 – 94.34 98.82 99.78 99.72 99.22",
        ),
        (
            "test",
            "0 of 0, not listed, 1 of 6, 1 of 2, 0 of 0, 15 of 17, 43 of 56, 3114 of 3114, "
            "3174 of 3195, 3174 of 3195",
            "– – 16.67 50.00 – 88.24 76.79 100.00 99.34 99.34",
        ),
    ],
)
def test_the_papers_table_2_is_shown_whole(split, counts, percentages):
    table = tables.table_2(*worked_case(), EVEN, split)
    assert table["paper"].tolist() == counts.split(", ")
    assert table["paper, % correct"].tolist() == percentages.split()
    assert tables.paper_table_2(split)[1] == (0, 0)


def test_table_1_of_a_stored_run_is_the_papers():
    table = tables.table_1(stored_runs("heads-0")["heads-0"])
    assert table.index.name == "digit" and table.index.tolist() == [1, 2, 7]
    assert table.to_dict("list") == {
        "train": [6742, 5958, 6265],
        "train share": [0.3555, 0.3142, 0.3303],
        "train, paper": [6742, 5958, 6265],
        "test": [1135, 1032, 1028],
        "test share": [0.3552, 0.3230, 0.3218],
        "test, paper": [1135, 1032, 1028],
    }


def test_table_1_leaves_out_what_is_not_known():
    run = stored_runs("hard-358")["hard-358"]
    run = replace(run, classes={"train": np.array([], int), "test": np.array([0, 0, 0, 1])})
    assert tables.table_1(run).to_dict("list") == {"test": [3, 1, 0], "test share": [0.75, 0.25, 0]}


def test_every_stored_run_knows_its_training_images():
    assert all(tables.table_1(run)["train"].min() >= 12 for run in stored_runs().values())


def test_a_sweep_is_gathered_into_one_table(tmp_path):
    run = stored_runs("heads-0")["heads-0"]
    wrong = run.classes | {"test": (run.classes["test"] + 1) % 3}
    run.save(tmp_path / "b/labels.npz")
    replace(run, settings=Settings(seed=4), classes=wrong).save(tmp_path / "a/deep/labels.npz")
    (tmp_path / "c/unfinished-0").mkdir(parents=True)
    with pytest.warns(UserWarning, match="c holds an unfinished run"):
        table = tables.gather(tmp_path)
    assert table.index.name == "run" and table.seed.to_dict() == {"a/deep": 4, "b": 0}
    assert table.accuracy["a/deep"] < 0.01 and table.accuracy["b"] > 0.99
    assert set(table.digits) == {"1,2,7"} and set(table.seconds) == {run.record["seconds"]}
    with pytest.raises(FileNotFoundError, match="no labels.npz"):
        tables.gather(tmp_path / "nothing")


@pytest.mark.parametrize("names", [(1, 2, 7), ("well", "ill", "immune"), (2, 0, 1)])
def test_table_2_is_the_same_however_the_classes_are_coded(names):
    bounds, classes = worked_case()
    coded = tables.table_2(bounds, np.array(names)[classes], EVEN, names=names)
    assert coded.equals(tables.table_2(bounds, classes, EVEN))


def test_table_2_refuses_digits_as_indices_and_takes_a_tensor():
    bounds, classes = worked_case()
    with pytest.raises(ValueError, match="indices from 0 to 2, but holds 7.*names="):
        tables.table_2(bounds, np.array([1, 7, 2])[classes], EVEN)
    assert tables.table_2(bounds, torch.tensor(classes), EVEN).correct["All"] == 20_017


def test_a_gallery_draws_the_same_on_any_scale():
    pixels = load_test().pixels[:2]
    drawn = []
    for images in (pixels, pixels / 255, torch.tensor(pixels)[:, None] / 255):
        image = gallery(images, ["a", "b"]).axes[0].images[0]
        drawn.append(image.norm(image.get_array()))
        plt.close()
    np.testing.assert_allclose(drawn, [pixels[0] / 255] * 3, atol=1e-6)
