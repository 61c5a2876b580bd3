"""Reads a saved model; docs/saved-format.md describes the file."""

from __future__ import annotations

import os
from pathlib import Path
from typing import Any

from prunus.estimators.save import FORMAT, VERSION
from prunus.estimators.saved_parameters import check_parameters, construct
from prunus.estimators.trees import TreeClassifier, TreeRegressor
from prunus.export.files import FilePath
from prunus.export.ship import strict_json
from prunus.export.ship.saved_tree import read_path, read_tree
from prunus.export.ship.strict_json import check, field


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
        return _restore(strict_json.loads(content))
    # NumPy and scikit-learn raise the last three for a value of the wrong size, type or depth.
    except (ValueError, OverflowError, TypeError, RecursionError) as error:
        cause = str(error).removesuffix(".")
        raise ValueError(f"Cannot load {os.fspath(path)!r} as a prunus model: {cause}.") from None


def _restore(document: Any) -> TreeClassifier | TreeRegressor:
    check(field(document, "format", str) == FORMAT, f"its 'format' is not {FORMAT!r}")
    version = field(document, "version", int)
    check(
        version == VERSION, f"it is of version {version}, and this prunus reads version {VERSION}"
    )
    tree, next_number = read_tree(document), field(document, "next_number", int)
    check(int(tree.nodes.number.max()) < next_number < 2**62, "'next_number' is out of range")
    cls = TreeRegressor if tree.target.classes is None else TreeClassifier
    model: TreeClassifier | TreeRegressor = construct(cls, document)
    check_parameters(model)
    model._adopt(tree, read_path(document))
    model._next_number = next_number
    return model
