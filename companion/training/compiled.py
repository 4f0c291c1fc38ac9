"""The paper's network with its passes compiled from C, for the long runs of Algorithm 1 on a CPU.

Nothing here changes a result beyond rounding. It needs GCC or Clang, as ``cc`` or as ``$CC``.
"""

import ctypes
import os
import platform
import shlex
import subprocess
import tempfile
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor, nn

from companion.training.blocks import SIDE, BlockNetwork

SOURCE = Path(__file__).with_name("compiled_step.c")
#: The shapes that the source is written for. It pads each row of pixels to `ROW` floats.
LAYERS = 3
CHANNELS = 4
ROW = 32
FLOATS_IN_A_CACHE_LINE = 16
FLAGS = ["-O2", "-ffp-contract=fast", "-fno-signed-zeros", "-Wno-psabi", "-shared"]
if platform.machine() in ("x86_64", "AMD64"):
    FLAGS.append("-march=native")  # for AVX2 or AVX-512; every 64-bit ARM has its vectors
#: Clang for MSVC rejects both of these, and no compiler for Windows needs them.
LINKING = [] if platform.system() == "Windows" else ["-fPIC", "-lm"]


class NoCompiler(RuntimeError):
    """The C source could not be built or loaded here."""


@cache
def library(*extra_flags: str) -> ctypes.CDLL:
    """Build and load the C source, once in each process, or raise `NoCompiler`."""
    compiler = shlex.split(os.environ.get("CC") or "cc")
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder:
        target = str(Path(folder, "step.so"))
        command = [*compiler, *FLAGS, *extra_flags, str(SOURCE), "-o", target, *LINKING]
        try:
            subprocess.run(command, check=True, capture_output=True, text=True)
            built = ctypes.CDLL(target)
        except FileNotFoundError:
            raise NoCompiler(f"no C compiler called {compiler[0]} was found") from None
        except subprocess.CalledProcessError as error:
            raise NoCompiler(f"{compiler[0]} failed: {error.stderr.strip()}") from None
        except OSError as error:
            raise NoCompiler(f"the compiled step could not be loaded: {error}") from None
    pointer = ctypes.c_void_p
    built.forward.argtypes = [ctypes.c_long, ctypes.c_int, *[pointer] * 5]
    built.backward.argtypes = [ctypes.c_long, *[pointer] * 6]
    return built


def _addresses(*tensors: Tensor) -> list[int]:
    return [tensor.data_ptr() for tensor in tensors]


def _take_room(spare: list[Tensor], n_images: int) -> Tensor:
    """Memory for every layer of a batch. It is reused, since fresh pages cost as much as a pass."""
    size = LAYERS * n_images * CHANNELS * SIDE * ROW
    if spare and len(spare[-1]) >= size:
        return spare.pop()
    spare.clear()
    block = np.zeros(size + FLOATS_IN_A_CACHE_LINE, dtype=np.float32)  # NumPy asks for large pages
    past_a_cache_line = (block.ctypes.data // block.itemsize) % FLOATS_IN_A_CACHE_LINE
    start = FLOATS_IN_A_CACHE_LINE - past_a_cache_line
    return torch.from_numpy(block[start : start + size])


class _Passes(torch.autograd.Function):
    """From the packed weights to each image's lead: its second logit less its first."""

    @staticmethod
    def forward(
        ctx: Any,
        weights: Tensor,
        images: Tensor,
        statistics: Tensor,
        measure: bool,
        spare: list[Tensor],
    ) -> Tensor:
        room = _take_room(spare, len(images))
        leads = torch.empty(len(images), dtype=torch.float32)
        pointers = _addresses(weights, images, room, statistics, leads)
        library().forward(len(images), measure, *pointers)
        if ctx.needs_input_grad[0]:
            ctx.save_for_backward(weights, images, statistics)
            ctx.room = room
            ctx.spare = spare
        else:
            spare.append(room)
        return leads

    @staticmethod
    def backward(ctx: Any, slopes: Tensor) -> tuple[Tensor, None, None, None, None]:
        if ctx.room is None:
            raise RuntimeError("the compiled step overwrites its layers, so it goes back only once")
        weights, images, statistics = ctx.saved_tensors
        slopes = slopes.contiguous()
        gradient = torch.zeros_like(weights)
        pointers = _addresses(weights, images, ctx.room, statistics, slopes, gradient)
        library().backward(len(images), *pointers)
        ctx.spare.append(ctx.room)
        ctx.room = None
        return gradient, None, None, None, None


class CompiledNetwork(BlockNetwork):
    """The layers of ``paper_network(cpu, 4, "batch")``, with the same softmax and gradient.

    The softmax sees only the difference of the logits, so the first logit is returned as 0.
    Whatever the C source does not cover, such as a batch on a GPU, is left to torch.

    Parameters
    ----------
    *layers : torch.nn.Module
        The layers of the paper's network.

    Examples
    --------
    >>> import torch
    >>> from companion.training.compiled import CompiledNetwork
    >>> from companion.training.paper import paper_network
    >>> network = CompiledNetwork(*paper_network(torch.device("cpu"), 4, "batch"))
    >>> len(network.convolutions), network.dense.out_features
    (3, 2)
    """

    def __init__(self, *layers: nn.Module) -> None:
        super().__init__(*layers)
        self._spare: list[Tensor] = []

    def __getstate__(self) -> dict[str, Any]:
        """A copy of the network does without the spare memory, which can be a gigabyte."""
        return super().__getstate__() | {"_spare": []}

    def forward(self, images: Tensor) -> Tensor:
        """The logits ``(n, 2)`` of images ``(n, 1, 28, 28)``."""
        if not self._covers(images):
            return super().forward(images)
        measure = self.norms[0].training
        # The C source leaves out each convolution's bias, which only shifts the channel's mean.
        biases = torch.stack([layer.bias.detach() for layer in self.convolutions])
        means = torch.stack([norm.running_mean for norm in self.norms]) - biases
        variances = torch.stack([norm.running_var for norm in self.norms])
        statistics = torch.stack([means, variances], dim=1)

        leads = _Passes.apply(self._packed(), images.contiguous(), statistics, measure, self._spare)

        if measure:
            count = images.numel()
            for norm, bias, (mean, variance) in zip(self.norms, biases, statistics, strict=True):
                norm.running_mean.copy_(mean + bias)
                norm.running_var.copy_(variance * count / (count - 1))
        leads = leads + self.dense.bias[1] - self.dense.bias[0]
        return torch.stack([torch.zeros_like(leads), leads], dim=1)

    def _covers(self, images: Tensor) -> bool:
        """Whether the C source computes this very call."""
        tensors = [images, *self.parameters()]
        if any(x.device.type != "cpu" or x.dtype != torch.float32 for x in tensors):
            return False
        if images.shape[1:] != (1, SIDE, SIDE) or images.requires_grad or len(images) == 0:
            return False
        for norm in self.norms:
            if not isinstance(norm, nn.BatchNorm2d):
                return False
            if norm.num_features != CHANNELS or norm.momentum != 1:
                return False
        # Its backward pass is that of a normalisation by the batch's own statistics.
        by_batch = [norm.training for norm in self.norms]
        return all(by_batch) or not (any(by_batch) or torch.is_grad_enabled())

    def _packed(self) -> Tensor:
        """The weights in the order and shapes of the C source's ``Net``."""
        lead = (self.dense.weight[1] - self.dense.weight[0]).view(CHANNELS, SIDE, SIDE)
        first, *later = self.convolutions
        parts = [
            F.pad(lead, (0, ROW - SIDE)),
            F.pad(first.weight, (0, 0, 0, 0, 0, CHANNELS - 1)),  # as if it had four inputs too
            *(layer.weight for layer in later),
            *(norm.weight for norm in self.norms),
            *(norm.bias for norm in self.norms),
        ]
        return torch.cat([part.flatten() for part in parts])
