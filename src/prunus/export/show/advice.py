"""What a printout tells its reader to look into: one leaf, a split too good, or thin leaves."""

import math

import numpy as np

from prunus._data.classes import FEW_CLASSES, USE_REGRESSOR
from prunus.export.show.summary import Summary, p_text
from prunus.pruning._base import ROOT_LEVEL
from prunus.tree.nodes import Stop
from prunus.tree.tree import Tree
from prunus.tree.wording import first_few, plain

ROWS_FOR_A_LEAK = 50  # in fewer, a split that gives the target says little
_MOST_CONSTRAINTS, _MOST_LEAVES, _FEW_ROWS = 5, 10, 10
_TOY_ROWS = 30  # a table this small is usually an exercise, and few splits of it pass a test

_IN_FULL = (
    "Few rows can prove little. To fit them in full, set significance=None, correction=False, "
    "pruning=None, smoothing=0 and min_samples_leaf=1."
)
_PLAIN_CAUSES = {
    Stop.PURE: ["One leaf: every row has the same target."],
    Stop.NOT_SUPPORTED: [
        "One leaf: no split did better on held-out rows.",
        "To describe these very dates or units, pass robust=False.",
    ],
    Stop.MANUAL: ["One leaf: the root was collapsed. grow() continues from it."],
}


def advice(summary: Summary, level: float | None) -> list[str]:
    """All that the printout, the notebook and the report say of it. A line may be empty."""
    tree, notes = summary.tree, (column.note for column in summary.figures.own.values())
    causes = why_one_leaf(summary, level)
    return [*notes, *causes, _one_class(summary), _leak_note(tree), *_thin_leaves(tree)]


def why_one_leaf(summary: Summary, level: float | None = None) -> list[str]:
    """Why the root, whose split had to pass any ``level``, was not split; and what to do."""
    tree, stop = summary.tree, Stop(summary.tree.nodes.stop[0])
    if len(tree) > 1:
        return []
    is_toy = tree.nodes.rows[0] < _TOY_ROWS and not summary.terms.too_few
    if stop in _PLAIN_CAUSES:
        return _PLAIN_CAUSES[stop]
    if stop == Stop.MIN_SAMPLES_LEAF:
        cause = "there are too few rows for two branches"
        if summary.terms.too_few:
            return [f"One leaf: {cause}{summary.terms.too_few}."]
        return [f"One leaf: {cause}.", _IN_FULL if is_toy else "Lower min_samples_leaf."]
    if tree.directions:
        return _why_constrained(summary, tree.directions)
    causes, remedy = _why_refused(summary, stop, level)
    if is_toy:
        remedy = _IN_FULL
    if tree.target.n_classes > FEW_CLASSES and not isinstance(tree.target.labels[0], str):
        remedy = f"The classes are numbers. {USE_REGRESSOR}"
    return [*causes, remedy]


def _why_refused(summary: Summary, stop: Stop, level: float | None) -> tuple[list[str], str]:
    """The cause and the remedy, for a root that was searched."""
    tree, p_value = summary.tree, math.exp(summary.tree.nodes.log_p[0])
    if stop == Stop.NO_SPLIT:
        cause = "One leaf: no column divides the rows into large enough branches."
        return [cause], "Check that the columns vary, or lower min_samples_leaf."
    cause, remedy = tree.target.scoring.advice(tree.estimates)
    if cause:
        return [f"One leaf: {cause}."], remedy
    if p_value < (level or ROOT_LEVEL):
        cause = f"the best split has {p_text(p_value)}, but is not enough for this pruning"
        return [f"One leaf: {cause}."], "Choose a milder pruning, or pruning=None."
    causes = [f"One leaf: {summary.terms.no_split}."]
    if p_value == p_value:
        outcome = f"which misses the level of {level:g}" if level else "and was pruned"
        shown = p_text(p_value) if p_value >= 0.001 else f"p = {p_value:.2g}"
        causes.append(f"The best split has {shown}, {outcome}.")
    usual = "More rows or other columns may help. candidates() lists the best splits."
    return causes, remedy or usual


def _one_class(summary: Summary) -> str:
    """Says so if the leaves differ only in their probabilities."""
    tree = summary.tree
    decisions = tree.decision[tree.nodes.is_leaf]
    if len(summary.terms.labels) < 2 or len(decisions) == 1 or np.ptp(decisions):
        return ""
    return (
        f"Every leaf predicts {summary.label(decisions[0])}. Use the probabilities, or set costs, "
        "such as costs='balanced'."
    )


def _why_constrained(summary: Summary, directions: tuple[int, ...]) -> list[str]:
    tree, moved, sign = summary.tree, summary.target, 1
    if summary.terms.is_share:
        moved, sign = f"the probability of {summary.subject}", 1 if summary.reported else -1
    ways = [
        f"{'rise' if way * sign > 0 else 'fall'} with {plain(column.name)}"
        for column, way in zip(tree.schema.columns, directions, strict=True)
        if way
    ]
    listed = ", ".join(ways[:_MOST_CONSTRAINTS]) + ", ..." * (len(ways) > _MOST_CONSTRAINTS)
    return [
        "One leaf: no split that monotonic_cst allows gains enough.",
        f"It lets {moved} only {listed}.",
    ]


def _thin_leaves(tree: Tree) -> list[str]:
    """Names the leaves that a refit left with few rows, or none."""
    nodes, said = tree.nodes, list[str]()
    is_few = nodes.rows < _FEW_ROWS
    for marked, has in (
        (nodes.rows == 0, "No rows"),
        ((nodes.rows > 0) & is_few, f"Few rows (under {_FEW_ROWS})"),
        (tree.target.model.too_thin(nodes) & ~is_few, "Few rows of one arm"),
    ):
        numbers = nodes.number[marked & nodes.is_leaf & (nodes.parent >= 0)].tolist()
        if numbers and nodes.are_refitted:
            listed = first_few(numbers, _MOST_LEAVES)
            noun = "leaf" if len(numbers) == 1 else "leaves"
            said.append(f"{has} reach {noun} {listed}, so estimates there lean on the parent.")
    return said


def _leak_note(tree: Tree) -> str:
    """Names the column of a split that alone all but gives the target; empty if there is none."""
    kind, nodes = tree.target, tree.nodes
    if len(tree) == 1 or nodes.rows[0] < ROWS_FOR_A_LEAK:
        return ""
    loss = kind.scoring.spread_of_y(nodes) * (nodes.weight / nodes.weight[0])
    gains = nodes.gains(loss)
    if not gains.max() > float(loss[0]) * kind.terms.leak_share:
        return ""
    name = plain(tree.schema.columns[nodes.feature[gains.argmax()]].name)
    remedy = "See prunus.diagnose(model, X, y)."
    if not kind.terms.predicts_y:
        remedy = "Drop it unless it was known at the start."
    return f"One split on {name} all but gives the target, so it may be a leak. {remedy}"
