"""Writes a model to a file; docs/saved-format.md describes it, and ``load`` reads it."""

from __future__ import annotations

import inspect

from prunus.estimators.fitted import FittedModel
from prunus.estimators.saved_parameters import write_parameters
from prunus.export.files import FilePath, write_atomically
from prunus.export.ship.saved_format import dumps, write_array
from prunus.export.ship.saved_tree import write_tree


def save_model(model: FittedModel, path: FilePath) -> None:
    """A subclass is saved as the estimator of this package that it extends."""
    cls = next(cls for cls in type(model).__mro__ if cls.__module__ == "prunus.estimators.trees")
    fit = model._fit
    parameters = {name: getattr(fit.plan, name) for name in inspect.signature(cls).parameters}
    document = {
        "parameters": write_parameters(parameters),
        **write_tree(fit.tree),
        "next_number": fit.next_number,
        "pruning_path": {name: write_array(array) for name, array in fit.pruning_path.items()},
    }
    write_atomically(path, dumps(document))
