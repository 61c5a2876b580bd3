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
from prunus._growth.row_hashes import Keys, halves
from prunus._safeguards.copies import Copies, find_copies

# The sample holds about this many rows for each half, and at least so many that are in both.
_SAMPLED, _JUDGED = 100_000, 5000
_KEYS = 2**64


def sampled_share(n_rows: int) -> float:
    """The share of either half's keys that is sampled."""
    return float(min(max(_SAMPLED / n_rows, (_JUDGED / n_rows) ** 0.5), 1))


def sample_block(block: Block, job: Job, share: float) -> tuple[Keys, Target]:
    """The rows that have a low key in either half. That brings all the rows that share it."""
    keys = _keys(block, job)
    # A half with few values gives many rows one key and isolates none, so the sample is capped.
    rows = np.flatnonzero(_is_low(keys, share).any(axis=0))[: int(4 * share * len(block)) + 1000]
    return keys[:, rows], block.target(job, rows)


def copies_in(samples: Sequence[tuple[Keys, Target]], share: float) -> Copies | None:
    """The copies among the samples of all blocks."""
    keys, targets = np.hstack([keys for keys, _ in samples]), [target for _, target in samples]
    weights: list[Any] = [target.weights for target in targets]
    target = replace(
        targets[0],
        values=np.concatenate([target.values for target in targets]),
        weights=None if weights[0] is None else np.concatenate(weights),
    )
    return find_copies(keys, target, _is_low(keys, share).all(axis=0))


def folded_by_content(block: Block, job: Job) -> Block:
    """The block, with each row in the fold that its columns pick."""
    keys = mixed(_keys(block, job).sum(axis=0), job.seed)
    return replace(block, folds=(keys % np.uint64(job.n_folds)).astype(block.folds.dtype))


def _keys(block: Block, job: Job) -> Keys:
    counts = np.array([code.count for code in job.coding.codes])
    counts[len(job.coding.schema.inputs) :] = 0  # the parts of a date add nothing to it
    keys = np.zeros((2, len(block)), np.uint64)
    for j, half in enumerate(halves(counts).tolist()):
        if half >= 0:
            keys[half] += rank_keys(j + 1, counts[j] + 1).take(block.columns[j])
    return keys


def _is_low(keys: Keys, share: float) -> Any:
    return keys <= min(int(share * _KEYS), _KEYS - 1)
