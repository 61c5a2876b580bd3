"""What a fit says about the columns that it set aside and the rows that it adjusted."""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterator
from dataclasses import replace

from prunus._fitting.fit import Fit
from prunus._planning.plan import Plan
from prunus._safeguards.caps import Caps
from prunus._safeguards.dependence import Clustering, Dependence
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
    nested = dependence.identifiers if dependence else []
    if naming_rows := sorted({*identifiers} - {*nested}):
        yield f"Set aside as an identifier of rows: {_names(schema, naming_rows)}."
        if any(schema.columns[j].kind == "number" for j in naming_rows):
            yield "To split on such numbers, rename the column or pass robust=False."
    if nested:
        yield f"Set aside as an identifier of groups: {_names(schema, nested)}."
    clusterings = dependence.clusterings if dependence else ()
    # The table cannot show whether these are copies with an ID, or trials of each product.
    if any(each.identifiers and each.cause != "groups" for each in clusterings):
        yield "To predict for these same groups again, pass robust=False."
    for each in clusterings:
        if round(each.effect, 1) > 1:
            yield f"{_likeness(schema, each)}, so {each.effect:.1f} rows count as one."
    if caps.n_targets:
        yield f"Capped {_count(caps.n_targets, 'gross target')} to {caps.low:g}..{caps.high:g}."
    if caps.n_weights:
        yield f"Capped {_count(caps.n_weights, 'dominant weight')} while choosing splits."
    if caps.n_targets or caps.n_weights or any(each.cause != "groups" for each in clusterings):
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


def _likeness(schema: Schema, clustering: Clustering) -> str:
    names = _names(schema, clustering.columns)
    return {
        "groups": "The rows of a group are alike",
        "copies": f"{1 - 1 / clustering.size:.0%} of rows are copies",
        "shared columns": f"Rows that share {names} are alike",
        "time": f"Neighbours in {names} are alike",
    }[clustering.cause]


def _names(schema: Schema, columns: Collection[int]) -> str:
    shown = ", ".join(plain(schema.columns[j].title) for j in [*columns][:_MOST_NAMES])
    more = len(columns) - _MOST_NAMES
    return f"{shown} and {more:,} more" if more > 0 else shown


def _count(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count > 1)}"
