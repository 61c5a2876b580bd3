"""Reads a saved model; docs/saved-format.md describes the file."""

from __future__ import annotations

import os
from dataclasses import replace
from pathlib import Path

from prunus._fitting.fit import Fit
from prunus.estimators.saved_parameters import construct, is_unsaved
from prunus.estimators.trees import TreeClassifier, TreeRegressor
from prunus.export.files import FilePath
from prunus.export.ship.saved_format import SavedModel, check, loads
from prunus.export.ship.saved_tree import read_path, read_tree


def load(path: FilePath) -> TreeClassifier | TreeRegressor:
    """Read a model that ``save`` wrote. The file is checked in full, and no code in it is run.

    Parameters
    ----------
    path : str or path

    Returns
    -------
    TreeClassifier or TreeRegressor
        It predicts exactly as the saved model did. It can be pruned only to smaller trees.

    Raises
    ------
    ValueError
        If the file is damaged, is no prunus model, or is of a later version.
    """
    content = Path(path).read_bytes()
    try:
        return _restore(loads(content))
    # NumPy and scikit-learn raise the last three for a value of the wrong size, type or depth.
    except (ValueError, OverflowError, TypeError, RecursionError) as error:
        cause = str(error).removesuffix(".")
        raise ValueError(f"Cannot load {os.fspath(path)!r} as a prunus model: {cause}.") from None


def _restore(saved: SavedModel) -> TreeClassifier | TreeRegressor:
    cls = TreeRegressor if saved.target.classes is None else TreeClassifier
    model: TreeClassifier | TreeRegressor = construct(cls, saved.parameters)
    plan = model._plan()
    if not is_unsaved(plan.cv):
        plan.checked_cv()
    tree = read_tree(saved, plan.kind)
    tree = replace(tree, directions=plan.directions(tree.schema, tree.target))
    check(tree.nodes.number < saved.next_number, "'next_number' is already in use")
    model._state = Fit(plan, tree, tree, read_path(saved.pruning_path), saved.next_number)
    return model
