"""The book's one style, figures with alt text, sliders for static pages, and shared plots."""

import base64
import html
import io
import json
from collections.abc import Callable, Iterable, Sequence
from typing import Any

import matplotlib as mpl
import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter, LogLocator, NullFormatter
from numpy.typing import ArrayLike

from companion.bounds import RatioBounds
from companion.metrics import TIED_DECIMALS

#: Okabe and Ito's colours, which stay distinct under colour blindness. Class j is ``COLORS[j]``.
COLORS = ["#D55E00", "#0072B2", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#000000", "#F0E442"]
#: A log axis cannot draw a ratio of 0 or infinity, so an open end is drawn this far out.
_OFF_THE_PLOT = 1e30
#: A ratio beyond this comes from an open end, and must not stretch the view.
_LARGEST_SHOWN = 1e12


def use_style() -> None:
    """Set matplotlib to the book's style."""
    mpl.rcParams.update(
        {
            "axes.prop_cycle": mpl.rcsetup.cycler(color=COLORS),
            "axes.spines.right": False,
            "axes.spines.top": False,
            "axes.titlesize": "medium",
            "figure.constrained_layout.use": True,
            "figure.facecolor": "white",
            "figure.figsize": (6.5, 3.8),
            "font.size": 10,
            "image.cmap": "cividis",
            "legend.fontsize": "medium",
            "legend.frameon": False,
        }
    )


def _encode(figure: Figure, kind: str, dpi: int) -> str:
    buffer = io.BytesIO()
    figure.savefig(buffer, format=kind, dpi=dpi)
    plt.close(figure)
    return base64.b64encode(buffer.getvalue()).decode()


def _display(data: dict[str, str], metadata: dict[str, Any]) -> None:
    from IPython.display import display

    display(data, metadata=metadata, raw=True)


def show(fig: Figure, alt: str) -> None:
    """Display a figure in a notebook, with `alt` for readers who cannot see it."""
    width = round(100 * fig.get_figwidth())
    _display(
        {"image/png": _encode(fig, "png", 150), "text/plain": alt},
        {"image/png": {"alt": alt, "width": width}},
    )


def slider(
    draw: Callable[[Any], Figure],
    values: Iterable[Any],
    label: str,
    alt: str,
    start: int = 0,
    fmt: str = "{:g}",
) -> None:
    """Display ``draw(value)`` under a slider. The frames are drawn now, so it needs no kernel."""
    settings = list(values)
    captions = [fmt.format(value) for value in settings]
    frames = [f"data:image/webp;base64,{_encode(draw(value), 'webp', 110)}" for value in settings]
    move = (
        "const box = this.closest('.companion-slider'), text = JSON.parse(this.dataset.captions);"
        "box.querySelectorAll('img').forEach((img, i) =>"
        " img.style.display = i == this.value ? 'block' : 'none');"
        "box.querySelector('output').textContent = text[this.value];"
        "this.setAttribute('aria-valuetext', text[this.value]);"
    )
    images = "".join(
        f'<img src="{frame}" alt="{html.escape(f"{alt} ({label}: {caption})")}" '
        f'style="max-width: 100%; display: {"block" if i == start else "none"}">'
        for i, (frame, caption) in enumerate(zip(frames, captions, strict=True))
    )
    control = (
        f"<label>{html.escape(label)}: <output>{html.escape(captions[start])}</output>"
        f'<input type="range" min="0" max="{len(frames) - 1}" value="{start}" autocomplete="off" '
        f'aria-label="{html.escape(label)}" aria-valuetext="{html.escape(captions[start])}" '
        f'data-captions="{html.escape(json.dumps(captions))}" oninput="{html.escape(move)}" '
        'style="display: block; width: 100%"></label>'
    )
    page = f'<div class="companion-slider">{control}{images}</div>'
    _display({"text/html": page, "text/plain": f"Slider ({label}). {alt}"}, {})


def plot_feasible(
    bounds: RatioBounds, i: int, ax: Axes, names: Sequence[Any] = ("1", "2", "3")
) -> None:
    """Draw Figure 5 for one point of three classes: a box, a band of hyperbolas, their overlap.

    The axes are logarithmic, so the hyperbolas are straight lines. Open ends run off the plot.

    Parameters
    ----------
    bounds : RatioBounds
        Of three classes.
    i : int
        Which point to draw.
    ax : matplotlib.axes.Axes
    names : sequence of three
        What to call the classes. The default counts from 1, as the paper does.

    Examples
    --------
    >>> import matplotlib.pyplot as plt
    >>> from companion import RatioBounds
    >>> from companion.plots import plot_feasible
    >>> lower = [[[1, 2, 5], [1, 1, 2], [1, 1, 1]]]
    >>> upper = [[[1, 4, 9], [1, 1, 4], [1, 1, 1]]]
    >>> plot_feasible(RatioBounds(lower, upper), 0, plt.subplots()[1])
    """
    if bounds.n_classes != 3:
        raise ValueError(f"the feasible box is drawn for 3 classes, not {bounds.n_classes}")
    point = bounds[i]
    ends = np.clip([point.lower[0], point.upper[0]], 1 / _OFF_THE_PLOT, _OFF_THE_PLOT)
    across = ends[:, 0, 1]
    up = ends[:, 1, 2]
    band = ends[:, 0, 2]
    x_view = _view(across, up, band)
    y_view = _view(up, across, band)
    a, b, c = names

    x = np.geomspace(*x_view, 400)
    label = f"allowed by $R_{{{a}{c}}}$"
    ax.fill_between(x, band[0] / x, band[1] / x, color=COLORS[4], alpha=0.35, label=label)

    left, right = np.clip(across, *x_view)
    x = np.geomspace(left, right, 400)
    label = f"allowed by $R_{{{a}{b}}}$ and $R_{{{b}{c}}}$"
    ax.fill_between(x, up[0], up[1], color=COLORS[5], alpha=0.45, label=label)

    floor = np.maximum(up[0], band[0] / x)
    ceiling = np.minimum(up[1], band[1] / x)
    ax.fill_between(x, floor, ceiling, where=floor <= ceiling, color=COLORS[1], label="feasible")

    ax.set(xscale="log", yscale="log", xlim=x_view, ylim=y_view)
    ax.set(xlabel=f"$R_{{{a}{b}}}$", ylabel=f"$R_{{{b}{c}}}$")
    for axis, (low, high) in [(ax.xaxis, x_view), (ax.yaxis, y_view)]:
        few_decades = high / low < 20
        axis.set_major_locator(LogLocator(subs=(1, 2, 5) if few_decades else (1,)))
        axis.set_major_formatter(FuncFormatter(lambda value, _: f"{value:g}"))
        axis.set_minor_formatter(NullFormatter())


def _view(side: np.ndarray, other: np.ndarray, band: np.ndarray) -> tuple[float, float]:
    """One axis's range: wide enough for the box, and for the band where it passes the box."""
    ends = [*side, *(band / other[::-1])]
    finite = [end for end in ends if 1 / _LARGEST_SHOWN < end < _LARGEST_SHOWN] or [1.0]
    margin = 1.6
    return min(finite) / margin, max(finite) * margin


def plot_inconsistent(bounds: RatioBounds, X: ArrayLike, prevalence: ArrayLike, ax: Axes) -> None:
    """Show where the inconsistent rows of `X` lie, coloured by their sure loss.

    Parameters
    ----------
    bounds : RatioBounds
        Of n points.
    X : array_like of shape (n, ...)
        One column is plotted against the loss, and two against each other. More are scaled to unit
        variance and shown by their first two principal components.
    prevalence : array_like of shape (K,)
    ax : matplotlib.axes.Axes

    Examples
    --------
    >>> import matplotlib.pyplot as plt
    >>> from companion import RatioBounds
    >>> from companion.plots import plot_inconsistent
    >>> bounds = RatioBounds.from_log_ratios([[1, 1], [2, 0], [1, 1]])
    >>> plot_inconsistent(bounds, [[0, 1], [2, 3]], [1 / 3] * 3, plt.subplots()[1])
    """
    values = np.asarray(X, dtype=float)
    if values.shape[:1] != (len(bounds),) or not values.size or not np.isfinite(values).all():
        raise ValueError(f"X must hold finite numbers, in a row for each of {len(bounds)} points")
    values = values.reshape(len(bounds), -1)
    loss = bounds.sure_loss(prevalence)
    names = [str(name) for name in getattr(X, "columns", ["measurement 1", "measurement 2"])]
    if values.shape[1] == 1:
        values = np.c_[values, loss]
        names = [names[0], "sure loss"]
    elif values.shape[1] > 2:
        values = (values - values.mean(axis=0)) / np.maximum(values.std(axis=0), 1e-12)
        values = values @ np.linalg.svd(values, full_matrices=False).Vh[:2].T
        names = ["first principal component", "second principal component"]

    x, y = values.T
    ax.scatter(x[bounds.consistent], y[bounds.consistent], s=6, color="0.8", label="consistent")
    worst_last = np.argsort(loss.round(TIED_DECIMALS), kind="stable")
    rows = worst_last[~bounds.consistent[worst_last]]
    dots = ax.scatter(x[rows], y[rows], s=12, c=loss[rows], vmin=0, vmax=loss.max() or 1)
    dots.set(cmap="plasma_r", label="inconsistent")
    ax.figure.colorbar(dots, ax=ax, label="sure loss")
    ax.set(xlabel=names[0], ylabel=names[1])
    ax.legend(loc="lower left", bbox_to_anchor=(0, 1), ncols=2, markerscale=2)


def plot_reliability(table: pd.DataFrame, ax: Axes, label: str | None = None) -> None:
    """Plot accuracy against confidence, with 95% intervals.

    Parameters
    ----------
    table : DataFrame
        As `companion.metrics.reliability` returns it.
    ax : matplotlib.axes.Axes
    label : str, optional
        For the legend.

    Examples
    --------
    >>> import matplotlib.pyplot as plt
    >>> from companion.metrics import reliability
    >>> from companion.plots import plot_reliability
    >>> plot_reliability(reliability([0.6, 0.9, 1.0], [False, True, True]), plt.subplots()[1])
    """
    rows = table.dropna()
    if not ax.lines:
        ax.axline((1, 1), slope=1, color="0.6", linestyle="--", linewidth=1)
    errors = [rows.accuracy - rows.low, rows.high - rows.accuracy]
    ax.errorbar(rows.confidence, rows.accuracy, errors, fmt="o", capsize=3, label=label)
    ax.set(xlabel="stated confidence", ylabel="share correct")
