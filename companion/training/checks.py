"""Refuse a network that would train to nonsense, before any time is spent on it."""

import re
import warnings
from contextlib import ExitStack
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn

from companion._shared.arrays import Floats
from companion.training.methods import METHODS, Method
from companion.training.networks import last_linear_call
from companion.training.task import Task

#: Outputs that should be equal may differ by this much, since a batch's size changes the rounding.
_ROUNDING = 1e-3
#: In batches of one size they should not differ at all, but for the last of a float's digits.
_LAST_DIGITS = 1e-6
#: A network's first weights and learning rate suit values near 1. Ten times more or less than
#: that, and a fit of the usual length can end far from its minimum.
_LARGEST_SIZE = 10
_SMALLEST_SPREAD = 0.1
#: Layers that take any scale: those that normalise, and those that look whole numbers up.
_ANY_SCALE = re.compile("Norm|Embedding")
#: The last operations that bound a network's outputs, which then cannot be logits.
_SQUASHING = re.compile("Softmax|Sigmoid|Tanh|Relu")
#: An augmentation may act only now and then, so a trial calls it many times.
_AUGMENTATIONS = 50


def check_maker(task: Task) -> None:
    """Check that each call of ``make_network`` gives a new module that can be trained."""
    if isinstance(task.make_network, nn.Module):
        raise TypeError("make_network must be a function from a number of outputs to a new module")
    with task.running():
        network = task.make_network(task.n_outputs)
        other = task.make_network(task.n_outputs)
    if not isinstance(network, nn.Module):
        raise TypeError(f"make_network must return a torch module, not {type(network).__name__}")
    trainable = {weight for weight in network.parameters() if weight.requires_grad}
    if not trainable:
        raise ValueError("the network has no trainable weights")
    changed_by_training = trainable | set(network.buffers())
    if changed_by_training & {*other.parameters(), *other.buffers()}:
        raise ValueError("make_network must return a fresh module, but two calls share weights")


def takes_indices(task: Task) -> bool:
    """Whether the network has an embedding, which needs whole numbers to look up."""
    with task.running():
        layers = task.make_network(task.n_outputs).modules()
    return any(isinstance(layer, nn.Embedding | nn.EmbeddingBag) for layer in layers)


def check_runs(task: Task, X: Tensor) -> None:
    """Check that the network takes rows like these."""
    try:
        with task.running():
            network = task.network(X)
            network(X.clone())
    except (RuntimeError, IndexError, ValueError) as error:
        shape = tuple(X.shape[1:])
        raise ValueError(f"the network fails on rows of shape {shape}: {error}") from error


def check_network(task: Task, X: Tensor, method: Method) -> None:
    """Try the network on a few rows, and check that it gives what `method` needs."""
    with task.running():
        network = task.network(X)
        logits = network(X.clone())
        _check_logits(logits, wanted=(len(X), task.n_outputs))
        check_rows_apart(network, X)
        if method.refits_last_layer and not _ends_in_linear_layer(network, X, logits):
            others = [name for name, other in METHODS.items() if not other.refits_last_layer]
            raise ValueError(
                f"method {method.name!r} needs a last layer nn.Linear; the methods {others} do not"
            )


@torch.no_grad()
def check_rows_apart(network: nn.Module, X: Tensor) -> None:
    """Check that a row's outputs depend neither on the other rows nor on its place among them."""
    place = torch.arange(len(X), device=X.device)
    is_even = place % 2 == 0
    backwards = place.flip(0)
    logits = network(X.clone())

    def is_same(chosen: Tensor, tolerance: float, compared: Tensor | slice = slice(None)) -> bool:
        found = network(X[chosen])[compared]
        expected = logits[chosen][compared]
        scale = max(logits.abs().max().item(), 1)
        return torch.allclose(found, expected, rtol=0, atol=tolerance * scale)

    trials = [
        is_same(place[:2], _ROUNDING),
        is_same(backwards, _ROUNDING),
        # Half of the rows keep their places, and the others change.
        is_same(torch.where(is_even, place, backwards), _LAST_DIGITS, is_even),
        is_same(torch.where(is_even, backwards, place), _LAST_DIGITS, ~is_even),
    ]
    if not all(trials):
        raise ValueError(
            "after eval(), the network is still random or depends on the other rows of its batch; "
            "a recurrent or attention layer needs batch_first=True"
        )


def check_scale(task: Task, X: Tensor) -> None:
    """Check that the first layer with weights is given values near 1, from which it learns."""
    with task.running():
        layer, values = _first_weighted_call(task.network(X), X)
    if _ANY_SCALE.search(type(layer).__name__) or not values.is_floating_point():
        return
    size = values.square().mean().sqrt().item()
    spread = values.std(dim=0).max().item()
    if size > _LARGEST_SIZE:
        fault = f"values of about {size:.3g}"
    elif spread < _SMALLEST_SPREAD:
        fault = f"values that vary by at most {spread:.2g} from row to row"
    else:
        return
    raise ValueError(
        f"the network's first layer is given {fault}, but learns well only from values near 1. "
        "A table is standardised for you. Other rows you must scale yourself, as by "
        "(X - mean) / deviation, and new rows in the same way. If the network does its own "
        "scaling, or was pretrained on this scale, pass standardise=False"
    )


class _Reached(Exception):
    """Stops a network at a layer. Its arguments are that layer and the layer's input."""


@torch.no_grad()
def _first_weighted_call(network: nn.Module, X: Tensor) -> tuple[nn.Module, Tensor]:
    """The first layer to run that has weights of its own, and its input; or else the network."""

    def stop(layer: nn.Module, arguments: tuple[object, ...]) -> None:
        if arguments and isinstance(arguments[0], Tensor):
            raise _Reached(layer, arguments[0])

    with ExitStack() as hooks:
        for layer in network.modules():
            if list(layer.parameters(recurse=False)):
                hooks.enter_context(layer.register_forward_pre_hook(stop))
        try:
            network(X.clone())
        except _Reached as reached:
            layer, values = reached.args
            return layer, values
    return network, X


def _check_logits(logits: object, wanted: tuple[int, int]) -> None:
    needed = f"the network must give {wanted[1]} outputs a row, {wanted}"
    if not isinstance(logits, Tensor):
        raise ValueError(f"{needed}, not {type(logits).__name__}")
    if logits.shape != wanted:
        raise ValueError(f"{needed}, not {tuple(logits.shape)}")
    if not logits.isfinite().all():
        raise ValueError("the untrained network's outputs are NaN or infinite")
    if logits.grad_fn is None:
        raise ValueError("the network's outputs have no gradient, so it cannot be trained")
    squashing = _SQUASHING.match(logits.grad_fn.name())
    if squashing:
        raise ValueError(f"the network must give logits, but ends in {squashing[0]}; remove that")


def _ends_in_linear_layer(network: nn.Module, X: Tensor, logits: Tensor) -> bool:
    """Only the differences of the logits matter, so a log-softmax may follow the layer."""
    try:
        outputs = last_linear_call(network, X.clone()).outputs
    except LookupError:
        return False
    if outputs.shape != logits.shape:
        return False
    return torch.allclose(outputs.diff(), logits.diff(), atol=_ROUNDING / 10)


def check_augmentation(task: Task, X: Tensor, must_resume: bool) -> None:
    """Check that the augmentation keeps the rows' shape, and whether it escapes the seed."""
    with task.running():
        first = task.augmented(X.clone())
    with task.running():
        second = task.augmented(X.clone())
    if not isinstance(first, Tensor) or first.shape != X.shape:
        raise ValueError("augment must return a tensor of the same shape as it is given")
    if torch.allclose(first, second, rtol=0, atol=0, equal_nan=True):
        return
    cause = "augment draws from a generator of its own"
    advice = (
        "Draw from torch.rand, np.random.rand or their like, or from Python's random module, "
        "all of which fit_family seeds."
    )
    if must_resume:
        raise ValueError(f"{cause}, so its checkpoints could never be resumed. {advice}")
    warnings.warn(f"{cause}, so the seed does not fix the result. {advice}", stacklevel=3)


class Trial(NamedTuple):
    """What tells a network and an augmentation from others."""

    #: The layers, and which weights are frozen.
    description: str
    #: The norm and one projection of each tensor that was computed, of shape (tensors, 2).
    numbers: Floats


def try_out(task: Task, X: Tensor) -> Trial:
    """Record the first weights, some augmented rows, and what the network makes of the rows."""
    with task.running(), torch.no_grad():
        network = task.network(X)
        numbers = [_summary(weight) for weight in network.state_dict().values()]
        numbers += [_summary(task.augmented(X.clone())) for _ in range(_AUGMENTATIONS)]
        numbers.append(_summary(network.eval()(X.clone())))
        numbers.append(_summary(network.train()(X.clone())))
    layers = re.sub(r" at 0x\w+", "", repr(network))  # an address differs between processes
    frozen = [name for name, weight in network.named_parameters() if not weight.requires_grad]
    return Trial(f"{layers} frozen: {frozen}", np.array(numbers))


def _summary(tensor: Tensor) -> tuple[float, float]:
    """The norm, and the projection on a fixed random direction, which a flip changes too."""
    values = tensor.flatten().float().nan_to_num(0, 0, 0).double().numpy()
    direction = np.random.default_rng(0).standard_normal(len(values))
    return float(np.linalg.norm(values)), float(values @ direction)
