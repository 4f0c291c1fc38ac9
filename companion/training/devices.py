"""Choose a device that can train, by trying a step on it and comparing that with the CPU's."""

import os
import re
import warnings
from collections.abc import Callable
from dataclasses import replace
from functools import partial

import torch
import torch.nn.functional as F
from torch import Tensor

from companion.training.fitting import distort, fit_balanced
from companion.training.heads import fit_heads
from companion.training.networks import steady, trunk_network
from companion.training.task import CPU as CPU
from companion.training.task import Task

#: Computes a gradient on a device.
Step = Callable[[torch.device], Tensor]

#: How far a GPU's gradient may lie from the CPU's, as a share of its length. Reduced precision
#: stays well within this, and a faulty kernel does not.
TOLERANCE = 0.02


def trial_step(task: Task, X: Tensor, device: torch.device) -> Tensor:
    """The gradient of a fresh network on `device`, after which the rest of a fit is tried too."""
    task = replace(task, device=device, steps=2)
    X = X.to(device)
    y = torch.arange(len(X), device=device) % 2
    with task.running():
        network = task.network(X)
        with steady(network, batch_statistics=True):
            F.cross_entropy(network(X.clone()), y).backward()
        slopes = [weight.grad for weight in network.parameters() if weight.grad is not None]
        gradient = torch.cat([slope.flatten() for slope in slopes]).cpu()

        # These results are not needed. The calls raise if the device lacks one of their kernels.
        fit_balanced(task, network, X, y)
        one_half = torch.full((1,), 0.5, device=device)
        fit_heads(y[:, None].float(), y, one_half, ridge=1).cpu()
    return gradient


def _step_on_images(device: torch.device) -> Tensor:
    images = torch.rand(16, 1, 28, 28, generator=torch.Generator().manual_seed(0))
    task = Task(partial(trunk_network, device=CPU), augment=distort)
    return trial_step(task, images, device)


def pick_device(name: str = "auto", step: Step = _step_on_images) -> torch.device:
    """The device of that name, or the best one that can train.

    Parameters
    ----------
    name : {"auto", "cpu", "cuda", "mps"}
        ``auto`` obeys the environment variable ``COMPANION_DEVICE``. Otherwise it takes a GPU that
        passes the trial. One that fails is passed over with a warning, or refused if it was named.
    step : callable
        The trial: ``step(device)`` returns a gradient, which must agree with the CPU's.

    Examples
    --------
    >>> from companion.training.devices import pick_device
    >>> pick_device("cpu")
    device(type='cpu')
    """
    name = _requested(str(name))
    if name == "cpu":
        return CPU
    if name != "auto":
        if fault := _fault(torch.device(name), step):
            raise ValueError(f"on {name}, a training step {fault}; use the device cpu")
        return torch.device(name)
    for gpu in _available_gpus():
        fault = _fault(torch.device(gpu), step)
        if fault is None:
            return torch.device(gpu)
        warnings.warn(f"On {gpu}, a training step {fault}. Using the CPU instead.", stacklevel=2)
    return CPU


def _available_gpus() -> list[str]:
    available = {"cuda": torch.cuda.is_available(), "mps": torch.backends.mps.is_available()}
    return [kind for kind, found in available.items() if found]


def _requested(name: str) -> str:
    """The name that the argument or the environment asks for, if this machine has such a device."""
    source = "device"
    if name == "auto":
        source = "COMPANION_DEVICE"
        name = os.environ.get(source) or name
    if not re.fullmatch(r"auto|cpu|mps|cuda(:\d+)?", name):
        raise ValueError(f"{source} must be auto, cpu, cuda or mps, not {name!r}")
    kind = name.partition(":")[0]
    if kind not in ("auto", "cpu", *_available_gpus()):
        raise ValueError(f"{source} {name} is not available here; use auto or cpu")
    return name


def _fault(gpu: torch.device, step: Step) -> str | None:
    """What is wrong with the step on `gpu`, or None if it agrees with the CPU's."""
    expected = step(CPU)
    try:
        gap = (step(gpu) - expected).norm()
    except Exception as error:  # drivers and missing kernels raise all kinds
        return f"failed ({error})"
    if gap <= TOLERANCE * expected.norm():
        return None
    return f"differs from the CPU's by {gap / expected.norm():.0%}"
