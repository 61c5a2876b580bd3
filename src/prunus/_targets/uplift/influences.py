"""How far each independent unit, a row or a group, moves the effect in some sets of rows."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from prunus._targets.uplift.experiment import Units
from prunus.tree.nodes import Floats, Integers
from prunus.tree.tally import Tally


@dataclass(frozen=True)
class Influences:
    """A cell is the rows of one unit in one set. Cells are in order of unit, and then of set."""

    unit: Integers
    part: Integers
    """Each cell's set."""
    influence: Floats
    """On its set's difference between the arms. Their squares add up to its variance."""
    share: Floats
    """Of the weight of all rows."""
    copies: Floats
    """So many equal units stand behind a row of counts."""
    freedom: Floats
    """For each set, the effective number of units in its smaller arm, less one."""

    @classmethod
    def of(cls, rows: Tally, parts: Integers, count: int) -> Influences:
        """``parts`` says which of ``count`` sets each row is in."""
        groups, units = rows.by_row.groups, Units.of(rows.by_row.values)
        cell = unit = np.arange(len(parts))
        part, copies = parts, rows.by_row.weights if rows.are_counts else np.ones(len(parts))
        if groups is not None:
            found, cell = np.unique(groups.astype(np.int64) * count + parts, return_inverse=True)
            (unit, part), copies = np.divmod(found, count), np.ones(len(found))
        shares = rows.by_row.weights / rows.weight[0]
        influence, sizes = np.zeros(len(part)), []
        for sign, in_arm in (-1, 1 - units.treated), (1, units.treated):
            inverse = shares * in_arm / units.own_propensity
            inverse /= np.bincount(parts, inverse, count).clip(np.finfo(float).tiny)[parts]
            residuals = units.adjusted - np.bincount(parts, inverse * units.adjusted, count)[parts]
            leverage = np.bincount(cell, inverse) / copies
            # Bell and McCaffrey's correction, since a unit draws the mean toward itself.
            totals = np.bincount(cell, inverse * residuals) / np.sqrt((1 - leverage).clip(1e-6))
            influence += sign * totals
            sizes.append(1 / np.bincount(part, leverage**2 * copies, count).clip(1e-300))
        share = np.asarray(np.bincount(cell, shares), float)
        return cls(unit, part, influence, share, copies, np.min(sizes, 0) - 1)

    @property
    def errors(self) -> Floats:
        """The standard error of each set's difference; NaN if an arm has a single unit."""
        variance = np.bincount(self.part, self.influence**2 / self.copies, len(self.freedom))
        return np.where(self.freedom > 1e-6, np.sqrt(variance), np.nan)
