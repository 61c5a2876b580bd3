"""What the safeguards find in presorted rows."""

from __future__ import annotations

from dataclasses import dataclass, field, replace

import numpy as np

from prunus._data import Features, Target
from prunus._engine.prepare.row_keys import count_values, row_keys
from prunus._engine.safeguards.fields import code_fields, have_ties
from prunus._growth.memory import MemorySource
from prunus._safeguards import SLIGHT
from prunus._safeguards.caps import Caps
from prunus._safeguards.held_out import Suspicion, suspect_time
from prunus._safeguards.links import Linker, Links
from prunus.tree.nodes import Floats, Integers, Mask

FIELDS = 32
"""The most that are compared. In a wider table, a quarter of them each hash several columns."""


@dataclass(frozen=True)
class Findings:
    """The ``copies`` are of all the rows, and the ``suspicions`` of those that are distinct."""

    caps: Caps = field(default_factory=Caps)
    copies: Links | None = None
    multiplicity: float = 1.0
    """The rows for each distinct one."""
    joined: tuple[int, ...] = ()
    """The columns that differ among copies."""
    suspicions: tuple[Suspicion, ...] = ()
    recurring: tuple[int, ...] = ()
    """The columns that are shared by units which are taken at face value."""
    in_blocks: tuple[int, ...] = ()
    """The columns that seldom change from one row to the next."""

    def held_out_together(self, n_stretches: int) -> Integers | None:
        """A code for the rows that a fold or a resample must not part."""
        return next((each.codes(n_stretches) for each in self.suspicions if each.are_alike), None)


class Fields:
    """The columns in which rows tie, coded so that rows can be compared."""

    def __init__(self, source: MemorySource, target: Target) -> None:
        presort, inputs = source.presort, source.features.schema.inputs
        counts, ties = count_values(presort)[: len(inputs)], have_ties(presort)[: len(inputs)]
        # Columns of more values come first, so that a wide table pools the short ones.
        order = np.argsort(-counts, kind="stable")
        self.columns = order[(ties & (counts > 1))[order]]
        self.places = field_places(len(self.columns))
        alone = self.columns[: FIELDS if len(self.columns) <= FIELDS else 3 * FIELDS // 4].tolist()
        self.values = code_fields(presort, alone)
        n_levels = [len(inputs[j].levels) * (inputs[j].kind == "category") for j in alone]
        for place in range(len(alone), min(len(self.columns), FIELDS)):
            salts = np.zeros(len(source.features.schema.columns), np.int64)
            pooled = self.columns[self.places == place]
            salts[pooled] = 1 + np.arange(len(pooled))
            self.values = np.vstack([self.values, row_keys(presort, salts).astype(np.uint16)])
            n_levels.append(0)
        self.unique = np.flatnonzero(~ties & (counts > 1)).tolist()
        self._linker = Linker(self.values, n_levels, target, len(self.unique))

    def links(self) -> Links | None:
        """Copies, or else units."""
        return self._linker.search() if len(self.values) and self.values.shape[1] > 2 else None

    def columns_of(self, fields: Mask) -> tuple[int, ...]:
        """Of the marked fields."""
        return tuple(sorted(self.columns[fields[self.places]].tolist()))

    def in_blocks(self) -> tuple[int, ...]:
        """The columns that differ under half as often in neighbours as in distant rows."""
        near, far = (
            np.array([np.count_nonzero(x[lag:] != x[: x.size - lag]) for x in self.values])
            / max(self.values.shape[1] - lag, 1)
            for lag in (1, self.values.shape[1] // 3)
        )
        return self.columns_of(2 * near < far)


def field_places(n_columns: int) -> Integers:
    """The field of each column."""
    places = np.arange(n_columns)
    if n_columns > FIELDS:
        alone = 3 * FIELDS // 4
        places[alone:] = alone + places[alone:] % (FIELDS - alone)
    return places


def examine(source: MemorySource, values: Floats, earlier: Findings | None = None) -> Findings:
    """The copies; or, if there are none or they were merged ``earlier``, what remains to doubt."""
    fields, found = Fields(source, replace(source.target, values=values)), earlier or Findings()
    links, time = fields.links(), suspect_time(source.features, source.target)
    if links and links.role == "copies" and not earlier:
        joined = sorted([*fields.columns_of(~links.shared), *fields.unique])
        return Findings(copies=links, multiplicity=links.multiplicity, joined=tuple(joined))
    suspicions = (time,) if time else ()
    if source.settings.groups is not None:  # which say what the units are
        return replace(found, suspicions=suspicions)
    shared = fields.columns_of(links.shared) if links else ()
    if time and time.columns[0] in shared:  # such units lie within the days
        return replace(found, suspicions=suspicions)
    if not links:  # rows in order of time are alike for that reason
        in_blocks = () if time and time.are_alike else fields.in_blocks()
        return replace(found, suspicions=suspicions, in_blocks=in_blocks)
    if links.role == "recurring":
        return replace(found, suspicions=suspicions, recurring=shared)
    return replace(found, suspicions=(Suspicion(links.codes, shared), *suspicions))


def group_identifiers(features: Features, groups: Integers) -> tuple[int, ...]:
    """The categories whose levels each lie in one group, and so say nothing about a new one."""
    found = []
    for j, column in enumerate(features.schema.inputs):
        if column.kind == "category" and 2 * len(column.levels) > groups.max():
            codes = features.column(j)
            found += [j] * is_nested(codes[codes >= 0], groups[codes >= 0])
    return tuple(found)


def is_nested(units: Integers, groups: Integers) -> bool:
    """Whether nearly every unit lies in a single group."""
    cells = np.unique(units.astype(np.int64) << 32 | groups)
    return len(cells) <= (1 + SLIGHT) * len(np.unique(cells >> 32))
