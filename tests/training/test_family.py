"""`fit_family` on networks and data that are not the book's."""

import io
import os
import random
import subprocess
import sys
import threading
import time
from contextlib import nullcontext

import joblib
import numpy as np
import pandas as pd
import pytest
import torch
from numpy.testing import assert_array_equal
from torch import nn

from companion.training import Paused, fit_family, networks, workers
from companion.training.methods import METHODS

Y = np.arange(90) % 3
X = np.random.default_rng(0).normal(size=(90, 2, 5)) + 2 * np.eye(5)[Y][:, None]


def small(n_outputs):
    layers = [nn.Flatten(), nn.Linear(10, 8), nn.BatchNorm1d(8), nn.ReLU(), nn.Dropout(0.2)]
    return nn.Sequential(*layers, nn.Linear(8, n_outputs))


def fit(make=small, X=X, y=Y, method="heads", **options):
    defaults = {"grid": [0.3, 0.7], "steps": None if method == "printed" else 30, "progress": False}
    return fit_family(make, X, y, method=method, **defaults | options)


class Wrapped(nn.Module):
    def __init__(self, n_outputs, after):
        super().__init__()
        self.inner, self.after = small(n_outputs), after

    def forward(self, x):
        return self.after(self.inner(x))


def then(after):
    return lambda n_outputs: Wrapped(n_outputs, after)


def jitter(rows):
    return rows + 0.1 * torch.randn_like(rows)


def with_a_frozen_layer(n_outputs):
    network = Wrapped(n_outputs, lambda logits: logits)
    network.inner[1].requires_grad_(False)
    return network


@pytest.mark.parametrize("method", METHODS)
def test_an_interrupted_method_resumes_to_the_same_labels(method, tmp_path):
    data, pauses = {"X": X[Y < 2], "y": Y[Y < 2], "method": method}, 0
    for _ in range(5):
        try:
            family = fit(**data, checkpoints=tmp_path, time_limit=0)
            break
        except Paused:
            pauses += 1
    assert pauses == {"printed": 3, "repaired": 3}.get(method, 1) and family.record["resumed"]
    wide = np.random.default_rng(1).normal(size=(20_000, 2, 5))
    assert_array_equal(family.labels(wide), fit(**data).labels(wide))


@pytest.mark.parametrize(
    "change",
    [
        {"seed": 1},
        {"X": X + 1e-3},
        {"y": Y[::-1]},
        {"grid": [0.3, 0.8]},
        {"steps": 31},
        {"learning_rate": 0.001},
        {"batch_size": 64},
        {"augment": None},
        {"augment": lambda x: x + 0.101 * torch.randn_like(x)},
        {"augment": lambda x: x - 0.1 * torch.randn_like(x)},
        {"augment": lambda x: jitter(x).flip(2) if random.random() < 0.1 else jitter(x)},
        {"make": then(lambda logits: 2 * logits)},
        {"make": with_a_frozen_layer},
    ],
    ids=lambda change: next(iter(change)),
)
def test_checkpoints_are_reused_only_for_the_same_work(change, tmp_path):
    same = {"make": then(lambda logits: logits), "checkpoints": tmp_path, "method": "joint"}
    same |= {"augment": jitter, "steps": 3}
    resumed = [fit(**options).record["resumed"] for options in (same, same | change, same)]
    assert resumed == [False, False, True]


def test_a_checkpoint_is_recognised_in_spite_of_rounding(tmp_path):
    options = {"checkpoints": tmp_path, "method": "joint", "steps": 3, "time_limit": None}
    fit(then(lambda logits: logits), **options)
    assert fit(then(lambda logits: logits * (1 + 2e-6)), **options).record["resumed"]


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("noise", [np.random.rand, random.random], ids=["numpy", "python"])
def test_the_seed_covers_an_augmentation_that_draws_outside_torch(noise):
    first = fit(method="joint", grid=None, augment=lambda x: x * 2 * noise()).labels(X)
    noise()
    states = random.getstate(), np.random.get_state()  # noqa: NPY002
    again = fit(method="joint", grid=None, augment=lambda x: x * 2 * noise()).labels(X)
    assert_array_equal(first, again)
    np.testing.assert_equal((random.getstate(), np.random.get_state()), states)  # noqa: NPY002


def test_an_augmentation_with_its_own_generator_is_warned_of_and_cannot_checkpoint(tmp_path):
    rng = np.random.default_rng(0)
    with pytest.warns(UserWarning, match="generator of its own"):
        fit(method="joint", steps=2, augment=lambda x: x * rng.random())
    with pytest.raises(ValueError, match="could never be resumed"):
        fit(method="joint", steps=2, augment=lambda x: x * rng.random(), checkpoints=tmp_path)


def linear(n_outputs):
    return nn.Sequential(nn.Flatten(), nn.Linear(2, n_outputs))


TWO = np.arange(2000) % 2
#: The first column is a unit Gaussian at -1 or 1, and the second is noise.
UNITS = np.random.default_rng(0).normal(np.c_[2 * TWO - 1, 0 * TWO])
PROBES = np.array([[-0.5, 0], [0.5, 0]])


def assert_finds_the_posterior(family, probes):
    found = family.ratio_bounds(probes).posterior([0.5, 0.5])[:, 1]
    np.testing.assert_allclose(found, [0.27, 0.73], atol=0.04)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(
    ("unit", "zero"), [([0.04, 1], [7.4, 2]), ([3, 15], [140, 50]), ([1e-9, 0], [0, 5])]
)
def test_a_table_may_be_in_any_units(unit, zero):
    seen = []
    options = {"grid": None, "steps": 600, "augment": lambda rows: seen.append(rows) or rows}
    family = fit(linear, UNITS * unit + zero, TWO, **options)
    assert_finds_the_posterior(family, PROBES * unit + zero)
    assert seen[-1][:, 1].mean() == pytest.approx(zero[1], rel=0.2)  # augment sees the units


@pytest.mark.parametrize("scale", [lambda x: x / 100, lambda x: x / 2 + 37], ids=["small", "large"])
def test_other_unscaled_rows_are_refused_with_advice_that_works(scale):
    traces = scale(UNITS[:, None])
    with pytest.raises(ValueError, match=r"first layer is given values.*\(X - mean\) / deviation"):
        fit(linear, traces, TWO)
    mean, deviation = traces.mean(), traces.std()
    family = fit(linear, (traces - mean) / deviation, TWO, grid=None, steps=600)
    assert_finds_the_posterior(family, (scale(PROBES[:, None]) - mean) / deviation)


class ScalesItself(nn.Sequential):
    def forward(self, rows):
        return super().forward((rows - 140) / 3)


def test_a_network_that_scales_its_own_table_is_not_scaled_twice():
    options = {"make": lambda n: ScalesItself(*linear(n)), "X": 140 + 3 * UNITS, "y": TWO}
    with pytest.raises(ValueError, match="standardise=False"):
        fit(**options)
    family = fit(**options, standardise=False, grid=None, steps=600)
    assert_finds_the_posterior(family, 140 + 3 * PROBES)


class AlongTheRows(nn.Module):
    def __init__(self, n_outputs, last_weights=None):
        super().__init__()
        self.recurrent, self.last = nn.LSTM(5, 8), nn.Linear(8, n_outputs)
        if last_weights is not None:
            nn.init.constant_(self.last.weight, last_weights)

    def forward(self, rows):
        return self.last(self.recurrent(rows)[0][:, -1])


@pytest.mark.parametrize(
    "make",
    [
        AlongTheRows,
        lambda n: AlongTheRows(n, last_weights=0),
        then(lambda logits: logits + 1e-4 * logits.roll(1, dims=0)),
        then(lambda logits: logits + torch.arange(len(logits))[:, None]),
    ],
    ids=["recurrent", "hidden at first", "faintly", "by place"],
)
def test_a_network_that_mixes_rows_is_refused(make):
    with pytest.raises(ValueError, match="depends on the other rows.*batch_first"):
        fit(make, method="joint")


@pytest.mark.parametrize("method", ["heads", "printed"])
def test_a_network_that_squeezes_labels_any_number_of_rows(method, monkeypatch):
    monkeypatch.setattr(networks, "chunk_size", lambda X: 8)
    family = fit(then(torch.squeeze), X[Y < 2], Y[Y < 2], method)
    for count in (1, 9):
        assert_array_equal(family.labels(X[:count]), family.labels(X)[:, :count])


def test_a_callers_autocast_changes_nothing():
    labels = []
    for context in (nullcontext(), torch.autocast("cpu")):
        with context:
            labels.append(fit(method="joint", grid=None).labels(X))
    assert_array_equal(*labels)


def test_the_table_of_methods_loads_without_torch():
    program = "import sys, companion.training.methods; sys.exit('torch' in sys.modules)"
    subprocess.run([sys.executable, "-c", program], check=True)


@pytest.fixture(scope="module", params=["loky", "threading", "dask"])
def backend(request):
    if request.param != "dask":
        yield request.param
        return
    distributed = pytest.importorskip("distributed")
    options = {"threads_per_worker": 2, "host": "127.0.0.1", "dashboard_address": None}
    with distributed.LocalCluster(n_workers=1, **options) as cluster, distributed.Client(cluster):
        yield "dask"


def test_workers_train_on_one_thread_and_give_the_serial_labels(backend, tmp_path):
    def make(n_outputs):
        (tmp_path / f"{os.getpid()} {torch.get_num_threads()}").touch()
        return nn.Sequential(nn.Flatten(), nn.Linear(10, 8), nn.Dropout(), nn.Linear(8, n_outputs))

    options = {"method": "repaired", "grid": np.linspace(0.1, 0.9, 5)}
    expected = fit(make, **options).labels(X)
    with joblib.parallel_config(backend=backend):
        assert_array_equal(fit(make, **options, n_jobs=2).labels(X), expected)
    processes, threads = zip(*(path.name.split() for path in tmp_path.iterdir()), strict=True)
    assert set(threads) == {"1"} and (len(processes) > 1) == (backend != "threading")


def test_all_pairs_start_at_once_only_if_a_core_would_otherwise_idle(monkeypatch):
    monkeypatch.setattr(joblib, "effective_n_jobs", lambda n_jobs: 2 if n_jobs == -1 else n_jobs)
    asked = [(-1, 3), (-1, 45), (2, 3), (8, 3), (-1, 1), (None, 3)]
    assert [workers.count_workers(*case) for case in asked] == [3, 2, 2, 3, 1, None]


@pytest.mark.parametrize("method", ["heads", "printed", "repaired"])
def test_progress_moves_within_a_pair(method, monkeypatch):
    shares = []
    monkeypatch.setattr(workers, "progress_bar", lambda *_: nullcontext(shares.append))
    fit(X=X[Y < 2], y=Y[Y < 2], method=method, grid=np.linspace(0.1, 0.9, 5), progress=True)
    assert shares == sorted(shares) and len({share for share in shares if 0 < share < 1}) >= 4


@pytest.mark.parametrize("shown", [True, False])
def test_the_bar_shows_what_a_running_job_reports(shown, monkeypatch):
    screen = io.StringIO()
    monkeypatch.setattr(sys, "stderr", screen)

    def job(report):
        time.sleep(1.1 * shown)  # quicker work shows no bar
        report(0.4)
        return screen.getvalue()

    [seen] = workers.Workers(torch.device("cpu"), progress=shown).run("Work", [job])
    assert ("Work 1 of 1:  40%" in seen) == shown


def test_a_pair_ignores_the_other_classes():
    first, second = fit().labels(X), fit(X=np.where((Y == 2)[:, None, None], 0, X)).labels(X)
    assert_array_equal(first[0], second[0])
    assert (first[1:] != second[1:]).any()


def test_joint_method_is_consistent_even_when_untrained():
    bounds = fit(method="joint", steps=2, grid=None).ratio_bounds(X)
    assert bounds.consistent.all() and bounds.monotone.all() and bounds.width.max() < 0.011


def test_labels_of_any_kind_and_tensors_give_the_same_family():
    names, expected = np.array(["ant", "bee", "cat"]), fit().labels(X)
    assert [np.unique(pair).tolist() for pair in expected] == [[0, 1], [0, 2], [1, 2]]
    for y in (names[Y].tolist(), pd.Series(names[Y], dtype="category"), torch.tensor(10 * Y - 5)):
        family = fit(X=torch.tensor(X), y=y)
        assert family.classes.tolist() == sorted(set(np.asarray(y).tolist()))
        assert_array_equal(family.labels(X.tolist()), expected)


def test_the_advice_for_a_dataset_gives_the_same_family():
    dataset = torch.utils.data.TensorDataset(torch.tensor(X), torch.tensor(Y))
    rows, classes = torch.utils.data.default_collate(list(dataset))
    assert_array_equal(fit(X=rows, y=classes).labels(X), fit().labels(X))


FRAME = pd.DataFrame(X.reshape(90, 10), columns=list("abcdefghij"))


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("frame", [FRAME, pd.DataFrame(FRAME.to_numpy())], ids=["names", "numbers"])
def test_a_frames_columns_are_matched_by_name(frame):
    family = fit(X=frame)
    shuffled = frame[frame.columns[::-1]].assign(note="text")
    assert_array_equal(family.labels(shuffled), family.labels(frame))


def test_columns_that_cannot_be_matched_are_named():
    family = fit(X=FRAME)
    with pytest.raises(ValueError, match=r"lacks the columns \['c'\]"):
        family.labels(FRAME.rename(columns={"c": "C"}))
    with pytest.raises(ValueError, match="several columns are called 'b'"):
        family.labels(FRAME[["b", *FRAME]])
    for unnamed in (FRAME.to_numpy(), pd.DataFrame(FRAME.to_numpy())):
        with pytest.raises(ValueError, match=r"columns \['a', 'b'.*no names.*DataFrame"):
            family.labels(unnamed)


def test_a_later_change_to_make_network_changes_no_label():
    activation = [nn.ReLU]

    def make(n_outputs):
        return nn.Sequential(nn.Flatten(), nn.Linear(10, 8), activation[0](), nn.Linear(8, 2))

    family = fit(make)
    before = family.labels(X)
    activation[0] = nn.Tanh
    assert_array_equal(family.labels(X), before)


def test_another_pairs_use_of_a_shared_layer_is_not_taken_for_the_last_layer():
    network = nn.Sequential(nn.Linear(3, 3), nn.Linear(3, 2), nn.Identity())

    def meanwhile(*_):
        other = threading.Thread(target=network[0], args=[torch.ones(1, 3)])
        other.start()
        other.join()

    network[2].register_forward_hook(meanwhile)
    assert networks.last_linear_call(network, torch.ones(1, 3)).layer is network[1]


class Tokens(nn.Module):
    def __init__(self, n_outputs):
        super().__init__()
        self.words, self.memory = nn.Embedding(6, 4), nn.GRU(4, 40, batch_first=True)
        self.head = nn.LazyLinear(n_outputs)

    def forward(self, x):
        return self.head(self.memory(self.words(x))[0][:, -1]).log_softmax(dim=1)


@pytest.mark.parametrize("method", ["heads", "repaired"])
def test_a_recurrent_network_on_tokens_learns(method):
    y = np.arange(60) % 2
    tokens = np.random.default_rng(0).integers(0, 3, (60, 4)) + 3 * y[:, None]
    assert (y == fit(Tokens, tokens, y, method).labels(tokens)[0].T).all()


def test_a_fit_leaves_torch_and_the_data_as_it_found_them():
    def make(n_outputs):
        return nn.Sequential(nn.ReLU(inplace=True), small(n_outputs))

    rows, state = X.astype(np.float32), torch.get_rng_state()
    with torch.no_grad():
        fit(make, rows, method="printed").labels(rows)
    assert torch.equal(state, torch.get_rng_state()) and (rows == X.astype(np.float32)).all()


def spoil(array, value):
    array = array.astype(object if value is None else float)
    array[7] = value
    return array


SHARED = small(2)


@pytest.mark.filterwarnings("ignore:overflow")
@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"X": spoil(X, np.nan)}, "NaN or infinity in 1 of its rows, first in row 7"),
        ({"X": spoil(X, 1e300)}, "NaN or infinity"),
        ({"X": X.astype(complex)}, "real numbers"),
        ({"X": [[1, 2], [3]]}, "rectangular"),
        ({"X": X[:, :, :4]}, r"fails on rows of shape .*2, 4"),
        ({"y": spoil(Y, np.nan)}, "missing .* first in row 7"),
        ({"y": spoil(Y, None)}, "missing"),
        ({"y": ["a", "b", np.nan] * 30}, "missing"),
        ({"y": Y[1:]}, "each of X's 90 rows"),
        ({"y": 0 * Y}, "two or more classes"),
        ({"y": spoil(Y, 9)}, "has 1 of 9.0"),
        ({"make": SHARED}, "must be a function"),
        ({"make": lambda n: SHARED}, "fresh module"),
        ({"make": lambda n: None}, "torch module, not NoneType"),
        ({"make": lambda n: small(n).requires_grad_(False)}, "no trainable"),
        ({"make": lambda n: small(3)}, r"must give 2 outputs .* not \(16, 3\)"),
        ({"make": lambda n: small(2), "method": "joint"}, "must give 3 outputs"),
        ({"make": then(lambda logits: (logits, 0))}, "not tuple"),
        ({"make": then(torch.log)}, "outputs are NaN"),
        ({"make": then(torch.detach)}, "no gradient"),
        ({"make": then(nn.Softmax(1)), "method": "repaired"}, "ends in Softmax"),
        ({"make": then(lambda x: x - x.mean(0)), "method": "printed"}, "depends on the other rows"),
        ({"make": then(lambda logits: 2 * logits)}, "last layer nn.Linear"),
        ({"make": lambda n: nn.Sequential(nn.Conv1d(2, n, 5), nn.Flatten())}, "'repaired'"),
        ({"augment": lambda x: x[:, :1]}, "same shape"),
        ({"augment": lambda x: x / (len(x) < 99)}, "diverged"),
        ({"method": "best"}, "one of 'heads'"),
        ({"momentum": 0.9}, "momentum is for"),
        ({"initial_steps": 150}, "initial_steps is for method printed, not heads"),
        ({"method": "printed", "initial_steps": 0}, "initial_steps=0"),
        ({"batch_size": 1}, "batch_size=1"),
        ({"learning_rate": 0}, "learning_rate=0"),
        ({"method": "printed", "sigmas": [1]}, "sigmas=.* two or more"),
        ({"time_limit": "soon"}, "number of seconds"),
        ({"X": torch.utils.data.TensorDataset(torch.tensor(X))}, "not a TensorDataset.*collate"),
        ({"grid": [0.5, 0.2]}, "increasing"),
        ({"time_limit": 5}, "checkpoints"),
        ({"checkpoints": __file__}, "is a file"),
    ],
)
def test_bad_input_is_refused_with_its_cause(options, cause):
    with pytest.raises((ValueError, TypeError), match=cause):
        fit(**options)


def test_new_rows_are_checked_too():
    family = fit(then(lambda logits: logits * 1e3), method="joint")
    faults = {"in row 7": spoil(X, np.nan), "for row 7": spoil(X, 3e38), r"not \(2, 5\)": X[0]}
    for cause, rows in faults.items():
        with pytest.raises(ValueError, match=cause):
            family.labels(rows)


@pytest.mark.parametrize("method", ["repaired", "heads"])
def test_a_convolutional_network_finds_known_switch_points(method):
    def make(n_outputs):
        first, second = nn.Conv1d(1, 8, 5, 2, 2), nn.Conv1d(8, 16, 5, 2, 2)
        dense = [nn.Flatten(), nn.Linear(128, 32), nn.ReLU(), nn.Linear(32, n_outputs)]
        return nn.Sequential(first, nn.ReLU(), second, nn.ReLU(), *dense)

    y, means = np.arange(8000) % 2, np.exp(-((np.arange(32) - np.c_[[12, 18]]) ** 2) / 18)
    X = np.random.default_rng(0).normal(means[y])[:, None]
    log_density = -((X[6000:] - means) ** 2).sum(axis=2) / 2
    truth = 1 / (1 + np.exp(log_density[:, 0] - log_density[:, 1]))
    labels = fit_family(make, X[:6000], y[:6000], method=method).labels(X[6000:])[0]
    miss = np.abs((labels.sum(axis=1) + 0.5) / 100 - truth).mean()
    behind = ((truth > 0.5) == y[6000:]).mean() - (labels[:, 49] == y[6000:]).mean()
    print(f"{method}: misses by {miss:.3f}, and is {100 * behind:.1f} points behind Bayes")
    assert miss < 0.05 and behind < 0.02
