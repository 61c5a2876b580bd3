"""What a fit says about the columns that it set aside and the rows that it adjusted."""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterator
from dataclasses import replace

import numpy as np

from prunus._fitting.fit import Fit
from prunus._planning.plan import Plan
from prunus._safeguards.caps import Caps
from prunus._safeguards.dependence import Dependence
from prunus.tree.schema import Schema
from prunus.tree.wording import plain

_MOST_NAMES = 5


def notes(
    plan: Plan,
    schema: Schema,
    dependence: Dependence | None,
    caps: Caps,
    identifiers: Collection[int] = (),
) -> Iterator[str]:
    """One short sentence for each finding."""
    if plan.class_weight is not None:
        yield "Events, observed shares and estimates are weighted by class_weight."
    nested = np.flatnonzero(np.isinf(dependence.likeness)).tolist() if dependence else []
    if naming_rows := sorted({*identifiers} - {*nested}):
        yield f"Set aside as an identifier of rows: {_names(schema, naming_rows)}."
        if any(schema.columns[j].kind == "number" for j in naming_rows):
            yield "To split on such numbers, rename the column or pass robust=False."
    if nested:
        yield f"Set aside as an identifier of groups: {_names(schema, nested)}."
    if copied := dependence and dependence.copied:
        yield f"{copied:.0%} of rows are copies, so {dependence.of_copies:.1f} rows count as one."
    elif dependence and round(dependence.effect, 1) > 1:
        yield f"The rows of a group are alike, so {dependence.effect:.1f} rows count as one."
    if caps.n_targets:
        yield f"Capped {_count(caps.n_targets, 'gross target')} to {caps.low:g}..{caps.high:g}."
    if caps.n_weights:
        yield f"Capped {_count(caps.n_weights, 'dominant weight')} while choosing splits."
    if caps or copied:
        yield "See adjustments(); robust=False turns this off."


def with_closing_notes(fit: Fit, numbers_rows: Callable[[int], bool]) -> Fit:
    """With what is doubtful about the pruned tree: the class reported on, and its columns."""
    plan, schema, said = fit.plan, fit.tree.schema, []
    if plan.lacks_pos_label(fit.tree.target):
        said.append(f"pos_label={plan.pos_label!r} is not one of the classes, and is ignored.")
    numbers = (j for j in fit.tree.used_features if schema.columns[j].kind == "number")
    if found := list(filter(numbers_rows, numbers)):
        names = _names(schema, found)
        said.append(f"Only numbers the rows: {names}. Drop it unless new rows follow that order.")
    if not said:
        return fit
    tree, grown = (replace(each, notes=(*each.notes, *said)) for each in (fit.tree, fit.grown))
    return replace(fit, tree=tree, grown=grown)


def _names(schema: Schema, columns: Collection[int]) -> str:
    shown = ", ".join(plain(schema.columns[j].title) for j in [*columns][:_MOST_NAMES])
    more = len(columns) - _MOST_NAMES
    return f"{shown} and {more:,} more" if more > 0 else shown


def _count(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count > 1)}"
