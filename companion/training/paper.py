"""The paper's network (Figure 4), under each reading of the details that it leaves open."""

import torch
from torch import nn

from companion.training.blocks import SIDE, TAPS, BlockNetwork


def paper_network(
    device: torch.device, channels: int = 4, normalisation: str = "image", weights: str = "uniform"
) -> nn.Sequential:
    """Figure 4: three unpooled 5 x 5 convolutions, each normalised and rectified, then two logits.

    The paper does not describe the dense layer, nor give the last three parameters.

    Parameters
    ----------
    device : torch.device
        Where the weights are kept.
    channels : int
        The number of channels in each convolution's output.
    normalisation : {"image", "batch"}
        Normalise each image by itself, or each channel over the batch.
    weights : {"uniform", "glorot"}
        The first weights: torch's own, or Glorot's with zero biases.

    Returns
    -------
    torch.nn.Sequential
        A network from images ``(n, 1, 28, 28)`` to logits ``(n, 2)``.

    Examples
    --------
    >>> import torch
    >>> from companion.training.paper import paper_network
    >>> paper_network(torch.device("cpu"))(torch.zeros(5, 1, 28, 28)).shape
    torch.Size([5, 2])
    """
    if normalisation not in ("image", "batch"):
        raise ValueError(f"normalisation must be 'image' or 'batch', not {normalisation!r}")
    if weights not in ("uniform", "glorot"):
        raise ValueError(f"weights must be 'uniform' or 'glorot', not {weights!r}")

    layers: list[nn.Module] = []
    for inputs in (1, channels, channels):
        layers.append(nn.Conv2d(inputs, channels, TAPS, padding=TAPS // 2))
        if normalisation == "image":
            layers.append(nn.GroupNorm(1, channels))
        else:
            layers.append(nn.BatchNorm2d(channels, momentum=1))  # remember only the last batch
        layers.append(nn.ReLU())
    layers.append(nn.Flatten())
    layers.append(nn.Linear(channels * SIDE * SIDE, 2))
    network = BlockNetwork(*layers)  # an nn.Sequential that a CPU computes sooner

    if weights == "glorot":
        for layer in [*network.convolutions, network.dense]:
            nn.init.xavier_uniform_(layer.weight)
            nn.init.zeros_(layer.bias)
    return network.to(device)
