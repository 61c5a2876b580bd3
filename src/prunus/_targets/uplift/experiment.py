"""Reads who was treated, and with what chance."""

from __future__ import annotations

from numbers import Real
from typing import Any, NamedTuple

import numpy as np

from prunus._data.columns import as_numbers
from prunus._data.frames import open_vector, read_named
from prunus._data.levels import sort_levels
from prunus._data.raw import Raw
from prunus.tree.nodes import Floats

# A row counts for one over its chance, so closer to 0 or 1 it would stand for a million others.
_LEAST_PROPENSITY = 1e-6
_SHOWN_ARMS = 5


class Units(NamedTuple):
    """The columns of this kind's values."""

    outcome: Floats
    treated: Floats
    """1 or 0."""
    propensity: Floats
    adjusted: Floats
    """The outcome, less what the columns predict of it without the treatment."""
    effect: Floats
    """A noisy estimate from one row, whose expectation is the effect at that row."""

    @classmethod
    def against_the_mean(cls, outcome: Floats, treated: Floats, propensity: Floats) -> Units:
        """For rows that no tree of the outcome has been grown on."""
        adjusted = outcome - outcome.mean()
        return cls(outcome, treated, propensity, adjusted, adjusted * contrast(treated, propensity))

    @property
    def own_propensity(self) -> Floats:
        """Of the arm that each row was in."""
        return np.abs(1 - self.treated - self.propensity)

    def joined(self) -> Floats:
        """Rows x columns, with each column contiguous."""
        return np.array(self).T


def contrast(treated: Floats, propensity: Floats) -> Floats:
    """One over the chance of the row's arm; negative for a control."""
    return np.asarray(1 / (propensity + treated - 1))


def read_treatment(treatment: Any, n_rows: int) -> Floats:
    """1 for the treated and 0 for the controls."""
    raw = _read(treatment, "treatment", n_rows)
    if raw.labels is not None or raw.values.dtype.kind == "f":
        _refuse_missing(raw, "treatment")
    values = as_numbers(raw) if raw.kind not in ("datetime", "duration") else None
    if values is None or not ((values == 0) | (values == 1)).all():
        arms = sort_levels(raw)[1]
        listed = ", ".join(map(repr, arms[:_SHOWN_ARMS])) + ", ..." * (len(arms) > _SHOWN_ARMS)
        if len(arms) > 2:
            raise ValueError(
                f"treatment has {len(arms):,} arms ({listed}), but UpliftTree compares two. Fit "
                "one tree for each arm, on its rows and the controls."
            )
        raise ValueError(
            f"treatment must be boolean or 0/1, but holds {listed}. Say which arm was treated, "
            f"as in treatment=(arm == {arms[-1]!r})."
        )
    treated = np.asarray(values, np.float64)
    check_arms(treated)
    return treated


def check_arms(treated: Floats) -> None:
    """Refuse rows that are all in one arm."""
    if treated.min() == treated.max():
        raise ValueError(
            f"treatment has only one arm: {'every' if treated[0] else 'no'} row that counts was "
            "treated. An effect needs both treated rows and controls."
        )


def read_propensity(given: Any, n_rows: int) -> Floats:
    """Each row's chance of treatment."""
    if isinstance(given, Real):
        given = np.full(n_rows, float(given))
    raw = _read(given, "propensity", n_rows)
    if (values := as_numbers(raw)) is None:
        raise ValueError("propensity must hold numbers: each row's chance of treatment.")
    _refuse_missing(raw, "propensity")
    propensity = np.asarray(values, np.float64)
    if (is_sure := np.minimum(propensity, 1 - propensity) < _LEAST_PROPENSITY).any():
        row = int(is_sure.argmax())
        raise ValueError(
            f"propensity must be a chance between 0 and 1, at least {_LEAST_PROPENSITY:g} from "
            f"both, but is {propensity[row]:g} in row {row}. Rows that could only be in one arm "
            "say nothing about the effect; drop them."
        )
    return propensity


def _read(data: Any, name: str, n_rows: int) -> Raw:
    frame, _ = open_vector(data, name)
    if frame.shape != (n_rows, 1):
        raise ValueError(
            f"{name} must hold one value for each of the {n_rows:,} rows, but has "
            f"{frame.shape[0]:,} rows and {frame.shape[1]:,} column{'s' * (frame.shape[1] != 1)}."
        )
    return read_named(frame.reader, frame.column(0), name)


def _refuse_missing(raw: Raw, name: str) -> None:
    if count := np.count_nonzero(raw.missing()):
        raise ValueError(
            f"{name} is missing (NaN or None) in {count:,} of {len(raw.values):,} rows; drop "
            "those rows."
        )
