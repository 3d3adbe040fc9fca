"""Charts of numbers. Users' text never goes through matplotlib, which would read it as maths."""

import io
from collections.abc import Mapping, Sequence
from typing import Any

import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter, LogLocator, MaxNLocator, NullLocator

from recsys_core.data.arrays import Array
from recsys_core.reporting.sections import Chart

COLOURS = ("#2f6690", "#d1603d", "#5b8c5a")
_STYLE: dict[Any, Any] = {
    "svg.fonttype": "none",
    "svg.hashsalt": "recsys",
    "font.size": 10,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.edgecolor": "#999999",
}


def _axes(x_label: str, y_label: str) -> Axes:
    figure = Figure(figsize=(5.2, 2.9))
    return figure.add_axes((0.16, 0.17, 0.81, 0.79), xlabel=x_label, ylabel=y_label)


def _chart(caption: str, axes: Axes) -> Chart:
    axes.xaxis.set_major_formatter(FuncFormatter(_number))
    axes.yaxis.set_major_formatter(FuncFormatter(_number))
    figure = axes.figure
    assert isinstance(figure, Figure)
    figure.savefig(svg := io.BytesIO(), format="svg", metadata={"Date": None, "Creator": None})
    return Chart(caption, svg.getvalue())


def _number(value: float, _position: int) -> str:
    size, unit = (1e6, "M") if value >= 1e6 else (1e3, "k") if value >= 1e4 else (1, "")
    return f"{value / size:g}{unit}"


@matplotlib.rc_context(_STYLE)
def columns(caption: str, x_label: str, y_label: str, x: Array, counts: Array) -> Chart:
    """Counts at evenly spaced values of x."""
    axes = _axes(x_label, y_label)
    step = np.diff(x).min() if len(x) > 1 else 1
    if len(x) > 100:
        axes.stairs(counts, np.append(x, x[-1] + step) - step / 2, fill=True, color=COLOURS[0])
    else:
        axes.bar(x, counts, width=0.85 * step, color=COLOURS[0])
    if len(x) <= 12:
        axes.set_xticks(x)
    else:
        axes.xaxis.set_major_locator(MaxNLocator(8, integer=bool(step >= 1)))
    return _chart(caption, axes)


@matplotlib.rc_context(_STYLE)
def histogram(
    caption: str, x_label: str, y_label: str, values: Array, *, log: bool = False
) -> Chart:
    """How the values are spread, in bins that grow if `log`."""
    axes = _axes(x_label, y_label)
    edges = np.unique(np.geomspace(values.min(), values.max() + 1, 24).round()) if log else 40
    axes.stairs(*np.histogram(values, edges), fill=True, color=COLOURS[0])
    if log:
        axes.set_xscale("log")
        axes.xaxis.set_major_locator(
            LogLocator(subs=(1, 2, 5) if values.max() < 300 * values.min() else (1,))
        )
        axes.xaxis.set_minor_locator(NullLocator())
    return _chart(caption, axes)


@matplotlib.rc_context(_STYLE)
def lines(caption: str, x_label: str, y_label: str, x: Array, series: Mapping[str, Array]) -> Chart:
    """One line for each series, with a legend if there are several."""
    axes = _axes(x_label, y_label)
    for (label, y), colour in zip(series.items(), COLOURS, strict=False):
        axes.plot(x, y, marker=".", markersize=4, linewidth=1.2, color=colour, label=label)
    axes.xaxis.set_major_locator(MaxNLocator(8, integer=True))
    if len(series) > 1:
        axes.legend(frameon=False)
    return _chart(caption, axes)


@matplotlib.rc_context(_STYLE)
def numbered_points(
    caption: str, x_label: str, y_label: str, x: Array, y: Sequence[float]
) -> Chart:
    """Points that are numbered from 1, on axes that start at 0."""
    axes = _axes(x_label, y_label)
    axes.scatter(x, y, color=COLOURS[0], clip_on=False)
    for at, point in enumerate(zip(x, y, strict=True)):
        # The numbers take turns around their points, so that near ties stay legible.
        offset = [(0, 9), (9, 0), (0, -10), (-9, 0)][at % 4]
        axes.annotate(
            str(at + 1), point, offset, textcoords="offset points", ha="center", va="center"
        )
    axes.set(xlim=(0, 1.1 * max(x) or 1), ylim=(0, 1.1 * max(y) or 1))
    return _chart(caption, axes)


@matplotlib.rc_context(_STYLE)
def against_diagonal(caption: str, x_label: str, y_label: str, x: Array, y: Array) -> Chart:
    """Percentages against percentages, over the line on which they would be equal."""
    axes = _axes(x_label, y_label)
    axes.plot([0, 100], [0, 100], linestyle="--", linewidth=1, color="#999999")
    axes.plot(x, y, marker="o", markersize=4, linewidth=1.2, color=COLOURS[0], clip_on=False)
    axes.set(xlim=(0, 100), ylim=(0, 100))
    return _chart(caption, axes)
