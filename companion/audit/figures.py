"""The report's figures. Class names stay in the captions, where every script has a font."""

import io
from collections.abc import Sequence
from typing import NamedTuple

import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter

from companion._shared.arrays import Floats
from companion.audit.records import (
    Measured,
    NoRate,
    OperatingPoint,
    Performance,
    Rate,
    ReliabilityBin,
)

# Okabe and Ito's colours, which the colour-blind can tell apart.
BLUE = "#0072B2"
ORANGE = "#D55E00"
GREEN = "#009E73"
GREY = "#555555"
#: A rate whose interval is wider than this is drawn faint. Without one false call a PPV is 100%,
#: however little that is worth.
WIDEST_FIRM = 0.4


class _Series(NamedTuple):
    value: Floats
    low: Floats
    high: Floats

    @property
    def errors(self) -> Floats:
        """The distances down and up, as matplotlib takes them."""
        return np.maximum([self.value - self.low, self.high - self.value], 0)


def _series(rates: Sequence[Rate | NoRate]) -> _Series:
    table = np.array([[rate["value"], rate["low"], rate["high"]] for rate in rates], dtype=float)
    return _Series(*table.T)


def _axes(xlabel: str, ylabel: str | None) -> tuple[Figure, Axes]:
    figure = Figure(figsize=(4, 3.3), layout="constrained")
    ax = figure.add_subplot(xlabel=xlabel, ylabel=ylabel, ylim=(-0.02, 1.02), axisbelow=True)
    ax.yaxis.set_major_formatter(PercentFormatter(1, 0))
    ax.spines[["top", "right"]].set_visible(False)
    ax.grid(color="#e6e6e6")
    return figure, ax


def reliability_figure(table: list[ReliabilityBin]) -> Figure:
    """Draw accuracy against stated confidence, from a summary's ``reliability``."""
    figure, ax = _axes("Stated confidence", "Calls that were right")
    stated = [entry["confidence"] for entry in table]
    right = _series([entry["accuracy"] for entry in table])
    start = min(0.45, min(stated) - 0.05)
    ax.plot([start, 1], [start, 1], "--", color=GREY, linewidth=1, label="perfect agreement")
    ax.errorbar(
        stated, right.value, right.errors, fmt="o", color=BLUE, capsize=3, label="held-out rows"
    )
    ax.set_ylim(bottom=min(start, right.low.min()) - 0.02)
    ax.xaxis.set_major_formatter(PercentFormatter(1, 0))
    ax.legend(loc="lower right", frameon=False)
    return figure


def prevalence_figure(curve: list[Performance], marked: float) -> Figure:
    """Draw one class's rates, an entry of ``against_prevalence``, with a line at `marked`."""
    figure, ax = _axes("Prevalence of this class", None)
    x = [point["prevalence"] for point in curve]
    ppv = _series([point["ppv"] for point in curve])
    npv = _series([point["npv"] for point in curve])
    sensitivity = _series([point["sensitivity"] for point in curve])
    lines = [
        (ppv, "PPV", ORANGE, "-"),
        (npv, "NPV", BLUE, "-."),
        (sensitivity, "sensitivity", GREEN, "--"),
    ]
    for rate, name, color, style in lines:
        firm = np.where(rate.high - rate.low < WIDEST_FIRM, rate.value, np.nan)
        ax.plot(x, rate.value, style, color=color, alpha=0.25, linewidth=1)
        ax.plot(x, firm, style, color=color, label=name)
    for rate, color in [(ppv, ORANGE), (npv, BLUE)]:
        ax.fill_between(x, rate.low, rate.high, color=color, alpha=0.13, linewidth=0)
    ax.plot(x, [point["accuracy"] for point in curve], ":", color="black", label="accuracy")
    ax.axvline(marked, color=GREY, linewidth=0.8, label="as audited")
    ax.set(xscale="logit", xlim=(x[0], x[-1]))
    ax.set_xticks([0.001, 0.01, 0.1, 0.5, 0.9], ["0.1%", "1%", "10%", "50%", "90%"])
    ax.minorticks_off()
    figure.legend(loc="outside upper center", ncols=3, columnspacing=1, frameon=False)
    return figure


def roc_figure(point: OperatingPoint) -> Figure:
    """Draw the ROC curves of a summary's ``operating_point``, with its cut-offs."""
    figure, ax = _axes("False positives (1 − specificity)", "Sensitivity")
    ax.plot(*np.transpose(point["roc"]), color=BLUE, label="model")
    ax.plot(*np.transpose(point["best_single"]["roc"]), "--", color=GREY, label="best column")
    if point["cutoffs"]:
        specificity = _series([cutoff["specificity"] for cutoff in point["cutoffs"]])
        sensitivity = _series([cutoff["sensitivity"] for cutoff in point["cutoffs"]])
        ax.errorbar(
            1 - specificity.value,
            sensitivity.value,
            xerr=specificity.errors[::-1],
            yerr=sensitivity.errors,
            fmt="o",
            color=ORANGE,
            capsize=3,
            label="cut-off",
        )
    # A square-root axis gives room to the few false positives at which an assay is run.
    ax.set_xscale("function", functions=(lambda x: np.sqrt(np.abs(x)), np.square))
    ax.set_xticks([0, 0.01, 0.05, 0.2, 0.5, 1], ["0", "1%", "5%", "20%", "50%", "100%"])
    ax.set_xlim(0, 1)
    ax.legend(loc="lower right", frameon=False)
    return figure


def draw(measured: Measured) -> dict[str, str]:
    """An audit's figures as SVG, by file name."""
    drawn = {"figure-reliability.svg": _svg(reliability_figure(measured["reliability"]))}
    for j, curve in enumerate(measured["against_prevalence"]):
        figure = prevalence_figure(curve, measured["prevalence"][j])
        drawn[f"figure-prevalence-{j + 1}.svg"] = _svg(figure)
    if measured["operating_point"]:
        drawn["figure-roc.svg"] = _svg(roc_figure(measured["operating_point"]))
    return drawn


def _svg(figure: Figure) -> str:
    """Without a date or random names, the text is the same on every run."""
    text = io.StringIO()
    with matplotlib.rc_context({"svg.hashsalt": "audit", "svg.fonttype": "path"}):
        figure.savefig(text, format="svg", metadata={"Date": None})
    return text.getvalue()
