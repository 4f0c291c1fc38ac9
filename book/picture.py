"""Draw _static/idea.png, the still of the landing picture, from real Bayes classifiers' labels."""

from pathlib import Path

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from companion import RatioBounds
from companion._shared.arrays import Codes
from companion._shared.files import atomic_path
from companion.grid import bayes_labels, pairs, uniform_grid
from companion.plots import COLORS, use_style

GRID = uniform_grid(19)
NAMES = "ABC"
#: The densities that put the switch points where idea.js starts them.
DENSITIES = [1, 0.6, 1.32]
#: What the faulty classifier of A against C takes them to be.
MISTAKEN_DENSITIES = [1, 0.6, 0.29]


def draw_idea(path: Path) -> None:
    """Three rows of labels whose switch points agree, above three whose switch points do not."""
    use_style()
    agreeing = bayes_labels(np.log([DENSITIES]), GRID)
    contradicting = agreeing.copy()
    contradicting[1] = bayes_labels(np.log([MISTAKEN_DENSITIES]), GRID)[1]

    figure = Figure(figsize=(6.8, 4.4))
    top, bottom = figure.subplots(2, sharex=True)
    _draw_panel(top, agreeing)
    _draw_panel(bottom, contradicting)
    bottom.set_xlabel("training prevalence of the pair's first class")
    with atomic_path(path) as temporary:
        figure.savefig(temporary, dpi=170)


def _draw_panel(ax: Axes, labels: Codes) -> None:
    """A row for each pair's labels at one point, under a title that says whether they agree."""
    bounds = RatioBounds.from_labels(labels, GRID)
    lower = bounds.lower[0]
    upper = bounds.upper[0]
    for row, (j, k) in enumerate(pairs(3)):
        for q, label in zip(GRID, labels[row, 0], strict=True):
            ax.plot(q, -row, "s", markersize=12.5, color=COLORS[label])
            ax.text(q, -row, NAMES[label], color="w", ha="center", va="center_baseline")
        odds = np.array([lower[j, k], upper[j, k]])
        switch_point = np.mean(odds / (1 + odds))
        ax.vlines(switch_point, -row - 0.4, -row + 0.4, color="k")
        ratio = f"$P_{NAMES[k]}/P_{NAMES[j]}$ is {lower[j, k]:.2f} to {upper[j, k]:.2f}"
        ax.text(1.0, -row, ratio, va="center")

    finding = "Consistent" if bounds.consistent[0] else "Inconsistent"
    implied = f"{lower[0, 1] * lower[1, 2]:.2f} to {upper[0, 1] * upper[1, 2]:.2f}"
    ax.set_title(rf"$\bf{{{finding}}}$: rows 1 and 3 imply that $P_C/P_A$ is {implied}", loc="left")
    ax.set_yticks([0, -1, -2], [f"{NAMES[j]} or {NAMES[k]}?" for j, k in pairs(3)])
    ax.set(xlim=(0.01, 0.99), ylim=(-2.6, 0.6))
    ax.tick_params(left=False)
    ax.spines["left"].set_visible(False)


if __name__ == "__main__":
    draw_idea(Path(__file__).parent / "_static" / "idea.png")
