"""Repeated rows: names them, and leaves the other checks one row for each set of copies."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from prunus._growth.row_hashes import Keys, content_keys
from prunus._safeguards.dependence import Clustering
from prunus._safeguards.finding import linked
from prunus.diagnosis.refits import source_of
from prunus.diagnosis.study import Study
from prunus.diagnosis.words import Finding, Paragraph, listed, percent
from prunus.export.show.summary import counted
from prunus.tree.nodes import Integers
from prunus.tree.table import Table

# The design effect of 4% of the rows appearing twice. That hardly harms a fit, but copies vouch for
# each other's labels, and they are a sign of a faulty step.
_LEAST_EFFECT = 1.075


def merge_copies(study: Study, weights_count_rows: bool) -> tuple[Study, Finding]:
    """Linked rows become one group, and copies become one row."""
    source = source_of(study.features, study.target, tested=False)
    found = [] if weights_count_rows else list(linked(source, _LEAST_EFFECT))
    codes = [each.clusters.codes() for each in found if each.clusters]
    if not found:
        return study, Finding(_table(study, np.arange(study.n_rows)), [])
    groups = codes[-1] if study.groups is None else study.groups
    first_alike = _first_of(codes[0])
    table, merged = _table(study, first_alike), replace(study, groups=groups)
    if found[0].cause == "copies":
        first = _first_of(codes[0], groups, study.target.values)
        rows, stand_in = np.unique(first, return_inverse=True)
        weights = np.bincount(stand_in, study.weights).astype(np.float64)
        merged = merged.rearranged(rows, stand_in, weights)
        if study.groups is None and len(found) == 1 and np.array_equal(first, first_alike):
            merged = replace(merged, groups=None)
    return merged, Finding(table, [_paragraph(study, table, found[0])])


def keys_of(study: Study) -> Keys:
    """The fit's hashes of each row's columns."""
    source = source_of(study.features, study.target, tested=False)
    return content_keys(source.presort, study.features)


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
        "row shares values with the earlier row copy_of that chance would not give it.",
    )


def _paragraph(study: Study, table: Table, clustering: Clustering) -> Paragraph:
    share = table.n_rows / study.n_rows
    rows = f"{counted(table.n_rows, 'row')} ({percent(share)})"
    if clustering.cause == "copies":
        return Paragraph(
            f"Repeated rows: {rows} are copies of earlier ones, far more than chance would give. "
            f"First, row {table['row'][0]} duplicates row {table['copy_of'][0]}. If a join or "
            "oversampling made them, remove them. Keep copies on one side of any split into "
            "training and test rows, or the score will flatter the model. They count as no new "
            "evidence here.",
            1 + share,
            f"{table.n_rows:,} repeated rows",
        )
    names = listed([study.features.schema.columns[j].title for j in clustering.columns])
    return Paragraph(
        f"Related rows: {rows} share {names} with an earlier one, far more than chance would give. "
        f"The target differs in {int((~table['same_target']).sum()):,}, as if one unit had been "
        "measured many times. To judge the model on new units, keep each unit's rows on one side "
        "of any split into training and test rows. They are checked as groups here.",
        share * (1 - 1 / clustering.effect),
    )
