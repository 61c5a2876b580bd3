"""Grows trees from rows that are in memory."""

from __future__ import annotations

from collections.abc import Sequence
from copy import copy
from dataclasses import replace
from functools import partial
from threading import get_ident

import numpy as np

from prunus._data import Features, Target
from prunus._engine.grow.growth import Branch, Grower
from prunus._engine.grow.halves import Halver
from prunus._engine.grow.stumps import find_stumps
from prunus._engine.prepare.presort import Presort
from prunus._engine.prepare.sample import Sample
from prunus._growth.assembly import assemble
from prunus._growth.folds import Fold
from prunus._growth.identifiers import are_distinct_integers, has_id_name, is_identifier
from prunus._growth.settings import Settings
from prunus._routing.summing import tally_rows
from prunus._workers import Workers
from prunus.pruning._base import Trial
from prunus.tree.nodes import Floats, Integers, Mask, Nodes
from prunus.tree.tree import Tree

_SUBTREES_A_THREAD = 16
_CACHED_COUNTS = 1 << 14


class MemorySource:
    """One encoding and one presort, from which any number of trees on subsets are grown.

    A ``branch`` of a larger tree has too few rows to tell whether a column is an identifier.
    Numbers are taken for one by their name only if the fit is ``robust``.
    """

    def __init__(
        self,
        features: Features,
        target: Target,
        settings: Settings,
        workers: Workers,
        branch: bool = False,
        robust: bool = True,
    ) -> None:
        self.features, self.target = features, target
        self.settings, self.workers = settings, workers
        self._n_classes = target.kind.n_classes
        self._x_log_x, self._is_lent = None, False
        uses_entropy = settings.criterion == "entropy" or settings.optimize == "log_loss"
        if uses_entropy and target.weights is None:
            self._x_log_x = _x_log_x_table(features.n_rows, workers)
        columns = features.schema.columns
        pools = settings.correction and not settings.frequency_weights and not branch
        self.identifiers = _identifiers(features, robust) if pools else set()
        self.presort = Presort(
            features.values,
            features.n_rows,
            [column.search_kind for column in columns],
            [len(column.levels) for column in columns],
            {*self.identifiers, *settings.set_aside},
            target.values if 0 < self._n_classes <= 2 else None,
            not (settings.optimize or settings.lookahead),  # whose sweeps know no wide numbers
            workers,
        )

    def using(self, settings: Settings) -> MemorySource:
        """The same presort, for trees of other settings."""
        other = copy(self)
        other.settings = settings
        return other

    def lent(self, target: Target, settings: Settings, workers: Workers) -> MemorySource:
        """For any numbers, or for the same classes. Its trees leave the presort as it is."""
        workers.cancelled = self.workers.cancelled  # the presort reads that byte
        other = self.using(settings)
        other.target, other.workers, other._is_lent = target, workers, True
        return other

    def grow(self, folds: Sequence[Fold] = (), whole: bool = True) -> tuple[Nodes, list[Trial]]:
        """The tree of all rows, or else that of the last fold; and a trial for each fold.

        The tree of all rows uses the presort up, so it must be the last that is asked for.
        """
        workers = self.workers
        workers.expect(sum(len(fold.train) for fold in folds) + whole * self.features.n_rows)
        # Folds that do not fill the threads evenly share them one after another.
        together = len(folds) - len(folds) % workers.count
        trials = workers.map(lambda fold: self.try_fold(fold, workers.alone()), folds[:together])
        trials += [self.try_fold(fold, workers) for fold in folds[together:]]
        nodes = self.grow_on(None, self.target.weights, workers) if whole else trials[-1].nodes
        return nodes, trials

    def try_fold(self, fold: Fold, workers: Workers) -> Trial:
        """Grow on a fold's training rows and sum up its test rows."""
        return self.judge_fold(self.grow_on(fold.train, fold.train_weights, workers), fold)

    def judge_fold(self, nodes: Nodes, fold: Fold) -> Trial:
        """Sum up a fold's test rows in its tree."""
        features, target = self.features, replace(self.target, weights=fold.test_weights)
        router = Tree(features.schema, target.kind, nodes).router
        leaves = router.leaves(features.values, features.n_rows, fold.test)
        counted = self.settings.frequency_weights
        held_out = tally_rows(nodes, leaves, target.take(fold.test), counted)
        return Trial(nodes, held_out, fold, wait=True)

    def root_priors(self) -> tuple[int, ...] | None:
        """The priors that the tree of all rows would learn."""
        rows = np.arange(self.features.n_rows)
        sample = self.sample(replace(self.settings, lookahead=0), rows, self.target.weights)
        Grower(sample, max_leaves=1).grow(None, 1, 0)
        return None if sample.prior_array is None else tuple(sample.prior_array.tolist())

    def stumps(self, rows: Integers, n_unread: int = 0) -> tuple[list[Nodes], Floats, Floats, Mask]:
        """Each column's best split of some rows, and the other results of ``find_stumps``."""
        settings = replace(self.settings, level=None, max_depth=1, lookahead=0)
        found = find_stumps(self.sample(settings, rows, self.target.weights), n_unread)
        kind = self.target.kind
        return [assemble([stump.arrays()], kind, in_order=True) for stump in found[0]], *found[1:]

    def halver(self) -> Halver:
        """Searches halves of all the rows. This uses the presort up."""
        return Halver(self.sample(self.settings, None, self.target.weights))

    def sample(self, settings: Settings, rows: Integers | None, weights: Floats | None) -> Sample:
        """Rows for growth to use up: a copy of some, or else the presort's own."""
        targets = self.target.values
        if rows is None and self._is_lent:
            rows = np.arange(len(targets))
        return Sample(
            self.presort, settings, self._n_classes, targets, weights, rows, self._x_log_x
        )

    def grow_on(self, rows: Integers | None, weights: Floats | None, workers: Workers) -> Nodes:
        """The tree of some rising rows. ``weights`` covers all rows."""
        settings = self.settings
        sample = self.sample(settings, rows, weights)
        parts = [grower.records.arrays() for grower in _grow(sample, settings.max_leaves, workers)]
        del sample  # joining the records can reuse its memory
        return assemble(parts, self.target.kind, len(parts) == 1 and settings.max_leaves is None)


def _identifiers(features: Features, robust: bool) -> set[int]:
    def sizes(j: int) -> Integers:
        return np.bincount(features.column(j).astype(np.intp).clip(-1) + 1)[1:]

    by_name = robust and features.schema.named
    return {
        j
        for j, column in enumerate(features.schema.columns)
        if (column.levels and is_identifier(column, features.n_rows, partial(sizes, j)))
        or (by_name and has_id_name(column) and are_distinct_integers(features.column(j)))
    }


def _grow(sample: Sample, max_leaves: int | None, workers: Workers) -> list[Grower]:
    """Threads share the columns of nodes too big for one of them, and then whole subtrees."""
    top = Grower(sample, max_leaves, workers.count, workers.map)
    if max_leaves is not None or not (workers.count > 1 or workers.verbose):
        top.grow(None, 1, 0)
        workers.advance(sample.count)
        return [top]
    growers: dict[int, Grower] = {}
    small = sample.count // (_SUBTREES_A_THREAD * workers.count)

    def grow_subtree(branch: Branch) -> list[Branch]:
        if get_ident() not in growers:
            growers[get_ident()] = Grower(sample)
        branches = growers[get_ident()].grow(branch, small, sample.count)
        workers.advance(branch.rows - sum(below.rows for below in branches))
        return branches

    branches = top.grow(None, 0, int(1.3 * sample.count / workers.count))
    workers.advance(sample.count - sum(branch.rows for branch in branches))
    workers.drain(grow_subtree, sorted(branches, key=lambda branch: -branch.rows))
    return [top, *growers.values()]


def _x_log_x_table(n_rows: int, workers: Workers) -> Floats:
    table = np.zeros(n_rows + 1)

    def fill(start: int, stop: int) -> None:
        for first in range(start + 1, stop + 1, _CACHED_COUNTS):
            counts = np.arange(first, min(first + _CACHED_COUNTS, stop + 1), dtype=float)
            np.multiply(counts, np.log(counts), out=table[first : first + len(counts)])

    workers.share(fill, n_rows)
    return table
