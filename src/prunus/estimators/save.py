"""Writes a model to a file; docs/saved-format.md describes it, and ``load`` reads it."""

from __future__ import annotations

from typing import Any

from prunus.estimators.fitted import Fitted
from prunus.estimators.saved_fit import read_model, saved_class, write_fit
from prunus.export.files import FilePath, write_atomically
from prunus.export.ship.migrations import loads


def save_model(model: Fitted[Any], path: FilePath) -> None:
    """Replace the file at ``path``, unless ``load`` would refuse the new one."""
    cls = saved_class(model)
    text = write_fit(cls, model._fit)
    try:
        read_model(cls, loads(text.encode()))
    except ValueError as error:
        cause = str(error).removesuffix(".")
        raise ValueError(f"The model was not saved, as it would not load: {cause}.") from error
    write_atomically(path, text)
