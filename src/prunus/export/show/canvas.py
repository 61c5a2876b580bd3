"""Drawing in points on Matplotlib axes, with text that is measured first and never parsed."""

from __future__ import annotations

import re
import textwrap
from bisect import bisect
from functools import partial
from itertools import count
from typing import TYPE_CHECKING, Any

from prunus._extras import require

if TYPE_CHECKING:
    from matplotlib.axes import Axes

INK, MUTED, EDGE, BAND = "#1f2933", "#5f6b76", "#b4bec8", "#f3f5f7"
# From Okabe and Ito's palette, which readers of every kind of colour vision can tell apart.
BLUE, SKY, ORANGE, VERMILION = "#0072b2", "#56b4e9", "#e69f00", "#d55e00"

FONT_SIZE, SMALL_SIZE = 8.0, 7.0
LINE_SPACING = 1.25
"""From one line of text to the next, as a multiple of its size."""
POINTS_PER_INCH = 72
MAX_ZOOM = 1.25
# Signs and joining words stay on one line with the word that follows them.
_JOINING_WORD = re.compile(r"(?<!\S)(<=|>|!?=|not|in|is|or|list|\.{3}(?: [\d,]+)?) ")
_HINTING = 1.08  # on a screen, text can come out this much wider than its outlines


def new_axes(width: float, height: float, *, pyplot: bool, fill: bool) -> Axes:
    """Axes on a new figure of a size in points. Only a pyplot figure can be shown in a window."""
    size = width / POINTS_PER_INCH, height / POINTS_PER_INCH
    module = require("matplotlib.pyplot" if pyplot else "matplotlib", "plot")
    from prunus.export.show.text_figure import TextFigure

    make: Any = partial(module.figure, FigureClass=TextFigure) if pyplot else TextFigure
    figure = make(figsize=size, facecolor="white", layout="none" if fill else "constrained")
    axes: Axes = figure.add_axes((0, 0, 1, 1)) if fill else figure.add_subplot()
    return axes


def finish_chart(ax: Axes, title: str, x_label: str, y_label: str) -> None:
    """Give a chart its title, the labels of its axes and its legend."""
    ax.set_title(title, loc="left", weight="bold", color=INK, parse_math=False, usetex=False)
    ax.set(xlabel=x_label, ylabel=y_label)
    ax.spines[["top", "right"]].set_visible(False)
    ax.tick_params(color=MUTED)
    # Below the axes, where no curve can run into it.
    ax.legend(loc="upper center", bbox_to_anchor=(0.5, -0.17), ncols=2, frameon=False, fontsize=9)


def width_of(text: str, size: float = FONT_SIZE, weight: str = "normal") -> float:
    """The width of the longest line of ``text``, in points."""
    font = require("matplotlib.font_manager", "plot").FontProperties(size=size, weight=weight)
    measure = require("matplotlib.textpath", "plot").text_to_path.get_text_width_height_descent
    return _HINTING * float(max(measure(line, font, ismath=False)[0] for line in text.split("\n")))


def height_of(text: str, size: float = FONT_SIZE) -> float:
    """The height of all the lines of ``text``, in points."""
    return len(text.splitlines()) * size * LINE_SPACING


def balanced(text: str, n_lines: int) -> str:
    """``text`` on at most ``n_lines`` of about equal length. No word is broken."""
    joined = _JOINING_WORD.sub("\\1\N{NO-BREAK SPACE}", text)
    wrap = partial(textwrap.wrap, joined, break_long_words=False, break_on_hyphens=False)
    attempts = map(wrap, count(len(text) // n_lines + 1))
    lines = next(lines for lines in attempts if len(lines) <= n_lines)
    return "\n".join(lines).replace("\N{NO-BREAK SPACE}", " ")


def wrapped(text: str, room: float, size: float = FONT_SIZE, weight: str = "normal") -> str:
    """``text`` on lines of at most ``room`` points. Only a word that is wider is broken."""
    rest, lines = _JOINING_WORD.sub("\\1\N{NO-BREAK SPACE}", text), []
    while rest:
        end = len(rest)
        if width_of(rest[: int(room)], size, weight) > room:  # no letter is narrower than a point
            ends = range(1, min(end, int(room)) + 1)
            end = max(bisect(ends, room, key=lambda n: width_of(rest[:n], size, weight)), 1)
        if end < len(rest):
            spaces = (rest.rfind(space, 1, end + 1) for space in " \N{NO-BREAK SPACE}")
            end = next((at for at in spaces if at > 0), end)
        lines.append(rest[:end])
        rest = rest[end:].lstrip()
    return "\n".join(lines).replace("\N{NO-BREAK SPACE}", " ")


def zoom_to_fit(axes: Axes, width: float, height: float) -> float:
    """The scale at which a page of some size in points is drawn on ``axes``."""
    room = min(axes.bbox.width / width, axes.bbox.height / height)
    return min(round(float(room * POINTS_PER_INCH / axes.figure.dpi), 9), MAX_ZOOM)


class Canvas:
    """A page of ``width`` by ``height`` points, y downward, fitted to the axes that it is given."""

    def __init__(self, axes: Axes, width: float, height: float) -> None:
        self.axes, self.width, self._zoom = axes, width, zoom_to_fit(axes, width, height)
        axes.set(xlim=(0, width), ylim=(height, 0))
        axes.set_axis_off()

    def text(self, x: float, y: float, text: str, size: float = FONT_SIZE, **style: Any) -> None:
        """Write ``text`` as it is; dollar signs are not mathematics."""
        style.update(size=size * self._zoom, parse_math=False, usetex=False, linespacing=1.1)
        self.axes.text(x, y, text, color=INK, va="center_baseline").set(**style)

    def line(self, xs: Any, ys: Any, width: float, color: str, **style: Any) -> None:
        """Join some points."""
        style = {"solid_capstyle": "butt", "solid_joinstyle": "round"} | style
        self.axes.plot(xs, ys, linewidth=width * self._zoom, color=color, **style)

    def mark(self, x: float, y: float, marker: str, size: float, color: str, face: str) -> None:
        """Draw a symbol above the lines."""
        zoom = self._zoom
        self.axes.plot(x, y, marker, ms=size * zoom, mew=1.2 * zoom, mec=color, mfc=face, zorder=4)

    def box(self, left: float, right: float, y: float, height: float, color: str) -> None:
        """Fill a rectangle centred on ``y``, beneath the lines."""
        top, bottom = y - height / 2, y + height / 2
        self.area([left, right, right, left], [top, top, bottom, bottom], color)

    def area(self, xs: Any, ys: Any, color: str) -> None:
        """Fill a polygon, beneath the lines."""
        self.axes.fill(xs, ys, color, linewidth=0)
