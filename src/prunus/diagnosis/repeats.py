"""Repeated rows: names them, and leaves the other checks one row for each set of copies."""

from dataclasses import replace

import numpy as np

from prunus._growth.row_hashes import Keys, content_keys
from prunus._safeguards.finding import Fields
from prunus.diagnosis.refits import source_of
from prunus.diagnosis.study import Study
from prunus.diagnosis.words import Finding, Paragraph, percent
from prunus.export.show.summary import counted
from prunus.tree.nodes import Integers
from prunus.tree.table import Table
from prunus.tree.wording import first_few


def merge_copies(study: Study, weights_count_rows: bool) -> tuple[Study, Finding]:
    """Copies become one row, and the rows of a unit one group. A fit finds the same."""
    if weights_count_rows:
        return study, Finding(_table(study, np.arange(study.n_rows)), [])
    fields = Fields(source_of(study.features, study.target), study.target)
    if not (links := fields.links()):
        return study, Finding(_table(study, np.arange(study.n_rows)), [])
    table = _table(study, _first_of(links.codes))
    groups = links.codes if study.groups is None else study.groups
    if links.role != "copies":
        names = [study.features.schema.columns[j].title for j in fields.columns_of(links.shared)]
        return replace(study, groups=groups), Finding(table, [_of_units(study, table, names)])
    rows, stand_in = np.unique(_first_of(links.codes, groups), return_inverse=True)
    merged = study.rearranged(rows, stand_in, np.bincount(stand_in, study.weights).astype(float))
    if merged.n_rows < study.n_rows:  # copies can hide the units that they belong to
        merged = merge_copies(merged, False)[0]
    return merged, Finding(table, [_of_copies(study, table)])


def keys_of(study: Study) -> Keys:
    """The fit's hashes of each row's columns."""
    source = source_of(study.features, study.target)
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


def _rows(study: Study, table: Table) -> str:
    return f"{counted(table.n_rows, 'row')} ({percent(table.n_rows / study.n_rows)})"


def _of_copies(study: Study, table: Table) -> Paragraph:
    return Paragraph(
        f"Repeated rows: {_rows(study, table)} are copies of earlier ones, far more than chance "
        f"would give. First, row {table['row'][0]} duplicates row {table['copy_of'][0]}. If a join "
        "or oversampling made them, remove them. Keep copies on one side of any split into "
        "training and test rows, or the score will flatter the model. They count as no new "
        "evidence here.",
        1 + table.n_rows / study.n_rows,
        f"{table.n_rows:,} repeated rows",
    )


def _of_units(study: Study, table: Table, names: list[str]) -> Paragraph:
    return Paragraph(
        f"Related rows: {_rows(study, table)} share {first_few(names)} with an earlier one, far "
        f"more than chance would give. The target differs in {(~table['same_target']).sum():,}, "
        "as if one unit had been measured many times. To judge the model on new units, keep each "
        "unit's rows on one side of any split into training and test rows. They are checked as "
        "groups here.",
        table.n_rows / study.n_rows,
    )
