"""The default network for images, and how to run any network."""

import threading
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from typing import NamedTuple, TypeVar

import torch
import torch.nn.functional as F
from numpy.typing import NDArray
from torch import Tensor, nn
from torch.nn.modules.batchnorm import _BatchNorm

from companion.training.paper import paper_network as paper_network

Result = TypeVar("Result")

#: How many features a trunk hands to its heads.
FEATURES = 32

#: A chunk of rows is measured in images of this many numbers.
_IMAGE = 28 * 28
#: A network's own layers take room too, so a short row counts as one of this length.
_SHORTEST_ROW = 100
#: What fits a CPU's cache, and what keeps a GPU busy. `fitting_in_memory` takes fewer if it must.
_IMAGES_ON_CPU = 256
_IMAGES_ON_GPU = 1024
#: Smaller chunks would spend their time in Python.
_SMALLEST_CHUNK = 8


def trunk_network(n_classes: int, device: torch.device) -> nn.Sequential:
    """A small strided network for grey images. Its last layer is a linear head on 32 features.

    Parameters
    ----------
    n_classes : int
        The number of logits.
    device : torch.device
        Where to put it.

    Returns
    -------
    nn.Sequential
        It turns images ``(n, 1, 28, 28)`` into logits ``(n, n_classes)``.

    Examples
    --------
    >>> import torch
    >>> from companion.training.networks import trunk_network
    >>> trunk_network(3, torch.device("cpu"))(torch.zeros(5, 1, 28, 28)).shape
    torch.Size([5, 3])
    """
    network = nn.Sequential(
        *_convolution(1, 16, width=5, stride=2, padding=2),  # to 14 x 14
        *_convolution(16, 32, width=3, stride=2, padding=1),  # to 7 x 7
        *_convolution(32, 32, width=3, stride=1, padding=0),  # to 5 x 5
        nn.Flatten(),
        nn.Linear(32 * 5 * 5, FEATURES, bias=False),
        nn.BatchNorm1d(FEATURES),
        nn.ReLU(),
        nn.Linear(FEATURES, n_classes),
    )
    # With few channels, convolutions on a CPU are much faster when channels vary fastest.
    layout = torch.contiguous_format if device.type == "mps" else torch.channels_last
    return network.to(device, memory_format=layout)  # type: ignore[call-overload]


def _convolution(
    inputs: int, outputs: int, width: int, stride: int, padding: int
) -> list[nn.Module]:
    return [
        nn.Conv2d(inputs, outputs, width, stride, padding, bias=False),
        nn.BatchNorm2d(outputs),
        nn.ReLU(inplace=True),
    ]


def batch_norms(network: nn.Module) -> list[_BatchNorm]:
    """The layers through which the rows of a batch affect each other in training."""
    return [layer for layer in network.modules() if isinstance(layer, _BatchNorm)]


@contextmanager
def steady(network: nn.Module, batch_statistics: bool = False) -> Iterator[None]:
    """Switch dropout off, and batch normalisation as asked, but leave gradients available."""
    with ExitStack() as undo:
        for layer in network.modules():
            undo.callback(setattr, layer, "training", layer.training)
            layer.training = batch_statistics and isinstance(layer, _BatchNorm)
            if isinstance(layer, nn.RNNBase):
                # cuDNN differentiates such a layer only in training mode, where it has dropout.
                undo.callback(setattr, layer, "dropout", layer.dropout)
                layer.dropout = 0.0
                layer.training = True
        yield


def chunk_size(X: Tensor) -> int:
    """How many rows to take at once: what fits a CPU's cache, or keeps a GPU busy."""
    images = _IMAGES_ON_CPU if X.device.type == "cpu" else _IMAGES_ON_GPU
    row = max(X.shape[1:].numel(), _SHORTEST_ROW)
    return max(images * _IMAGE // row, _SMALLEST_CHUNK)


def chunk_lengths(n_rows: int, size: int) -> list[int]:
    """Lengths of about `size` that add up to `n_rows`.

    A last row joins the chunk before it, since a network that ends in ``squeeze`` needs two.
    """
    lengths = [min(size, n_rows - start) for start in range(0, n_rows, size)]
    if len(lengths) > 1 and lengths[-1] == 1:
        lengths.pop()
        lengths[-1] += 1
    return lengths


def fitting_in_memory(work: Callable[[int], Result], size: int) -> Result:
    """Call ``work(size)``, and again with half the size whenever a GPU runs out of memory.

    What a row needs depends on the network and on what else uses the card, so only a try tells.
    """
    while size >= 2 * _SMALLEST_CHUNK:
        try:
            return work(size)
        except torch.OutOfMemoryError:
            size //= 2
    return work(size)


@torch.no_grad()
def evaluate(function: Callable[[Tensor], Tensor], X: Tensor) -> Tensor:
    """Apply `function` to all the rows, a chunk at a time, on copies that it may overwrite."""
    if len(X) == 1:  # see `chunk_lengths`
        return function(torch.cat([X, X]))[:1]

    def in_chunks(size: int) -> Tensor:
        chunks = X.split(chunk_lengths(len(X), size))
        return torch.cat([function(chunk.clone()) for chunk in chunks])

    return fitting_in_memory(in_chunks, chunk_size(X))


class LinearCall(NamedTuple):
    """A linear layer, with what went into it and came out of it."""

    layer: nn.Linear
    inputs: Tensor
    outputs: Tensor


def last_linear_call(network: nn.Module, X: Tensor) -> LinearCall:
    """Run `network`, and catch the last linear layer in use. Raises `LookupError` if none is."""
    last: LinearCall | None = None
    thread = threading.get_ident()

    def keep(layer: nn.Linear, arguments: tuple[Tensor, ...], outputs: Tensor) -> None:
        nonlocal last
        if threading.get_ident() == thread:  # the pairs may share a frozen layer
            last = LinearCall(layer, arguments[0], outputs)

    with ExitStack() as hooks:
        for layer in network.modules():
            if isinstance(layer, nn.Linear):
                hooks.enter_context(layer.register_forward_hook(keep))
        network(X)
    if last is None:
        raise LookupError("the network runs no nn.Linear")
    return last


def features(network: nn.Module, X: Tensor) -> Tensor:
    """What the trunk makes of each row: the inputs ``(n, features)`` of the last linear layer."""
    return evaluate(lambda chunk: last_linear_call(network, chunk).inputs, X)


def with_bias(inputs: Tensor) -> Tensor:
    """Append a column of ones, so that a bias can be treated as one more weight."""
    return F.pad(inputs, (0, 1), value=1.0)


def to_host(tensor: Tensor) -> NDArray:
    """Copy a result back from the device. Training waits for the device nowhere else."""
    return tensor.detach().cpu().numpy().copy()
