"""The estimator of a treatment's effect."""

from __future__ import annotations

from functools import wraps
from traceback import walk_stack
from typing import Any, Self

from sklearn import get_config
from sklearn.base import RegressorMixin

from prunus._checks import is_dask
from prunus._data.pairing import warn_if_reordered
from prunus._fitting.adjustments import adjusted_rows
from prunus._fitting.helper_trees import regression_plan
from prunus._fitting.training import Training
from prunus._targets import Effects
from prunus._targets.uplift.experiment import Units
from prunus.estimators.base import BaseTree
from prunus.estimators.trees import _complete
from prunus.tree.table import Table

_EXTRAS = "treatment", "propensity"
_ROUTING = (
    "For scikit-learn's searches and cross-validation to pass it on, call "
    "sklearn.set_config(enable_metadata_routing=True)."
)


def _is_scored_without_routing() -> bool:
    """Whether a scikit-learn search is fitting this, and will not pass ``score`` the treatment.

    An error in ``score`` would come too late: a search makes NaN of it, and picks any candidate.
    """
    if get_config()["enable_metadata_routing"]:
        return False
    calls = (frame for frame, _ in walk_stack(None) if frame.f_code.co_name == "_fit_and_score")
    scorer = next((frame.f_locals.get("scorer") for frame in calls), None)
    scorers = getattr(scorer, "_scorers", {"": scorer}).values()
    return any(type(each).__name__ == "_PassthroughScorer" for each in scorers)


class UpliftTree(RegressorMixin, BaseTree):  # type: ignore[misc]
    """A decision tree that finds for whom a treatment works, from an A/B test or a trial.

    It splits on differences in the effect, and ``predict`` gives each row's: the outcome if
    treated, less that if not. Every method that takes a ``y`` also takes ``treatment`` and
    ``propensity``, as ``fit`` does. ``gains`` and ``plot_gains`` give the Qini curve, with the
    95% limits ``cumulative_low`` and ``cumulative_high``. They and ``validate`` take ``groups``.
    Whatever ``min_samples_leaf`` is, a leaf has at least 10 rows of each arm.

    Parameters
    ----------
    pos_label : class, optional
        If ``y`` has two classes, the one whose rate is compared. By default it is the 1, True or
        "yes" of a flag, or else the rarer.
    control : optional
        The label of the untreated arm. By default it is false, 0, "no", or the one that is called
        "control", "placebo" or the like.
    horizon : number or duration, optional
        With ``y`` as for ``SurvivalTree``, the effect is on the chance of lasting past this time.
    event : optional
        With a ``horizon``, as for ``SurvivalTree``.
    {shared}

    Examples
    --------
    >>> from prunus import UpliftTree
    >>> X, treated = [[i] for i in range(200)], [i % 2 for i in range(200)]
    >>> y = [(4.0 if i >= 100 else 1.0) * treated[i] for i in range(200)]
    >>> UpliftTree().fit(X, y, treatment=treated).predict([[9], [190]]).round().tolist()
    [1.0, 4.0]
    """

    _criteria = Effects.criteria
    criterion = "uplift"
    # No call works without them, so a search passes them on unasked.
    __metadata_request__fit = __metadata_request__score = dict.fromkeys(_EXTRAS, True)

    def __init__(
        self,
        *,
        pos_label: Any = None,
        control: Any = None,
        horizon: Any = None,
        event: Any = None,
        significance: float | str | None = "auto",
        correction: bool = True,
        robust: bool = True,
        min_samples_leaf: float = 20,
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

    def fit(  # type: ignore[override]
        self,
        X: Any,
        y: Any,
        sample_weight: Any = None,
        groups: Any = None,
        *,
        treatment: Any = None,
        propensity: Any = None,
    ) -> Self:
        """Grow and prune a tree. If this fails, the model stays as it was.

        Parameters
        ----------
        X : data frame, array or sparse matrix of shape (rows, columns)
            What was known before the treatment, and not the treatment itself.
        y : array of shape (rows,)
            The outcome: two classes, or a number. With a ``horizon``, an event flag and a time.
        sample_weight : array of shape (rows,), optional
            Relative weights, or counts if ``frequency_weights`` is set.
        groups : array of shape (rows,), optional
            Rows that are not independent, such as those of a store that was treated as a whole.
        treatment : array of shape (rows,)
            Each row's arm, of which there are two. See ``control``.
        propensity : float or array of shape (rows,), optional
            Each row's chance of treatment. By default it is the same for all, and the fit is
            refused if the columns predict who was treated.

        Returns
        -------
        self
        """
        if _is_scored_without_routing():
            raise ValueError(f"UpliftTree cannot be scored without the treatment. {_ROUTING}")
        row_data = {"treatment": treatment, "propensity": propensity}
        return self._fit_rows(X, y, sample_weight, groups, **row_data)

    def score(
        self,
        X: Any,
        y: Any,
        sample_weight: Any = None,
        *,
        treatment: Any = None,
        propensity: Any = None,
    ) -> float:
        """The area under the Qini curve: 0 for a random order, and 1 for one that knows ``y``."""
        return self._score(X, y, sample_weight, treatment=treatment, propensity=propensity)

    @wraps(BaseTree.adjustments)
    def adjustments(self, X: Any, y: Any, sample_weight: Any = None, **row_data: Any) -> Table:
        self._check_rows(X, y, **row_data)
        outcome = Units.of(self.tree_.target.read(y, len(y), **row_data)).outcome
        plan = regression_plan(self._fit.plan)
        return adjusted_rows(plan, Training.read(plan, X, outcome, sample_weight, None))

    def _check_rows(
        self,
        X: Any,
        y: Any,
        treatment: Any = None,
        propensity: Any = None,
        groups: Any = None,
        **others: Any,
    ) -> None:
        super()._check_rows(X, y, **others)
        if any(map(is_dask, (X, y, treatment, propensity))):
            raise ValueError(
                "UpliftTree takes Dask collections only to predict. Compute the experiment's rows, "
                "or a sample of them."
            )
        if treatment is None:
            raise ValueError(
                "UpliftTree needs treatment=, which says for each row whether it was treated. "
                f"{_ROUTING} permutation_importance never does: give it "
                "scoring=lambda model, X, y: model.score(X, y, treatment=treatment)."
            )
        warn_if_reordered(X, treatment=treatment, propensity=propensity)


_complete(UpliftTree)
