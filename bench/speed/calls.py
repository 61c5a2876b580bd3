"""How the time of each call grows with ten times the rows, or ten times the leaves."""

from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from scipy import sparse

from bench.speed.cells import Cell
from bench.speed.learners import PLAIN
from bench.speed.tables import Synthetic
from bench.timing import median_time
from bench.worker import Worker

SIZES = {"rows": (5_000, 50_000), "leaves": (300, 3_000)}
TABLE = partial(Synthetic, columns=10, kind="text", levels=30, missing=0.02)


def _classifier(**settings):
    import prunus

    return prunus.TreeClassifier(n_jobs=1, **settings)


def _fit(rows: int, _: Path, **settings) -> Callable:
    problem = TABLE(rows).build()
    return partial(_classifier(**settings).fit, problem.X, problem.y)


def _deviance_fit(rows: int, _: Path, criterion: str) -> Callable:
    import prunus

    problem = TABLE(rows, classes=0, counts=True, weights="fractional").build()
    y = problem.y
    if criterion != "poisson":  # Each claim has a cost, and under gamma each row has a claim.
        y = (y + (criterion == "gamma")) * np.random.default_rng(0).gamma(2, 500, rows)
    model = prunus.TreeRegressor(criterion=criterion, n_jobs=1)
    return partial(model.fit, problem.X, y, problem.weights)


def _sparse_fit(rows: int, _: Path) -> Callable:
    problem = Synthetic(rows, 100, kind="mostly-zero").build()
    return partial(_classifier().fit, sparse.csr_array(problem.X), problem.y)


def _on_rows(rows: int, _: Path, method: str, with_target: bool = False) -> Callable:
    """The tree has the same size however many rows there are."""
    problem = TABLE(rows).build()
    X, y = problem.X, pd.Series(problem.y)
    model = _classifier(pruning=None, max_leaf_nodes=16, optimize=False).fit(X, y)
    return partial(getattr(model, method), *((X, y) if with_target else (X,)))


def _number_fit(rows: int, _: Path, **settings) -> Callable:
    import prunus

    problem = TABLE(rows, classes=0).build()
    return partial(prunus.TreeRegressor(n_jobs=1, **settings).fit, problem.X, np.exp(problem.y))


def _dated_fit(rows: int, _: Path) -> Callable:
    problem, seconds = TABLE(rows).build(), np.random.default_rng(0).integers(10**8, size=rows)
    X = problem.X.assign(at=pd.to_datetime(seconds, unit="s", utc=True).tz_convert("Europe/Paris"))
    return partial(_classifier().fit, X, problem.y)


def _copied_fit(rows: int, _: Path) -> Callable:
    problem, copies = TABLE(rows // 3).build(), np.arange(rows // 3).repeat(3)
    return partial(_classifier().fit, problem.X.iloc[copies], np.asarray(problem.y)[copies])


def _many_classes(rows: int, _: Path) -> Callable:
    problem = TABLE(rows, classes=100).build()
    return partial(_classifier().fit, problem.X, problem.y)


def _growth(rows: int, _: Path) -> Callable:
    problem = TABLE(rows).build()
    top = _classifier(max_depth=2).fit(problem.X, problem.y).set_params(max_depth=None)
    return partial(top.grow, 0, problem.X, problem.y)


def _diagnosis(rows: int, _: Path) -> Callable:
    import prunus

    problem = TABLE(rows).build()
    return partial(prunus.diagnose, _classifier().fit(problem.X, problem.y), problem.X, problem.y)


def _sum(rows: int, _: Path, method: str) -> Callable:
    import prunus

    problem = TABLE(rows).build()
    model = prunus.TreeSumClassifier(max_terms=12, n_jobs=1).fit(problem.X, problem.y)
    return partial(getattr(model, method), problem.X, *[problem.y] * (method == "fit"))


def _moved_cut(rows: int, _: Path) -> Callable:
    problem = TABLE(rows).build()
    model = _classifier(pruning=None, max_leaf_nodes=16, optimize=False).fit(problem.X, problem.y)
    return partial(model.split, 0, "x1", problem.X, problem.y, keep=True)


def _cohort(rows: int) -> tuple[pd.DataFrame, pd.DataFrame, dict]:
    problem, rng = TABLE(rows).build(), np.random.default_rng(0)
    life, end = rng.exponential(1 + 2 * np.asarray(problem.y)), rng.uniform(0, 6, rows)
    y = pd.DataFrame({"event": life < end, "time": np.minimum(life, end)})
    return problem.X, y, {"treatment": rng.random(rows) < 0.5}


def _survival(rows: int, _: Path, method: str) -> Callable:
    import prunus

    X, y, _ = _cohort(rows)
    model = prunus.SurvivalTree(max_depth=3, n_jobs=1).fit(X, y)
    return {
        "hazard_ratios": partial(model.hazard_ratios, X, y),
        "predict_survival, given": partial(model.predict_survival, X, [1], given=y["time"] / 4),
        "predict_survival_function": partial(model.predict_survival_function, X),
    }[method]


def _horizon(rows: int, _: Path, method: str) -> Callable:
    import prunus

    X, y, arms = _cohort(rows)
    model = prunus.UpliftTree(horizon=2, n_jobs=1).fit(X, y, **arms)
    return partial(getattr(model, method), X, y, **arms)


def _on_tree(leaves: int, folder: Path, method: str) -> Callable:
    problem = TABLE(50_000).build()
    model = _classifier(**PLAIN, max_leaf_nodes=leaves).fit(problem.X, problem.y)
    return partial(getattr(model, method), *[folder / "tree.onnx"] * (method == "to_onnx"))


CALLS: dict[str, tuple[str, Callable[[int, Path], Callable]]] = {
    "fit": ("rows", _fit),
    "fit, 16 optimized leaves": ("rows", partial(_fit, max_leaf_nodes=16, optimize=True)),
    "fit, monotonic_cst": ("rows", partial(_fit, monotonic_cst={"x1": 1, "x3": -1})),
    "fit, class_weight": ("rows", partial(_fit, class_weight={0: 1, 1: 3})),
    "fit, min_weight_fraction_leaf": ("rows", partial(_fit, min_weight_fraction_leaf=0.01)),
    "fit, sparse": ("rows", _sparse_fit),
    "fit, date parts": ("rows", _dated_fit),
    "fit, copied rows": ("rows", _copied_fit),
    "fit, 100 classes": ("rows", _many_classes),
    "fit, median": ("rows", partial(_number_fit, criterion="absolute_error")),
    "fit, 90th percentile": ("rows", partial(_number_fit, criterion="quantile", quantile=0.9)),
    "grow": ("rows", _growth),
    **{
        f"fit, {criterion}": ("rows", partial(_deviance_fit, criterion=criterion))
        for criterion in ("poisson", "gamma", "tweedie")
    },
    **{
        method: ("rows", partial(_on_rows, method=method, with_target=True))
        for method in ("validate", "gains", "stability", "refit")
    },
    "diagnose": ("rows", _diagnosis),
    "validate, no labels": ("rows", partial(_on_rows, method="validate")),
    "split, keep": ("rows", _moved_cut),
    **{
        f"sum, {method}": ("rows", partial(_sum, method=method))
        for method in ("fit", "predict", "contributions")
    },
    **{
        method: ("rows", partial(_survival, method=method))
        for method in ("hazard_ratios", "predict_survival, given", "predict_survival_function")
    },
    **{
        f"uplift at a horizon, {method}": ("rows", partial(_horizon, method=method))
        for method in ("fit", "gains")
    },
    **{
        method: ("rows", partial(_on_rows, method=method))
        for method in ("shap_values", "decision_path", "predict_log_proba", "onnx_inputs")
    },
    **{
        method: ("leaves", partial(_on_tree, method=method))
        for method in ("rules", "nodes", "to_text", "to_onnx")
    },
}
CELLS = tuple(Cell(name, TABLE(0), quick=name == "validate") for name in CALLS)


class Call:
    def __init__(self, name: str, folder: Path) -> None:
        self.unit, self.prepare, self.folder = *CALLS[name], folder

    def measure(self) -> dict:
        small, large = (median_time(self.prepare(size, self.folder)) for size in SIZES[self.unit])
        return {"unit": self.unit, "small": small["seconds"], "large": large["seconds"]}


def call(cell: Cell, wanted: set[str], folder: Path) -> Iterator[dict]:
    if "prunus" in wanted:
        with Worker(Call, cell.name, folder) as worker:
            yield {"learner": "prunus", "status": "ok"} | worker.call("measure")
