"""The one way from rows to a fitted tree: prepare, grow, finish, prune, judge and number."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace
from typing import cast

import numpy as np

from prunus._fitting.finishing import finish
from prunus._fitting.fit import Fit
from prunus._fitting.judging import as_groups, judged
from prunus._fitting.notes import regrown_note, with_notes
from prunus._fitting.preparing import Prepared, prepare
from prunus._fitting.rows import Rows, Source
from prunus._fitting.training import Presorted
from prunus._growth.folds import Part
from prunus._planning.plan import Plan
from prunus._workers import Workers
from prunus.pruning._base import Pruned, Trial
from prunus.tree.nodes import Integers
from prunus.tree.tally import Tally
from prunus.tree.tree import Tree

ValidationSums = Callable[[Tree], Tally]
"""Sums up a validation set, which takes the place of the folds."""


def fit_tree(plan: Plan, rows: Rows[Source], validation: ValidationSums | None = None) -> Fit:
    """A whole tree, with its notes."""
    with Workers(plan.n_jobs, rows.n_cells, plan.verbose) as workers:
        prepared = prepare(plan, rows, workers)
        prepared, grown, pruned = grow_and_prune(prepared, workers, validation)
    rows.kind.model.check_mean(grown.nodes.value[0])
    # Which leaves must be pooled depends on the pruning, so that was done without the constraints.
    tree = replace(with_notes(pruned.tree, prepared), directions=prepared.settings.directions)
    if tree.nodes is grown.nodes and not plan.pruner:
        return Fit(plan, tree, tree)
    return _numbered(plan, replace(tree, nodes=grown.nodes), replace(pruned, tree=tree))


def grow_and_prune(
    prepared: Prepared[Source], workers: Workers, validation: ValidationSums | None = None
) -> tuple[Prepared[Source], Tree, Pruned]:
    """What the tree was grown on; that tree, numbered by position; and what is left of it."""
    plan, findings = prepared.plan, prepared.findings
    needs = "none" if validation else plan.holdout
    nodes, trials = prepared.source.grow(plan, prepared.settings, needs, findings)
    trials = [_finished(trial, prepared) for trial in trials]
    if trials and needs == "last":  # that fold's tree, with all the rows in it
        grown = finish(trials[-1].nodes, prepared, is_tested=True)
    else:
        grown = finish(nodes, prepared)
    grown = _with_numbers(grown, np.arange(len(grown)))
    if validation and plan.holdout != "none":
        # What extremes add to every estimate must not decide between the trees.
        plain = finish(nodes, prepared, Part(None, None)) if findings.caps.has_extremes else grown
        trials = [Trial(plain.nodes, validation(plain))]
    pruned = plan.pruner._prune(grown, trials) if plan.pruner else Pruned(grown)
    is_limited = plan.pruner or prepared.settings.level
    if not (findings.suspicions and is_limited) or trials:
        return prepared, grown, pruned
    in_memory = cast(Prepared[Presorted], prepared)  # only such rows raise suspicions
    tree, confirmed = judged(pruned.tree, in_memory, workers)
    if confirmed and len(tree) == 1 and prepared.settings.groups is None:
        # A real effect that lay below the noise went with it, and may show within the units.
        grouped, regrown, rival = grow_and_prune(as_groups(in_memory, confirmed, workers), workers)
        if len(rival.tree) > 1:
            notes = *tree.notes, regrown_note(confirmed), *rival.tree.notes
            return grouped, regrown, Pruned(replace(rival.tree, notes=notes))
    return prepared, grown, Pruned(tree)


def _finished(trial: Trial, prepared: Prepared[Source]) -> Trial:
    fold, rows = trial.fold, prepared.distinct
    train, test = fold.parts if fold else (Part(None, None),) * 2
    tree = finish(trial.nodes, prepared, train)
    if rows.kind.working_kind is rows.kind:
        return Trial(tree.nodes, trial.held_out.take(tree.nodes.number), wait=True)
    return Trial(tree.nodes, rows.tally(tree, prepared.findings.caps, test))


def _numbered(plan: Plan, grown: Tree, pruned: Pruned) -> Fit:
    """Number the visible nodes first, so that users see 0, 1, 2, ... without holes."""
    visible = pruned.tree.nodes.number
    tree = _with_numbers(pruned.tree, np.arange(len(visible)))
    if plan.pruner and not plan.pruner._keeps_grown:
        return Fit(plan, tree, tree)
    hidden = np.ones(len(grown), bool)
    hidden[visible] = False
    numbers = hidden.cumsum() + (len(visible) - 1)
    numbers[visible] = tree.nodes.number
    return Fit(plan, tree, _with_numbers(grown, numbers), pruned.path)


def _with_numbers(tree: Tree, numbers: Integers) -> Tree:
    return replace(tree, nodes=tree.nodes.replaced(number=numbers))
