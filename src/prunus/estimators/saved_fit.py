"""A model's fitted state as the text of a saved file; docs/saved-format.md describes it."""

import inspect
from dataclasses import replace
from typing import Any

from prunus._fitting.fit import Fit, is_validated
from prunus._sums.fitting import SumFit
from prunus.estimators.saved_parameters import construct, is_unsaved, write_parameters
from prunus.export.files import FilePath, write_atomically
from prunus.export.ship.migrations import loads
from prunus.export.ship.saved_format import SavedModel, SavedSum, check, dumps, write_array
from prunus.export.ship.saved_tree import read_path, read_tree, write_tree
from prunus.export.sums.saved import read_sum, write_sum


def saved_class(model: object) -> type:
    """A subclass is saved as the estimator of this package that it extends."""
    return next(
        cls for cls in type(model).__mro__ if cls.__module__.startswith("prunus.estimators.")
    )


def save_model(model: object, fit: Fit | SumFit, path: FilePath) -> None:
    """Replace the file at ``path``, unless ``load`` would refuse the new one."""
    cls = saved_class(model)
    text = write_fit(cls, fit)
    try:
        read_model(cls, loads(text.encode()))
    except ValueError as error:
        cause = str(error).removesuffix(".")
        raise ValueError(f"The model was not saved, as it would not load: {cause}.") from error
    write_atomically(path, text)


def write_fit(cls: type, fit: Fit | SumFit) -> str:
    """The text for a fit of the estimator ``cls``."""
    given = fit.parameters if isinstance(fit, SumFit) else vars(fit.plan)
    parameters = {name: given[name] for name in inspect.signature(cls).parameters}
    document: dict[str, Any] = {
        "estimator": cls.__name__,
        "parameters": write_parameters(parameters),
    }
    if isinstance(fit, SumFit):
        return dumps(document | write_sum(fit.model))
    path = {name: write_array(array) for name, array in fit.pruning_path.items()}
    document |= write_tree(fit.tree) | {"next_number": fit.next_number, "pruning_path": path}
    return dumps(document)


def read_model(cls: type, saved: SavedModel | SavedSum) -> Any:
    """The fitted estimator of type ``cls`` that a file describes."""
    is_sum = hasattr(cls, "n_terms_")
    check(is_sum == isinstance(saved, SavedSum), "'parts' is absent or misplaced")
    model = construct(cls, saved.parameters)
    if isinstance(saved, SavedSum):
        plan = model._plan()
        model._state = SumFit(plan, model._limits(), read_sum(saved, plan.kind))
        return model
    path = read_path(saved.pruning_path)
    plan = model._plan(is_validated(path))
    if not is_unsaved(plan.cv):
        plan.checked_cv()
    tree = read_tree(saved, plan.kind)
    tree = replace(tree, directions=plan.directions(tree.schema, tree.target))
    check(tree.nodes.number < saved.next_number, "'next_number' is already in use")
    model._state = Fit(plan, tree, tree, path, saved.next_number)
    return model
