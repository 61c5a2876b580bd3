"""Reads a saved model; docs/saved-format.md describes the file."""

from __future__ import annotations

import os
from pathlib import Path
from typing import Any

from prunus.estimators.saved_fit import read_model
from prunus.estimators.sums import TreeSumClassifier, TreeSumRegressor
from prunus.estimators.survival import SurvivalTree
from prunus.estimators.trees import TreeClassifier, TreeRegressor
from prunus.estimators.uplift import UpliftTree
from prunus.export.files import FilePath
from prunus.export.ship.migrations import loads
from prunus.export.ship.saved_format import check

_ESTIMATORS = {
    cls.__name__: cls
    for cls in (
        TreeClassifier,
        TreeRegressor,
        SurvivalTree,
        UpliftTree,
        TreeSumClassifier,
        TreeSumRegressor,
    )
}


def load(path: FilePath) -> Any:
    """Read a model that ``save`` wrote. The file is checked in full, and no code in it is run.

    Parameters
    ----------
    path : str or path

    Returns
    -------
    estimator
        It predicts exactly as the saved model did. It can be pruned only to smaller trees.

    Raises
    ------
    ValueError
        If the file is damaged, is no prunus model, or is of a later version.
    """
    content = Path(path).read_bytes()
    try:
        saved = loads(content)
        check(saved.estimator in _ESTIMATORS, f"{saved.estimator!r} is not one of its estimators")
        return read_model(_ESTIMATORS[saved.estimator], saved)
    # NumPy and scikit-learn raise the last three for a value of the wrong size, type or depth.
    except (ValueError, OverflowError, TypeError, RecursionError) as error:
        cause = str(error).removesuffix(".")
        raise ValueError(f"Cannot load {os.fspath(path)!r} as a prunus model: {cause}.") from None
