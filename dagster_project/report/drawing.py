"""An alert's chart as SVG, for a sheet that must be small and need no script."""

import io
from typing import Any

import matplotlib as mpl
import numpy as np
from markupsafe import Markup
from matplotlib.dates import AutoDateLocator, DateFormatter, date2num
from matplotlib.figure import Figure

from watchkeeper.report.evidence import Evidence

INK, GREY, RED, AMBER = "#0f5490", "#5a6875", "#b3261e", "#d9730d"
_STYLE: dict[Any, Any] = {
    "svg.fonttype": "none",
    "svg.hashsalt": "watchkeeper",
    "text.parse_math": False,
    "font.size": 10.5,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.edgecolor": "#c9d1d8",
    **dict.fromkeys(("xtick.color", "ytick.color", "axes.labelcolor"), GREY),
}


def as_svg(chart: Evidence) -> Markup:
    with mpl.rc_context(_STYLE):
        figure = Figure((6.8, 3.1))
        figure.subplots_adjust(0.11, 0.09, 0.98, 0.88, hspace=0.12)
        axes, strip = figure.subplots(2, sharex=True, height_ratios=(5, 1))
        days, values, short = date2num(chart.days), np.array(chart.values), np.array(chart.is_short, bool)
        calendar = np.arange(*date2num(chart.span))
        whole = dict(zip(days[~short], values[~short], strict=True))
        axes.plot(calendar, [whole.get(each, np.nan) for each in calendar], ".-", color=INK, markersize=4)
        axes.plot(days[short], values[short], "o", color=INK, markersize=4, markerfacecolor="none")
        axes.axvline(date2num(chart.opened_on), color=GREY, linewidth=1, label="Opened")
        if chart.expected is not None:
            axes.axhline(chart.expected, color=GREY, linestyle=":", label="Expected")
        if chart.limit is not None:
            axes.axhline(chart.limit, color=RED, linestyle="--", linewidth=1, label=chart.limit_words)
        if chart.forecast and len(days):
            soonest, likely, latest = date2num(chart.forecast)
            axes.fill(
                [days[-1], soonest, latest], [values[-1], *[chart.limit] * 2], color=AMBER, alpha=0.2, linewidth=0
            )
            axes.plot([days[-1], likely], [values[-1], chart.limit], color=AMBER, label="Forecast")
        axes.legend(
            loc="lower left", bbox_to_anchor=(-0.02, 1), ncols=4, frameon=False, columnspacing=1, handlelength=1.4
        )
        axes.set(ylabel=chart.unit, xlim=date2num(chart.span))
        axes.ticklabel_format(axis="y", useOffset=False)
        cells = [count for _, count, _ in chart.set_aside]
        strip.vlines(date2num([each[0] for each in chart.set_aside]), 0, cells, color=GREY, linewidth=2)
        strip.set(ylim=(0, max([10, *cells])), yticks=[max([10, *cells])], ylabel="Bad")
        strip.xaxis.set(major_locator=AutoDateLocator(minticks=3, maxticks=8), major_formatter=DateFormatter("%d %b"))
        figure.savefig(
            text := io.StringIO(), format="svg", metadata=dict.fromkeys(("Date", "Creator", "Format", "Type"))
        )
    drawn = text.getvalue()
    return Markup(drawn[drawn.index("<svg") :])  # matplotlib escapes its text
