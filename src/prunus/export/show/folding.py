"""Shrinks a big tree to a readable size, for pictures and pages."""

import heapq
from collections.abc import Collection
from dataclasses import dataclass, replace

import numpy as np

from prunus._fitting.fit import Fit
from prunus.export.show.summary import counted
from prunus.tree.nodes import Integers
from prunus.tree.tree import Tree

_READABLE_SIZES = 8, 16, 32
# The losses of the pruning path, the most telling first, and what their fall is called.
_GAINS = (
    ("expected_loss", "expected gain"),
    ("validation_loss", "gain on held-out rows"),
    ("train_loss", "gain on the training rows"),
)


@dataclass(frozen=True)
class Folded:
    """The top of a tree. For each of its nodes: the position in the whole, and the leaves below."""

    tree: Tree
    positions: Integers
    leaves_below: Integers

    @property
    def marks(self) -> list[str]:
        """For each node that stands for a folded branch, how many leaves that has."""
        hidden = (self.leaves_below * self.tree.nodes.is_leaf).tolist()
        return [f"({count:,} leaves)" if count > 1 else "" for count in hidden]

    def notice(self, remedy: str) -> str:
        """Says that the tree is folded, if it is, and what gives all of it."""
        shown, total = self.tree.n_leaves, int(self.leaves_below[0])
        if shown == total:
            return ""
        return f"Folded to {counted(shown, 'branch', 'branches')}; {remedy} all {total:,} leaves."


def fold(tree: Tree, max_leaves: int, max_depth: int, keep_open: Collection[int] = ()) -> Folded:
    """Open the nodes ``keep_open`` first, and then the subtrees that remove most loss."""
    nodes = tree.nodes
    loss = tree.target.scoring.training_loss(nodes, tree.target.scoring.losses[0])
    loss = loss * (nodes.weight / (nodes.weight[0] or 1))
    in_leaves = np.concatenate([[0], np.cumsum(loss * nodes.is_leaf)])
    priority = loss - (in_leaves[nodes.end] - in_leaves[:-1])
    priority[list(keep_open)] = np.inf
    closed = np.ones(len(tree), bool)
    frontier, n_leaves = [(0.0, 0)], 1
    while frontier and n_leaves < max_leaves:
        _, position = heapq.heappop(frontier)
        if not nodes.is_leaf[position] and nodes.depth[position] < max_depth:
            closed[position], n_leaves = False, n_leaves + 1
            for child in (position + 1, int(nodes.right[position])):
                heapq.heappush(frontier, (-priority[child], child))
    positions = np.flatnonzero(nodes.survivors(closed))
    leaves_below = (nodes.end[positions] - positions + 1) // 2
    return Folded(replace(tree, nodes=nodes.collapsed(closed)), positions, leaves_below)


def smaller_trees(fit: Fit) -> str:
    """Says how much of the tree's gain a few readable sizes keep, and how to get them."""
    n_leaves, path = fit.tree.n_leaves, fit.pruning_path
    sizes = [size for size in _READABLE_SIZES if size < n_leaves]
    loss, gain_name = next((path[x], name) for x, name in _GAINS if not np.isnan(path[x]).all())
    whole, *gains = (loss[-1] - loss[np.argmax(path["leaves"] <= n)] for n in (n_leaves, *sizes))
    if not (sizes and whole > 0):
        return ""
    first, *others = (
        f"{size} keep {gain / whole:z.0%}" for size, gain in zip(sizes, gains, strict=True)
    )
    listed = ", ".join([first.replace("keep", "leaves keep"), *others])
    return f"Of its {gain_name}, {listed}. prune(n_leaves={sizes[0]}) gives such a tree."
