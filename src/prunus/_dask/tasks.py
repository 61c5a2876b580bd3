"""What workers do with blocks."""

from collections import defaultdict
from dataclasses import dataclass, replace
from itertools import groupby, islice
from typing import Any

import numpy as np

from prunus._dask.blocks import Block, Job, Route
from prunus._dask.sums import Key, NodeSums, Packed, Scale
from prunus._dask.unused_memory import release_unused_memory
from prunus._engine.distributed.blocks import NodeRows, build_histograms, take_rows
from prunus._growth.memory import MemorySource
from prunus._growth.settings import Settings
from prunus._routing.summing import tally_rows
from prunus._workers import Workers
from prunus.tree.nodes import Integers, Nodes
from prunus.tree.tally import Tally
from prunus.tree.tree import Tree

_CELLS_AT_ONCE = 1 << 19


@dataclass(frozen=True, slots=True)
class Request:
    """How to sum up a node: in which integers, about which mean, and whether with a histogram."""

    scale: Scale
    mean: float
    with_histogram: bool


Requests = dict[Key, Request]


def sum_block(block: Block, job: Job, route: Route, requests: Requests) -> dict[Key, NodeSums]:
    """The sums of each node that has rows in the block."""
    found: dict[Key, NodeSums] = {}
    first_bin, at_once = job.coding.first_bin, max(_CELLS_AT_ONCE // job.histogram_cells, 1)
    histograms = np.empty((at_once, first_bin[-1], job.histogram_cells // first_bin[-1]), np.int64)
    for _, in_tree in groupby(route.follow(block, job.n_folds), lambda end: end[0][0]):
        while ends := list(islice(in_tree, at_once)):
            nodes = {key: _node_rows(block, job, requests[key], rows) for key, rows in ends}
            wanted = [key for key in nodes if requests[key].with_histogram]
            build_histograms([nodes[key] for key in wanted], block.columns, first_bin, histograms)
            packed = {
                key: Packed.of(histograms[i], job.only_counts) for i, key in enumerate(wanted)
            }
            for (key, rows), node in zip(ends, nodes.values(), strict=True):
                sums = node.extent, node.total, node.powers()
                found[key] = NodeSums(len(rows), *sums, packed.get(key))
    return found


def _node_rows(block: Block, job: Job, request: Request, rows: Integers) -> NodeRows:
    targets = take_rows(block.targets, rows)
    weights = None if block.weights is None else take_rows(block.weights, rows)
    return NodeRows(
        job.settings, job.kind.n_classes, request.scale, request.mean, rows, targets, weights
    )


ShufflePlan = list[list[Key]]
"""The branches that each task will grow."""


@dataclass(frozen=True, slots=True)
class Shard:
    """One block's rows of the branches that one task will grow."""

    rows: Block
    spans: dict[Key, slice]

    def __sizeof__(self) -> int:
        return self.rows.__sizeof__()


def shuffle_block(block: Block, job: Job, route: Route, plan: ShufflePlan) -> list[Shard]:
    """Divide the block's rows among the tasks that will grow their branches."""
    release_unused_memory()
    rows_of = dict(route.follow(block, job.n_folds))
    shards = []
    for keys in plan:
        spans, start = {}, 0
        for key in filter(rows_of.__contains__, keys):
            spans[key] = slice(start, start := start + len(rows_of[key]))
        rows = np.concatenate([np.empty(0, np.intp), *map(rows_of.__getitem__, spans)])
        shards.append(Shard(block.gathered(rows), spans))
    return shards


def grow_branches(job: Job, settings: dict[Key, Settings], *shards: Shard) -> dict[Key, Nodes]:
    """Grow some branches, given every block's shard of their rows."""
    release_unused_memory()
    pieces = defaultdict(list)
    for shard in shards:
        for key, span in shard.spans.items():
            pieces[key].append(shard.rows.take(span))
    grown = {key: _grow(job, settings[key], Block.joined(*rows)) for key, rows in pieces.items()}
    release_unused_memory()
    return grown


def _grow(job: Job, settings: Settings, rows: Block) -> Nodes:
    features, target = job.coding.decode(rows.columns, slice(None)), rows.target(job, slice(None))
    with Workers(job.n_jobs, len(rows) * len(rows.columns)) as workers:
        return MemorySource(features, target, settings, workers, branch=True).grow()[0]


def for_judging(nodes: Nodes) -> Nodes:
    """Without the figures that routing and summing do not read, since each worker holds a copy."""
    blank: Any = np.zeros(len(nodes), np.int8)
    nodes = replace(nodes, statistic=blank, log_p=blank, evidence=blank, reliability=blank)
    nodes = replace(nodes, design_effect=blank)
    return replace(nodes, rows=blank, weight=blank, effective_rows=blank, shrinkage=blank)


def route_fold(block: Block, job: Job, nodes: Nodes, fold: int) -> Block:
    """The block's rows of a fold, with their leaf in the fold's tree as their only column."""
    rows = np.flatnonzero(block.folds == fold)
    tree = Tree(job.coding.working_schema, job.kind, nodes)
    values = job.coding.decode(block.columns, rows, tree.used_features).values
    held_out = replace(block, columns=[]).gathered(rows)
    return replace(held_out, columns=[tree.router.leaves(values, len(rows))])


def sum_fold(job: Job, nodes: Nodes, *routed: Block) -> Tally | None:
    """Sum up many blocks' rows at once, since the sums of a large tree outweigh one block's."""
    release_unused_memory()
    if not len(rows := Block.joined(*routed)):
        return None
    target = rows.target(job, slice(None))
    return tally_rows(nodes, rows.columns[0], target, job.settings.frequency_weights)
