"""Grows the upper part of all trees together, a level in each pass over the blocks."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from math import inf

from prunus._dask.blocks import Job
from prunus._dask.buds import Bud, Buds, Split
from prunus._dask.sizes import Sizes
from prunus._dask.sums import Counts, Extent, Key, NodeSums, Packed
from prunus._dask.tasks import Order, Pass
from prunus._engine.distributed.summed_search import SummedSearch
from prunus._fitting.assembly import assemble
from prunus._fitting.settings import Settings

# Down to here a tree has so few nodes that their tables cost less than moving the rows.
_SHALLOW = 8


@dataclass(frozen=True, slots=True)
class Family:
    """A bud to be summed up, and perhaps a larger sibling whose table is the rest of ``whole``."""

    tallied: Bud
    sibling: Bud | None = None
    whole: Packed | None = None


class Levels:
    """Decides what each pass sums up, and what follows from the sums.

    ``advance`` is told how many rows have reached a leaf.
    """

    def __init__(self, job: Job, sizes: Sizes, advance: Callable[[int], None]) -> None:
        self.buds = Buds()
        self.branches: list[Bud] = []
        self._job, self._sizes, self._advance = job, sizes, advance
        self._waiting: list[Family] = []
        self._priors: dict[int, Counts | None] = {}
        # A branch cannot know how many of a limited number of leaves are its to use.
        is_deep = (job.settings.max_depth or inf) > _SHALLOW
        self._has_branches = is_deep and job.settings.max_leaves is None
        codes = job.coding.codes
        self._search = SummedSearch(
            job.settings,
            job.n_classes,
            job.weight_unit is not None,
            [code.kind for code in codes],
            [code.bin_values() for code in codes],
        )

    def grow(
        self, trees: Iterable[int], extent: Extent, run: Callable[[Pass], dict[Key, NodeSums]]
    ) -> None:
        """Grow until only branches are left. ``extent`` is that of all rows."""
        scale = self._search.scale_for(extent)
        for tree in trees:
            root = self.buds[tree, 1] = Bud((tree, 1), 0, self._sizes.rows, scale, extent["mean"])
            self._waiting.append(Family(root))
        while self._waiting:
            # The newest go first, so that few parents' tables wait at a time.
            families = self._waiting[-self._sizes.tables :]
            del self._waiting[-len(families) :]
            orders = {key: order for family in families for key, order in self._orders(family)}
            sums = run(Pass(self.buds.route_to(orders), orders))
            while families:
                self._settle_family(families.pop(), sums)
            self._keep_within_leaf_limit()

    def settings_below_root(self, tree: int) -> Settings:
        """What a branch needs to go on as its tree would."""
        priors = self._priors.get(tree)
        return replace(self._job.settings, priors=None if priors is None else (*priors.tolist(),))

    def _orders(self, family: Family) -> Iterable[tuple[Key, Order]]:
        bud, sibling = family.tallied, family.sibling
        yield bud.key, Order(bud.scale, bud.mean, not self._is_last(bud))
        if sibling and not sibling.sums:
            yield sibling.key, Order(sibling.scale, sibling.mean, False)

    def _settle_family(self, family: Family, found: dict[Key, NodeSums]) -> None:
        sums = found.pop(family.tallied.key)
        table = sums.table.unpacked() if sums.table else None
        if (sibling := family.sibling) and family.whole and table is not None:
            rest = family.whole.unpacked() - table
            self._settle(sibling, sibling.sums or found.pop(sibling.key), rest)
        if not self._is_branch(family.tallied):
            self._settle(family.tallied, sums, table)

    def _settle(self, bud: Bud, sums: NodeSums, table: Counts | None) -> None:
        search, (tree, path) = self._search, bud.key
        scale = search.scale_for(sums.extent, bud.scale)
        if scale is not bud.scale:  # an outlier has gone, so sum again in finer integers
            bud.scale, bud.mean = scale, sums.extent["mean"]
            self._waiting.append(Family(bud))
            return
        search.open(sums, scale, bud.mean, bud.depth)
        splits = search.search(table, self._priors.get(tree))
        bud.end = assemble([search.record(as_leaf=True)], in_order=True)
        if not splits or table is None:
            self._advance(sums.count)
            return
        record = assemble([search.record(as_leaf=False)], in_order=True)
        sides = self._job.coding.codes[record.feature[0]].sides(record)
        bud.split = Split(record, sides, search.gain())
        if path == 1:
            self._priors[tree] = search.priors()
        left, right = search.children()
        children = (
            Bud((tree, 2 * path), bud.start, left[0], scale, left[1]),
            Bud((tree, 2 * path + 1), bud.start + left[0], right[0], scale, right[1]),
        )
        if self._job.only_counts:
            bins = table[self._job.coding.first_bin[record.feature[0]] :][: len(sides)]
            for child, side in zip(children, (~sides, sides), strict=True):
                child.sums = NodeSums.of_counts(side @ bins)
        self._open(children, table)

    def _open(self, children: tuple[Bud, Bud], table: Counts) -> None:
        self.buds.update({child.key: child for child in children})
        small, large = sorted(children, key=lambda bud: bud.rows)
        self.branches += filter(self._is_branch, children)
        if not self._is_last(large):
            if not self._is_branch(large):
                self._waiting.append(Family(small, large, Packed.of(table, self._job.only_counts)))
            return
        for child in children:
            if child.sums:
                self._settle(child, child.sums, None)
            else:
                self._waiting.append(Family(child))

    def _is_last(self, bud: Bud) -> bool:
        return bud.depth == self._job.settings.max_depth

    def _is_branch(self, bud: Bud) -> bool:
        return self._has_branches and bud.rows <= self._sizes.branch_rows and not self._is_last(bud)

    def _keep_within_leaf_limit(self) -> None:
        limit = self._job.settings.max_leaves
        if limit is None:
            return
        keys = [family.tallied.key for family in self._waiting]
        taken = {tree: self.buds.best_first(tree, limit - 1) for tree in {key[0] for key in keys}}
        self._waiting = [
            family
            for family, (tree, path) in zip(self._waiting, keys, strict=True)
            if path == 1 or (tree, path >> 1) in taken[tree]
        ]
