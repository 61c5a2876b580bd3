"""Corrupted fields: gathers the suspect cells of every column, each with its reason."""

from collections import Counter, defaultdict
from dataclasses import dataclass, replace

import numpy as np

from prunus.diagnosis.extremes import detached, sentinels
from prunus.diagnosis.refits import out_of_fold
from prunus.diagnosis.similar_rows import far_from_peers
from prunus.diagnosis.spelling import misspellings
from prunus.diagnosis.study import Study, own_values, some_rows
from prunus.diagnosis.words import Finding, Paragraph, percent, rounded
from prunus.diagnosis.zeros import zero_codes
from prunus.export.show.summary import counted
from prunus.tree.nodes import Integers, Mask
from prunus.tree.schema import Column
from prunus.tree.table import Table
from prunus.tree.wording import first_few, plain, value_text

_MOST_PREDICTORS = 24
_BLOCK = 256  # columns at a time, so that a wide table needs no full matrix of correlations
_GROUP, _ROWS_BESIDE_A_GROUP = 8, 10_000  # fewer odd rows are too few to learn from
_EXPLAINED = 0.25  # the rise in the chance of being odd that explains a row
_CERTAIN = 10  # a suspect cell is nearly always wrong, so it outweighs so many suspect labels
_CODE, _MISSPELT, _DETACHED, _UNLIKE_PEERS = range(4)


@dataclass(frozen=True, order=True)
class OddCell:
    """A suspect cell. Sorting puts the clearest ``kind`` of evidence and least ``doubt`` first."""

    kind: int
    doubt: float
    row: int
    column: int
    reason: str


def find_cells(study: Study) -> Finding:
    """Each column is checked alone, and then the remaining rows against similar ones."""
    columns, workers = study.tree.schema.inputs, study.workers
    predictors = _predictors(study)
    zeros = zero_codes(study, predictors)
    alone = workers.map(
        lambda j: _check_alone(study, j, predictors[j], j in zeros), range(len(columns))
    )
    cells = [cell for found in alone for cell in found]
    # One wrong cell makes the others in its row look odd, so no second cell is flagged.
    blamed = np.zeros(study.n_rows, bool)
    blamed[[cell.row for cell in cells]] = True
    numeric = [j for j, column in enumerate(columns) if column.kind == "number"]
    together = workers.map(lambda j: _check_peers(study, j, predictors[j], blamed), numeric)
    for cell in sorted(cell for found in together for cell in found):
        if not blamed[cell.row]:
            blamed[cell.row] = True
            cells.append(cell)
    table = _table(study, sorted(cells))
    return Finding(table, [_paragraph(study, table)])


def _predictors(study: Study) -> list[list[int]]:
    """For each column, the others to compare rows by: in a wide table, the most correlated."""
    everyone = np.arange(study.n_columns)
    if study.n_columns <= _MOST_PREDICTORS:
        return [np.delete(everyone, j).tolist() for j in everyone]
    predictors = []
    for start in range(0, study.n_columns, _BLOCK):
        distances = -np.abs(study.ranks[start : start + _BLOCK] @ study.ranks.T).round(9)
        np.fill_diagonal(distances[:, start:], np.inf)
        closest = np.argpartition(distances, _MOST_PREDICTORS)[:, :_MOST_PREDICTORS]
        predictors += np.sort(closest).tolist()
    return predictors


def _check_alone(study: Study, j: int, others: list[int], zero_is_code: bool) -> list[OddCell]:
    column = study.tree.schema.columns[j]
    if column.has_levels:
        return _misspelt(study, j, column)
    if column.kind == "boolean":
        return []
    values = study.numbers(j)
    coded = sentinels(values) if column.kind == "number" else np.zeros(study.n_rows, bool)
    coded |= zero_is_code & (values == 0)
    rest = np.where(coded, np.nan, values)
    odd = detached(rest)
    usual = rest[~odd & ~np.isnan(rest)]
    if not (coded | odd).any() or len(usual) == 0:
        return []
    low, high = usual.min(), usual.max()
    span = f"{_text(column, low)} to {_text(column, high)}"
    reason = f"looks like a code for a missing value; the others run from {span}"
    cells = [OddCell(_CODE, 0, row, j, reason) for row in np.flatnonzero(coded).tolist()]
    middle = np.quantile(usual, [0.05, 0.5, 0.95]).tolist()
    for side in (odd & (values > high), odd & (values <= high)):
        for row in _unexplained(study, j, others, np.flatnonzero(side)).tolist():
            value = float(values[row])
            where = "above" if value > high else "below"
            reason = f"far {where} the other values, which run from {span}"
            doubt = float(high - low) / abs(value - middle[1])
            cells.append(OddCell(_DETACHED, doubt, row, j, reason + _slip(column, value, *middle)))
    return cells


def _misspelt(study: Study, j: int, column: Column) -> list[OddCell]:
    codes = study.features.column(j)
    counts = np.bincount(codes[codes >= 0], minlength=len(column.levels))
    meant = misspellings(column.levels, counts)
    cells = []
    for row in np.flatnonzero(np.isin(codes, list(meant))).tolist():
        own, right = codes[row], meant[int(codes[row])]
        common = f"{column.levels[right]!r} ({counts[right]:,} rows)"
        reason = f"rare, and perhaps a misspelling of {common}"
        cells.append(OddCell(_MISSPELT, counts[own] / counts[right], row, j, reason))
    return cells


def _unexplained(study: Study, j: int, others: list[int], odd: Integers) -> Integers:
    """Odd rows that the other columns can pick out are a kind of their own, not errors."""
    if len(odd) < _GROUP or not others:
        return odd
    rng = study.rng(6, j)
    rows = np.union1d(odd, some_rows(np.arange(study.n_rows), _ROWS_BESIDE_A_GROUP, rng))
    is_odd = np.isin(rows, odd)
    chance = out_of_fold(study.features.only_columns(others).take(rows), is_odd, rng)[is_odd]
    return odd.compress(chance < _EXPLAINED + is_odd.mean())


def _check_peers(study: Study, j: int, others: list[int], blamed: Mask) -> list[OddCell]:
    values = study.numbers(j)
    values[blamed | np.isinf(values)] = np.nan
    if (found := far_from_peers(study.features, others, values, study.rng(7, j))) is None:
        return []
    rows, peers = found
    column, cells = study.tree.schema.columns[j], []
    for row in _unexplained(study, j, others, rows).tolist():
        low, high = peers.low[row], peers.high[row]
        span = rounded(low) if low == high else f"{rounded(low)} to {rounded(high)}"
        slip = _slip(column, values[row], low, (low + high) / 2, high)
        reason = f"far from similar rows, which mostly have {span}{slip}"
        cells.append(OddCell(_UNLIKE_PEERS, 1 / peers.distance[row], row, j, reason))
    return cells


def _slip(column: Column, value: float, low: float, middle: float, high: float) -> str:
    """The value with its decimal point moved, if that makes it usual."""
    if column.kind != "number" or not 0 < value * middle < np.inf:
        return ""
    places = round(np.log10(abs(value)) - np.log10(abs(middle)))
    if not 1 <= abs(places) <= 6 or not low <= value / 10.0**places <= high:
        return ""
    return f"; if a decimal point slipped, it is {value / 10.0**places:.12g}"


def _text(column: Column, value: float) -> str:
    return rounded(value) if column.kind == "number" else value_text(column, value)


def _table(study: Study, cells: list[OddCell]) -> Table:
    """A suspect cell is listed for each row of X that its row stands for."""
    given = defaultdict(list)
    for row in np.flatnonzero(np.isin(study.stand_in, [cell.row for cell in cells])).tolist():
        given[study.stand_in[row]].append(row)
    cells = [replace(cell, row=row) for cell in cells for row in given[cell.row]]
    rows, columns = np.array([(cell.row, cell.column) for cell in cells], np.intp).reshape(-1, 2).T
    values = np.empty(len(cells), object)
    for j in np.unique(columns).tolist():
        values[columns == j] = own_values(study.own_column(j), rows[columns == j])
    names = np.array(study.tree.schema.names, object)
    reasons = [cell.reason for cell in cells]
    table = Table({"row": rows, "feature": names[columns], "value": values, "reason": reasons})
    types = set(map(type, values))
    if len(types) > 1 or types & {np.datetime64, np.timedelta64}:
        table["value"] = values  # Polars takes mixed types from an array, but not from a list
    return table


def _paragraph(study: Study, table: Table) -> Paragraph:
    if table.n_rows == 0:
        return Paragraph("Fields: no cell looks corrupted.")
    by_column = [f"{name} ({n:,})" for name, n in Counter(table["feature"]).most_common()]
    cells = counted(table.n_rows, "suspect cell")
    share = percent(table.n_rows / (study.n_given * study.n_columns))
    row, name, value, reason = (column[0] for column in table.values())
    return Paragraph(
        f"Corrupted fields: {cells} ({share}), in {first_few(by_column)}. First, row {row} has "
        f"{plain(name)} = {plain(str(value))}: {reason}. Correct those that are wrong, or mark "
        "them as missing.",
        min(_CERTAIN * len(np.unique(table["row"])) / study.n_given, 1),
        cells,
    )
