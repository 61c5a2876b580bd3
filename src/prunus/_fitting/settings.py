"""What the engine needs to know to grow one tree."""

from __future__ import annotations

from dataclasses import dataclass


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
