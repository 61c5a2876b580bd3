"""The last step of every tree: test its splits, drop its thin branches, and estimate its nodes.

Fits, folds, ``candidates``, ``split``, ``grow`` and ``refit`` all end here.
"""

from __future__ import annotations

from dataclasses import replace
from functools import partial
from math import log

from prunus._engine.stats.sandwich import limit_tests, welch_limits
from prunus._fitting.estimating import estimated, restored
from prunus._fitting.preparing import Prepared
from prunus._fitting.rows import Source
from prunus._growth.folds import Part
from prunus.tree.nodes import Floats, Nodes, Stop
from prunus.tree.rearranging import without_thin_branches
from prunus.tree.tree import Tree


def finish(
    nodes: Nodes, prepared: Prepared[Source], part: Part | None = None, *, is_tested: bool = False
) -> Tree:
    """The tree of the engine's ``nodes``, or of splits that are fixed because each ``is_tested``.

    The tree of a ``part`` of the distinct rows, such as a fold, has them as growth saw them.
    Nodes keep their numbers.
    """
    plan, rows, caps = prepared.plan, prepared.distinct, prepared.findings.caps
    kind, settings = rows.kind, prepared.settings
    smoothing, missing = plan.resolved_smoothing, prepared.source.missing_shares
    tree = Tree(rows.schema, kind, nodes, smoothing, rows.weight_unit, missing_shares=missing)

    def with_rows(nodes: Nodes) -> Nodes:
        return estimated(replace(tree, nodes=nodes), partial(rows.tally, caps=caps, part=part))

    if is_tested:
        nodes = with_rows(nodes)
    else:
        grown = nodes
        if (test_rows := nodes.stats.get("test_rows")) is not None:
            if settings.correction:
                nodes = _limited(nodes, welch_limits(nodes, test_rows))
            nodes = nodes.without_statistic("test_rows")
        if kind.working_kind is not kind:  # the engine's figures are those of another response
            nodes = with_rows(nodes)
            is_grouped = settings.groups is not None
            nodes = _limited(nodes, kind.model.test_limits(nodes, settings.lookahead, is_grouped))
        limit = log(settings.level or 1)
        if limit < 0:
            nodes = nodes.collapsed(
                (nodes.log_p > limit) & (grown.log_p <= limit), Stop.NOT_SIGNIFICANT
            )
        if (is_thin := kind.model.too_thin(nodes))[1:].any():
            nodes = with_rows(without_thin_branches(nodes, is_thin))
    tree = replace(tree, nodes=nodes)
    return tree if part else restored(tree, prepared)


def _limited(nodes: Nodes, limits: Floats) -> Nodes:
    statistic, log_p, evidence = limit_tests(nodes, limits)
    return nodes.replaced(statistic=statistic, log_p=log_p, evidence=evidence)
