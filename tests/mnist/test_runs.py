import shlex
from contextlib import suppress
from dataclasses import replace
from itertools import product

import numpy as np
import pytest
import torch
from numpy.testing import assert_array_equal

from companion.metrics import calibration_error, reliability, wilson_interval
from companion.mnist import experiment
from companion.mnist.readings import chosen_reading, printed_reading
from companion.mnist.runs import Run, stored_runs
from companion.mnist.settings import GRIDS, Settings
from companion.training import algorithm1, checkpoints, compiled, fitting, workers
from companion.training.checkpoints import Checkpoints, Paused

SMALL = Settings(subsample=12, unseen=5)


@pytest.fixture(autouse=True)
def fits(monkeypatch):
    """Shorten every fit, keep them in this process, and count them."""
    calls = []
    monkeypatch.setattr(fitting, "steps_for", lambda n_images: calls.append(n_images) or 3)
    monkeypatch.setattr(workers, "count_workers", lambda n_jobs, n_tasks: 1)
    return calls


def test_run_writes_the_documented_file_and_is_not_trained_twice(tmp_path, fits):
    run = experiment.train(SMALL, "cpu", out=tmp_path)
    assert [path.name for path in tmp_path.iterdir()] == ["labels.npz"]
    with np.load(tmp_path / "labels.npz") as file:
        assert file["train"].shape == (3, 36, 99) and file["test"].shape == (3, 3195, 99)
        assert [np.unique(pair).tolist() for pair in file["test"]] == [[0, 1], [0, 2], [1, 2]]
        np.testing.assert_allclose(file["grid"], np.linspace(0.01, 0.99, 99))
    again = experiment.train(SMALL, "cpu", out=tmp_path)
    assert len(fits) == 3 and again.record == run.record and again.settings == SMALL
    assert_array_equal(again.labels["unseen"], run.labels["unseen"])


@pytest.mark.parametrize(
    ("change", "resumes"),
    [({}, True), ({"seed": 1}, False), ({"digits": (2, 1)}, False), ({"grid": "log-odds"}, False)],
)
def test_a_run_resumes_only_with_the_same_settings(tmp_path, fits, change, resumes):
    settings = replace(SMALL, digits=(1, 2))
    with pytest.raises(Paused):
        experiment.train(settings, "cpu", out=tmp_path, time_limit=0)
    run = experiment.train(replace(settings, **change), "cpu", out=tmp_path)
    assert run.record["resumed"] == resumes and len(fits) == (1 if resumes else 2)


def test_no_finished_run_is_lost_to_another(tmp_path):
    for seed in (0, 1, 2, 2):
        experiment.train(replace(SMALL, digits=(1, 2), seed=seed), "cpu", out=tmp_path)
    seeds = {path.name: Run.load(path).settings.seed for path in tmp_path.iterdir()}
    assert seeds == {"labels-earlier-1.npz": 0, "labels-earlier-2.npz": 1, "labels.npz": 2}


def test_one_damaged_byte_anywhere_is_noticed_or_harmless(tmp_path):
    saved, arrays = Checkpoints(tmp_path), {"a": np.arange(3000) % 7, "b": np.ones(3)}
    saved.save("x", arrays)
    content, noticed = (tmp_path / "x.npz").read_bytes(), 0
    for place, flip in product(range(len(content)), (8, 255)):
        damaged = bytearray(content)
        damaged[place] ^= flip
        (tmp_path / "x.npz").write_bytes(damaged)
        if (found := saved.load("x")) is None:
            noticed += 1
        else:
            np.testing.assert_equal({key: found[key] for key in arrays}, arrays)
    assert noticed > len(content) / 2


@pytest.mark.parametrize("name", ["pair-0-1.npz", "labels.npz"])
def test_a_damaged_file_is_trained_again(name, tmp_path, fits):
    settings = replace(SMALL, digits=(1, 2))
    with suppress(Paused):
        experiment.train(settings, "cpu", out=tmp_path, time_limit=0 if "pair" in name else 999)
    path = next(tmp_path.rglob(name))
    damaged = bytearray(path.read_bytes())
    damaged[len(damaged) // 2] ^= 255
    path.write_bytes(damaged)
    with pytest.raises(ValueError, match=f"{name} is not a run's labels file, or is damaged"):
        Run.load(path)
    experiment.train(settings, "cpu", out=tmp_path)
    assert len(fits) == 2 and Run.load(tmp_path / "labels.npz").settings == settings


@pytest.mark.parametrize("out", ["notes", "notes/run"])
def test_an_out_that_is_a_file_is_refused_and_kept(out, tmp_path):
    (tmp_path / "notes").write_text("mine")
    with pytest.raises(ValueError, match="out must be a folder, but .*notes is a file"):
        experiment.train(SMALL, "cpu", out=tmp_path / out)
    assert (tmp_path / "notes").read_text() == "mine"


def test_the_open_details_reach_the_network_and_the_steps(monkeypatch, tmp_path):
    calls, details = [], {"momentum": 0.9, "normalisation": "batch", "channels": 1}
    details |= {"initial_steps": 7, "learning_rate": 0.02, "batch_size": 5}
    monkeypatch.setitem(GRIDS, "paper", np.array([0.5]))
    monkeypatch.setattr(algorithm1, "descend", lambda *arguments: calls.append(arguments))
    settings = replace(SMALL, digits=(1, 2), method="printed", weights="glorot", **details)
    experiment.train(settings, "cpu", out=tmp_path)
    _, losses, steps, rate, momentum = calls[0]
    assert (steps, rate, losses.args[4]) == (7, 0.02, 5)
    convolution, norm, *_ = losses.args[0]
    assert momentum == 0.9 and isinstance(norm, torch.nn.BatchNorm2d)
    assert (
        convolution.bias.tolist() == [0] and Run.load(tmp_path / "labels.npz").settings == settings
    )


def test_the_schedule_of_sigma_reaches_the_steps_and_the_command(monkeypatch, tmp_path):
    stages = []
    monkeypatch.setitem(GRIDS, "paper", np.array([0.4, 0.6]))
    monkeypatch.setattr(algorithm1, "descend", lambda _, losses, *__: stages.append(losses.args[3]))
    settings = replace(SMALL, digits=(1, 2), method="printed", sigmas="1, 1/2, 1/4")
    run = experiment.train(settings, "cpu", out=tmp_path)
    assert [stage.sigma for stage in stages] == [1, 0.5, 0.25, 0.5, 0.25]
    assert "-r sigmas 1,0.5,0.25" in run.record["command"]
    assert Run.load(tmp_path / "labels.npz").settings.sigmas == (1, 0.5, 0.25)


@pytest.mark.parametrize("sigmas", ["1", "1,0", "1,-2", "1,1/0", "1,nan", "1;2", 2, None])
def test_a_bad_schedule_is_refused_by_name(sigmas):
    with pytest.raises(ValueError, match="sigmas.*two or more positive numbers"):
        Settings(method="printed", sigmas=sigmas)


def test_without_a_compiler_it_says_so_and_trains_with_torch(monkeypatch, tmp_path):
    monkeypatch.setitem(GRIDS, "paper", np.array([0.5]))
    monkeypatch.setattr(compiled, "library", compiled.library.__wrapped__)
    monkeypatch.setenv("CC", "no-such-compiler")
    settings = replace(SMALL, digits=(1, 2), method="printed", normalisation="batch")
    with pytest.warns(UserWarning, match="no C compiler called no-such-compiler"):
        run = experiment.train(settings, "cpu", out=tmp_path)
    assert run.record["compiled"] is False
    assert (run.labels["train"][0, :, 0] == run.classes["train"]).mean() > 0.9


def test_the_command_names_the_folder_of_images(monkeypatch):
    monkeypatch.setattr(experiment, "load_images", lambda settings, mnist_dir: None)
    monkeypatch.setattr(experiment, "train_on", lambda *arguments: arguments[-1])
    words = shlex.split(experiment.train(SMALL, mnist_dir="my images"))
    assert words[-6:-3] == ["-r", "mnist_dir", "my images"]


def test_a_detail_that_the_method_would_ignore_is_refused():
    with pytest.raises(ValueError, match="momentum is for method printed, not repaired"):
        Settings(method="repaired", momentum=0.9)
    with pytest.raises(ValueError, match="channels is for method printed or repaired, not heads"):
        Settings(channels=8)
    with pytest.raises(ValueError, match="sigmas is for method printed, not heads"):
        Settings(sigmas=(4, 2, 1))


def test_the_fingerprint_follows_the_training_code_but_not_the_toy(tmp_path, monkeypatch):
    monkeypatch.setattr(checkpoints, "__file__", str(tmp_path / "checkpoints.py"))
    digests = [checkpoints.fingerprint("")]
    for name in ("toy.py", "toy_study.py", "fitting.py"):
        (tmp_path / name).write_text("changed")
        digests.append(checkpoints.fingerprint(""))
    assert digests[0] == digests[2] != digests[3]


def test_other_files_are_refused_by_name(tmp_path):
    np.savez(tmp_path / "new.npz", format_version=99)
    with pytest.raises(ValueError, match="version 99.*upgrade"):
        Run.load(tmp_path / "new.npz")
    (tmp_path / "text.npz").write_text("labels")
    with pytest.raises(ValueError, match="text.npz is not a run"):
        Run.load(tmp_path / "text.npz")


def test_stored_runs_say_how_to_remake_them():
    runs = stored_runs()
    assert {"ten-digits", "paper-full", "repaired-0"} <= set(runs)
    for name, run in runs.items():
        if name == "paper-full":
            assert run.record["command"] == "python benchmarks/algorithm1.py run"
            assert run.settings == printed_reading()
        elif not name.startswith("gpu-"):
            assert run.record["command"] == run.settings.command()
        assert {"versions", "hardware", "seconds"} <= set(run.record)


def test_three_seeds_of_the_chosen_reading_are_stored_at_full_size():
    runs = stored_runs("chosen-*")
    assert list(runs) == ["chosen-0", "chosen-1", "chosen-2"]
    for seed, run in enumerate(runs.values()):
        assert run.settings == replace(chosen_reading(), seed=seed)
        assert run.labels["train"].shape == (3, 18965, 99)


def test_wilson_interval_equals_scipys():
    from scipy.stats import binomtest

    for k, n in [(0, 5), (43, 56), (9, 9)]:
        expected = binomtest(k, n).proportion_ci(method="wilson")
        np.testing.assert_allclose(wilson_interval(k, n), expected, atol=1e-12)


def test_calibrated_confidence_has_little_calibration_error():
    rng = np.random.default_rng(0)
    confidence = rng.uniform(0.4, 1, 20_000)
    correct = rng.random(20_000) < confidence
    assert reliability(confidence, correct)["count"].sum() == 20_000
    assert calibration_error(confidence, correct) < 0.015
    assert calibration_error(np.sqrt(confidence), correct) > 0.1
