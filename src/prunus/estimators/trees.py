"""The two estimators: their parameters and documentation."""

from __future__ import annotations

from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from sklearn.base import ClassifierMixin, RegressorMixin

from prunus._targets import Classes, Numbers, Quantiles, Rates
from prunus.estimators.base import BaseTree
from prunus.estimators.other_parameters import with_advice
from prunus.tree.nodes import Floats

_SHARED_PARAMETERS = """significance : "auto", float or None
        Forward pruning: split only if the test passes this level. None turns it off. "auto" is
        0.01 with ``pruning=None``, off with ``pruning="significance"``, and otherwise loose,
        because backward pruning then sizes the tree.
    correction : bool
        Whether p-values allow for the search over cuts, groupings and columns, and columns are
        compared by them. If False the highest gain wins and a textbook test judges it.
    robust : bool
        Whether copies count once, held-out dates or units may cut the tree back, and extreme
        targets or weights are kept from deciding the splits. It needs ``correction``.
    min_samples_leaf : int or float
        The fewest rows in a branch: a count, or a share of all rows.
    min_weight_fraction_leaf : float
        The least share of the total ``sample_weight``, such as exposure, in a branch.
    monotonic_cst : dict by column name, or array, optional
        1 if predictions must never fall as a column rises, -1 if they must never rise, and 0 for
        neither. With two classes it constrains the probability of ``pos_label`` if that is given,
        and otherwise of ``classes_[1]``. Rows that lack the column's value are unconstrained.
    max_depth : int, optional
        The most splits above any leaf.
    max_leaf_nodes : int, optional
        The most leaves. Up to 64, the best tree of that size is searched for; see ``optimize``.
        Otherwise growth takes the split of greatest gain first.
    pruning : str, object from ``prunus.pruning`` or None
        Backward pruning: "significance", "cost_complexity", "reduced_error" or "error_based"
        (classes only). "auto" is ``Significance()``, which holds out no rows. It is cost-complexity
        pruning if ``cv`` or ``X_val`` is given, or with ``correction=False``.
    cv : int, splitter or list of splits, optional
        The cross-validation folds of cost-complexity and reduced-error pruning; by default, five.
    smoothing : "auto" or float
        How far each estimate is shrunk toward its parent's. "auto" shrinks each step by the
        evidence for its split; with ``correction=False`` it is 2. With a number, a node of about
        that many rows goes halfway, and 0 gives raw shares and means.
    lookahead : {0, 1}
        With 1, a split is judged by the best two-level subtree under it.
    optimize : "auto" or bool
        Search for the best tree within ``max_leaf_nodes`` and ``max_depth``, and not the greedy
        one. "auto" does so in memory, with ``correction``, if ``max_leaf_nodes`` is at most 64.
    categorical_features : "from_dtype", or list of names, positions or booleans
        Columns to treat as unordered categories, besides text.
    date_parts : bool
        Whether splits may use the hour, weekday and month of a date or datetime, where those
        repeat in the training rows. Otherwise a split only parts earlier from later.
    frequency_weights : bool
        Whether ``sample_weight`` counts rows, and repeated rows are separate cases. Otherwise
        weights are relative, size limits count rows, and tests use the effective sample size.
    n_jobs : int, optional
        The number of threads, as in scikit-learn. Results never depend on it.
    random_state : int, NumPy generator or None
        The seed of any folds, and of the resampling in ``stability`` and ``diagnose``.
    verbose : int
        Whether ``fit`` and the other long calls show a progress bar."""


def _complete(estimator: type[Any]) -> None:
    estimator.__doc__ = (estimator.__doc__ or "").replace("{shared}", _SHARED_PARAMETERS)
    estimator.__init__ = with_advice(estimator.__init__)


class TreeClassifier(ClassifierMixin, BaseTree):  # type: ignore[misc]
    """A decision tree that predicts a class, with a probability on every leaf.

    Parameters
    ----------
    criterion : {"entropy", "gini"}
        The impurity that picks each column's best split.
    costs : None, "balanced" or dict
        ``{class: cost of missing it}`` or ``{(actual, predicted): cost}``. Costs change
        decisions and the errors that pruning counts. They do not reweight the probabilities.
    class_weight : None, "balanced" or dict
        ``{class: weight}``, which multiplies ``sample_weight``, as in scikit-learn. It changes the
        splits, and the probabilities become those of the reweighted classes. Prefer ``costs`` if
        they must stay true.
    pos_label : class, optional
        The class that printouts, tables and pictures report on, and that ``monotonic_cst``
        constrains. By default they report on the 1 or True of a flag, on the rarer of any other
        two, and among more on each leaf's predicted class.
    {shared}

    Examples
    --------
    >>> from prunus import TreeClassifier
    >>> X, y = [[i] for i in range(40)], ["low"] * 20 + ["high"] * 20
    >>> TreeClassifier().fit(X, y).predict([[3], [33]]).tolist()
    ['low', 'high']
    """

    _criteria = Classes.criteria

    def __init__(
        self,
        *,
        criterion: str = "entropy",
        costs: Any = None,
        class_weight: Any = None,
        pos_label: Any = None,
        significance: float | str | None = "auto",
        correction: bool = True,
        robust: bool = True,
        min_samples_leaf: float = 2,
        min_weight_fraction_leaf: float = 0.0,
        monotonic_cst: Any = None,
        max_depth: int | None = None,
        max_leaf_nodes: int | None = None,
        pruning: Any = "auto",
        cv: Any = None,
        smoothing: float | str = "auto",
        lookahead: int = 0,
        optimize: bool | str = "auto",
        categorical_features: Any = "from_dtype",
        date_parts: bool = True,
        frequency_weights: bool = False,
        n_jobs: int | None = None,
        random_state: Any = 0,
        verbose: int = 0,
    ) -> None:
        self._keep(locals())

    score = BaseTree.score

    @property
    def classes_(self) -> NDArray[Any] | None:
        """The class labels, in the order of the columns of ``predict_proba``."""
        return self.tree_.target.classes

    @property
    def n_classes_(self) -> int:
        """The number of classes."""
        return self.tree_.target.n_classes

    def predict_proba(self, X: Any) -> Floats:
        """The smoothed class probabilities of each row's leaf, in the order of ``classes_``."""
        return self._look_up(self.tree_.estimate, X)

    def predict_log_proba(self, X: Any) -> Floats:
        """The natural logarithm of ``predict_proba``, which is ``-inf`` for a probability of 0."""
        with np.errstate(divide="ignore"):
            logarithms = np.log(self.tree_.estimate)
        return self._look_up(logarithms, X)


class TreeRegressor(RegressorMixin, BaseTree):  # type: ignore[misc]
    """A decision tree that predicts a number, with an estimate and its interval on every leaf.

    Parameters
    ----------
    criterion : {"squared_error", "absolute_error", "quantile", "poisson", "gamma", "tweedie"}
        What the leaves predict, and the loss that prunes. "absolute_error" gives medians, and
        "quantile" another quantile. The last three give means of counts, positive costs, and costs
        with zeros. For them, ``y`` is the rate and ``sample_weight`` is the exposure.
    quantile : float
        For "quantile": the share of rows that should lie below a prediction, such as 0.9.
        Another criterion refuses any value but the default, as it does for ``tweedie_power``.
    tweedie_power : float
        For "tweedie": the variance grows as the mean to this power, from 1 to 2.
    {shared}

    Examples
    --------
    >>> from prunus import TreeRegressor
    >>> X, y = [[i] for i in range(40)], [1.0] * 20 + [5.0] * 20
    >>> TreeRegressor(smoothing=0).fit(X, y).predict([[3], [33]]).tolist()
    [1.0, 5.0]
    """

    _criteria = (*Numbers.criteria, *Quantiles.criteria, *Rates.criteria)

    def __init__(
        self,
        *,
        criterion: str = "squared_error",
        quantile: float = 0.5,
        tweedie_power: float = 1.5,
        significance: float | str | None = "auto",
        correction: bool = True,
        robust: bool = True,
        min_samples_leaf: float = 5,
        min_weight_fraction_leaf: float = 0.0,
        monotonic_cst: Any = None,
        max_depth: int | None = None,
        max_leaf_nodes: int | None = None,
        pruning: Any = "auto",
        cv: Any = None,
        smoothing: float | str = "auto",
        lookahead: int = 0,
        optimize: bool | str = "auto",
        categorical_features: Any = "from_dtype",
        date_parts: bool = True,
        frequency_weights: bool = False,
        n_jobs: int | None = None,
        random_state: Any = 0,
        verbose: int = 0,
    ) -> None:
        self._keep(locals())

    score = BaseTree.score

    def _fit_rows(self, *arguments: Any, **row_data: Any) -> Self:
        """Refuse a parameter that the criterion would ignore. A saved model may still hold one."""
        plan = self._plan()
        for name, default, criterion, fixed in (
            ("quantile", 0.5, "quantile", {}),
            ("tweedie_power", 1.5, "tweedie", {"poisson": 1, "gamma": 2}),
        ):
            value = getattr(plan, name)
            if plan.criterion != criterion and value not in (default, fixed.get(plan.criterion)):
                raise ValueError(
                    f"{name}={value} has no effect with criterion={plan.criterion!r}. "
                    f"Set criterion={criterion!r}, or leave {name} out."
                )
        return super()._fit_rows(*arguments, **row_data)


_complete(TreeClassifier)
_complete(TreeRegressor)
