"""The choice of device, on pretended GPUs, and the GPU benchmark from a bare tree."""

import json
import os
import shutil
import subprocess
import sys
from functools import partial
from pathlib import Path

import pytest
import torch

from companion.mnist.runs import Run
from companion.training import devices, networks, repeatable
from companion.training.devices import CPU, pick_device
from companion.training.task import Task

ROOT = Path(__file__).parents[1]


@pytest.fixture
def pretend(monkeypatch):
    monkeypatch.delenv("COMPANION_DEVICE", raising=False)

    def only(kind):
        monkeypatch.setattr(torch.cuda, "is_available", lambda: kind == "cuda")
        monkeypatch.setattr(torch.backends.mps, "is_available", lambda: kind == "mps")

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
    with pytest.warns(UserWarning, match="Using it anyway"):
        assert pick_device("mps", scaled(factor)).type == "mps"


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


@pytest.mark.parametrize("precision", ["tf32", "ieee"])
def test_cuda_is_deterministic_while_a_task_runs_whatever_the_caller_has_set(
    precision, monkeypatch, request
):
    cudnn = torch.backends.cudnn

    def state():
        flags = torch.are_deterministic_algorithms_enabled(), cudnn.deterministic, cudnn.benchmark
        return *flags, cudnn.conv.fp32_precision

    monkeypatch.setattr(cudnn, "benchmark", True)
    request.addfinalizer(partial(setattr, cudnn.conv, "fp32_precision", cudnn.conv.fp32_precision))
    cudnn.conv.fp32_precision = precision
    monkeypatch.setenv("CUBLAS_WORKSPACE_CONFIG", ":16:8")
    with repeatable.fixed_arithmetic(torch.device("cuda")):
        assert state() == (True, True, False, "ieee")
    assert state() == (False, False, True, precision)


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


#: Makes every installed package but the nine that a bare GPU machine has, and theirs, look absent.
BLOCKER = """
import re, sys
from importlib import metadata
from importlib.machinery import PathFinder

def plain(name):
    return re.match(r"[\\w.-]+", name)[0].lower().replace("_", "-")

kept, todo = set(), "torch numpy scipy pandas scikit-learn matplotlib joblib tqdm pytest".split()
while todo:
    if (name := plain(todo.pop())) not in kept:
        kept.add(name)
        try:
            todo += [r for r in metadata.requires(name) or [] if "extra" not in r]
        except metadata.PackageNotFoundError:
            pass
installed = metadata.packages_distributions()
absent = {name for name, owners in installed.items() if not kept & set(map(plain, owners))}

class Bare(PathFinder):
    @classmethod
    def find_spec(cls, name, path=None, target=None):
        return None if name in absent - {"companion"} else super().find_spec(name, path, target)

sys.meta_path[sys.meta_path.index(PathFinder)] = Bare

def no_network(event, arguments):
    if event in ("socket.connect", "socket.getaddrinfo"):
        raise OSError("there is no network")

sys.addaudithook(no_network)
"""


def test_the_gpu_benchmark_runs_from_a_bare_tree_and_its_results_are_collected(tmp_path):
    tree, out, site = tmp_path / "tree", tmp_path / "out", tmp_path / "site"
    for name in ("companion", "benchmarks", "tests"):
        shutil.copytree(ROOT / name, tree / name, ignore=shutil.ignore_patterns("__pycache__"))
    for name in ("conftest.py", "pyproject.toml"):
        shutil.copy(ROOT / name, tree)
    site.mkdir()
    (site / "sitecustomize.py").write_text(BLOCKER)
    env = os.environ | {"PYTHONPATH": str(site), "COMPANION_DEVICE": "cpu"}
    env.pop("COMPANION_CACHE", None)

    def python(*words):
        command = [sys.executable, *map(str, words)]
        return subprocess.run(command, cwd=tree, env=env, capture_output=True, text=True)

    def files():
        return {path: path.stat().st_mtime_ns for path in tree.rglob("*") if path.is_file()}

    assert "ModuleNotFoundError" in python("-c", "import platformdirs").stderr
    before = files()
    result = python("benchmarks/gpu.py", "--out", out, "--rehearse")
    assert "All done" in result.stdout, result.stdout + result.stderr
    assert files() == before

    assert "rehearsal" in python("benchmarks/gpu.py", "--collect", out).stderr
    results = json.loads((out / "gpu.json").read_text())
    (out / "gpu.json").write_text(json.dumps(results | {"rehearsal": False, "device": "A card"}))
    assert python("benchmarks/gpu.py", "--collect", out, "--no-references").returncode == 0
    assert Run.load(tree / "companion/stored/mnist/gpu-printed.npz").settings.method == "printed"
    assert "A card" in (tree / "book/gpu.inc").read_text()
