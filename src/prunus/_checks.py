"""Checks of parameters, with one wording."""

from numbers import Integral, Real

import numpy as np


def is_dask(data: object) -> bool:
    """Whether something is a Dask collection, without importing Dask."""
    return type(data).__module__.partition(".")[0] == "dask"


def is_number(value: object) -> bool:
    """Whether it is a real number and not a boolean."""
    return isinstance(value, (int, float, Real)) and not isinstance(value, bool)


def is_whole(value: object) -> bool:
    """Whether it is an integer and not a boolean."""
    return isinstance(value, (int, Integral)) and not isinstance(value, bool)


def is_flag(value: object) -> bool:
    """Whether it is a boolean."""
    return isinstance(value, (bool, np.bool_))


def is_one_of(value: object, *choices: str) -> bool:
    """Whether it is one of these words."""
    return isinstance(value, str) and value in choices


def expect(holds: bool, name: str, value: object, wanted: str) -> None:
    """Refuse a parameter unless ``holds``."""
    if not holds:
        raise ValueError(f"{name} must be {wanted}, not {value!r}.")
