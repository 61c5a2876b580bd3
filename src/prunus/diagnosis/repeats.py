"""Repeated rows: names them, and leaves the other checks one row for each set of copies."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from prunus._growth.row_hashes import Keys, content_keys
from prunus._safeguards.copies import find_copies
from prunus.diagnosis.refits import source_of
from prunus.diagnosis.study import Study
from prunus.diagnosis.words import Finding, Paragraph, percent
from prunus.export.show.summary import counted
from prunus.tree.nodes import Integers
from prunus.tree.table import Table

# The design effect of 4% of the rows appearing twice. That hardly harms a fit, but copies vouch for
# each other's labels, and they are a sign of a faulty step.
_LEAST_EFFECT = 1.075


def merge_copies(study: Study, weights_count_rows: bool) -> tuple[Study, Finding]:
    """Rows with the same columns become one group, and those with one target too become one row."""
    copies = None
    if not weights_count_rows:
        copies = find_copies(keys_of(study), study.target, least_effect=_LEAST_EFFECT)
    if copies is None:
        return study, Finding(_table(study, np.arange(study.n_rows)), [])
    groups = copies.codes if study.groups is None else study.groups
    first_alike = _first_of(copies.codes)
    first = _first_of(copies.codes, groups, study.target.values)
    rows, stand_in = np.unique(first, return_inverse=True)
    weights = np.bincount(stand_in, study.weights).astype(np.float64)
    merged = replace(study, groups=groups).rearranged(rows, stand_in, weights)
    if study.groups is None and np.array_equal(first, first_alike):
        merged = replace(merged, groups=None)
    table = _table(study, first_alike)
    return merged, Finding(table, [_paragraph(study, table)])


def keys_of(study: Study) -> Keys:
    """The fit's hashes of each row's columns."""
    return content_keys(source_of(study.features, study.target).presort, study.features)


def _first_of(*keys: Integers) -> Integers:
    """For each row, the first row that agrees with it in all the keys."""
    order = np.lexsort(keys)
    is_new = np.append(True, np.any([key[order[1:]] != key[order[:-1]] for key in keys], axis=0))
    first = np.empty(len(order), np.intp)
    first[order] = order[is_new][np.cumsum(is_new) - 1]
    return first


def _table(study: Study, first: Integers) -> Table:
    rows, y = np.flatnonzero(first != np.arange(study.n_rows)), study.target.values
    return Table(
        {
            "row": study.origin[rows],
            "copy_of": study.origin[first[rows]],
            "same_target": y[rows] == y[first[rows]],
        },
        "row has the same columns as the earlier row copy_of, apart from any that number the rows.",
    )


def _paragraph(study: Study, table: Table) -> Paragraph:
    share, differing = table.n_rows / study.n_rows, int((~table["same_target"]).sum())
    cause = "If a join or oversampling made them, remove them."
    if differing > table.n_rows / 10:
        cause = f"The target differs in {differing:,}, as if one unit had been measured many times."
    return Paragraph(
        f"Repeated rows: {counted(table.n_rows, 'row')} ({percent(share)}) are copies of earlier "
        f"ones, far more than chance would give. First, row {table['row'][0]} duplicates row "
        f"{table['copy_of'][0]}. {cause} Keep copies on one side of any split into training and "
        "test rows, or the score will flatter the model. They count as no new evidence here.",
        1 + share,
        f"{table.n_rows:,} repeated rows",
    )
