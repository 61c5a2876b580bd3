"""Pictures of a diagnosis. They hold summaries only, and never touch pyplot."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from prunus.diagnosis.changes import Change, changed_output
from prunus.diagnosis.clock import Clock
from prunus.diagnosis.drift import moment_text
from prunus.diagnosis.study import Study
from prunus.export.show.canvas import BLUE, EDGE, FONT_SIZE, SKY, VERMILION, new_axes
from prunus.tree.nodes import Floats, Integers
from prunus.tree.table import Table
from prunus.tree.wording import plain, shortened

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_WIDTH, _HEIGHT = 460, 230
_BARS, _PERIODS, _TICKS = 25, 30, 5
_STYLES = {
    "leak": (VERMILION, "X"),
    "useful": (BLUE, "o"),
    "redundant": (SKY, "s"),
    "irrelevant": (EDGE, "v"),
}
_AS_TYPED: dict[str, Any] = {"parse_math": False, "usetex": False, "size": FONT_SIZE}


@dataclass(frozen=True)
class Course:
    """A changed node's mean outcome in periods of equally many rows."""

    title: str
    axis_names: tuple[str, str]
    times: Floats
    means: Floats
    steps: tuple[list[float], list[float]]
    ticks: dict[float, str]

    @classmethod
    def of(cls, study: Study, clock: Clock, change: Change) -> Course:
        """Summarise the rows of a change."""
        rows = change.rows[np.argsort(clock.times[change.rows], kind="stable")]
        times, moment = clock.times[rows], clock.times[change.first]
        output = changed_output(study, clock, rows, change.first)
        values, weights = study.outputs[rows, output], study.weights[rows]

        def mean(part: Integers | slice) -> float:
            return float(np.average(values[part], weights=weights[part]))

        cut = int(np.searchsorted(times, moment))
        periods = np.array_split(np.arange(len(rows)), min(_PERIODS, len(rows) // 10))
        marks = np.searchsorted(times[:-1], np.linspace(times[0], times[-1], _TICKS))
        before, after = mean(slice(cut)), mean(slice(cut, None))
        return cls(
            f"Node {study.tree.nodes.number[change.node]} changes at {_tick(clock, change.first)}",
            (clock.name, study.output_title(output)),
            np.array([times[period].mean() for period in periods]),
            np.array([mean(period) for period in periods]),
            ([times[0], moment, moment, times[-1]], [before, before, after, after]),
            {float(times[mark]): _tick(clock, int(rows[mark])) for mark in marks},
        )


def _tick(clock: Clock, row: int) -> str:
    moment = clock.at(row)
    return f"{moment:.10g}" if isinstance(moment, float) else moment_text(moment)[:16]


def draw_curve(curve: Table) -> Axes:
    """Held-out loss against training rows."""
    axes = _axes("Learning curve", "training rows", "held-out loss and its standard error")
    axes.errorbar(curve["rows"], curve["loss"], curve["se"], fmt="o-", color=BLUE, capsize=3)
    axes.set_xscale("log")
    axes.set_xticks(curve["rows"], [f"{rows:,}" for rows in curve["rows"]])
    axes.minorticks_off()
    return axes


def draw_columns(features: Table) -> Axes:
    """The importance of the first columns, marked by role."""
    names, importance, roles = (features[key][:_BARS] for key in ("feature", "importance", "role"))
    first = f"First {_BARS} of {features.n_rows:,} columns"
    title = "Columns" if features.n_rows <= _BARS else first
    axes = _axes(title, "rise in loss when shuffled", "", height=max(70 + 14 * len(names), 130))
    axes.axvline(0, color=EDGE, linewidth=0.8)
    for role, (colour, marker) in _STYLES.items():
        if len(at := np.flatnonzero(roles == role)):
            axes.hlines(at, 0, importance[at], color=colour)
            axes.plot(importance[at], at, marker, color=colour, label=role)
    axes.set_yticks(range(len(names)), [shortened(plain(name), 30) for name in names], **_AS_TYPED)
    axes.set_ylim(len(names) - 0.5, -0.5)
    axes.legend(loc="lower right", frameon=False, fontsize=FONT_SIZE)
    return axes


def draw_course(course: Course) -> Axes:
    """A node's outcome along time, with the step that was found."""
    axes = _axes(course.title, *course.axis_names)
    axes.plot(course.times, course.means, "o", color=BLUE, markersize=4)
    axes.plot(*course.steps, color=VERMILION)
    axes.set_xticks(list(course.ticks), list(course.ticks.values()), **_AS_TYPED)
    return axes


def _axes(title: str, x_name: str, y_name: str, height: float = _HEIGHT) -> Axes:
    axes = new_axes(_WIDTH, height, pyplot=False, fill=False)
    axes.set_title(title, loc="left", weight="bold", **_AS_TYPED)
    axes.set_xlabel(shortened(plain(x_name), 60), **_AS_TYPED)
    axes.set_ylabel(shortened(plain(y_name), 40), **_AS_TYPED)
    axes.tick_params(labelsize=FONT_SIZE)
    axes.spines[["top", "right"]].set_visible(False)
    return axes
