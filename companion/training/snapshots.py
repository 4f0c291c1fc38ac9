"""Trained classifiers as plain arrays, which can be stored and sent between processes."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import torch
from numpy.typing import ArrayLike, NDArray
from torch import Tensor, nn

from companion.training.checkpoints import Arrays
from companion.training.networks import evaluate, features, to_host, with_bias

#: The readout of an ordinary pairwise classifier: its second logit less its first.
MARGIN = ((-1, 1, 0),)
_WEIGHT = "net."


@dataclass(frozen=True)
class Snapshot:
    """A network's weights at one moment, and the linear scores that are read from it.

    For a pair of classes each score is one classifier's margin, which is positive where it says
    the second class. For a network that all classes share, the scores are its logits.

    Attributes
    ----------
    weights : dict of arrays
        The network's state.
    readout : array of shape (scores, inputs + 1)
        A row for each score: its weights on the network's outputs, and then its bias.
    on_features : bool
        Whether the readout takes the inputs of the last layer in place of its outputs.
    cpu_seconds : float
        The time that it took to train.
    """

    weights: Arrays
    readout: NDArray[np.float32]
    on_features: bool = False
    cpu_seconds: float = 0.0

    @classmethod
    def of(cls, network: nn.Module, readout: ArrayLike = MARGIN, on_features: bool = False) -> Self:
        """Copy the weights that `network` has now."""
        weights = {name: to_host(value) for name, value in network.state_dict().items()}
        matrix = np.asarray(readout, dtype=np.float32)
        if any(np.isnan(array).any() for array in [matrix, *weights.values()]):
            raise ValueError(
                "training diverged to NaN; scale X to about 1, lower the learning_rate, "
                "and check the network"
            )
        return cls(weights, matrix, on_features)

    def restore(self, network: nn.Module) -> None:
        """Give `network` these weights."""
        network.load_state_dict({name: torch.tensor(array) for name, array in self.weights.items()})

    def scores(self, network: nn.Module, X: Tensor) -> NDArray[np.float32]:
        """Give `network` these weights, and compute the scores ``(n, scores)`` of the rows."""
        self.restore(network)
        inputs = features(network, X) if self.on_features else evaluate(network, X)
        readout = torch.tensor(self.readout, device=X.device)
        return to_host(with_bias(inputs) @ readout.T)

    def to_arrays(self) -> Arrays:
        """Everything as named arrays, for an ``.npz`` file."""
        arrays = {_WEIGHT + name: array for name, array in self.weights.items()}
        arrays["readout"] = self.readout
        arrays["on_features"] = np.array(self.on_features)
        arrays["cpu_seconds"] = np.array(self.cpu_seconds)
        return arrays

    @classmethod
    def from_arrays(cls, arrays: Arrays) -> Self:
        """Undo `to_arrays`."""
        weights = {
            name.removeprefix(_WEIGHT): array
            for name, array in arrays.items()
            if name.startswith(_WEIGHT)
        }
        on_features = bool(arrays["on_features"])
        return cls(weights, arrays["readout"], on_features, float(arrays["cpu_seconds"]))
