"""Turns the ``class_weight`` parameter into weights of rows, as scikit-learn's trees do."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import replace
from numbers import Real
from typing import Any

import numpy as np

from prunus._checks import is_one_of
from prunus._data.classes import class_codes, describe_unknown
from prunus._data.frames import open_vector
from prunus._data.raw import Array
from prunus._data.target import (
    Target,
    learn_target,
    read_target,
    weights_as_given,
)
from prunus.tree.tally import Tally
from prunus.tree.target import TargetKind


def check_class_weight(class_weight: Any) -> None:
    """Refuse what is wrong whatever the classes are."""
    if class_weight is None or is_one_of(class_weight, "balanced"):
        return
    if not isinstance(class_weight, Mapping):
        raise ValueError(
            f"class_weight must be None, 'balanced' or {{class: weight}}, not {class_weight!r}."
        )
    for label, weight in class_weight.items():
        if not isinstance(weight, Real) or not 0 <= float(weight) < math.inf:
            raise ValueError(
                f"class_weight[{label!r}] must be a finite, non-negative number, not {weight!r}."
            )


def class_factors(class_weight: Any, labels: Sequence[Any], counts: Array) -> Array:
    """What the weight of each class is multiplied by, given the number of its rows."""
    classes = np.array(labels)
    factors = np.ones(len(classes) + 1)  # the last is for labels that are not classes
    if isinstance(class_weight, str):
        even = counts.sum() / np.count_nonzero(counts)
        return np.asarray(np.divide(even, counts, out=factors[:-1], where=counts > 0))
    codes = class_codes(list(class_weight), classes)
    # A fold may lack a class, so a spare label is a mistake only if some class has no weight.
    if len(classes) in codes and len(set(codes.tolist())) <= len(classes):
        label = list(class_weight)[int(codes.argmax())]
        raise ValueError(f"class_weight has {describe_unknown(label, classes)}.")
    factors[codes] = list(class_weight.values())
    if not factors[:-1] @ counts:
        raise ValueError("class_weight is zero for every row.")
    return factors[:-1]


def row_weights(
    class_weight: Any, y: Any, sample_weight: Any, kind: TargetKind, frequency_weights: bool
) -> Any:
    """``sample_weight`` times the weight of each row's class. ``kind`` may know the classes."""
    if class_weight is None or y is None:
        return sample_weight
    target, weights = read_classes(y, sample_weight, kind)
    counts = count_classes(target, weights, frequency_weights)
    factors = class_factors(class_weight, target.kind.labels, counts)
    return weights * np.append(factors, 1)[target.values]


def read_classes(y: Any, sample_weight: Any, kind: TargetKind) -> tuple[Target, Array]:
    """The classes, and each row's weight as it was given."""
    n_rows = open_vector(y, "y")[0].shape[0]
    if kind.n_classes:
        target = read_target(y, n_rows, kind, allow_unknown=True)
    else:
        target = learn_target(y, n_rows, kind)
    return target, weights_as_given(1 if sample_weight is None else sample_weight, n_rows)


def count_classes(target: Target, weights: Array, frequency_weights: bool) -> Array:
    """The rows of each class, which is what "balanced" evens out."""
    counted = replace(target, weights=weights if frequency_weights else None)
    return counted.class_weights()[: target.kind.n_classes]


def weigh_validation(rows: Tally, class_weight: Any, kind: TargetKind) -> Tally:
    """The sums of unweighted rows, as if they had been weighted by class."""
    counts = rows.sums
    factors = class_factors(class_weight, kind.labels, counts[0])
    return replace(
        rows, weight=counts @ factors, weight_squares=counts @ factors**2, sums=counts * factors
    )
