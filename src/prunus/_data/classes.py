"""Warns of classes that were probably not meant as such."""

from __future__ import annotations

import warnings
from typing import Any

import numpy as np

from prunus._data.raw import Array
from prunus.tree.labels import folded

FEW_CLASSES = 20
"""More classes than this, if they are numbers, may be amounts."""
USE_REGRESSOR = "To predict a number, use TreeRegressor."
# Amounts thin out toward their extremes, so some occur once. Classes seldom do.
_SHARE_SEEN_ONCE = 0.1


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
