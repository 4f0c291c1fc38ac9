"""The mathematics of each method, and that it keeps to its device."""

import copy
import math
from dataclasses import replace

import numpy as np
import pytest
import torch
from sklearn.linear_model import LogisticRegression
from torch import nn

from companion.grid import uniform_grid
from companion.mnist.data import load_digits
from companion.training import algorithm1, fit_family, fitting, heads, methods, networks, snapshots
from companion.training.heads import fit_heads
from companion.training.losses import class_weights, homotopy_loss
from companion.training.members import TRAINERS
from companion.training.task import Task

CPU = torch.device("cpu")
GPUS = {"cuda": torch.cuda.is_available(), "mps": torch.backends.mps.is_available()}
ON_GPUS = [
    pytest.param(name, marks=[pytest.mark.gpu, pytest.mark.skipif(not found, reason=f"no {name}")])
    for name, found in GPUS.items()
]


@pytest.fixture(autouse=True)
def seed():
    torch.manual_seed(0)


@pytest.fixture(scope="module")
def digits():
    data = load_digits("1,2")
    return [(part.pixels[:90, None] / 255, part.classes[:90]) for part in (data.train, data.test)]


def network_for(method):
    if methods.METHODS[method].follows_algorithm_1:
        return lambda n_outputs: networks.paper_network(CPU)
    return lambda n_outputs: networks.trunk_network(n_outputs, CPU)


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


@pytest.mark.parametrize(("normalisation", "momentum"), [("image", 0), ("batch", 0.9)])
def test_printed_method_follows_algorithm_1_line_by_line_even_in_chunks(
    normalisation, momentum, digits, monkeypatch
):
    x, y = torch.tensor(digits[0][0][:12]).float(), torch.tensor(digits[0][1][:12])
    network, sigmas = networks.paper_network(CPU, 2, normalisation), [1, 2, 4]
    plain, grid = nn.Sequential(*copy.deepcopy(network)), np.array([0.1, 0.6])

    def argmin(q, sigma, with_cross_entropy=False):
        velocities = [0 * weight.data for weight in plain.parameters()]
        for _ in range(15):
            loss = eq_45e(plain(x).softmax(1), y, (q, 1 - q), sigma)
            if with_cross_entropy:
                loss = loss + nn.functional.cross_entropy(plain(x), y)
            slopes = torch.autograd.grad(loss, list(plain.parameters()))
            for weight, velocity, slope in zip(plain.parameters(), velocities, slopes, strict=True):
                weight.data -= 0.01 * velocity.mul_(momentum).add_(slope)

    def flat(model):
        return nn.utils.parameters_to_vector(model.parameters()).detach().double()

    argmin(grid[0], sigmas[0], with_cross_entropy=True)
    expected = [flat(plain)]
    for q in grid:
        for sigma in sigmas[1:]:
            argmin(q, sigma)
            expected.append(flat(plain))

    found, descend = [], algorithm1.descend
    monkeypatch.setattr(algorithm1, "chunk_size", lambda X: 7)
    monkeypatch.setattr(
        algorithm1, "descend", lambda *a, **k: (descend(*a, **k), found.append(flat(network)))
    )
    list(algorithm1.printed(Task(lambda n: network, grid=grid, momentum=momentum), x, y))
    # The later stages move the weights so little that each move must be compared, not the end.
    moves = [torch.stack(weights).diff(dim=0) for weights in (found, expected)]
    assert (found[0] - expected[0]).norm() < 3e-3 * expected[0].norm()
    assert ((moves[0] - moves[1]).norm(dim=1) < 0.1 * moves[1].norm(dim=1)).all()


def test_only_the_first_minimisation_takes_the_initial_steps(monkeypatch):
    steps = []
    monkeypatch.setattr(algorithm1, "descend", lambda weights, losses, n, *_: steps.append(n))
    y = np.arange(20) % 2
    for given in (None, 150):
        options = {"method": "printed", "grid": [0.3, 0.7], "initial_steps": given}
        fit_family(lambda n: nn.Linear(2, n), np.eye(2)[y], y, **options)
    assert steps == [15] * 5 + [150] + [15] * 4


@pytest.mark.parametrize(("with_cross_entropy", "rows"), [(False, 10), (True, 40)])
def test_a_samples_loss_is_on_average_that_of_all_the_rows(with_cross_entropy, rows):
    y = (torch.arange(200) % 4 == 0).long()
    X, network, sizes = torch.randn(200, 2) + y[:, None], nn.Linear(2, 2), set()
    stage = algorithm1.Stage(0, 0.2, 1.0, with_cross_entropy, final=False)
    with torch.no_grad():
        [whole] = algorithm1.stage_losses(network, X, y, stage)
        network.register_forward_pre_hook(lambda layer, inputs: sizes.add(len(inputs[0])))
        sampled = torch.stack(
            [sum(algorithm1.stage_losses(network, X, y, stage, 10)) for _ in range(1000)]
        )
    assert sizes == {rows}
    assert 0 < abs(sampled.mean() - whole) < 4 * sampled.std() / math.sqrt(1000)


class Hungry(nn.Linear):
    """Runs out of memory on more than 50 rows, though not at once."""

    calls = 0

    def forward(self, rows):
        self.calls += 1
        if len(rows) > 50 and self.calls > 8:
            raise torch.OutOfMemoryError
        return super().forward(rows)


def test_running_out_of_memory_only_makes_the_chunks_smaller():
    y, start = torch.arange(300) % 2, nn.Linear(3, 2)
    X, hungry = torch.randn(300, 3) + y[:, None], Hungry(3, 2)
    hungry.load_state_dict(start.state_dict())
    [plain], [found] = (
        algorithm1.printed(Task(lambda n, made=made: made, grid=[0.3]), X, y)
        for made in (start, hungry)
    )
    np.testing.assert_allclose(found.weights["weight"], plain.weights["weight"], atol=1e-6)
    np.testing.assert_allclose(found.scores(hungry, X), plain.scores(start, X), atol=1e-5)


def test_printed_method_keeps_the_whole_sets_statistics_at_its_final_weights():
    def make(n_outputs):
        return nn.Sequential(nn.Linear(3, 4), nn.Dropout(), nn.BatchNorm1d(4), nn.Linear(4, 2))

    y = torch.arange(5000) % 2
    x = torch.randn(5000, 3, generator=torch.Generator().manual_seed(0)) + y[:, None]
    for member in algorithm1.printed(Task(make, grid=np.array([0.2, 0.8]), momentum=0.9), x, y):
        weights = member.weights
        hidden = x.numpy() @ weights["0.weight"].T + weights["0.bias"]
        np.testing.assert_allclose(weights["2.running_mean"], hidden.mean(0), atol=1e-5)
        np.testing.assert_allclose(weights["2.running_var"], hidden.var(0, ddof=1), rtol=1e-4)


@pytest.mark.parametrize("method", ["repaired", "heads", "held-out", "joint"])
def test_the_boundary_moves_to_where_bayes_puts_it(method):
    # For unit Gaussians at -1 and 1 the log ratio is 2 x, so the label switches at logit(q) / 2.
    y, grid = np.arange(12_000) % 2, np.array([0.1, 0.5, 0.8])
    X, line = np.random.default_rng(0).normal(2 * y - 1)[:, None], np.linspace(-3, 3, 601)
    family = fit_family(lambda n: nn.Linear(1, n), X, y, method=method, grid=grid, steps=800)
    boundaries = line[family.labels(line[:, None])[0].argmax(axis=0)]
    np.testing.assert_allclose(boundaries, np.log(grid / (1 - grid)) / 2, atol=0.3)


def test_repaired_steps_on_the_shifted_logits_of_the_rows_at_its_boundary(monkeypatch):
    seen, y = [], torch.arange(2000) % 2
    x = torch.randn(2000, 1, generator=torch.Generator().manual_seed(0)) + 2 * y[:, None] - 1
    monkeypatch.setattr(algorithm1, "homotopy_loss", lambda *a: seen.append(a) or homotopy_loss(*a))
    task = Task(lambda n: nn.Linear(1, n), grid=np.array([0.9]), steps=600)
    list(algorithm1.repaired(task, x, y))
    assert seen[0][0].diff().abs().max() < math.log(9) / 4
    assert [sigma for *_, sigma in seen[::4]] == [1, 0.5, 0.25]


def test_each_head_is_the_weighted_logistic_regression_even_in_chunks(monkeypatch):
    monkeypatch.setattr(heads, "_CHUNK", 150)
    rng = np.random.default_rng(0)
    y = (rng.random(400) < 0.3).astype(int)
    x, grid = rng.normal(size=(400, 3)) * [1, 2, 3] + 2 * y[:, None], np.array([0.01, 0.4, 0.99])
    found = fit_heads(torch.tensor(x), torch.tensor(y), torch.tensor(grid), ridge=1)
    for q, head in zip(grid, found, strict=True):
        weights = len(y) * np.where(y, (1 - q) / y.sum(), q / (1 - y).sum())
        model = LogisticRegression(C=0.5 / np.sqrt(q * (1 - q)), tol=1e-10, max_iter=1000)
        model.fit(x, y, sample_weight=weights)
        np.testing.assert_allclose(head, [*model.coef_[0], *model.intercept_], atol=0.01)


def test_many_features_are_reduced_without_losing_the_networks_own_direction():
    y, own = torch.arange(1000) % 2, torch.eye(200)[0]
    x = 5 * torch.randn(1000, 200, generator=torch.Generator().manual_seed(0))
    x[:, 0] = x[:, 0] / 10 + 2 * y - 1
    head = fit_heads(x, y, torch.tensor([0.5]), 1, own)[0]
    assert ((x @ head[:-1] + head[-1] > 0) == y).float().mean() > 0.95


@pytest.mark.parametrize("method", methods.METHODS)
def test_the_learning_rate_scales_how_far_every_method_moves_the_weights(method):
    start, y = nn.Linear(3, 2), torch.arange(60) % 2
    X = torch.randn(60, 3) + y[:, None]

    def distance(rate):
        task = Task(lambda n: copy.deepcopy(start), grid=[0.3], steps=10, learning_rate=rate)
        *_, last = TRAINERS[method](task, X, y)
        return np.linalg.norm(last.weights["weight"] - start.weight.detach().numpy())

    assert distance(1e-3) / distance(1e-4) == pytest.approx(10, rel=0.05)


@pytest.mark.parametrize(
    ("options", "expected"),
    [({}, [128] * 40), ({"batch_size": 64}, [64] * 80), ({"batch_size": 5, "steps": 3}, [5] * 3)],
)
def test_smaller_batches_are_more_unless_the_steps_are_given(options, expected):
    sizes = []
    task = Task(None, augment=lambda rows: sizes.append(len(rows)) or rows, **options)
    fitting.fit_balanced(task, nn.Linear(3, 2), torch.randn(60, 3), torch.arange(60) % 2)
    assert sizes == expected


def test_distortion_is_torchs_affine_warp():
    images = torch.rand(5, 2, 9, 7)
    torch.manual_seed(1)
    found = fitting.distort(images)
    torch.manual_seed(1)
    affine = torch.eye(2, 3) + 0.16 * (2 * torch.rand(5, 2, 3) - 1)
    grid = nn.functional.affine_grid(affine, images.shape, align_corners=False)
    torch.testing.assert_close(found, nn.functional.grid_sample(images, grid, align_corners=False))


def test_without_augmentation_noise_is_not_learnt_by_heart():
    def make(n_outputs):
        return nn.Sequential(nn.Linear(30, 64), nn.ReLU(), nn.Linear(64, n_outputs))

    X, y = np.random.default_rng(0).normal(size=(800, 30)), np.arange(800) % 2
    family = fit_family(make, X[:400], y[:400], method="joint", grid=[0.1, 0.9], steps=150)
    assert (family.labels(X[400:])[0] == [1, 0]).all(axis=1).mean() > 0.95


@pytest.mark.parametrize(("held", "kept"), [([0, 0, 1], "first"), ([0, 0, 0], "last")])
def test_early_stopping_does_not_judge_by_rows_that_lack_a_class(held, kept):
    network, biases = nn.Linear(1, 2), {"first": [0.0, 0.0], "last": [0.0, 3.0]}
    stopping = fitting._EarlyStopping(network, torch.zeros(3, 1), torch.tensor(held), 2)
    for bias in biases.values():
        network.bias.data = torch.tensor(bias)
        stopping.inspect()
    assert stopping.best["bias"].tolist() == biases[kept]


def test_draws_follow_their_chances():
    counts = fitting.draw(torch.tensor([1.0, 0.0, 3.0]), 400).bincount()
    np.testing.assert_allclose(counts, [100, 0, 300], atol=1)


@pytest.mark.parametrize(
    ("name", "augment"), [*((name, fitting.distort) for name in methods.METHODS), ("joint", None)]
)
def test_no_tensor_is_left_behind_and_no_step_waits_for_the_device(name, augment, monkeypatch):
    # A meta tensor has no values: reading one fails, and so does mixing it with a CPU tensor.
    def to_host(tensor):
        assert tensor.is_meta
        return torch.zeros_like(tensor, device="cpu").numpy()

    descend, meta = algorithm1.descend, torch.device("meta")
    monkeypatch.setattr(
        algorithm1, "descend", lambda weights, losses, *_: descend(weights, losses, 1)
    )
    monkeypatch.setattr(algorithm1, "STEPS", 1)
    monkeypatch.setattr(nn.Module, "load_state_dict", lambda *a: None)
    for module in (heads, snapshots):
        monkeypatch.setattr(module, "to_host", to_host)
    task = Task(network_for(name), 2, uniform_grid(1), meta, steps=2, augment=augment)
    task = replace(task, batch_size=4 if name == "printed" else None)
    X, y = torch.zeros(36, 1, 28, 28, device=meta), torch.zeros(36, dtype=torch.long, device=meta)
    [snapshot] = TRAINERS[name](task, X, y)
    assert snapshot.scores(task.network(X), X).shape == (36, 1 + (name == "joint"))


@pytest.mark.parametrize("device", ["cpu", *ON_GPUS])
@pytest.mark.parametrize("name", methods.METHODS)
def test_method_learns_on_the_device(name, device, digits):
    train, (X, y) = digits
    augment = None if name == "printed" else fitting.distort
    options = {"method": name, "grid": [0.5], "device": device, "augment": augment}
    family = fit_family(network_for(name), *train, **options)
    assert (family.labels(X)[0, :, 0] == y).mean() > 0.8


@pytest.mark.parametrize("device", ON_GPUS[:1])
@pytest.mark.parametrize("name", methods.METHODS)
def test_a_seed_fixes_every_weight_on_cuda(name, device, digits):
    task = Task(network_for(name), grid=uniform_grid(2), device=torch.device(device))
    task = replace(task, augment=fitting.distort)
    X, y = (torch.tensor(array, device=device) for array in digits[0])
    runs = []
    for _ in range(2):
        with task.running():
            *_, last = TRAINERS[name](task, X.float(), y)
        runs.append((last.weights, last.readout))
    np.testing.assert_equal(*runs)


@pytest.mark.parametrize("device", ON_GPUS[:1])
def test_cuda_steps_do_not_synchronise(device, digits):
    task = Task(network_for("heads"), device=torch.device(device), augment=fitting.distort)
    X, y = torch.tensor(digits[0][0], device=device).float(), torch.tensor(digits[0][1]).to(device)
    trunk, paper = task.network(X), networks.paper_network(task.device)
    stage = next(algorithm1.printed_schedule(task.grid))
    torch.cuda.set_sync_debug_mode("error")
    try:
        fitting.fit_balanced(task, trunk, X, y)
        algorithm1.descend(paper.parameters(), lambda: algorithm1.stage_losses(paper, X, y, stage))
    finally:
        torch.cuda.set_sync_debug_mode("default")
    assert all(weight.isfinite().all() for weight in [*trunk.parameters(), *paper.parameters()])


@pytest.mark.parametrize("device", ON_GPUS)
def test_a_fit_leaves_the_gpus_seed_alone_and_accepts_lazy_layers(device, recwarn):
    gpu, y = getattr(torch, device), np.arange(40) % 2
    before = gpu.get_rng_state()
    for where in ("cpu", device):
        fit_family(nn.LazyLinear, np.eye(2)[y], y, method="joint", steps=2, device=where)
    assert torch.equal(gpu.get_rng_state(), before)
    assert not [warning for warning in recwarn if "training step" in str(warning.message)]
