"""Reads labels as classes, and warns of those that were probably not meant as such."""

import warnings
from typing import Any

import numpy as np

from prunus._data.levels import sort_levels
from prunus._data.limits import check_classes
from prunus._data.raw import Array, Raw, factorize_numbers
from prunus.tree.labels import LevelIndex, folded

FEW_CLASSES = 20
"""More classes than this, if they are numbers, may be amounts."""
USE_REGRESSOR = "To predict a number, use TreeRegressor."
# Amounts thin out toward their extremes, so some occur once. Classes seldom do.
_SHARE_SEEN_ONCE = 0.1


def learn_classes(y: Any, raw: Raw) -> tuple[Array, Array]:
    """The sorted classes of ``y``, whose cells are ``raw``, and each row's position in them."""
    classes, codes = _classes(raw)
    check_classes(len(classes))
    if classes.dtype == object and _is_numpy_text(y):
        classes = classes.astype(y.dtype if isinstance(y, np.ndarray) else str)
    return classes, codes.astype(np.uint16)


def code_classes(raw: Raw, classes: Array, allow_unknown: bool) -> Array:
    """Each row's position among known classes; ``len(classes)`` for an unknown one."""
    # Categories may be fractions, and come back from predict as plain numbers.
    labels, codes = _classes(raw, fractions=not are_whole(classes))
    known = class_codes(labels.tolist(), classes)
    unknown = labels[known == len(classes)].tolist()
    if unknown and not allow_unknown:
        raise ValueError(f"y has {describe_unknown(unknown[0], classes)}.")
    if len(unknown) == len(labels) and isinstance(unknown[0], str) != isinstance(classes[0], str):
        raise ValueError("y and the model's classes must both be text, or both be numbers.")
    return known.take(codes)


def class_codes(labels: list[Any], classes: Array) -> Array:
    """The position of each label among the classes; ``len(classes)`` for an unknown one."""
    codes = np.array([*map(LevelIndex(tuple(classes.tolist())).find, labels)], np.intp)
    return np.where(codes < 0, len(classes), codes).astype(np.uint16)


def describe_unknown(label: Any, classes: Array) -> str:
    """The end of a message about a label that is not a class."""
    listed = ", ".join(map(repr, classes[:10].tolist())) + (", ..." if len(classes) > 10 else "")
    return f"the unknown class {label!r}; the classes are {listed}"


def are_whole(classes: Array) -> bool:
    """Whether no class is a fraction."""
    return classes.dtype.kind != "f" or bool((classes == np.trunc(classes)).all())


def _is_numpy_text(y: Any) -> bool:
    return isinstance(y, list | tuple) or (isinstance(y, np.ndarray) and y.dtype.kind in "UT")


def _classes(raw: Raw, *, fractions: bool = False) -> tuple[Array, Array]:
    """The sorted classes and each row's position in them."""
    if raw.kind == "duration":
        raise ValueError("Unknown label type: y holds durations. Use TreeRegressor.")
    if raw.labels is None:
        if not fractions:
            _refuse_continuous(raw.values)
        return factorize_numbers(raw.values)
    codes, labels = sort_levels(raw)
    if isinstance(labels[0], str):
        return np.array(labels, object), codes
    if isinstance(labels[-1], str):
        raise ValueError(
            f"Unknown label type: y mixes numbers and text, such as {labels[0]!r} and "
            f"{labels[-1]!r}."
        )
    return np.array(labels), codes


def _refuse_continuous(values: Array) -> None:
    if values.dtype.kind != "f":
        return
    if np.isinf(values).any():
        raise ValueError("y holds infinity, which is not a class.")
    fractional = values != np.trunc(values)
    if fractional.any():
        raise ValueError(
            f"Unknown label type: y is continuous, with values such as {values[fractional][0]}. "
            + USE_REGRESSOR
        )


def warn_of_odd_classes(classes: list[Any], class_rows: Array) -> None:
    """Of one class in two spellings, and of amounts such as whole prices."""
    if isinstance(classes[0], str):
        first: dict[str, str] = {}
        for label in classes:
            if (other := first.setdefault(folded(label), label)) != label:
                warnings.warn(
                    f"y has the classes {str(other)!r} and {str(label)!r}, which differ only in "
                    "case or spaces. If they are one class, spell them alike.",
                    stacklevel=2,
                )
                return
    elif len(classes) > FEW_CLASSES and np.mean(class_rows == 1) >= _SHARE_SEEN_ONCE:
        warnings.warn(
            f"y has {len(classes):,} different numbers, many in a single row, and each counts as a "
            f"class. This looks like regression. {USE_REGRESSOR}",
            stacklevel=2,
        )
