"""What print, plots and the report say about each node, so that they all say the same."""

from __future__ import annotations

import math
from functools import cached_property

import numpy as np

from prunus.export.show.tables import lift
from prunus.tree.tree import Tree
from prunus.tree.wording import label_text, plain


class Summary:
    """One headline estimate a node, with its interval.

    It is the mean of a number, the rate of the rarer of two classes, or else the probability of
    the predicted class.
    """

    def __init__(self, tree: Tree) -> None:
        self.tree = tree
        self.labels = [label_text(label) for label in tree.target.labels]
        self.target = plain(tree.target.name)
        self.follows_decision = len(self.labels) > 2
        shares = tree.nodes.value[0]
        self.rarer = int(len(shares) == 2 and shares[1] <= shares[0])
        self.output = tree.decision if self.follows_decision else np.full(len(tree), self.rarer)
        at = np.arange(len(tree)), self.output
        self.estimate = tree.estimate[at]
        self.low, self.high = (limit[at] for limit in tree.interval)

    @property
    def name(self) -> str:
        """What the estimate is, as a column heading."""
        if self.follows_decision:
            return "probability"
        return self.labels[self.rarer] if self.labels else "mean"

    @property
    def headline(self) -> str:
        """The target, its overall level and the size of the tree."""
        overall, rows = self.figure(self.estimate[0]), counted(self.tree.nodes.rows[0], "row")
        leaves = counted(self.tree.n_leaves, "leaf", "leaves")
        if self.follows_decision:
            return f"{self.target}: {len(self.labels):,} classes in {rows}, {leaves}"
        if self.labels:
            return f"{self.target} = {self.name}: {overall} of {rows}, {leaves}"
        return f"{self.target}: mean {overall} over {rows}, {leaves}"

    @cached_property
    def _number_format(self) -> str:
        """Enough digits to tell the leaves apart, however far from zero they lie."""
        size = float(np.abs(self.estimate).max())
        spread = float(self.tree.std[0]) or size
        if not 0 < spread < math.inf:
            return ".6g"
        last_digit = math.floor(math.log10(spread)) - 2
        if last_digit >= -6 and size < 1e15:
            return f",.{max(0, -last_digit)}f"
        return f".{min(16, max(2, math.floor(math.log10(size or spread)) - last_digit))}e"

    def figure(self, value: float) -> str:
        """An estimate, rounded for reading."""
        return format(value, ".1%" if self.labels else self._number_format)

    def columns(self) -> dict[str, list[str]]:
        """Rounded figures for every node, by role."""
        tree, figure = self.tree, self.figure
        limits = zip(self.low.tolist(), self.high.tolist(), strict=True)
        columns = {
            "rows": [count_text(rows) for rows in tree.nodes.rows.tolist()],
            "estimate": [figure(value) for value in self.estimate.tolist()],
            "95% interval": [f"{figure(low)} to {figure(high)}" for low, high in limits],
        }
        if not self.labels:
            return columns | {"std": [figure(std) for std in tree.std.tolist()]}
        lifts = lift(tree, np.arange(len(tree)), self.output).tolist()
        columns["lift"] = [f"{value:.1f}" if value == value else "" for value in lifts]
        return columns | {"predicts": [self.labels[k] for k in tree.decision.tolist()]}

    def split_notes(self) -> list[str]:
        """The evidence for each node's split; empty for a leaf."""
        nodes = self.tree.nodes
        facts = (array.tolist() for array in (nodes.is_leaf, nodes.forced, nodes.log_p))
        return [
            "" if is_leaf else "forced" if forced else p_text(log_p)
            for is_leaf, forced, log_p in zip(*facts, strict=True)
        ]


def p_text(log_p: float) -> str:
    """A p-value, from its logarithm."""
    if log_p != log_p:
        return ""
    return "p < 0.001" if log_p < math.log(0.001) else f"p = {math.exp(log_p):.3f}"


def count_text(rows: float) -> str:
    """A number of rows, which frequency weights can make fractional."""
    return f"{rows:,.0f}" if rows % 1 == 0 or rows >= 1000 else f"{rows:.4g}"


def counted(count: float, noun: str, plural: str = "") -> str:
    """A count with its noun."""
    return f"{count_text(count)} {noun if count == 1 else plural or noun + 's'}"
