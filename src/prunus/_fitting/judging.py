"""Lets held-out stretches of time, or held-out units, cut a tree back."""

from __future__ import annotations

from dataclasses import replace
from math import log

import numpy as np

from prunus._engine.stats.sandwich import limit_tests
from prunus._fitting.finishing import finish
from prunus._fitting.notes import judge_note
from prunus._fitting.preparing import Prepared
from prunus._fitting.training import Presorted
from prunus._growth.folds import Part
from prunus._routing.summing import tally_rows
from prunus._safeguards import LEVEL
from prunus._safeguards.held_out import HeldOut, Suspicion, is_plainly_sound, supported
from prunus._workers import Workers
from prunus.pruning import CostComplexity
from prunus.tree.nodes import Floats, Stop
from prunus.tree.tree import Tree


def judged(
    tree: Tree, prepared: Prepared[Presorted], workers: Workers
) -> tuple[Tree, Suspicion | None]:
    """What each suspicion's held-out rows support of a pruned tree; and the last that cut it."""
    confirmed = None
    for suspicion in prepared.findings.suspicions:
        if len(tree) > 1 and _is_doubted(tree, suspicion) and (folds := suspicion.folds()):
            cut = _cut_back(tree, prepared, folds, workers)
            confirmed = suspicion if len(cut) < len(tree) else confirmed
            note = judge_note(tree.schema, suspicion, cut.n_leaves, tree.n_leaves, "leaves")
            tree = replace(cut, notes=(*tree.notes, note))
    return tree, confirmed


def as_groups(
    prepared: Prepared[Presorted], confirmed: Suspicion, workers: Workers
) -> Prepared[Presorted]:
    """As if the user had given these units as groups. Noise may outlast a day, so its date goes."""
    rows, caps = prepared.source.rows, prepared.findings.caps
    settings = replace(prepared.settings, groups=confirmed.codes().astype(np.int32))
    dates = rows.schema.with_its_parts(confirmed.columns[0]) if confirmed.is_time else ()
    source = rows.source(prepared.plan, replace(settings, set_aside=(*dates,)), caps, workers)
    return replace(prepared, source=source, settings=settings)


def _is_doubted(tree: Tree, suspicion: Suspicion) -> bool:
    """Folds cost five more trees, so they are spared where the suspicion cannot matter."""
    nodes = tree.nodes
    if suspicion.is_time:  # a drift can outlast the days that the design effects go by
        return suspicion.are_alike or suspicion.columns[0] in tree.used_inputs
    log_p = limit_tests(nodes, nodes.statistic / nodes.design_effect)[1]
    return bool((log_p[~nodes.is_leaf] > log(LEVEL)).any())


def _cut_back(
    tree: Tree, prepared: Prepared[Presorted], folds: list[HeldOut], workers: Workers
) -> Tree:
    pruner, source = prepared.plan.pruner, prepared.source
    path_of = (pruner or CostComplexity())._path
    path, scoring = path_of(tree), tree.target.scoring
    sizes = path.n_leaves()
    # A fold only has to show how trees of these sizes fare, so it grows greedily and stops early.
    most = min(2 * tree.n_leaves, prepared.settings.max_leaves or np.inf)
    memory = source.memory.using(replace(prepared.settings, max_leaves=int(most)))
    features, target = memory.features, prepared.findings.caps.applied(source.rows.target)

    def losses(fold: HeldOut) -> list[Floats]:
        """Of the fold's own tree and of each smaller size, in each of its blocks."""
        train, blocks = fold
        workers.expect(len(train))
        nodes = memory.grow_on(train, memory.target.weights, workers.alone())
        trial = finish(nodes, prepared, Part(train, None))
        trial = pruner._prune(trial, []).tree if pruner else trial
        own = path_of(trial)
        steps = np.append(0, (-own.n_leaves()).searchsorted(-sizes[1:]))
        found = []
        for rows in blocks:
            leaves = trial.router.leaves(features.values, features.n_rows, rows)
            held_out = tally_rows(trial.nodes, leaves, target.take(rows), False)
            loss = scoring.held_out_loss(trial.nodes, trial.estimate, held_out, scoring.losses[0])
            found.append(own.over_leaves(loss)[steps])
        return found

    first = losses(folds[0])
    if is_plainly_sound(np.transpose(first), sizes):
        return tree
    step = supported(np.vstack([first, *workers.map(losses, folds[1:])]).T)
    return path.tree_at(step, Stop.NOT_SUPPORTED) if step else tree
