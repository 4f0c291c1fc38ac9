"""Fit one network by class-balanced cross-entropy on distorted images."""

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from companion.training.losses import class_weights
from companion.training.networks import as_input

BATCH = 128


def steps_for(n_images: int) -> int:
    """The length of a fit: as many images as a dozen epochs hold, within limits."""
    return min(max(12 * n_images // BATCH, 40), 6000)


def distort(images: Tensor) -> Tensor:
    """Apply a small random affine map to each image: a stretch, shear, turn and shift."""
    noise = 0.16 * (2 * torch.rand(len(images), 2, 3, device=images.device) - 1)
    affine = torch.eye(2, 3, device=images.device) + noise
    grid = F.affine_grid(affine, list(images.shape), align_corners=False)
    warped = F.grid_sample(images, grid, align_corners=False)
    return warped.squeeze(1).unsqueeze(-1).permute(0, 3, 1, 2)


def draw(chance: Tensor, count: int) -> Tensor:
    """Draw `count` indices in proportion to `chance`, without a trip to the host."""
    total = chance.cumsum(dim=0)
    spots = torch.arange(count, device=chance.device) + torch.rand(count, device=chance.device)
    return torch.searchsorted(total, spots * (total[-1] / count)).clamp(max=len(chance) - 1)


def fit_balanced(network: nn.Module, pixels: Tensor, y: Tensor, n_classes: int) -> None:
    """Train `network` in place for equal prevalences, and leave it in evaluation mode.

    Most digits are soon learnt and then teach nothing, so an image is drawn more often the worse
    it was last classified. Its loss is weighted down to match, which leaves the objective as it is.
    """
    target = class_weights(y, torch.full((n_classes,), 1 / n_classes, device=y.device))
    error = torch.ones_like(target)
    steps = steps_for(len(y))
    fused = y.device.type in ("cpu", "cuda")
    optimiser = torch.optim.AdamW(network.parameters(), weight_decay=0.05, fused=fused)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, 0.01, steps, pct_start=0.15)
    network.train()
    for _ in range(steps):
        chance = target * (error + 0.02)
        rows = draw(chance, BATCH)
        loss = F.cross_entropy(network(distort(as_input(pixels[rows]))), y[rows], reduction="none")
        weights = target[rows] * chance.sum() / chance[rows]
        optimiser.zero_grad()
        (weights * loss).mean().backward()
        optimiser.step()
        schedule.step()
        error[rows] = torch.maximum(error[rows] / 2, 1 - torch.exp(-loss.detach()))
    network.eval()
