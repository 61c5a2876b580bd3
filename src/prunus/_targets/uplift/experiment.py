"""Reads who was treated, and with what chance."""

from __future__ import annotations

import warnings
from numbers import Real
from typing import Any, NamedTuple

import numpy as np

from prunus._data.classes import class_codes
from prunus._data.columns import as_numbers
from prunus._data.frames import open_vector, read_named
from prunus._data.levels import sort_levels
from prunus._data.positive import listed, plain_positive, sounds_negative
from prunus._data.raw import Raw
from prunus.tree.nodes import Floats, Integers

# A row counts for one over its chance, so closer to 0 or 1 it would stand for a million others.
_LEAST_PROPENSITY = 1e-6
_BOTH = "An effect needs both treated rows and controls."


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
    def of(cls, values: Floats) -> Units:
        """With a horizon, the time and the event flag follow these columns."""
        return cls(*values.T[: len(cls._fields)])

    @classmethod
    def against_the_mean(cls, outcome: Floats, treated: Floats, propensity: Floats) -> Units:
        """For rows that no tree of the outcome has been grown on."""
        adjusted = outcome - outcome.mean()
        return cls(outcome, treated, propensity, adjusted, adjusted * contrast(treated, propensity))

    @property
    def own_propensity(self) -> Floats:
        """Of the arm that each row was in."""
        return np.abs(1 - self.treated - self.propensity)


def contrast(treated: Floats, propensity: Floats) -> Floats:
    """One over the chance of the row's arm; negative for a control."""
    return np.asarray(1 / (propensity + treated - 1))


def read_treatment(treatment: Any, n_rows: int) -> tuple[str, Integers, list[Any]]:
    """The column's name, each row's position among the labels, and those."""
    name, raw = _read(treatment, "treatment", n_rows)
    _refuse_missing(raw, "treatment")
    codes, labels = sort_levels(raw)
    if len(labels) > 2:
        raise ValueError(
            f"treatment has {len(labels):,} arms ({listed(labels)}), but UpliftTree compares two. "
            "Fit one tree for each arm, on its rows and the controls."
        )
    if len(labels) == 1:
        raise ValueError(f"treatment has only one arm: every row has {labels[0]!r}. {_BOTH}")
    return name, codes, labels


def treated_arm(name: str, labels: list[Any], control: Any, known: tuple[Any, ...]) -> int:
    """Its position among two labels. ``known`` are the control and the treated arm in training."""
    codes = class_codes(labels, np.array(known, object)).tolist()
    if sorted(codes) == [0, 1]:
        return int(codes.index(1))
    if known and min(codes) < 2:
        raise ValueError(f"{name!r} holds {listed(labels)}, but held {listed(known)} in training.")
    if control is not None:
        if (code := class_codes([control], np.array(labels, object))[0]) == 2:
            raise ValueError(f"control is {control!r}, but {name!r} holds {listed(labels)}.")
        return 1 - int(code)
    if (position := plain_positive(labels, "arm")) is None:
        raise ValueError(
            f"The treatment {name!r} holds {listed(labels)}, and neither is plainly the control. "
            "Pass the label of the untreated arm as UpliftTree(control=...)."
        )
    if not known and sounds_negative(name, labels, "arm"):
        warnings.warn(
            f"The rows in which {name!r} is {labels[position]!r} are taken for the treated, though "
            f"its name suggests the opposite. Of {listed(labels)}, pass the label of the untreated "
            "arm as UpliftTree(control=...).",
            stacklevel=2,
        )
    return position


def check_arms(treated: Floats) -> None:
    """Refuse rows that are all in one arm."""
    if treated.min() == treated.max():
        raise ValueError(
            f"treatment has only one arm: {'every' if treated[0] else 'no'} row that counts was "
            f"treated. {_BOTH}"
        )


def read_propensity(given: Any, n_rows: int) -> Floats:
    """Each row's chance of treatment."""
    if isinstance(given, Real):
        given = np.full(n_rows, float(given))
    raw = _read(given, "propensity", n_rows)[1]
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


def _read(data: Any, name: str, n_rows: int) -> tuple[str, Raw]:
    frame, _ = open_vector(data, name)
    if frame.shape != (n_rows, 1):
        raise ValueError(
            f"{name} must hold one value for each of the {n_rows:,} rows, but has "
            f"{frame.shape[0]:,} rows and {frame.shape[1]:,} column{'s' * (frame.shape[1] != 1)}."
        )
    return frame.names[0] if frame.names else name, read_named(frame.reader, frame.column(0), name)


def _refuse_missing(raw: Raw, name: str) -> None:
    if count := np.count_nonzero(raw.missing()):
        raise ValueError(
            f"{name} is missing (NaN or None) in {count:,} of {len(raw.values):,} rows; drop "
            "those rows."
        )
