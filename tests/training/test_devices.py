"""The choice of device, and the settings under which it trains, on pretended GPUs."""

import subprocess
import sys
from functools import cache

import pytest
import torch

from companion.training import devices, networks
from companion.training.devices import CPU, pick_device
from companion.training.task import Task


@pytest.fixture
def pretend(monkeypatch):
    monkeypatch.delenv("COMPANION_DEVICE", raising=False)

    def only(kind):
        monkeypatch.setattr(torch.cuda, "is_available", lambda: kind == "cuda")
        # torch unwraps this function from its cache when it first loads an optimiser.
        monkeypatch.setattr(torch.backends.mps, "is_available", cache(lambda: kind == "mps"))

    return only


def scaled(factor):
    return lambda device: torch.ones(3) * (1 if device == CPU else factor)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("kind", ["cuda", "mps"])
def test_auto_takes_a_gpu_that_agrees_with_the_cpu(kind, pretend):
    pretend(kind)
    assert pick_device("auto", scaled(1.001)).type == kind and pick_device("cpu") == CPU


@pytest.mark.parametrize("factor", [1.1, 0, float("nan")])
def test_auto_passes_over_a_gpu_with_a_wrong_gradient(factor, pretend):
    pretend("mps")
    with pytest.warns(UserWarning, match="On mps, a training step differs .* Using the CPU"):
        assert pick_device("auto", scaled(factor)) == CPU
    with pytest.raises(ValueError, match="on mps, a training step differs .* use the device cpu"):
        pick_device("mps", scaled(factor))


@pytest.mark.skipif(torch.backends.mps.is_available(), reason="the device is real here")
def test_auto_passes_over_a_gpu_that_this_torch_cannot_run(pretend):
    pretend("mps")
    with pytest.warns(UserWarning, match="On mps, a training step failed"):
        assert pick_device() == CPU


def test_the_trial_step_is_repeatable():
    first, second = devices._step_on_images(CPU), devices._step_on_images(CPU)
    assert torch.equal(first, second) and first.norm() > 0


def test_the_environment_overrides_auto_but_not_a_name(pretend, monkeypatch):
    pretend("cuda")
    monkeypatch.setenv("COMPANION_DEVICE", "cpu")
    assert pick_device("auto", scaled(1)) == CPU
    assert pick_device("cuda:1", scaled(1)) == torch.device("cuda", 1)
    monkeypatch.setenv("COMPANION_DEVICE", "mps")
    with pytest.raises(ValueError, match="COMPANION_DEVICE mps is not available"):
        pick_device()
    with pytest.raises(ValueError, match="device must be auto, cpu, cuda or mps"):
        pick_device("gpu")


def test_no_weight_is_channels_last_on_mps(monkeypatch):
    network = networks.trunk_network(2, CPU)
    monkeypatch.setattr(network, "to", lambda *where: network)
    Task(lambda n: network, device=torch.device("mps")).network(torch.zeros(2, 1, 28, 28))
    assert network[0](torch.zeros(2, 1, 28, 28)).is_contiguous()
    assert all(p.stride() == torch.empty(p.shape).stride() for p in network.parameters())


class Recurrent(torch.nn.Module):
    def __init__(self, n_outputs):
        super().__init__()
        self.memory = torch.nn.LSTM(3, n_outputs, 2, dropout=0.3, batch_first=True)

    def forward(self, rows):
        return self.memory(rows)[0][:, -1]


def test_the_trial_step_draws_no_dropout_which_would_differ_on_a_gpu():
    def with_other_draws(n_outputs):
        network = Recurrent(n_outputs)
        torch.rand(7)
        return network

    X = torch.randn(16, 4, 3)
    first, second = (devices.trial_step(Task(m), X, CPU) for m in (Recurrent, with_other_draws))
    assert torch.equal(first, second)
    network = Recurrent(2)
    with networks.steady(network):
        pass
    assert network.training and network.memory.dropout == 0.3


#: These settings belong to the process and not all can be undone, so the test has its own.
CALLERS = """
import os, torch
from companion.training.repeatable import fixed_arithmetic
b = torch.backends

def read(older):
    try:
        return older()
    except RuntimeError:
        return None

def state():
    return [
        torch.are_deterministic_algorithms_enabled(), b.cudnn.deterministic, b.cudnn.benchmark,
        *(owner.fp32_precision for owner in (b.cudnn.conv, b.cudnn.rnn, b.cuda.matmul)),
        read(torch.get_float32_matmul_precision), os.environ.get("CUBLAS_WORKSPACE_CONFIG"),
    ]

os.environ.pop("CUBLAS_WORKSPACE_CONFIG", None)
for setting in [
    "pass",
    "torch.set_float32_matmul_precision('high')",
    "torch.set_float32_matmul_precision('medium')",
    "torch.use_deterministic_algorithms(True); b.cudnn.benchmark = True",
    "b.cudnn.allow_tf32 = False; torch.set_float32_matmul_precision('highest')",
    "b.cudnn.conv.fp32_precision = 'tf32'; b.cuda.matmul.fp32_precision = 'tf32'",
    "b.fp32_precision = 'tf32'",
]:
    exec(setting)
    before = state()
    with fixed_arithmetic(torch.device("cuda")):
        fixed = [True, True, False, "ieee", "ieee", "ieee", "highest", ":4096:8"]
        assert state() == fixed, (setting, state())
        with b.cudnn.flags(enabled=False):
            pass
        assert state() == fixed, (setting, state())
    assert state() == before, (setting, before, state())
"""


def test_cuda_is_exact_and_deterministic_while_a_task_runs_whatever_the_caller_has_set():
    result = subprocess.run([sys.executable, "-c", CALLERS], capture_output=True, text=True)
    assert result.returncode == 0, result.stderr


@pytest.mark.parametrize("kind", ["cpu", "mps"])
def test_only_the_gpu_in_use_is_seeded_and_its_state_is_put_back(kind, monkeypatch):
    calls = []
    monkeypatch.setattr(torch.cuda, "manual_seed_all", lambda seed: calls.append("every card"))
    monkeypatch.setattr(torch.mps, "manual_seed", lambda seed: calls.append("seeded"))
    monkeypatch.setattr(torch.mps, "get_rng_state", lambda device: "the caller's")
    monkeypatch.setattr(torch.mps, "set_rng_state", lambda state, device: calls.append(state))
    with Task(None, device=torch.device(kind)).running():
        pass
    assert calls == {"cpu": [], "mps": ["seeded", "the caller's"]}[kind]


def test_lazy_layers_draw_their_weights_on_the_cpu_for_any_device(monkeypatch):
    monkeypatch.setattr(torch.Tensor, "cpu", lambda tensor: torch.zeros(tensor.shape))
    states = []
    for kind in ("cpu", "meta"):
        task = Task(torch.nn.LazyLinear, device=torch.device(kind))
        with task.running():
            assert task.network(torch.zeros(2, 3, device=kind)).weight.device.type == kind
            states.append(torch.get_rng_state())
    assert torch.equal(*states)
