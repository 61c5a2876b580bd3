"""Lets held-out stretches of time, or held-out units, cut a tree back."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from prunus._fitting.finishing import finish
from prunus._fitting.notes import judge_note
from prunus._fitting.preparing import Prepared
from prunus._fitting.training import Presorted
from prunus._growth.folds import Part
from prunus._routing.summing import tally_rows
from prunus._safeguards.held_out import BLOCKS, Suspicion, supported
from prunus._workers import Workers
from prunus.pruning import CostComplexity
from prunus.tree.nodes import Floats, Integers, Stop
from prunus.tree.tree import Tree


def judged(tree: Tree, prepared: Prepared[Presorted], workers: Workers) -> Tree:
    """The pruned ``tree``, or the smaller one that each suspicion's held-out rows support."""
    for suspicion in prepared.findings.suspicions:
        blocks = suspicion.blocks()
        is_doubted = suspicion.are_alike or suspicion.columns[0] in tree.used_inputs
        if len(tree) > 1 and is_doubted and blocks.max() > 0:
            tree = _cut_back(tree, prepared, suspicion, blocks, workers)
    return tree


def _cut_back(
    tree: Tree, prepared: Prepared[Presorted], doubt: Suspicion, blocks: Integers, workers: Workers
) -> Tree:
    pruner, source = prepared.plan.pruner, prepared.source
    path_of = (pruner or CostComplexity())._path
    path, scoring = path_of(tree), tree.target.scoring
    sizes, n_blocks = path.n_leaves(), int(blocks.max()) + 1
    n_folds = min(n_blocks, BLOCKS // 2)
    # A fold only has to show how trees of these sizes fare, so it grows greedily and stops early.
    most = min(2 * tree.n_leaves, prepared.settings.max_leaves or np.inf)
    memory = source.memory.using(replace(prepared.settings, max_leaves=int(most)))
    features, target = memory.features, prepared.findings.caps.applied(source.rows.target)

    def losses(fold: int) -> list[Floats]:
        """Of the fold's own tree and of each smaller size, in each of its blocks."""
        train = np.flatnonzero((blocks < 0) | (blocks % n_folds != fold))
        nodes = memory.grow_on(train, memory.target.weights, workers.alone())
        trial = finish(nodes, prepared, Part(train, None))
        trial = pruner._prune(trial, []).tree if pruner else trial
        own = path_of(trial)
        steps = np.append(0, (-own.n_leaves()).searchsorted(-sizes[1:]))
        found = []
        for block in range(fold, n_blocks, n_folds):
            rows = np.flatnonzero(blocks == block)
            leaves = trial.router.leaves(features.values, features.n_rows, rows)
            held_out = tally_rows(trial.nodes, leaves, target.take(rows), False)
            loss = scoring.held_out_loss(trial.nodes, trial.estimate, held_out, scoring.losses[0])
            found.append(own.over_leaves(loss)[steps])
        return found

    step = supported(np.vstack(workers.map(losses, range(n_folds))).T)
    cut = path.tree_at(step, Stop.NOT_SUPPORTED) if step else tree
    return replace(cut, notes=(*tree.notes, judge_note(tree, cut, doubt)))
