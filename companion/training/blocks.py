"""A quicker way for torch to compute the paper's network. It changes no result beyond rounding."""

from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor, nn

#: The shapes that it is written for: the side of an image, and that of a kernel.
SIDE = 28
TAPS = 5


class BlockNetwork(nn.Sequential):
    """Figure 4's layers, computed with each 2 x 2 block of pixels laid out as channels.

    The function and its gradient are those of `nn.Sequential`, but a CPU's vector units are full:
    a 5 x 5 convolution of 4 channels becomes a 3 x 3 one of 16, on an image of 14 x 14 blocks.
    Make one with `paper.paper_network`.
    """

    @property
    def convolutions(self) -> list[Any]:
        """The three convolutions, in order."""
        return [layer for layer in self if isinstance(layer, nn.Conv2d)]

    @property
    def norms(self) -> list[Any]:
        """The normalisation that follows each convolution."""
        return [layer for layer in self if isinstance(layer, nn.GroupNorm | nn.BatchNorm2d)]

    @property
    def dense(self) -> Any:
        """The last layer, which gives the two logits."""
        return self[-1]

    def forward(self, images: Tensor) -> Tensor:
        """The logits ``(n, 2)`` of images ``(n, 1, 28, 28)``."""
        if images.device.type == "mps":  # its backward pass is unreliable with channels last
            return super().forward(images)
        taps = _block_taps(images)
        x = _blocks(images).permute(0, 3, 1, 2)
        for convolution, norm in zip(self.convolutions, self.norms, strict=True):
            kernel = _block_kernel(convolution.weight, taps)
            x = F.conv2d(x, kernel, convolution.bias.repeat(4), padding=1)
            x = _normalise_blocks(x, norm).relu()
        weights = _blocks(self.dense.weight.unflatten(1, (-1, SIDE, SIDE)))
        return F.linear(x.permute(0, 2, 3, 1).flatten(1), weights.flatten(1), self.dense.bias)


def _blocks(images: Tensor) -> Tensor:
    """Turn ``(n, C, 28, 28)`` into ``(n, 14, 14, 4 C)``."""
    split = images.reshape(len(images), -1, SIDE // 2, 2, SIDE // 2, 2)
    return split.permute(0, 2, 4, 3, 5, 1).flatten(3)


def _block_taps(like: Tensor) -> Tensor:
    """Zeros and ones ``(25, 4 * 3 * 3 * 4)``: which tap joins two pixels of neighbouring blocks."""
    index = torch.arange(TAPS, device=like.device)
    # Along one axis: the output pixel's place in its block, the source's, and the source's block.
    output, source, block = torch.meshgrid(index[:2], index[:2], index[:3], indexing="ij")
    tap = 2 * block + source - output
    joins = (tap[..., None] == index).to(like.dtype)
    # Down the image those three are p, s and b, and the tap is r. Across it: q, t, d and w.
    return torch.einsum("psbr,qtdw->rwpqbdst", joins, joins).reshape(TAPS * TAPS, -1)


def _block_kernel(weight: Tensor, taps: Tensor) -> Tensor:
    """Turn a kernel ``(out, in, 5, 5)`` on pixels into one ``(4 out, 4 in, 3, 3)`` on blocks."""
    spread = (weight.flatten(2) @ taps).unflatten(2, (4, 3, 3, 4))
    ordered = spread.permute(2, 0, 3, 4, 5, 1)  # output place and channel, window, source's both
    return ordered.flatten(4).flatten(0, 1).permute(0, 3, 1, 2)


def _normalise_blocks(x: Tensor, norm: nn.Module) -> Tensor:
    """Apply to blocks ``(n, 4 C, 14, 14)`` a normalisation that was made for pixels."""
    if isinstance(norm, nn.GroupNorm):
        return F.group_norm(x, 1, norm.weight.repeat(4), norm.bias.repeat(4))
    # Each of a block's four places counts as an image. Torch's batch statistics are accurate only
    # with channels first.
    places = x.contiguous().view(4 * len(x), -1, SIDE // 2, SIDE // 2)
    return norm(places).view(x.shape)
