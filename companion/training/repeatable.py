"""Make a computation give the same result wherever it runs, and then put every setting back."""

import os
import random
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import Any

import numpy as np
import torch

#: torch's settings and random numbers belong to the process, so its threads must take turns.
_TURN = threading.RLock()
#: cuBLAS is deterministic only with a fixed workspace, which this variable gives it.
_CUBLAS_WORKSPACE = "CUBLAS_WORKSPACE_CONFIG"


@contextmanager
def fixed_arithmetic(device: torch.device) -> Iterator[None]:
    """Add numbers at full precision and in a fixed order, whatever the caller has set.

    That takes one thread of a CPU, or CUDA's deterministic kernels.
    """
    with _TURN, ExitStack() as undo:
        undo.callback(torch.set_num_threads, torch.get_num_threads())
        torch.set_num_threads(1)
        for kind in ("cpu", "cuda", "mps"):
            if torch.is_autocast_enabled(kind):
                undo.enter_context(torch.autocast(kind, enabled=False))
        if device.type == "cuda":
            _make_cuda_deterministic(undo)
            _switch_off_tf32(undo)
        yield


def _set(undo: ExitStack, owner: object, name: str, value: object) -> None:
    undo.callback(setattr, owner, name, getattr(owner, name))
    setattr(owner, name, value)


def _make_cuda_deterministic(undo: ExitStack) -> None:
    _set(undo, torch.backends.cudnn, "benchmark", False)
    _set(undo, torch.backends.cudnn, "deterministic", True)
    if _CUBLAS_WORKSPACE not in os.environ:
        undo.callback(os.environ.pop, _CUBLAS_WORKSPACE, None)
        os.environ[_CUBLAS_WORKSPACE] = ":4096:8"
    if not torch.are_deterministic_algorithms_enabled():
        undo.callback(torch.use_deterministic_algorithms, False)
        torch.use_deterministic_algorithms(True, warn_only=True)


def _switch_off_tf32(undo: ExitStack) -> None:
    """torch has older and newer switches for this, and raises wherever the two disagree.

    So both are set. The older ones are not read, since the caller may have left them disagreeing.
    """
    cudnn: Any = torch.backends.cudnn
    matmul: Any = torch.backends.cuda.matmul
    newer = [cudnn, cudnn.conv, cudnn.rnn, matmul, torch.backends.mkldnn.matmul]  # type: ignore
    for owner in newer:
        undo.callback(setattr, owner, "fp32_precision", owner.fp32_precision)
    undo.callback(setattr, cudnn, "allow_tf32", cudnn.conv.fp32_precision == "tf32")
    undo.callback(torch.set_float32_matmul_precision, _matmul_precision())

    cudnn.allow_tf32 = False
    torch.set_float32_matmul_precision("highest")
    for owner in newer:
        owner.fp32_precision = "ieee"


def _matmul_precision() -> str:
    try:
        return torch.get_float32_matmul_precision()
    except RuntimeError:  # the caller uses only the newer switches
        return "highest"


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
