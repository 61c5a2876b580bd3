"""Grows the upper part of all trees together, one depth in each pass over the blocks."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace

from prunus._dask.blocks import Job, Route
from prunus._dask.pending import PendingNode, PendingNodes
from prunus._dask.sizes import TaskSizes
from prunus._dask.sums import Extent, Key, NodeSums, Packed
from prunus._dask.tasks import Request, Requests
from prunus._engine.distributed.summed_search import SummedSearch
from prunus._growth.assembly import assemble
from prunus._growth.settings import Settings
from prunus.tree.nodes import Integers

# Below this depth a tree has so many nodes that the client would be slow to search them.
_SHALLOW = 8


@dataclass(frozen=True, slots=True)
class SiblingPair:
    """A node to sum up, and perhaps a larger sibling whose histogram is ``whole`` minus its own."""

    summed: PendingNode
    sibling: PendingNode | None = None
    whole: Packed | None = None


def _rows_are_cheaper(job: Job, n_rows: int) -> bool:
    """Whether moving the coded rows once costs less than a histogram for every node."""
    depth = job.settings.max_depth
    if depth is None or depth > _SHALLOW:
        return True
    return bool(n_rows * job.row_bytes < 2**depth * job.histogram_cells * 8)


class Passes:
    """Decides what each pass sums up, and what follows from the sums.

    ``advance`` is told how many rows have reached a leaf.
    """

    def __init__(self, job: Job, sizes: TaskSizes, advance: Callable[[int], None]) -> None:
        self.pending = PendingNodes()
        self.branches: list[PendingNode] = []
        self._job, self._sizes, self._advance = job, sizes, advance
        self._waiting: list[SiblingPair] = []
        self._priors: dict[int, Integers | None] = {}
        # A limit on leaves is shared by the whole tree, so no branch can be grown on its own.
        self._has_branches = job.settings.max_leaves is None and _rows_are_cheaper(job, sizes.rows)
        codes = job.coding.codes
        self._search = SummedSearch(
            job.settings,
            job.kind.n_classes,
            job.weight_unit is not None,
            [code.kind for code in codes],
            [code.bin_values() for code in codes],
        )

    def grow(
        self,
        trees: Iterable[int],
        extent: Extent,
        run: Callable[[Route, Requests], dict[Key, NodeSums]],
    ) -> None:
        """Grow until only branches are left. ``extent`` is that of all rows."""
        scale = self._search.scale_for(extent)
        for tree in trees:
            root = self.pending[tree, 1] = PendingNode(
                (tree, 1), 0, scale, self._sizes.rows, extent["mean"]
            )
            self._waiting.append(SiblingPair(root))
        while self._waiting:
            pairs = self._next_pairs()
            requests = {key: request for pair in pairs for key, request in self._requests(pair)}
            sums = run(self.pending.route_to(requests), requests)
            while pairs:
                self._settle_pair(pairs.pop(), sums)
            self._keep_within_leaf_limit()

    def _next_pairs(self) -> list[SiblingPair]:
        """The newest go first, so that few parents' histograms wait at a time."""
        start, room = len(self._waiting), self._sizes.histograms
        while start and (room or self._is_last(self._waiting[start - 1].summed)):
            start -= 1
            room -= not self._is_last(self._waiting[start].summed)  # a leaf needs no histogram
        pairs = self._waiting[start:]
        del self._waiting[start:]
        return pairs

    def settings_of(self, branch: PendingNode) -> Settings:
        """What a branch needs to go on as its tree would."""
        priors = self._priors.get(branch.key[0])
        return replace(
            self._job.settings.below(branch.depth),
            priors=None if priors is None else (*priors.tolist(),),
            inherited=branch.inherited,
        )

    def _requests(self, pair: SiblingPair) -> Iterable[tuple[Key, Request]]:
        node, sibling = pair.summed, pair.sibling
        yield node.key, Request(node.scale, node.mean, not self._is_last(node))
        if sibling and not sibling.sums:
            yield sibling.key, Request(sibling.scale, sibling.mean, False)

    def _settle_pair(self, pair: SiblingPair, found: dict[Key, NodeSums]) -> None:
        sums = found.pop(pair.summed.key)
        histogram = sums.histogram.unpacked() if sums.histogram else None
        if (sibling := pair.sibling) and pair.whole and histogram is not None:
            rest = pair.whole.unpacked() - histogram
            self._settle(sibling, sibling.sums or found.pop(sibling.key), rest)
        if not self._is_branch(pair.summed):
            self._settle(pair.summed, sums, histogram)

    def _settle(self, node: PendingNode, sums: NodeSums, histogram: Integers | None) -> None:
        search, (tree, path) = self._search, node.key
        scale = search.scale_for(sums.extent, node.scale)
        if scale is not node.scale:  # the targets span less here, so sum again on a finer scale
            node.scale, node.mean = scale, sums.extent["mean"]
            self._waiting.append(SiblingPair(node))
            return
        search.open(sums, scale, node.mean, node.depth, node.inherited)
        splits = search.search(histogram, self._priors.get(tree))
        node.end = assemble([search.record(as_leaf=True)], self._job.kind, in_order=True)
        if not splits or histogram is None:
            self._advance(sums.count)
            return
        record = assemble([search.record(as_leaf=False)], self._job.kind, in_order=True)
        sides = self._job.coding.codes[record.feature[0]].sides(record)
        node.split, node.sides, node.gain = record, sides, search.gain()
        if path == 1:
            self._priors[tree] = search.priors()
        (left, right), test = search.children(), search.handed_down()
        children = (
            PendingNode((tree, 2 * path), node.start, scale, *left, test),
            PendingNode((tree, 2 * path + 1), node.start + left[0], scale, *right, test),
        )
        if self._job.only_counts:
            bins = histogram[self._job.coding.first_bin[record.feature[0]] :][: len(sides)]
            for child, side in zip(children, (~sides, sides), strict=True):
                child.sums = NodeSums.of_counts(side @ bins)
        self._open(children, histogram)

    def _open(self, children: tuple[PendingNode, PendingNode], histogram: Integers) -> None:
        self.pending.update({child.key: child for child in children})
        small, large = sorted(children, key=lambda node: node.rows)
        self.branches += filter(self._is_branch, children)
        if not self._is_last(large):
            if not self._is_branch(large):
                self._waiting.append(
                    SiblingPair(small, large, Packed.of(histogram, self._job.only_counts))
                )
            return
        for child in children:
            if child.sums:
                self._settle(child, child.sums, None)
            else:
                self._waiting.append(SiblingPair(child))

    def _is_last(self, node: PendingNode) -> bool:
        return node.depth == self._job.settings.max_depth

    def _is_branch(self, node: PendingNode) -> bool:
        return (
            self._has_branches and node.rows <= self._sizes.branch_rows and not self._is_last(node)
        )

    def _keep_within_leaf_limit(self) -> None:
        limit = self._job.settings.max_leaves
        if limit is None:
            return
        keys = [pair.summed.key for pair in self._waiting]
        taken = {tree: self.pending.best_first(tree, limit) for tree in {key[0] for key in keys}}
        self._waiting = [
            pair
            for pair, (tree, path) in zip(self._waiting, keys, strict=True)
            if path == 1 or (tree, path >> 1) in taken[tree]
        ]
