"""Finds copies among the coded rows on the workers, and keeps them in one fold."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from prunus._dask.blocks import Block, Job
from prunus._data import Target
from prunus._engine.prepare.row_keys import rank_keys
from prunus._growth.folds import mixed
from prunus._growth.row_hashes import Keys
from prunus._safeguards.finding import FIELDS, field_places
from prunus._safeguards.links import Linker
from prunus.tree.nodes import Integers

SAMPLED_ROWS = 200_000
_KEYS = 2**64


def sample_block(block: Block, job: Job, share: float) -> tuple[Integers, Target]:
    """The fields and the target of the rows that have a low key. That brings all their copies."""
    is_low = _keys(block, job) <= min(int(share * _KEYS), _KEYS - 1)
    # In a table of a few short columns, one key can have most of the rows.
    rows = np.flatnonzero(is_low)[: int(4 * share * len(block)) + 1000]
    columns, target = _varying(job), block.target(job, rows)
    fields = np.zeros((min(len(columns), FIELDS), len(rows)), np.uint16)
    places = field_places(len(columns))
    for j, place, is_alone in zip(columns, places, np.bincount(places)[places] == 1, strict=True):
        codes = block.columns[j][rows]
        fields[place] += codes.astype(np.uint16) + 1 if is_alone else _hashes(codes, j, job)
    return fields, target


def multiplicity(samples: Sequence[tuple[Integers, Target]], job: Job, share: float) -> float:
    """The rows for each distinct one, among the samples of all blocks."""
    fields, targets = np.hstack([each for each, _ in samples]), [target for _, target in samples]
    weights: list[Any] = [target.weights for target in targets]
    target = replace(
        targets[0],
        values=np.concatenate([target.values for target in targets]),
        weights=None if weights[0] is None else np.concatenate(weights),
    )
    if not fields.size:
        return 1.0
    columns = [job.coding.schema.columns[j] for j in _varying(job)[: len(fields)]]
    n_levels = [len(column.levels) * (column.kind == "category") for column in columns]
    links = Linker(fields, n_levels, target, sampled=share).exact_copies()
    return links.multiplicity if links and links.role == "copies" else 1.0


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
