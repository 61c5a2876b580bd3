"""The client's picture of the upper part of each tree."""

from __future__ import annotations

import heapq
from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from prunus._dask.blocks import Route
from prunus._dask.sums import Key, NodeSums, Scale
from prunus.tree.nodes import Mask, Nodes


@dataclass(frozen=True, slots=True)
class FoundSplit:
    """A node's best split: its record, whether each bin goes right, and its gain."""

    record: Nodes
    sides: Mask
    gain: float


@dataclass(slots=True, eq=False)
class PendingNode:
    """A node. ``start`` is the number of rows in the leaves to its left."""

    key: Key
    start: int
    rows: int
    scale: Scale
    mean: float
    sums: NodeSums | None = None
    """If the parent's histogram has already told them."""
    split: FoundSplit | None = None
    end: Nodes | None = None
    """What stands here if the split is not taken: a leaf, or a whole branch."""

    @property
    def depth(self) -> int:
        """The number of splits above."""
        return self.key[1].bit_length() - 1


class PendingNodes(dict[Key, PendingNode]):
    """The pending of all trees."""

    def route_to(self, ends: Iterable[Key]) -> Route:
        """The splits that lead to some nodes."""
        ends, splits = frozenset(ends), {}
        for tree, path in ends:
            while (path := path >> 1) and (tree, path) not in splits:
                split = self[tree, path].split
                assert split
                splits[tree, path] = int(split.record.feature[0]), split.sides
        return Route(splits, ends)

    def best_first(self, tree: int, count: int) -> set[Key]:
        """The first splits that growth by greatest gain takes among those found so far.

        Later finds can only push a split out of this set, never into it.
        """
        taken: set[Key] = set()
        queue: list[tuple[float, int, int]] = []
        opened = [1]
        while len(taken) < count:
            for path in opened:
                node = self.get((tree, path))
                if node and node.split:
                    # Gains that differ only by rounding go from left to right.
                    heapq.heappush(queue, (-float(f"{node.split.gain:.9e}"), node.start, path))
            if not queue:
                break
            path = heapq.heappop(queue)[2]
            taken.add((tree, path))
            opened = [2 * path, 2 * path + 1]
        return taken

    def take_tree(self, tree: int, max_leaves: int | None) -> Nodes:
        """Join a tree's records in preorder, and let go of its pending."""
        taken = self if max_leaves is None else self.best_first(tree, max_leaves - 1)
        parts, waiting = [], [1]
        while waiting:
            path = waiting.pop()
            node = self[tree, path]
            if node.split and node.key in taken:
                parts.append(node.split.record.arrays())
                waiting += [2 * path + 1, 2 * path]
            else:
                assert node.end
                parts.append(node.end.arrays())
            del self[tree, path]
        joined = {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}
        joined["number"] = np.arange(len(joined["number"]), dtype=np.int32)
        return Nodes(**joined)
