"""The reports' plots. Each function returns a matplotlib figure."""

import io
import warnings
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from doorsight.base.arrays import Array
from doorsight_tools.evaluation.intervals import Rate

CONFIDENCE_EDGES = (0, 0.1, 0.3, 0.5, 0.7, 0.9, 1)
LONGEST_LABEL = 28


@dataclass(frozen=True)
class Bin:
    confidence: float
    """The mean of those in the bin, from 0 to 1."""
    right: Rate


def reliability_bins(
    confidences: Sequence[float] | Array, was_right: Sequence[bool] | Array, people: Sequence[str] | None = None
) -> list[Bin]:
    """Without the `people` whom the trials are of, the intervals take the trials for independent."""
    places = np.digitize(confidences, CONFIDENCE_EDGES[1:-1])
    bins = []
    for inside in (np.flatnonzero(places == place).tolist() for place in np.unique(places)):
        right = Rate.of([was_right[i] for i in inside], None if people is None else [people[i] for i in inside])
        bins.append(Bin(float(np.asarray(confidences)[inside].mean()), right))
    return bins


def reliability_plot(
    confidences: Sequence[float] | Array, was_right: Sequence[bool] | Array, people: Sequence[str] | None = None
) -> Figure:
    """How often a claim was right, against the confidence (0 to 1) that it was made with."""
    figure, axes = _canvas("confidence, %", "right, %")
    axes.plot([0, 100], [0, 100], "--", color="grey", linewidth=1, label="perfectly calibrated")
    bins = reliability_bins(confidences, was_right, people)
    x, y = [100 * each.confidence for each in bins], [each.right.percent for each in bins]
    axes.vlines(x, [each.right.low for each in bins], [each.right.high for each in bins], label="95% interval")
    axes.plot(x, y, "o", label="measured (trials)")
    for each, point in zip(bins, zip(x, y, strict=True), strict=True):
        axes.annotate(f"({each.right.trials})", point, (6, -3), textcoords="offset points", fontsize=8)
    axes.set(xlim=(-4, 110), ylim=(-4, 104))
    figure.legend(loc="outside lower center", ncols=3, frameon=False)
    return figure


def line_plot(
    x: Sequence[float], lines: Mapping[str, Sequence[float | None]], x_label: str, y_label: str, bold: int = 0
) -> Figure:
    """The first `bold` lines stand out. None leaves a gap."""
    many = len(lines) > 6
    figure, axes = _canvas(x_label, y_label, width=8.6 if many else 6.4)
    for number, (label, values) in enumerate(lines.items()):
        strong = number < bold or not bold
        style = ("o-" if strong else ".--" if number < 10 else "x:", f"C{number % 10}")
        values_or_gaps = np.array(values, float)
        axes.plot(x, values_or_gaps, style[0], color=style[1], label=label, lw=1 + strong, ms=4, zorder=2 + strong)
    axes.xaxis.set_major_locator(MaxNLocator(integer=True, steps=[1, 2, 5, 10]))
    figure.legend(loc="outside right upper" if many else "outside lower center", ncols=1 if many else 2, frameon=False)
    return figure


def stacked_bars(labels: Sequence[str], parts: Mapping[str, tuple[str, Sequence[int]]], x_label: str) -> Figure:
    """`parts` gives each kind's colour, and its count for each label."""
    figure, axes = _canvas(x_label, "", height=1.4 + 0.25 * len(labels))
    rows, left = np.arange(len(labels)), np.zeros(len(labels))
    for kind, (colour, counts) in parts.items():
        axes.barh(rows, counts, left=left, color=colour, label=kind)
        left += counts
    short = [label if len(label) <= LONGEST_LABEL else f"{label[: LONGEST_LABEL - 1]}…" for label in labels]
    axes.set_yticks(rows, short, parse_math=False)
    axes.set_ylim(len(labels) - 0.5, -0.5)
    axes.xaxis.set_major_locator(MaxNLocator(integer=True))
    axes.grid(False)
    figure.legend(loc="outside lower center", ncols=len(parts), frameon=False)
    return figure


def as_svg(figure: Figure) -> str:
    """An element to put in a page. Its text stays text, so the browser's fonts draw names in any script."""
    drawing = io.StringIO()
    with matplotlib.rc_context({"svg.fonttype": "none", "svg.hashsalt": "doorsight"}), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing from|Matplotlib currently does not support")
        figure.savefig(drawing, format="svg", metadata=dict.fromkeys(("Creator", "Date", "Format", "Type")))
    document = drawing.getvalue()
    return document[document.index("<svg") :]


def _canvas(x_label: str, y_label: str, width: float = 6.4, height: float = 4.2) -> tuple[Figure, Axes]:
    figure = Figure((width, height), layout="constrained")
    axes = figure.add_subplot(xlabel=x_label, ylabel=y_label)
    axes.spines[["top", "right"]].set_visible(False)
    axes.grid(alpha=0.25)
    return figure, axes
