"""Refuse a network that would train to nonsense, before any time is spent on it."""

import re
import warnings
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
    check_runs(task, X)
    with task.running():
        network = task.network(X)
        logits = network(X.clone())
        _check_logits(logits, wanted=(len(X), task.n_outputs))
        alone = network(X[:2].clone())
        if not torch.allclose(alone, logits[:2], rtol=_ROUNDING, atol=_ROUNDING):
            raise ValueError(
                "after eval(), the network is still random or depends on the other rows"
            )
        if method.refits_last_layer and not _ends_in_linear_layer(network, X, logits):
            others = [name for name, other in METHODS.items() if not other.refits_last_layer]
            raise ValueError(
                f"method {method.name!r} needs a last layer nn.Linear; the methods {others} do not"
            )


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


def check_augmentation(task: Task, X: Tensor) -> None:
    """Check that the augmentation keeps the rows' shape, and warn if it escapes the seed."""
    with task.running():
        first = task.augmented(X.clone())
    with task.running():
        second = task.augmented(X.clone())
    if not isinstance(first, Tensor) or first.shape != X.shape:
        raise ValueError("augment must return a tensor of the same shape as it is given")
    if not torch.allclose(first, second, rtol=0, atol=0, equal_nan=True):
        warnings.warn(
            "augment draws from a generator of its own, so the seed does not fix the result, and "
            "a checkpoint may not be recognised. Draw from torch.rand, np.random.rand or their "
            "like, or from Python's random module, all of which fit_family seeds.",
            stacklevel=3,
        )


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
