"""What an earlier release stored still opens. Rules and families have tests of their own."""

from pathlib import Path

from companion.mnist.runs import Run, Settings
from companion.training import toy_study

SAMPLES = Path(__file__).parent / "data"


def test_version_1_labels_open():
    run = Run.load(SAMPLES / "labels-v1.npz")
    assert run.settings == Settings(method="joint", subsample=12, unseen=5)
    assert [len(run.bounds(split)) for split in run.labels] == [36, 3195, 5]


def test_version_2_labels_open_with_sigma_as_printed():
    run = Run.load(SAMPLES / "labels-v2.npz")
    assert (run.settings.momentum, run.settings.sigmas) == (0.9, (1, 2, 4))
    assert [len(run.bounds(split)) for split in run.labels] == [75, 3195, 2000]


def test_a_version_1_study_opens():
    table = toy_study.load(SAMPLES / "truth-v1.npz").table
    assert table["experiment"].unique().tolist() == ["size", "grid", "rate", "change", "relapse"]


def test_version_3_labels_open_with_the_papers_steps():
    settings = Run.load(SAMPLES / "labels-v3.npz").settings
    assert settings.sigmas == (4, 2, 1)
    assert (settings.initial_steps, settings.learning_rate, settings.batch_size) == (15, None, None)
