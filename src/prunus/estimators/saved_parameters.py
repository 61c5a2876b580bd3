"""An estimator's parameters as JSON. Only the classes listed here are ever constructed."""

import inspect
from collections.abc import Mapping
from datetime import timedelta
from types import MappingProxyType, NoneType
from typing import Any

import numpy as np
from sklearn import model_selection

from prunus import pruning
from prunus.export.ship.saved_format import check, write_scalar

# PredefinedSplit is absent on purpose: it holds an entry for every training row.
_SPLITTERS = (
    *("KFold", "StratifiedKFold", "GroupKFold", "StratifiedGroupKFold", "TimeSeriesSplit"),
    *("ShuffleSplit", "StratifiedShuffleSplit", "GroupShuffleSplit"),
    *("RepeatedKFold", "RepeatedStratifiedKFold"),
    *("LeaveOneOut", "LeavePOut", "LeaveOneGroupOut", "LeavePGroupsOut"),
)
_CLASSES = MappingProxyType(
    {name: getattr(pruning, name) for name in pruning.__all__}
    | {name: getattr(model_selection, name) for name in _SPLITTERS}
)
_UNSAVED = "<unsaved"
_SCALARS = (str, int, float, NoneType, np.number, np.bool_)


def write_parameters(parameters: Mapping[str, Any]) -> dict[str, Any]:
    """What cannot be stored becomes a string that says so, which a later ``fit`` refuses."""
    return {name: _write(name, value) for name, value in parameters.items()}


def _write(name: str, value: Any) -> Any:
    cls = type(value)
    if isinstance(value, timedelta | np.timedelta64):
        return {"seconds": float(np.timedelta64(value) / np.timedelta64(1, "s"))}
    if isinstance(value, _SCALARS):
        return write_scalar(value)
    if isinstance(value, np.random.RandomState | np.random.Generator):
        return None
    if _CLASSES.get(cls.__name__) is cls:
        held = getattr(value, "cvargs", {}) | vars(value)  # repeated splitters keep theirs apart
        arguments = {key: held[key] for key in inspect.signature(cls).parameters}
        return {"class": cls.__name__, "parameters": write_parameters(arguments)}
    if name in ("costs", "class_weight", "monotonic_cst") and hasattr(value, "items"):
        return {"pairs": [[_write_labels(key), float(cost)] for key, cost in value.items()]}
    if name in ("categorical_features", "monotonic_cst"):
        return list(map(write_scalar, value))
    return f"{_UNSAVED} {cls.__name__}>"


def _write_labels(key: Any) -> Any:
    return list(map(write_scalar, key)) if isinstance(key, tuple) else write_scalar(key)


def is_unsaved(value: Any) -> bool:
    """Whether a parameter was left out of the file."""
    return isinstance(value, str) and value.startswith(_UNSAVED)


def construct(cls: type, parameters: dict[str, Any]) -> Any:
    """An instance of ``cls`` with saved parameters."""
    return cls(**{name: _read(item) for name, item in parameters.items()})


def _read(item: Any) -> Any:
    match item:
        case {"class": str(name), "parameters": dict(parameters)}:
            check(name in _CLASSES, f"{name!r} is neither a pruning method nor a splitter")
            return construct(_CLASSES[name], parameters)
        case {"pairs": list(pairs)}:
            return {tuple(key) if type(key) is list else key: cost for key, cost in pairs}
        case {"seconds": float(seconds)}:
            return timedelta(seconds=seconds)
        case {"float": str(text)}:
            return float(text)
    return item
