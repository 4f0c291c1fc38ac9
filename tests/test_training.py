import copy
from dataclasses import replace

import numpy as np
import pytest
import torch
from numpy.testing import assert_array_equal
from sklearn.linear_model import LogisticRegression

from companion import RatioBounds
from companion.grid import uniform_grid
from companion.mnist.data import load_digits
from companion.training import algorithm1, fitting, methods, networks
from companion.training import task as tasks
from companion.training.checkpoints import Checkpoints, Paused
from companion.training.heads import fit_heads
from companion.training.losses import class_weights, homotopy_loss
from companion.training.task import Task

CPU = torch.device("cpu")
GPUS = {"cuda": torch.cuda.is_available(), "mps": torch.backends.mps.is_available()}


@pytest.fixture(scope="module")
def digits():
    return load_digits()


@pytest.fixture
def make_task(digits, tmp_path_factory):
    def make(device="cpu", n=36, n_classes=3, grid=(0.3, 0.7)):
        train = digits.train[digits.train.classes < n_classes][:n]
        tensors = [train.pixels, train.classes, digits.test.pixels[:100]]
        folder = Checkpoints(tmp_path_factory.mktemp("checkpoints"))
        on_device = [torch.tensor(tensor, device=device) for tensor in tensors]
        return Task(*on_device, n_classes, np.array(grid), 0, folder)

    return make


@pytest.fixture
def brief(monkeypatch):
    monkeypatch.setattr(fitting, "steps_for", lambda n_images: 3)
    monkeypatch.setattr(fitting, "BATCH", 16)


def eq_45e(softmax, y, q, sigma):
    """The paper's formula, term by term."""

    def h(x):
        return 0.5 * (1 - torch.tanh(x / sigma))

    def g(x):
        return 0.5 * (torch.tanh((x - 0.5) / sigma) + 1)

    total = 0
    for k in range(len(q)):
        rows = softmax[y == k]
        inner = sum(g(h(rows[:, k] - rows[:, m])) for m in range(len(q)))
        total = total + q[k] / len(rows) * g(inner).sum()
    return total


@pytest.mark.parametrize("sigma", [0.1, 1, 4])
def test_printed_loss_is_eq_45e(sigma):
    logits = torch.randn(30, 3, generator=torch.Generator().manual_seed(0))
    y, q = torch.arange(30) % 4 % 3, torch.tensor([0.2, 0.3, 0.5])
    ours = homotopy_loss(logits, y, class_weights(y, q), sigma, printed=True)
    torch.testing.assert_close(ours, eq_45e(logits.softmax(1), y, q, sigma))


def test_printed_method_follows_algorithm_1_line_by_line_even_in_chunks(make_task, monkeypatch):
    torch.manual_seed(0)
    task, network = make_task(n=12, n_classes=2, grid=(0.1, 0.6)), networks.paper_network(CPU)
    plain = torch.nn.Sequential(*copy.deepcopy(network))
    x, sigmas = task.pixels[:, None] / 255, [1, 2, 4]

    def argmin(q, sigma, with_cross_entropy=False):
        for _ in range(15):
            loss = eq_45e(plain(x).softmax(1), task.y, (q, 1 - q), sigma)
            if with_cross_entropy:
                loss = loss + torch.nn.functional.cross_entropy(plain(x), task.y)
            gradients = torch.autograd.grad(loss, list(plain.parameters()))
            for weight, gradient in zip(plain.parameters(), gradients, strict=True):
                weight.data -= 0.01 * gradient

    def flat(model):
        return torch.nn.utils.parameters_to_vector(model.parameters()).detach().double()

    argmin(task.grid[0], sigmas[0], with_cross_entropy=True)
    expected = [flat(plain)]
    for q in task.grid:
        for sigma in sigmas[1:]:
            argmin(q, sigma)
            expected.append(flat(plain))

    found, descend = [], algorithm1.descend
    monkeypatch.setattr(algorithm1, "paper_network", lambda device: network)
    monkeypatch.setattr(algorithm1, "chunk_size", lambda device: 7)
    monkeypatch.setattr(
        algorithm1, "descend", lambda *a: (descend(*a), found.append(flat(network)))
    )
    algorithm1.printed(task)
    # The later stages move the weights so little that each move must be compared, not the end.
    moves = [torch.stack(weights).diff(dim=0) for weights in (found, expected)]
    assert (found[0] - expected[0]).norm() < 1e-3 * expected[0].norm()
    assert ((moves[0] - moves[1]).norm(dim=1) < 0.1 * moves[1].norm(dim=1)).all()


def test_folded_network_equals_its_plain_layers(digits):
    network, x = (
        networks.paper_network(CPU),
        networks.as_input(torch.tensor(digits.test.pixels[:5])),
    )
    for weight in network.parameters():
        weight.data += 0.05 * torch.randn(weight.shape, generator=torch.Generator().manual_seed(0))
    torch.testing.assert_close(network(x), torch.nn.Sequential(*network)(x), atol=1e-4, rtol=1e-4)


def test_each_head_is_the_weighted_logistic_regression():
    rng = np.random.default_rng(0)
    y = (rng.random(400) < 0.3).astype(int)
    x, grid = rng.normal(size=(400, 3)) * [1, 2, 3] + 2 * y[:, None], np.array([0.01, 0.4, 0.99])
    found = fit_heads(torch.tensor(x), torch.tensor(y), torch.tensor(grid), ridge=1)
    for q, head in zip(grid, found, strict=True):
        weights = len(y) * np.where(y, (1 - q) / y.sum(), q / (1 - y).sum())
        model = LogisticRegression(C=0.5 / np.sqrt(q * (1 - q)), tol=1e-10, max_iter=1000)
        model.fit(x, y, sample_weight=weights)
        np.testing.assert_allclose(head, [*model.coef_[0], *model.intercept_], atol=0.01)


def test_draws_follow_their_chances():
    counts = fitting.draw(torch.tensor([1.0, 0.0, 3.0]), 400).bincount()
    np.testing.assert_allclose(counts, [100, 0, 300], atol=1)


@pytest.mark.parametrize("name", methods.METHODS)
def test_an_interrupted_method_resumes_to_the_same_labels(name, make_task, brief):
    size = {"n": 12, "n_classes": 2} if name in ("printed", "repaired") else {}
    whole, task, pauses = methods.METHODS[name](make_task(**size)), make_task(**size), 0
    for _ in range(6):
        try:
            hurried = Checkpoints(task.checkpoints.folder, time_limit=0)
            pieces = methods.METHODS[name](replace(task, checkpoints=hurried))
            break
        except Paused:
            pauses += 1
    assert pauses == (1 if name == "joint" else 3)
    assert_array_equal(pieces, whole)


def test_a_pair_ignores_the_other_classes(make_task, brief):
    task, other = make_task(), make_task()
    other.pixels[other.y == 2] = 0
    first, second = methods.METHODS["heads"](task), methods.METHODS["heads"](other)
    assert_array_equal(first[0], second[0])
    assert (first[1:] != second[1:]).any()


def test_joint_method_is_consistent_even_when_untrained(make_task, brief):
    task = make_task(grid=uniform_grid())
    bounds = RatioBounds.from_labels(methods.joint(task), task.grid)
    assert bounds.consistent.all() and bounds.monotone.all() and bounds.width.max() < 0.011


@pytest.mark.parametrize(
    "method",
    [methods.heads, methods.held_out, methods.joint, algorithm1.printed, algorithm1.repaired],
)
def test_no_tensor_is_left_behind_and_no_step_waits_for_the_device(
    method, make_task, brief, monkeypatch
):
    # A meta tensor has no values: reading one fails, and so does mixing it with a CPU tensor.
    def to_host(tensor):
        assert tensor.is_meta
        return torch.zeros_like(tensor, device="cpu").numpy()

    descend = algorithm1.descend
    monkeypatch.setattr(algorithm1, "descend", lambda *arguments: descend(*arguments, steps=1))
    monkeypatch.setattr(algorithm1, "STEPS", 1)
    for module in (tasks, methods):
        monkeypatch.setattr(module, "to_host", to_host)
    assert method(make_task("meta", n_classes=2, grid=[0.5])).shape[-2:] == (100, 1)


@pytest.mark.parametrize("device", ["cpu", *(pytest.param(d, marks=pytest.mark.gpu) for d in GPUS)])
@pytest.mark.parametrize("name", methods.METHODS)
def test_method_learns_on_the_device(name, device, make_task, digits):
    if not GPUS.get(device, True):
        pytest.skip(f"no {device} device")
    task, truth = make_task(device, n=90, n_classes=2, grid=[0.5]), digits.test.classes[:100]
    labels = methods.METHODS[name](task)[0, :, 0]
    assert (labels == truth)[truth < 2].mean() > 0.8


@pytest.mark.gpu
@pytest.mark.skipif(not GPUS["cuda"], reason="no cuda device")
def test_cuda_steps_do_not_synchronise(make_task):
    task = make_task("cuda", n_classes=2)
    trunk, paper = networks.trunk_network(2, task.device), networks.paper_network(task.device)
    stage = next(algorithm1.printed_schedule(task.grid))
    torch.cuda.set_sync_debug_mode("error")
    try:
        fitting.fit_balanced(trunk, task.pixels, task.y, 2)
        algorithm1.descend(
            paper.parameters(), lambda: algorithm1.stage_losses(paper, task.pixels, task.y, stage)
        )
    finally:
        torch.cuda.set_sync_debug_mode("default")
    assert all(weight.isfinite().all() for weight in [*trunk.parameters(), *paper.parameters()])
