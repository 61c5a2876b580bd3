"""What the engine needs to know to grow one tree."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace

from prunus.tree.nodes import Integers, Mask


@dataclass(frozen=True, slots=True, kw_only=True)
class Settings:
    """The estimator's parameters, with every "auto" and share resolved."""

    criterion: str
    level: float | None
    """A split needs a p-value no greater than this."""
    correction: bool = True
    min_leaf: float = 1
    max_depth: int | None = None
    max_leaves: int | None = None
    lookahead: int = 0
    frequency_weights: bool = False
    optimize: str | None = None
    """The loss on which to search for the best tree, if it is not to be grown greedily."""
    priors: tuple[int, ...] | None = None
    """Each column's share of the level, if a larger tree's root has already decided it."""
    inherited: tuple[int, float] = (-1, 0.0)
    """The column and the reliability of the parent's test of many levels, for a branch."""
    groups: Integers | None = None
    """Each row's independent unit, as an int32."""
    set_aside: tuple[int, ...] = ()
    """The columns that only name the groups."""
    copies: float = 1.0
    """The rows for each distinct one, where copies cannot be merged."""
    power: float = 0.0
    """Of the deviance, if the criterion is one."""
    min_weight: float = 0.0
    directions: tuple[int, ...] | None = None
    """Whether the mean, or the share of class 1, must rise (1) or fall (-1) with each column."""

    def below(self, depth: int) -> Settings:
        """For a branch that starts at some depth."""
        max_depth = self.max_depth and max(self.max_depth - depth, 0)
        return replace(self, max_depth=max_depth)

    def only_rows(self, rows: Integers | Mask) -> Settings:
        """For a source of some of the rows."""
        return self if self.groups is None else replace(self, groups=self.groups[rows])

    def only_columns(self, columns: Sequence[int]) -> Settings:
        """For some of the columns, in the given order."""
        priors, directions = self.priors, self.directions
        column, reliability = self.inherited
        return replace(
            self,
            inherited=(columns.index(column) if column in columns else -1, reliability),
            priors=priors and tuple(priors[j] for j in columns),
            directions=directions and tuple(directions[j] for j in columns),
            set_aside=tuple(at for at, j in enumerate(columns) if j in self.set_aside),
        )
