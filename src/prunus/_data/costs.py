"""Turns the ``costs`` parameter into a matrix."""

import math
import warnings
from collections.abc import Mapping
from itertools import compress
from numbers import Real
from typing import Any

import numpy as np

from prunus._checks import is_one_of
from prunus._data.classes import class_codes, describe_unknown
from prunus._data.raw import Array


def cost_matrix(costs: Any, classes: Array, class_weight_totals: Array) -> Array | None:
    """The cost of each ``[actual, predicted]`` pair: by default 1 for an error, otherwise 0.

    A cost given for a pair overrides one given for missing its actual class.
    """
    if costs is None:
        return None
    pairs = {}
    if isinstance(costs, str):
        totals = np.asarray(class_weight_totals, np.float64)
        misses = np.divide(totals.sum(), totals, out=np.ones_like(totals), where=totals > 0)
    else:
        costs = _known_entries(costs, classes)
        pairs = {key: cost for key, cost in costs.items() if isinstance(key, tuple)}
        missed = [key for key in costs if key not in pairs]
        misses = np.ones(len(classes))
        misses[class_codes(missed, classes)] = [costs[key] for key in missed]
    matrix = np.repeat(misses[:, None], len(classes), axis=1)
    np.fill_diagonal(matrix, 0)
    codes = class_codes([label for pair in pairs for label in pair], classes)
    matrix[codes[::2], codes[1::2]] = list(pairs.values())
    return matrix


def check_costs(costs: Any) -> None:
    """Refuse what is wrong whatever the classes are."""
    if isinstance(costs, Mapping):
        for key, cost in costs.items():
            _check_entry(key, cost)
    elif not (costs is None or is_one_of(costs, "balanced")):
        raise ValueError(
            "costs must be None, 'balanced', {class: cost} or {(actual, predicted): cost}, "
            f"not {costs!r}."
        )


def _known_entries(costs: Mapping[Any, Any], classes: Array) -> dict[Any, Any]:
    """Only warn of an unknown class, because an early fold of a time series may lack a rare one."""
    named = {key: key if isinstance(key, tuple) else (key,) for key in costs}
    labels = list(dict.fromkeys(label for pair in named.values() for label in pair))
    unknown = list(compress(labels, class_codes(labels, classes) == len(classes)))
    for label in unknown:
        message = f"costs has {describe_unknown(label, classes)}. Its cost is ignored."
        warnings.warn(message, stacklevel=2)
    return {key: costs[key] for key, pair in named.items() if set(unknown).isdisjoint(pair)}


def _check_entry(key: Any, cost: Any) -> None:
    if isinstance(key, tuple) and len(key) != 2:
        raise ValueError(f"costs has the key {key!r}, which is not an (actual, predicted) pair.")
    if not isinstance(cost, Real) or not 0 <= float(cost) < math.inf:
        raise ValueError(f"costs[{key!r}] must be a finite, non-negative number, not {cost!r}.")
