"""The two estimators of a sum of trees: their parameters and documentation."""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.base import ClassifierMixin, RegressorMixin
from sklearn.metrics import accuracy_score, r2_score

from prunus._checks import expect, is_number, is_one_of
from prunus._data import read_target
from prunus._planning.plan import Plan
from prunus._targets import Numbers, Rates
from prunus.estimators.sum_base import BaseSum
from prunus.estimators.trees import TreeClassifier, TreeRegressor
from prunus.export.sums.lines import scorecard_table
from prunus.tree.nodes import Floats
from prunus.tree.table import Table

_SHARED_PARAMETERS = """max_terms : int
        The most numbers in the model: the baseline, one for each split and one for each slope.
        A single tree of k leaves has k.
    max_depth : int, optional
        The most columns in one rule. 1 allows no interactions, as in a scorecard, though a column
        may still have many bands.
    slopes : bool
        Whether a column of numbers may enter as a straight line, or as one in its logarithm.
    level : float
        Terms stay while the geometric mean of their p-values is below this, as in
        ``Significance``. For the first it is at most 0.01.
    smoothing : "auto" or float
        "auto" shrinks each term by its evidence. A number shrinks each split as that many rows
        without a step would, and 0 gives the plain generalised linear model.
    robust, min_samples_leaf, categorical_features, date_parts, n_jobs, verbose
        As for ``TreeClassifier``."""


class TreeSumClassifier(ClassifierMixin, BaseSum):  # type: ignore[misc]
    """A baseline, a few small trees and a few slopes, which add up to the log odds of a class.

    Parameters
    ----------
    pos_label : class, optional
        Which of the two classes the odds are of. By default, as for ``TreeClassifier``.
    {shared}

    Examples
    --------
    >>> from prunus import TreeSumClassifier
    >>> X, y = [[i] for i in range(40)], ["low"] * 20 + ["high"] * 20
    >>> TreeSumClassifier().fit(X, y).predict([[3], [33]]).tolist()
    ['low', 'high']
    """

    def __init__(
        self,
        *,
        pos_label: Any = None,
        max_terms: int = 32,
        max_depth: int | None = None,
        slopes: bool = True,
        level: float = 0.05,
        smoothing: float | str = "auto",
        robust: bool = True,
        min_samples_leaf: float = 5,
        categorical_features: Any = "from_dtype",
        date_parts: bool = True,
        n_jobs: int | None = None,
        verbose: int = 0,
    ) -> None:
        self._keep(locals())

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_class = False
        return tags

    def _plan(self) -> Plan:
        return TreeClassifier(pos_label=self.pos_label, **self._as_for_trees())._plan()

    @property
    def classes_(self) -> NDArray[Any]:
        """The class labels, in the order of the columns of ``predict_proba``."""
        return np.asarray(self._model.target.classes)

    def predict(self, X: Any) -> NDArray[Any]:
        """The likelier class of each row."""
        return self.classes_.take(self.decision_function(X) > 0)

    def predict_proba(self, X: Any) -> Floats:
        """The probability of each class, in the order of ``classes_``."""
        return self._model.target.link.estimate(self._scores(X))

    def decision_function(self, X: Any) -> Floats:
        """The log odds of ``classes_[1]``, whichever class the printout reports on."""
        return np.asarray(self._scores(X) * self._model.target.link.signs[1])

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """Accuracy."""
        decisions, kind = self.decision_function(X) > 0, self._model.target
        target = read_target(y, len(decisions), kind, sample_weight, allow_unknown=True)
        return float(accuracy_score(target.values, decisions * 1, sample_weight=target.weights))

    def scorecard(self, points: float = 600, odds: float = 50, double: float = 20) -> Table:
        """``terms`` in whole points, which rise as the reported class gets less likely.

        Parameters
        ----------
        points, odds : float
            A row with so many points has these odds against the class.
        double : float
            The points that double those odds.

        Returns
        -------
        Table
            As ``terms``, with ``points`` for ``effect``. A slope's rule says for how many units.
        """
        expect(is_number(points) and abs(points) < 1e9, "points", points, "a number, such as 600")
        for name, value in (("odds", odds), ("double", double)):
            expect(is_number(value) and 0 < value < 1e9, name, value, "a number above 0")
        return scorecard_table(self._model, points, odds, double)


class TreeSumRegressor(RegressorMixin, BaseSum):  # type: ignore[misc]
    """A baseline, a few small trees and a few slopes, which add up to a number or its logarithm.

    Parameters
    ----------
    criterion : {"squared_error", "poisson", "gamma", "tweedie"}
        With the last three, which are for counts and costs, the parts multiply. ``y`` is then the
        rate, and ``sample_weight`` the exposure.
    power : float
        For "tweedie": the variance grows as the mean to this power, from 1 to 2.
    {shared}

    Examples
    --------
    >>> from prunus import TreeSumRegressor
    >>> X, y = [[i] for i in range(40)], [2.0 * i for i in range(40)]
    >>> TreeSumRegressor().fit(X, y).predict([[3], [33]]).round(6).tolist()
    [6.0, 66.0]
    """

    def __init__(
        self,
        *,
        criterion: str = "squared_error",
        power: float = 1.5,
        max_terms: int = 32,
        max_depth: int | None = None,
        slopes: bool = True,
        level: float = 0.05,
        smoothing: float | str = "auto",
        robust: bool = True,
        min_samples_leaf: float = 5,
        categorical_features: Any = "from_dtype",
        date_parts: bool = True,
        n_jobs: int | None = None,
        verbose: int = 0,
    ) -> None:
        self._keep(locals())

    def _plan(self) -> Plan:
        criterion, power, criteria = (
            self.criterion,
            self.power,
            (*Numbers.criteria, *Rates.criteria),
        )
        wanted = f"in {criteria} (for a median or another quantile, use TreeRegressor)"
        expect(is_one_of(criterion, *criteria), "criterion", criterion, wanted)
        valid = is_number(power) and (1 <= power <= 2 if criterion == "tweedie" else power == 1.5)
        expect(valid, "power", power, "from 1 to 2 with criterion='tweedie', and otherwise unset")
        shared = self._as_for_trees()
        return TreeRegressor(criterion=criterion, tweedie_power=power, **shared)._plan()

    def predict(self, X: Any) -> NDArray[Any]:
        """The estimated mean of each row."""
        kind = self._model.target
        return kind.scoring.in_type_of_y(kind.link.estimate(self._scores(X))[:, 0])

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """R²."""
        kind = self._model.target
        predicted = kind.link.estimate(self._scores(X))[:, 0]
        target = read_target(y, len(predicted), kind.for_score(), sample_weight)
        return float(r2_score(target.values, predicted, sample_weight=target.weights))


for _estimator in (TreeSumClassifier, TreeSumRegressor):
    _estimator.__doc__ = (_estimator.__doc__ or "").replace("{shared}", _SHARED_PARAMETERS)
