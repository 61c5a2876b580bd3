"""The fitted state that every group of methods reads."""

from __future__ import annotations

from typing import Any, ClassVar, Generic, TypeVar

import numpy as np
from numpy.typing import NDArray
from sklearn import get_config
from sklearn.base import BaseEstimator
from sklearn.exceptions import NotFittedError
from sklearn.utils import estimator_html_repr

from prunus._data import Features, read_features
from prunus._fitting.fit import Fit
from prunus._planning.plan import Plan
from prunus._sums.fitting import SumFit
from prunus._version import __version__, refuse_pickle
from prunus.estimators.saved_fit import read_model, saved_class, write_fit
from prunus.export.ship.migrations import loads
from prunus.tree.nodes import Floats
from prunus.tree.sums import Model
from prunus.tree.table import Table
from prunus.tree.tree import Tree

State = TypeVar("State", bound=Fit | SumFit)


def _unpickled(cls: type[Fitted[Any]], version: str | None) -> Fitted[Any]:
    if version not in (None, __version__):
        refuse_pickle(version)
    return object.__new__(cls)


class Fitted(BaseEstimator, Generic[State]):  # type: ignore[misc]
    """All that a fit learns is one immutable value, so a failed fit changes nothing."""

    _state: State | None = None

    def __reduce__(self) -> tuple[Any, ...]:
        # The release is checked before pickle reads any of the fitted state.
        return _unpickled, (type(self), self._state and __version__), super().__getstate__()

    def __getstate__(self) -> dict[str, Any]:
        # skops reads this. As the text of a saved file, a fit has no types that users must trust,
        # and is checked on loading.
        state: dict[str, Any] = super().__getstate__()
        if self._state is None:
            return state
        return state | {"_state": write_fit(saved_class(self), self._state)}

    def __setstate__(self, state: dict[str, Any]) -> None:
        if isinstance(text := state.get("_state"), str):
            state = state | {"_state": read_model(saved_class(self), loads(text.encode()))._state}
        super().__setstate__(state)

    def __sklearn_is_fitted__(self) -> bool:
        return self._state is not None

    @property
    def _fit(self) -> State:
        if self._state is None:
            raise NotFittedError(f"This {type(self).__name__} is not fitted yet. Call fit first.")
        return self._state

    def _check_rows(self, X: Any, y: Any, **row_data: Any) -> None:
        """Refuse what this estimator does not take beside ``X`` and ``y``."""
        for name in row_data:
            raise TypeError(f"{type(self).__name__} got an unexpected keyword argument {name!r}.")

    @property
    def _model(self) -> Model:
        raise NotImplementedError

    def _fitted_html(self) -> str:
        raise NotImplementedError

    def _read(self, X: Any) -> Features:
        model = self._model
        return read_features(X, model.schema, model.used_features, owner=type(self).__name__)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.sparse = True
        tags.target_tags.required = True
        return tags

    def _keep(self, arguments: dict[str, Any]) -> None:
        """Store a constructor's arguments unchanged, as scikit-learn requires."""
        for name in arguments.keys() - {"self"}:
            setattr(self, name, arguments[name])

    def _repr_html_inner(self) -> str:
        """What scikit-learn shows in a notebook, unless its display is set to text."""
        return self._fitted_html() if self._state else str(estimator_html_repr(self))

    def _repr_mimebundle_(self, **options: Any) -> dict[str, str]:
        bundle = {"text/plain": repr(self)}
        if get_config()["display"] == "diagram":
            bundle["text/html"] = self._repr_html_inner()
        return bundle

    @property
    def n_features_in_(self) -> int:
        """The number of columns in training."""
        return self._model.schema.n_features

    @property
    def n_outputs_(self) -> int:
        """The number of target columns, which is always 1."""
        _ = self._fit
        return 1

    @property
    def feature_names_in_(self) -> NDArray[Any]:
        """The names of the columns in training, if they had any."""
        if not self._model.schema.named:
            raise AttributeError("The columns had no names, so there is no feature_names_in_.")
        return np.array(self._model.schema.names, dtype=object)

    @property
    def feature_importances_(self) -> Floats:
        """Each column's share of the impurity that splits remove, or of a sum's variance."""
        importances = np.zeros(self.n_features_in_)
        importances[self._model.schema.positions] = self._model.importances()
        return importances


class FittedModel(Fitted[Fit]):
    """The state of a single tree."""

    _criteria: ClassVar[tuple[str, ...]]
    """Those that the estimator takes."""

    def _plan(self, validated: bool = False) -> Plan:
        """The parameters as they are now, which may not be those of the fit."""
        return Plan.of(self, self._criteria, validated)

    @property
    def _model(self) -> Tree:
        return self._fit.tree

    @property
    def tree_(self) -> Tree:
        """The immutable tree. Iterate over it, or index it by node number, for read-only nodes."""
        return self._fit.tree

    @property
    def pruning_path_(self) -> Table:
        """The weakest-link sequence, with each tree's loss on new rows: expected, or measured."""
        return self._fit.pruning_path
