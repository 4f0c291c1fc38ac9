"""Make a computation give the same result wherever it runs, and then put every setting back."""

import os
import random
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

import numpy as np
import torch

#: torch's settings and random numbers belong to the process, so its threads must take turns.
_TURN = threading.RLock()


@contextmanager
def fixed_arithmetic(device: torch.device) -> Iterator[None]:
    """Add numbers in a fixed order: on one thread of a CPU, or by deterministic CUDA kernels."""
    with _TURN, ExitStack() as undo:
        undo.callback(torch.set_num_threads, torch.get_num_threads())
        torch.set_num_threads(1)
        if device.type == "cuda" and not torch.are_deterministic_algorithms_enabled():
            undo.enter_context(_deterministic_cuda())
        yield


@contextmanager
def _deterministic_cuda() -> Iterator[None]:
    cudnn = torch.backends.cudnn
    # `cudnn.flags` would do this, but it raises once the caller has set an `fp32_precision`.
    settings = [
        (cudnn, "benchmark", False),
        (cudnn, "deterministic", True),
        (cudnn.conv, "fp32_precision", "ieee"),  # type: ignore[attr-defined]
        (cudnn.rnn, "fp32_precision", "ieee"),  # type: ignore[attr-defined]
    ]
    os.environ.setdefault("CUBLAS_WORKSPACE_CONFIG", ":4096:8")
    with ExitStack() as undo:
        for owner, name, value in settings:
            undo.callback(setattr, owner, name, getattr(owner, name))
            setattr(owner, name, value)
        undo.callback(torch.use_deterministic_algorithms, False)
        torch.use_deterministic_algorithms(True, warn_only=True)
        yield


@contextmanager
def seeded(seed: int, device: torch.device) -> Iterator[None]:
    """Seed the global generators of Python, NumPy, and torch on the CPU and on `device`."""
    with _TURN, ExitStack() as undo:
        undo.callback(random.setstate, random.getstate())
        random.seed(seed)

        # A reader's `augment` may well draw from NumPy's old global generator.
        undo.callback(np.random.set_state, np.random.get_state())  # noqa: NPY002
        np.random.seed(seed)  # noqa: NPY002

        # `torch.manual_seed` would also overwrite the seed of every GPU, used or not.
        undo.callback(torch.set_rng_state, torch.get_rng_state())
        torch.default_generator.manual_seed(seed)

        if device.type == "cuda":
            undo.enter_context(torch.cuda.device(device))
        if device.type in ("cuda", "mps"):
            gpu = getattr(torch, device.type)
            undo.callback(gpu.set_rng_state, gpu.get_rng_state(device), device)
            gpu.manual_seed(seed)
        yield
