"""What print, plots and the report say about each node, so that they all say the same."""

import math
from functools import cached_property
from typing import Any

import numpy as np

from prunus.export.show.figures import Figures, whole
from prunus.tree.display import Counted
from prunus.tree.nodes import Floats, Integers, Nodes
from prunus.tree.schema import Column
from prunus.tree.tree import Tree
from prunus.tree.wording import label_text, plain, shortened, value_text

INTERVAL = "95% interval"
_LONGEST_LABEL = 32
_TIME_STEPS = (3_600_000_000, 60_000_000, 1_000_000, 1000)


class Summary:
    """The figures of the nodes at some positions, rounded for reading."""

    def __init__(self, tree: Tree, positions: Integers) -> None:
        self.tree, self.figures, self.terms = tree, Figures(tree, positions), tree.target.terms
        self.target = plain(tree.target.name)
        self.reported = tree.target.model.reported(tree.nodes)
        self.follows_decision = self.reported is None

    def label(self, output: int) -> str:
        """A class, cut short if it is long."""
        return shortened(label_text(self.terms.labels[output]), _LONGEST_LABEL)

    @property
    def subject(self) -> str:
        """What is reported on: the target, or one class of it."""
        label = None if self.reported is None else self.tree.target.terms.labels[self.reported]
        return self.target if label is None else f"{self.target} = {label_text(label)}"

    @property
    def headline(self) -> str:
        """The target, its overall level and the size of the tree."""
        tree, terms = self.tree, self.terms
        overall = self.figure(self.figures.overall[0])
        rows = counted(tree.nodes.rows[0], "weighted row" if self.is_weighted else "row")
        level = tree.target.model.overview(tree.estimates)
        if self.follows_decision:
            level = f"{tree.target.n_classes:,} classes in"
        elif not level:
            level = f"{overall} of" if terms.is_share else f"{terms.estimate} {overall} over"
        if aside := tree.target.model.aside(tree.estimates):
            rows += f" ({aside})"
        return f"{self.subject}: {level} {rows}, {counted(tree.n_leaves, 'leaf', 'leaves')}"

    @property
    def is_weighted(self) -> bool:
        """Whether rows have plain weights, as against none or an exposure."""
        return self.figures.is_weighted and self.terms.weight == "weight"

    @property
    def _spread(self) -> float:
        """How much the rows vary, or the overall figure where figures are ratios to that."""
        tree = self.tree
        if self.terms.relative:
            return abs(float(self.figures.overall[0]))
        return float(tree.std[0] or tree.target.scoring.impurity(tree.nodes)[0])

    @cached_property
    def _format(self) -> str:
        """Enough digits to tell the leaves apart, however rare the class or far off the mean."""
        overall = float(self.figures.overall[0])
        if self.terms.form:
            return self.terms.form
        if self.terms.is_share:
            is_rare = 0 < overall < 0.01 and not self.follows_decision
            return f".{min(-math.floor(math.log10(overall)) - 1, 8) if is_rare else 1}%"
        size = float(np.abs(self.figures.estimate).max())
        spread = self._spread or size
        if not 0 < spread < math.inf:
            return ".6g"
        last_digit = math.floor(math.log10(spread)) - 2
        if last_digit >= -6 and size < 1e15:
            return f"z,.{max(0, -last_digit)}f"
        return f".{min(16, max(2, math.floor(math.log10(size or spread)) - last_digit))}e"

    def figure(self, value: float) -> str:
        """An observed or estimated value."""
        if self.tree.target.is_duration and math.isfinite(value):
            step = self._time_step
            return value_text(Column("", "duration"), round(value * 1e6 / step) * step)
        return format(value, self._format) if value == value else ""

    @cached_property
    def _time_step(self) -> int:
        """The microseconds that durations are rounded to."""
        overall = abs(float(self.figures.overall[0]))
        spread = self._spread or overall
        return next((step for step in _TIME_STEPS if 30 * step <= spread * 1e6), 1)

    def interval(self, low: float, high: float) -> str:
        """Two limits; nothing if they are unknown."""
        return f"{self.figure(low)} to {self.figure(high)}".replace("%", "") if low == low else ""

    def counts(self, figures: Figures) -> dict[str, list[str]]:
        """The counted columns, by role."""
        columns = {"rows": counts_text(figures.rows)}
        if figures.is_weighted:
            columns[self.terms.weight] = counts_text(figures.weight)
        if self.follows_decision:
            columns["predicts"] = [self.label(k) for k in figures.output.tolist()]
        if self.terms.events:
            columns["events"] = counts_text(figures.events)
        own = figures.own or {"observed": Counted(figures.observed, "estimate")}
        for role, column in own.items():
            if isinstance(column.wording, np.ndarray):
                columns[role] = column.wording.tolist()
            elif column.is_count:
                columns[role] = counts_text(column.values)
            elif column.wording:
                columns[role] = list(map(self.figure, column.values.tolist()))
        return columns

    def estimates(self) -> dict[str, list[str]]:
        """The estimated columns, by role."""
        tree, figures = self.tree, self.figures
        low, high = (limit.tolist() for limit in figures.limits.values())
        columns = {
            "estimate": list(map(self.figure, figures.estimate.tolist())),
            INTERVAL: list(map(self.interval, low, high)),
        }
        if self.terms.relative:
            digits = self.terms.relative_digits
            columns[self.terms.relative] = [ratio_text(x, digits) for x in figures.lift.tolist()]
        if spread := [values[figures.positions].tolist() for values in tree.spread.values()]:
            worded: Any = self.figure if len(spread) == 1 else self.interval
            columns[self.terms.spread] = list(map(worded, *spread))
        # Otherwise the estimate tells the decision.
        if not self.follows_decision and not tree.target.terms.decides_by_reported:
            columns["predicts"] = [self.label(k) for k in tree.decision[figures.positions].tolist()]
        return columns

    def heading(self, role: str) -> str:
        """What stands over a column. The events of one class go by its name."""
        if role in ("estimate", INTERVAL) and self.terms.heads_column:
            return self.terms.estimate if role == "estimate" else role
        if role == INTERVAL and not self.terms.is_share:  # or it is taken for a range of rows
            return f"{INTERVAL} of the {self.terms.estimate}"
        if role != "events":
            return role.replace("_", " ")
        if self.reported is None:
            return "correct"
        return self.label(self.reported) if self.terms.is_share else self.terms.events or role


def split_notes(nodes: Nodes) -> list[str]:
    """The evidence for each node's split; empty for a leaf."""
    facts = (array.tolist() for array in (nodes.is_leaf, nodes.forced, nodes.log_p))
    return [
        "" if is_leaf else "forced" if forced else p_text(math.exp(log_p))
        for is_leaf, forced, log_p in zip(*facts, strict=True)
    ]


def p_text(p_value: float) -> str:
    """A p-value; nothing for NaN."""
    return "p < 0.001" if p_value < 0.001 else f"p = {p_value:.3f}" if p_value >= 0 else ""


def ratio_text(value: float, digits: int = 1) -> str:
    """A ratio; nothing for NaN."""
    return f"{value:z,.{digits}f}" if value == value else ""


def counts_text(amounts: Floats) -> list[str]:
    """Rows, which weights can make fractional, with the same decimals throughout."""
    largest = float(np.abs(amounts).max(initial=0))
    digits = 0
    if whole(amounts).dtype.kind == "f" and largest < math.inf:
        digits = max(3 - math.floor(math.log10(largest)), int(largest < 1e5))
    form = f",.{digits}f" if digits <= 8 and largest < 1e15 else ".4g"
    return [format(amount, form) for amount in amounts.tolist()]


def counted(count: float, noun: str, plural: str = "") -> str:
    """A count with its noun."""
    number = f"{count:.4g}" if count < 1000 else f"{count:,.0f}"
    return f"{number} {noun if count == 1 else plural or noun + 's'}"
