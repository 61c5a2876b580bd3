"""The first reading of the partitions: their columns, classes, and ranges of values."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from prunus._dask.sketches import Sketch
from prunus._dask.sums import Extent, added_counts, merge_extents
from prunus._data import Features, learn_target
from prunus._data.columns import learn_column
from prunus._data.date_parts import survey_parts
from prunus._data.features import name_columns
from prunus._data.frames import open_frame
from prunus._data.limits import check_classes
from prunus._data.pairing import refuse_target_column
from prunus._data.raw import Array, Raw, RawKind
from prunus._data.target import weights_as_given
from prunus._growth.identifiers import are_distinct_integers
from prunus._safeguards.caps import Extremes
from prunus._targets import Classes
from prunus.tree.schema import Column, Kind, Schema
from prunus.tree.target import TargetKind

MAX_LEVELS = 100_000
_WIDER_KIND: dict[Kind, Kind] = {"date": "datetime", "boolean": "number"}


@dataclass(frozen=True, slots=True)
class Seen:
    """What some partitions hold in one column. A category's levels are the keys of ``sizes``."""

    column: Column
    sizes: Counter[Any]
    sketch: Sketch | None
    n_missing: int
    arrived_as: RawKind | None = None
    """None for a column that ``categorical_features`` lists."""
    hours: Array = field(default_factory=lambda: np.empty(0, np.int64))
    """Those of ``survey_parts``, for a date whose parts are wanted."""
    is_distinct: bool = False
    """Whether it holds whole numbers that do not repeat, as far as each partition can tell."""

    @property
    def is_empty(self) -> bool:
        """Whether there was nothing to tell the column's kind by."""
        return self.column.kind == "category" and not self.sizes


@dataclass(frozen=True, slots=True)
class Survey:
    """What some partitions hold. Rows of weight zero count only toward kinds and classes."""

    rows: dict[int, int]
    """By partition number."""
    named: bool
    columns: list[Seen]
    kind: TargetKind
    class_weights: dict[Any, float]
    class_rows: Counter[Any]
    class_type: Any
    extent: Extent | None
    weight_range: tuple[float, float]
    extremes: Extremes
    target_bytes: int

    def target_kind(self, parameters: Any, counted: bool) -> TargetKind:
        """The target, with the classes of all partitions."""
        if not isinstance(self.kind, Classes):
            return self.kind.learnt_from(self.extent["lowest"] if self.extent else 0)
        check_classes(len(self.class_weights))
        if len({isinstance(label, str) for label in self.class_weights}) > 1:
            raise ValueError("Unknown label type: y mixes numbers and text.")
        labels = sorted(self.class_weights)
        weights = np.array([self.class_weights[label] for label in labels])
        rows = weights if counted else np.array([self.class_rows[label] for label in labels])
        kind = replace(self.kind, classes=np.array(labels, self.class_type))
        return kind.with_counts(parameters, weights, rows)


def survey_partition(
    number: int,
    X: Any,
    y: Any,
    sample_weight: Any,
    *,
    categorical_features: Any,
    date_parts: bool,
    kind: TargetKind,
    counted: bool,
) -> Survey:
    """Survey a partition that has rows."""
    frame = open_frame(X)
    n_rows = frame.shape[0]
    target = learn_target(y, n_rows, kind)
    weights = None if sample_weight is None else weights_as_given(sample_weight, n_rows)
    indices = slice(None) if weights is None or weights.all() else np.flatnonzero(weights)
    names, categorical = name_columns(frame, categorical_features)
    if (name := target.kind.name) in (frame.names or ()):
        column, own = learn_column(name, frame.read(names.index(name), name))
        refuse_target_column(Features(Schema((column,), named=True), n_rows, [own]), target, y)
    rng = np.random.default_rng(number)
    columns = [
        _see(name, frame.read(j, name), j in categorical, date_parts, indices, rng)
        for j, name in enumerate(names)
    ]
    classes, class_weights, class_rows = target.kind.classes, {}, Counter[Any]()
    if classes is not None:
        totals = replace(target, weights=weights).class_weights()
        class_weights = dict(zip(classes.tolist(), totals.tolist(), strict=True))
        sizes = target.take(indices).class_weights()
        class_rows.update(dict(zip(classes.tolist(), sizes.tolist(), strict=True)))
    values = target.values[indices]
    return Survey(
        rows={number: len(values)},
        named=frame.names is not None,
        columns=columns,
        kind=target.kind,
        class_weights=class_weights,
        class_rows=class_rows,
        class_type=None if classes is None else classes.dtype,
        extent=_extent(values, None if weights is None else weights[indices]),
        extremes=Extremes.merged(
            [Extremes.of(replace(target, weights=weights).take(indices), counted)]
        ),
        target_bytes=values.itemsize,
        weight_range=(1.0, 1.0) if weights is None else (weights.min(), weights.max()),
    )


def _see(
    name: str, raw: Raw, categorical: bool, date_parts: bool, indices: Any, rng: np.random.Generator
) -> Seen:
    column, values = learn_column(name, raw, categorical=categorical)
    n_missing = int(np.count_nonzero(column.missing(values[indices])))
    if not column.has_levels:
        seen = Seen(column, Counter(), Sketch.of(values[indices], rng), n_missing)
        if date_parts and column.is_time:
            return replace(seen, hours=survey_parts(column, values[indices])[1])
        is_distinct = column.kind == "number" and are_distinct_integers(values[indices])
        return replace(seen, is_distinct=is_distinct)
    _check_levels(name, len(column.levels))
    if column.kind == "ordered":
        return Seen(column, Counter(), None, n_missing)
    counts = np.bincount(values[indices].astype(np.intp) + 1, minlength=len(column.levels) + 1)
    sizes = Counter(dict(zip(column.levels, counts[1:].tolist(), strict=True)))
    return Seen(
        replace(column, levels=()), sizes, None, n_missing, None if categorical else raw.kind
    )


def _extent(values: Array, weights: Array | None) -> Extent | None:
    if not len(values):
        return None
    weight = float(len(values) if weights is None else weights.sum())
    lowest, highest = float(values.min()), float(values.max())
    shares = None if weights is None else weights / weight
    mean = lowest + float(np.average(values - lowest, weights=shares))
    return {"weight": weight, "lowest": lowest, "highest": highest, "mean": mean}


def merge_surveys(parts: Sequence[Survey]) -> Survey:
    """The survey of all the parts' partitions."""
    if len({tuple(seen.column.name for seen in part.columns) for part in parts}) > 1:
        raise ValueError("The partitions of X differ in their columns.")
    class_weights = added_counts(part.class_weights for part in parts)
    types = [part.class_type for part in parts]
    extents = [part.extent for part in parts if part.extent]
    lows, highs = zip(*(part.weight_range for part in parts), strict=True)
    return replace(
        parts[0],
        rows={number: rows for part in parts for number, rows in part.rows.items()},
        columns=list(map(_merge_seen, zip(*(part.columns for part in parts), strict=True))),
        class_weights=dict(class_weights),
        class_rows=sum((part.class_rows for part in parts), Counter()),
        class_type=np.result_type(*types) if class_weights else None,
        extent=merge_extents(extents) if extents else None,
        extremes=Extremes.merged([part.extremes for part in parts]),
        weight_range=(min(lows), max(highs)),
    )


def _merge_seen(parts: Sequence[Seen]) -> Seen:
    n_missing = sum(part.n_missing for part in parts)
    parts = [part for part in parts if not part.is_empty] or parts[:1]
    columns = {part.column for part in parts}
    if len(columns) > 1:
        columns = set(map(_widened, columns))
    column = columns.pop()
    if columns:
        other = columns.pop()
        cause = " and ".join(sorted([column.kind, other.kind]))
        if column.period != other.period:
            cause = " and ".join(sorted(c.period or "other values" for c in (column, other)))
        elif column.kind == other.kind:
            cause = "their ordered levels" if column.has_levels else "their time zones"
        raise TypeError(
            f"The partitions disagree on the type of column {column.name!r} ({cause}); "
            "give it one type with astype."
        )
    sizes = added_counts(part.sizes for part in parts)
    _check_levels(column.name, len(sizes))
    sketches = [part.sketch for part in parts if part.sketch]
    sketch = Sketch.merged(sketches) if sketches else None
    hours = np.unique(np.concatenate([part.hours for part in parts]))
    is_distinct = all(part.is_distinct for part in parts) and not n_missing
    is_distinct &= not (sketch and sketch.complete and sketch.rows.max(initial=0) > 1)
    return Seen(column, sizes, sketch, n_missing, parts[0].arrived_as, hours, is_distinct)


def _widened(column: Column) -> Column:
    """A partition may happen to hold only midnights, one offset, or booleans among objects."""
    zone = "UTC" if (column.time_zone or "").startswith(("+", "-")) else column.time_zone
    return replace(column, kind=_WIDER_KIND.get(column.kind, column.kind), time_zone=zone)


def _check_levels(name: str, count: int) -> None:
    if count > MAX_LEVELS:
        raise ValueError(
            f"Column {name!r} has more than {MAX_LEVELS:,} levels, which is the limit on Dask. "
            "If it is an identifier, drop it."
        )
