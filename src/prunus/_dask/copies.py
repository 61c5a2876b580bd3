"""Finds copies among the coded rows on the workers, and keeps them in one fold."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from prunus._dask.blocks import Block, Job
from prunus._data import Target
from prunus._engine.prepare.row_keys import rank_keys
from prunus._growth.folds import mixed
from prunus._growth.row_hashes import Keys
from prunus._safeguards.dependence import Clustering, Dependence
from prunus._safeguards.links import N_ALONE, N_POOLED, Linker
from prunus.tree.nodes import Integers

_SAMPLED = 200_000  # rows
_KEYS = 2**64


def sampled_share(n_rows: int) -> float:
    """The share of the keys that is sampled."""
    return min(_SAMPLED / n_rows, 1.0)


def sample_block(block: Block, job: Job, share: float) -> tuple[Integers, Target]:
    """The fields and the target of the rows that have a low key. That brings all their copies."""
    is_low = _keys(block, job) <= min(int(share * _KEYS), _KEYS - 1)
    # In a table of a few short columns, one key can have most of the rows.
    rows = np.flatnonzero(is_low)[: int(4 * share * len(block)) + 1000]
    columns, target = _varying(job), block.target(job, rows)
    fields = Linker.blank_fields(min(len(columns), N_ALONE + N_POOLED), target, False)
    for place, j in enumerate(columns):
        field = place if place < N_ALONE else N_ALONE + place % N_POOLED
        fields[field] += _hashes(block.columns[j][rows], j, job).astype(np.uint16)
    return fields, target


def copies_in(
    samples: Sequence[tuple[Integers, Target]], job: Job, share: float
) -> Dependence | None:
    """The copies among the samples of all blocks."""
    fields, targets = np.hstack([each for each, _ in samples]), [target for _, target in samples]
    weights: list[Any] = [target.weights for target in targets]
    target = replace(
        targets[0],
        values=np.concatenate([target.values for target in targets]),
        weights=None if weights[0] is None else np.concatenate(weights),
    )
    columns = [job.coding.schema.columns[j] for j in _varying(job)]
    if not (columns and len(target.values)):
        return None
    linker = Linker.of(fields, columns[:N_ALONE], target)
    if not (links := replace(linker, sampled=share).copies()):
        return None
    likeness, shared = np.ones(len(job.coding.codes)), tuple(_varying(job))
    found = Clustering(links.cause, links.effect, likeness, None, shared, (), links.size)
    return Dependence((found,))


def folded_by_content(block: Block, job: Job) -> Block:
    """The block, with each row in the fold that its columns pick."""
    keys = mixed(_keys(block, job), job.seed)
    return replace(block, folds=(keys % np.uint64(job.n_folds)).astype(block.folds.dtype))


def _varying(job: Job) -> list[int]:
    """The parts of a date add nothing to it."""
    codes = job.coding.codes[: len(job.coding.schema.inputs)]
    return [j for j, code in enumerate(codes) if code.count > 1]


def _hashes(codes: Integers, j: int, job: Job) -> Keys:
    return rank_keys(j + 1, job.coding.codes[j].count + 1).take(codes)


def _keys(block: Block, job: Job) -> Keys:
    keys = np.zeros(len(block), np.uint64)
    for j in _varying(job):
        keys += _hashes(block.columns[j], j, job)
    return keys
