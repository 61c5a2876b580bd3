"""Trees that are made of the nodes of others."""

from dataclasses import replace

import numpy as np

from prunus.tree.nodes import LISTS, Integers, Mask, Nodes, Stop, end_to_end


def with_split(nodes: Nodes, position: int, stump: Nodes, is_swapped: bool) -> Nodes:
    """The tree with the split of a ``stump`` in place of a node's, above the same branches."""
    added = replace(stump, number=nodes.number[[position] * len(stump)]).arrays()
    both = Nodes.of({k: end_to_end(array, added[k]) for k, array in nodes.arrays().items()})
    ends = position, position + 1, nodes.right[position], nodes.end[position]
    before, _, left, right, after = np.split(np.arange(len(nodes)), ends)
    below = (right, left) if is_swapped else (left, right)
    return _taken(both, np.concatenate([before, [len(nodes)], *below, after]))


def without_thin_branches(nodes: Nodes, is_thin: Mask) -> Nodes:
    """A thin branch's sibling takes their parent's place, so no split below that is lost."""
    # Where the sibling is thin too, or has no split to save, the parent stays as a leaf.
    is_lost = (_children(nodes, is_thin | nodes.is_leaf) == 2) & (_children(nodes, is_thin) > 0)
    is_thin = is_thin[nodes.survivors(is_lost)]
    nodes = nodes.collapsed(is_lost, Stop.MIN_SAMPLES_LEAF)
    is_thin[0] = False
    return _taken(nodes, np.flatnonzero(~is_thin & (_children(nodes, is_thin) == 0)))


def _children(nodes: Nodes, marked: Mask) -> Integers:
    """How many of each node's are marked."""
    return np.bincount(nodes.parent[1:][marked[1:]], minlength=len(nodes))


def _taken(nodes: Nodes, positions: Integers) -> Nodes:
    """The nodes at some positions, which must list a tree in preorder."""
    indices = {}
    for name, count_name in LISTS.items():
        every = getattr(nodes, count_name)
        shifts = np.cumsum(every)[positions] - np.cumsum(counts := every[positions])
        indices[name] = np.arange(counts.sum()) + np.repeat(shifts, counts)
    return Nodes.of({k: array[indices.get(k, positions)] for k, array in nodes.arrays().items()})
