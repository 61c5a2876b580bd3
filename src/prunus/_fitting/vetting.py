"""Lets a kind of target check a tree of its working response, and drop what it cannot estimate."""

from __future__ import annotations

import numpy as np

from prunus._fitting.rows import Rows, Source
from prunus._fitting.training import Training
from prunus._routing.summing import tally_rows
from prunus.tree.nodes import LISTS, Integers, Mask, Nodes, Stop
from prunus.tree.target import TargetKind
from prunus.tree.tree import Tree


def vetted(nodes: Nodes, rows: Rows[Source]) -> Nodes:
    """As ``NodeModel.vetted``, by all the rows. Only rows in memory are ever vetted."""
    assert isinstance(rows, Training)
    features = rows.features
    leaves = Tree(rows.schema, rows.kind, nodes).router.leaves(features.values, features.n_rows)
    return rows.kind.model.vetted(nodes, tally_rows(nodes, leaves, rows.target, rows.counted))


def without_thin_branches(nodes: Nodes, kind: TargetKind) -> Nodes:
    """A thin branch's sibling takes their parent's place, so no split below that is lost."""
    if not (is_thin := kind.model.too_thin(nodes))[1:].any():
        return nodes
    # Where the sibling is thin too, or has no split to save, the parent stays as a leaf.
    is_lost = (_children(nodes, is_thin | nodes.is_leaf) == 2) & (_children(nodes, is_thin) > 0)
    is_thin = is_thin[nodes.survivors(is_lost)]
    nodes = nodes.collapsed(is_lost, Stop.MIN_SAMPLES_LEAF)
    is_thin[0] = False
    keep = ~is_thin & (_children(nodes, is_thin) == 0)
    arrays = {
        name: array[np.repeat(keep, getattr(nodes, LISTS[name])) if name in LISTS else keep]
        for name, array in nodes.arrays().items()
    }
    return Nodes.of(arrays | {"number": np.arange(keep.sum(), dtype=np.int32)})


def _children(nodes: Nodes, marked: Mask) -> Integers:
    """How many of each node's are marked."""
    return np.bincount(nodes.parent[1:][marked[1:]], minlength=len(nodes))
