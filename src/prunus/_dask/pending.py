"""The upper nodes of each tree, which the client holds while they are grown."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np

from prunus._dask.blocks import Route
from prunus._dask.sums import Key, NodeSums, Scale
from prunus._engine.grow.frontier import Frontier
from prunus.tree.nodes import Nodes


@dataclass(slots=True, eq=False)
class PendingNode:
    """A node. ``start`` is the number of rows in the leaves to its left."""

    key: Key
    start: int
    scale: Scale
    rows: int
    mean: float
    inherited: tuple[int, float] = (-1, 0.0)
    """As in ``Settings``."""
    sums: NodeSums | None = None
    """If the parent's histogram has already told them."""
    split: Nodes | None = None
    """The record of its best split, of which ``sides`` says whether each bin goes right."""
    sides: Any = None
    gain: float = 0.0
    end: Nodes | None = None
    """What stands here if the split is not taken: a leaf, or a whole branch."""

    @property
    def depth(self) -> int:
        """The number of splits above."""
        return self.key[1].bit_length() - 1


class PendingNodes(dict[Key, PendingNode]):
    """The pending nodes of all trees."""

    def route_to(self, ends: Iterable[Key]) -> Route:
        """The splits that lead to some nodes."""
        ends, splits = frozenset(ends), {}
        for tree, path in ends:
            while (path := path >> 1) and (tree, path) not in splits:
                node = self[tree, path]
                assert node.split
                splits[tree, path] = int(node.split.feature[0]), node.sides
        return Route(splits, ends)

    def best_first(self, tree: int, max_leaves: int) -> set[Key]:
        """The splits that best-first growth takes among those found so far.

        Later finds can only push a split out of this set, never into it.
        """
        found = [node for key, node in self.items() if key[0] == tree and node.split]
        number = {node.key[1]: i for i, node in enumerate(found)}
        taken: set[Key] = set()
        frontier, opened = Frontier(max_leaves), [1]
        while True:
            for i in (number[path] for path in opened if path in number):
                frontier.push(i, found[i].gain, found[i].start)
            if frontier.is_empty() or not frontier.take_split():
                return taken
            taken.add(key := found[frontier.pop()].key)
            opened = [2 * key[1], 2 * key[1] + 1]

    def take_tree(self, tree: int, max_leaves: int | None) -> Nodes:
        """Join a tree's records in preorder, and let go of its nodes."""
        taken = self if max_leaves is None else self.best_first(tree, max_leaves)
        parts, waiting = [], [1]
        while waiting:
            path = waiting.pop()
            node = self[tree, path]
            if node.split and node.key in taken:
                parts.append(node.split.arrays())
                waiting += [2 * path + 1, 2 * path]
            else:
                assert node.end
                parts.append(node.end.arrays())
            del self[tree, path]
        joined = {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}
        joined["number"] = np.arange(len(joined["number"]), dtype=np.int32)
        return Nodes.of(joined)
