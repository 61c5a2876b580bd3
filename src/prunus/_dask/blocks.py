"""The coded rows that workers keep, and the way down a tree to each node's share of them."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from prunus._dask.coding import Coding
from prunus._dask.sums import Key
from prunus._dask.unused_memory import release_unused_memory
from prunus._data import Features, Target, read_features, read_target
from prunus._data.raw import Array, code_dtype
from prunus._data.target import weights_as_given
from prunus._engine.distributed.blocks import divide_rows
from prunus._growth.folds import mixed
from prunus._growth.settings import Settings
from prunus._safeguards.caps import Caps
from prunus.tree.nodes import Mask
from prunus.tree.schema import UNSEEN, Schema
from prunus.tree.target import TargetKind

WHOLE = -1
"""The number of the tree of all rows. Any other tree leaves out the fold of its number."""


@dataclass(frozen=True)
class Job:
    """What every task of one fit needs to know."""

    coding: Coding
    kind: TargetKind
    settings: Settings
    weight_unit: float | None
    """What weights are divided by; None if all rows count alike."""
    n_folds: int
    seed: int
    n_jobs: int | None
    caps: Caps = field(default_factory=Caps)
    target_bytes: int = 8
    size_factor: float = 1.0
    """As in ``Cluster``."""

    @property
    def only_counts(self) -> bool:
        """Whether histograms hold nothing but numbers of rows."""
        return self.kind.n_classes > 0 and self.weight_unit is None

    @property
    def row_bytes(self) -> int:
        """The size of one row of a block."""
        codes = sum(np.dtype(code_dtype(code.count)).itemsize for code in self.coding.codes)
        return codes + self.target_bytes + 8 * (self.weight_unit is not None) + 1

    @property
    def histogram_cells(self) -> int:
        """The integers in one node's histogram."""
        width = max(self.kind.n_classes, 2) + (self.weight_unit is not None)
        return int(self.coding.first_bin[-1]) * width


@dataclass(frozen=True, slots=True)
class Block:
    """An array of codes for each column, and each row's target, weight and fold."""

    columns: list[Array]
    targets: Array
    weights: Array | None
    folds: Array
    size_factor: float

    def __len__(self) -> int:
        return len(self.targets)

    def __sizeof__(self) -> int:
        # Dask spills and moves results by this size.
        return int(self.size_factor * sum(a.nbytes for a in self._arrays() if a is not None))

    def __reduce__(self) -> tuple[Any, ...]:
        return Block._of, (self._arrays(), self.size_factor)

    def _arrays(self) -> list[Any]:
        return [*self.columns, self.targets, self.weights, self.folds]

    @staticmethod
    def _of(arrays: Sequence[Any], size_factor: float) -> Block:
        # Arrays that Dask has sent or spilled can start at any byte.
        *columns, targets, weights, folds = (
            array if array is None or array.flags.aligned else array.copy() for array in arrays
        )
        return Block(columns, targets, weights, folds, size_factor)

    @staticmethod
    def joined(*blocks: Block) -> Block:
        """The rows of all the blocks, in order."""
        if len(blocks) == 1:
            return blocks[0]
        alike = zip(*(block._arrays() for block in blocks), strict=True)
        arrays = [None if same[0] is None else np.concatenate(same) for same in alike]
        return Block._of(arrays, blocks[0].size_factor)

    def take(self, rows: slice) -> Block:
        """A view of some rows."""
        arrays = [None if array is None else array[rows] for array in self._arrays()]
        return Block._of(arrays, self.size_factor)

    def gathered(self, rows: Array) -> Block:
        """The rows at some positions, in one allocation, which leaves no holes when spilled."""
        arrays, slot = self._arrays(), -(-len(rows) // 8) * 8
        buffer = np.empty(slot * sum(a.itemsize for a in arrays if a is not None), np.uint8)
        for j, array in enumerate(arrays):
            if array is not None:
                out, buffer = buffer[: len(rows) * array.itemsize], buffer[slot * array.itemsize :]
                arrays[j] = array.take(rows, out=out.view(array.dtype), mode="clip")
        return Block._of(arrays, self.size_factor)

    def target(self, job: Job, rows: Array | slice) -> Target:
        """The target of some rows."""
        weights = None if self.weights is None else self.weights[rows]
        return Target(job.kind, self.targets[rows], weights)


def read_partition(
    schema: Schema, kind: TargetKind, unit: float | None, X: Any, y: Any, sample_weight: Any
) -> tuple[Features, Target]:
    """The training rows that have any weight, which is divided by ``unit``."""
    features = read_features(X, schema)
    values = read_target(y, features.n_rows, kind).values
    if unit is None:
        return features, Target(kind, values, None)
    weights = weights_as_given(sample_weight, features.n_rows)
    indices = slice(None) if weights.all() else np.flatnonzero(weights)
    return features.take(indices), Target(kind, values[indices], weights[indices] / unit)


def code_partition(
    number: int, X: Any, y: Any, sample_weight: Any, *, job: Job, spans: dict[int, range]
) -> Block:
    """Code a partition whose rows have the numbers ``spans[number]`` among all rows."""
    features, target = read_partition(
        job.coding.schema, job.kind, job.weight_unit, X, y, sample_weight
    )
    target, span = job.caps.applied(target), spans.get(number, range(0))
    columns = [code.encode(features.column(j)) for j, code in enumerate(job.coding.codes)]
    if features.n_rows != len(span) or any((codes == UNSEEN).any() for codes in columns):
        raise ValueError(
            "The rows changed between two readings. Seed whatever is random in X, or persist it."
        )
    # The copy lets go of the partition, of which the targets may be a view.
    return Block(columns, target.values.copy(), target.weights, _folds(span, job), job.size_factor)


def join_partitions(*coded: Block) -> Block:
    """A block of some coded partitions."""
    release_unused_memory()
    return Block.joined(*coded)


def _folds(rows: range, job: Job) -> Array:
    """Each run of ``n_folds`` rows has one in every fold, however the rows are partitioned."""
    count = job.n_folds
    if count == 0:
        return np.zeros(len(rows), np.int8)
    runs = np.arange(rows.start // count, rows.stop // count + 1, dtype=np.uint64)
    first = (mixed(runs, job.seed) % np.uint64(count)).astype(np.intp)
    cycle = (np.arange(2 * count) % count).astype(code_dtype(count))
    folds = np.lib.stride_tricks.sliding_window_view(cycle, count)[first].ravel()
    return folds[rows.start % count :][: len(rows)]


@dataclass(frozen=True)
class Route:
    """The splits above some nodes: a column, and whether each of its bins goes right.

    Workers keep no note of where a row is. Routing it again costs less than a histogram, and
    leaves nothing to spill, update or lose.
    """

    splits: dict[Key, tuple[int, Mask]]
    ends: frozenset[Key]

    def follow(self, block: Block, n_folds: int) -> Iterator[tuple[Key, Array]]:
        """The rising rows of each end that has any in the block."""
        spare = np.empty(len(block), np.uint32)
        for tree in sorted({tree for tree, _ in self.ends}):
            rows = np.arange(len(block), dtype=np.uint32)
            if tree != WHOLE:
                held_out = np.arange(-1, n_folds) == tree
                rows = rows[: divide_rows(block.folds, held_out.view(np.uint8), rows, spare)]
            waiting = [(1, rows)]
            while waiting:
                path, rows = waiting.pop()
                if len(rows) and (tree, path) in self.ends:
                    yield (tree, path), rows
                elif len(rows) and (tree, path) in self.splits:
                    column, sides = self.splits[tree, path]
                    n_left = divide_rows(block.columns[column], sides.view(np.uint8), rows, spare)
                    waiting += [(2 * path + 1, rows[n_left:]), (2 * path, rows[:n_left])]
