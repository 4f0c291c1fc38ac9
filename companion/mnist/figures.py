"""Drawings for the MNIST chapters."""

import math
from collections.abc import Sequence

import matplotlib.pyplot as plt
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from numpy.typing import ArrayLike

from companion.plots import COLORS

WIDTH = 6.0  #: of a gallery, in inches
CAPTION_HEIGHT = 0.25


def gallery(pixels: ArrayLike, captions: Sequence[str], columns: int = 10) -> Figure:
    """Images in rows, each under a short caption.

    Parameters
    ----------
    pixels : array_like of shape (n, height, width) or (n, 1, height, width)
        Grey images on any scale. The highest value among them is drawn black.
    captions : sequence of str
        One for each image.
    columns : int
        The number of images in a row.

    Examples
    --------
    >>> from companion.mnist.data import load_test
    >>> from companion.mnist.figures import gallery
    >>> images = load_test()[:4]
    >>> len(gallery(images.pixels / 255, images.classes.astype(str), columns=2).axes)
    4
    """
    images = np.asarray(pixels, dtype=float)
    if images.ndim == 4 and images.shape[1] == 1:
        images = images[:, 0]
    if len(images) and images.ndim != 3:
        raise ValueError(f"pixels must have shape (n, height, width), not {images.shape}")
    if len(captions) < len(images):
        raise ValueError(f"there are {len(images)} images, but only {len(captions)} captions")

    rows = max(1, math.ceil(len(images) / columns))
    height = 0.1 + rows * (WIDTH / columns + CAPTION_HEIGHT)
    figure, axes = plt.subplots(rows, columns, figsize=(WIDTH, height), squeeze=False)
    for ax in axes.flat:
        ax.set_axis_off()
    white = images.min(initial=0)
    black = images.max(initial=0)
    for ax, image, caption in zip(axes.flat, images, captions, strict=False):
        ax.imshow(image, cmap="gray_r", vmin=white, vmax=black)
        ax.set_title(caption, fontsize=10, pad=2)
    if len(images) == 0:
        figure.text(0.5, 0.5, "There are none in this run.", ha="center")
    return figure


def draw_layers(ax: Axes, layers: Sequence[tuple[str, Sequence[int]]], title: str) -> None:
    """Draw a network as a row of stages, with arrows between them.

    Parameters
    ----------
    ax : matplotlib.axes.Axes
    layers : sequence of (name, shape)
        Up to six stages, the image first. A shape is ``(channels, side, side)`` or ``(units,)``.
    title : str

    Examples
    --------
    >>> import matplotlib.pyplot as plt
    >>> from companion.mnist.figures import draw_layers
    >>> draw_layers(plt.subplot(), [("image", (1, 28, 28)), ("dense", (2,))], "A linear model")
    """
    for place, (name, shape) in enumerate(layers):
        if len(shape) == 3:
            _draw_maps(ax, place, channels=shape[0], side=shape[1])
        else:
            _draw_box(ax, place, 0, width=0.08, height=0.12 + shape[0] / 80, color=COLORS[4])
        size = " × ".join(map(str, shape))
        ax.text(place, -0.72, f"{name}\n{size}", ha="center", va="top", fontsize=9)
        if place > 0:
            ax.annotate("", (place - 0.36, 0), (place - 0.64, 0), arrowprops={"arrowstyle": "->"})
    ax.set(xlim=(-0.5, 5.5), ylim=(-1.45, 0.7))
    ax.set_title(title, loc="left")
    ax.set_axis_off()


def _draw_maps(ax: Axes, place: int, channels: int, side: int) -> None:
    """A stack of sheets. Their number grows as the log of the channels, so that the stack fits."""
    sheets = min(channels, 1 + int(1.5 * np.log2(channels)))
    height = side / 28
    color = "0.85" if place == 0 else COLORS[5]
    for sheet in reversed(range(sheets)):
        shift = 0.028 * (sheet - (sheets - 1) / 2)
        _draw_box(ax, place + shift, 1.6 * shift, 0.42 * height, height, color)


def _draw_box(ax: Axes, x: float, y: float, width: float, height: float, color: str) -> None:
    corner = (x - width / 2, y - height / 2)
    ax.add_patch(plt.Rectangle(corner, width, height, fc=color, ec="k", lw=0.5))
