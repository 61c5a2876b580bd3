"""Writes a model to a file; docs/saved-format.md describes it, and ``storage`` reads it."""

from __future__ import annotations

import inspect
from typing import Any

from prunus.estimators.saved_parameters import check_parameters, write_parameters
from prunus.export.files import FilePath, write_atomically
from prunus.export.ship import strict_json
from prunus.export.ship.saved_tree import write_path, write_tree

FORMAT, VERSION = "prunus", 1


def save_model(model: Any, path: FilePath) -> None:
    """A subclass is saved as the estimator of this package that it extends."""
    check_parameters(model)
    cls = next(cls for cls in type(model).__mro__ if cls.__module__ == "prunus.estimators.trees")
    parameters = {name: getattr(model, name) for name in inspect.signature(cls).parameters}
    document = {
        "format": FORMAT,
        "version": VERSION,
        "parameters": write_parameters(parameters),
        **write_tree(model.tree_),
        "next_number": int(model._next_number),
        "pruning_path": write_path(model.pruning_path_),
    }
    write_atomically(path, strict_json.dumps(document))
