"""The two convolutional networks, and how to run one over many images."""

from collections.abc import Callable
from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor, nn

#: The number of features that a trunk hands to its heads.
FEATURES = 32
#: The channels in each layer of the paper's network.
CHANNELS = 4


def trunk_network(n_classes: int, device: torch.device) -> nn.Sequential:
    """A small strided network. Its last layer is a linear head on `FEATURES` features."""
    layers: list[nn.Module] = []
    for inputs, outputs, width, stride, padding in [
        (1, 16, 5, 2, 2),
        (16, 32, 3, 2, 1),
        (32, 32, 3, 1, 0),
    ]:
        convolution = nn.Conv2d(inputs, outputs, width, stride, padding, bias=False)
        layers += [convolution, nn.BatchNorm2d(outputs), nn.ReLU(inplace=True)]
    layers += [nn.Flatten(), nn.Linear(32 * 5 * 5, FEATURES, bias=False), nn.BatchNorm1d(FEATURES)]
    network = nn.Sequential(*layers, nn.ReLU(), nn.Linear(FEATURES, n_classes))
    # With few channels, convolutions on a CPU are much faster when channels vary fastest.
    return network.to(device, memory_format=torch.channels_last)  # type: ignore[call-overload]


class _Folded(nn.Sequential):
    """Figure 4's layers, computed with each run of four pixels laid out as channels.

    The function and its gradient are those of `nn.Sequential`, but a CPU's vector units are full:
    a convolution of 4 channels becomes one of 16 on an image a quarter as wide.
    """

    def forward(self, images: Tensor) -> Tensor:
        index = torch.arange(5, device=images.device)
        output, source, block = torch.meshgrid(index[:4], index[:4], index[:3], indexing="ij")
        # Which of a kernel's 5 columns joins a pixel of one block to a pixel of a block beside it.
        joins = ((4 * (block - 1) + source - output + 2)[..., None] == index).to(images.dtype)
        x = images.reshape(-1, 28, 7, 4).permute(0, 3, 1, 2)
        layers: list[Any] = list(self)
        for convolution, norm in zip(layers[0:9:3], layers[1:9:3], strict=True):
            kernel = torch.einsum("ocrw,pstw->poscrt", convolution.weight, joins)
            kernel = kernel.flatten(2, 3).flatten(0, 1)
            x = F.conv2d(x, kernel, convolution.bias.repeat(4), padding=(2, 1))
            x = F.group_norm(x, 1, norm.weight.repeat(4), norm.bias.repeat(4)).relu_()
        dense = layers[-1].weight.unflatten(1, (CHANNELS, 28 * 28)).transpose(1, 2).flatten(1)
        return F.linear(x.permute(0, 2, 3, 1).flatten(1), dense, layers[-1].bias)


def paper_network(device: torch.device) -> nn.Sequential:
    """Figure 4: three unpooled 5 x 5 convolutions, each normalised and rectified, then two logits.

    The paper gives neither the channel counts, nor the dense layer, nor the kind of normalisation.
    Each image is normalised by itself here, so a batch split into chunks has the same gradient.
    """
    layers: list[nn.Module] = []
    for inputs in (1, CHANNELS, CHANNELS):
        layers += [nn.Conv2d(inputs, CHANNELS, 5, padding=2), nn.GroupNorm(1, CHANNELS), nn.ReLU()]
    return _Folded(*layers, nn.Flatten(), nn.Linear(CHANNELS * 28 * 28, 2)).to(device)


def as_input(pixels: Tensor) -> Tensor:
    """Turn bytes ``(n, 28, 28)`` into floats in [0, 1], ``(n, 1, 28, 28)``, channels last."""
    return (pixels / 255).unsqueeze(-1).permute(0, 3, 1, 2)


def chunk_size(device: torch.device) -> int:
    """How many images to take at once: what fits a CPU's cache, or a GPU's memory."""
    if device.type == "cuda":
        # A step keeps well under 1 MB an image.
        return torch.cuda.get_device_properties(device).total_memory // 2**20
    return 128 if device.type == "cpu" else 2048


@torch.no_grad()
def evaluate(function: Callable[[Tensor], Tensor], pixels: Tensor) -> Tensor:
    """Apply `function` to all the images, a chunk at a time."""
    return torch.cat([function(as_input(part)) for part in pixels.split(chunk_size(pixels.device))])
