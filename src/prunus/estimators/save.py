"""Writes a model to a file; docs/saved-format.md describes it, and ``load`` reads it."""

from __future__ import annotations

from prunus.estimators.fitted import FittedModel
from prunus.estimators.saved_fit import saved_class, write_fit
from prunus.export.files import FilePath, write_atomically


def save_model(model: FittedModel, path: FilePath) -> None:
    """Replace the file at ``path``."""
    write_atomically(path, write_fit(saved_class(model), model._fit))
