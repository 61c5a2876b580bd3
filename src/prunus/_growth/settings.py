"""What the engine needs to know to grow one tree."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from prunus.tree.nodes import Floats, Integers


@dataclass(frozen=True, slots=True)
class Clusters:
    """Each row's cluster as an int32 below ``count``, or -1 for a row that is alone."""

    linked: Integers
    count: int

    def codes(self) -> Integers:
        """With a cluster for each row that is alone."""
        is_alone = self.linked < 0
        return np.where(is_alone, self.count - 1 + is_alone.cumsum(), self.linked)

    def take(self, rows: Integers | slice) -> Clusters:
        """Of some rows."""
        return Clusters(np.ascontiguousarray(self.linked[rows]), self.count)


@dataclass(frozen=True, slots=True)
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
    design_effects: Floats | None = None
    """For each column, how many rows are worth one independent row. Infinity drops a category."""
    clusterings: tuple[tuple[Clusters, Floats], ...] = ()
    """Clusters whose design effect each node measures, and each column's likeness within them."""
    power: float = 0.0
    """Of the deviance, if the criterion is one."""
    min_weight: float = 0.0
    directions: tuple[int, ...] | None = None
    """Whether the mean, or the share of class 1, must rise (1) or fall (-1) with each column."""

    def below(self, depth: int) -> Settings:
        """For a branch that starts at some depth."""
        max_depth = self.max_depth and max(self.max_depth - depth, 0)
        return replace(self, max_depth=max_depth)

    def only_rows(self, rows: Integers | slice) -> Settings:
        """For a source of some of the rows."""
        return replace(self, clusterings=tuple((c.take(rows), x) for c, x in self.clusterings))

    def only_columns(self, columns: Sequence[int]) -> Settings:
        """For some of the columns, in the given order."""
        priors, directions, effects = self.priors, self.directions, self.design_effects
        column, reliability = self.inherited
        return replace(
            self,
            inherited=(columns.index(column) if column in columns else -1, reliability),
            priors=priors and tuple(priors[j] for j in columns),
            directions=directions and tuple(directions[j] for j in columns),
            design_effects=None if effects is None else effects[list(columns)],
            clusterings=tuple((c, likeness[list(columns)]) for c, likeness in self.clusterings),
        )
