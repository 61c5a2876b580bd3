"""What the engine needs to know to grow one tree."""

from __future__ import annotations

from dataclasses import dataclass

from prunus.tree.nodes import Floats


@dataclass(frozen=True, slots=True)
class Settings:
    """The estimator's parameters, with every "auto" and share resolved."""

    criterion: str
    level: float | None
    """A split needs a p-value no greater than this."""
    correction: bool
    min_leaf: float
    max_depth: int | None
    max_leaves: int | None
    lookahead: int
    frequency_weights: bool
    priors: tuple[int, ...] | None = None
    """Each column's share of the level, if a larger tree's root has already decided it."""
    inherited: tuple[int, float] = (-1, 0.0)
    """The column and the reliability of the parent's test of many levels, for a branch."""
    design_effects: Floats | None = None
    """For each column, how many rows are worth one independent row. Infinity drops a category."""
