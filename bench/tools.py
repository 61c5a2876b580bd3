"""SHAP values beside the shap package, and fits on sparse matrices beside scikit-learn.

This writes bench/results/tools.json. Everything runs on one thread.
"""

import resource
import sys
from functools import partial

import numpy as np
from scipy import sparse
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

from bench import results
from bench.timing import median_time, timed
from bench.worker import Worker, prepare_workers
from prunus import TreeClassifier, TreeRegressor

PLAIN = {"significance": None, "correction": False, "pruning": None, "smoothing": 0}
# Classes (0 for a number), depth, and rows to explain.
EXPLAINED = ((0, 3, 20_000), (2, 6, 20_000), (0, 12, 2_000), (2, 20, 2_000), (26, 10, 2_000))
ROWS, COLUMNS, DENSITY = 100_000, 20_000, 0.001
VALUES = ("fractions", "ones", "word counts")
LIMITS = (
    ("gini", "max_depth", 10),
    ("gini", "max_leaf_nodes", 50),
    ("squared_error", "max_depth", 20),
)


def as_shap_model(tree) -> dict:
    """The very same tree, in the form in which shap takes any."""
    nodes = tree.nodes
    left = np.where(nodes.is_leaf, -1, np.arange(len(nodes)) + 1)
    arrays = {
        "children_left": left,
        "children_right": nodes.right,
        "children_default": np.where(nodes.missing_left, left, nodes.right),
        "features": nodes.feature,
        "thresholds": nodes.cut,
        "values": tree.estimate,
        "node_sample_weight": nodes.weight,
    }
    return {"trees": [{name: array.copy() for name, array in arrays.items()}]}


def measure_shap() -> list[dict]:
    import shap  # here, so that it adds nothing to the memory of the workers

    rng = np.random.default_rng(0)
    X = rng.normal(size=(20_000, 20))
    score = X[:, :8].sum(axis=1) + X[:, 0] * X[:, 1] + rng.normal(size=len(X))
    rows = []
    for n_classes, depth, n_rows in EXPLAINED:
        y = score.argsort().argsort() * n_classes // len(X) if n_classes else score
        estimator = TreeClassifier if n_classes else TreeRegressor
        model = estimator(**PLAIN, max_depth=depth, min_samples_leaf=20).fit(X, y)
        ours = partial(model.shap_values, X[:n_rows])
        explainer = shap.TreeExplainer(as_shap_model(model.tree_))
        theirs = partial(explainer.shap_values, X[:n_rows], check_additivity=False)
        rows.append(
            {
                "section": "shap",
                "classes": n_classes,
                "leaves": model.get_n_leaves(),
                "rows": n_rows,
            }
            | {"difference": float(np.abs(ours() - theirs()).max())}
            | {"seconds": median_time(ours)["seconds"], "peer": median_time(theirs)["seconds"]}
        )
    return rows


def sparse_table(values: str) -> tuple[sparse.csr_array, np.ndarray]:
    """Word counts fill a few columns and leave most nearly empty; the others are spread evenly."""
    rng, count = np.random.default_rng(0), int(ROWS * COLUMNS * DENSITY)
    places = rng.random(count)
    columns = COLUMNS**places - 1 if values == "word counts" else COLUMNS * places
    stored = rng.random(count) if values == "fractions" else np.ones(count)
    where = rng.integers(ROWS, size=count, dtype=np.int32), columns.astype(np.int32)
    X = sparse.csr_array((stored, where), (ROWS, COLUMNS), dtype=np.float32)
    X = X.minimum(1) if values == "ones" else X
    return X, X[:, :300] @ rng.normal(0, 3, 300) + rng.normal(size=ROWS)


class DefaultFit:
    """Lives in a process of its own, whose peak memory is then that of this fit."""

    def run(self, values: str) -> dict:
        X, score = sparse_table(values)
        seconds, model = timed(partial(TreeClassifier().fit, X, score > 0))
        peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
        unit = 1 if sys.platform == "darwin" else 1024
        return {"leaves": model.get_n_leaves(), "seconds": seconds, "bytes": peak * unit}


def measure_sparse(values: str) -> list[dict]:
    results.progress(f"Sparse {values}")
    X, score = sparse_table(values)
    rows = []
    for criterion, limit, size in LIMITS:
        shared = {"criterion": criterion, limit: size, "min_samples_leaf": 5}
        ours, theirs, y = TreeRegressor, DecisionTreeRegressor, score
        if criterion == "gini":
            ours, theirs, y = TreeClassifier, DecisionTreeClassifier, score > 0
        model = ours(**PLAIN, **shared).fit(X, y)
        rows.append(
            {"fit": f"plain, {criterion}, {limit}={size}", "leaves": model.get_n_leaves()}
            | {"seconds": median_time(partial(model.fit, X, y))["seconds"]}
            | {"peer": median_time(partial(theirs(**shared).fit, X, y))["seconds"]}
        )
    with Worker(DefaultFit) as worker:
        rows.append({"fit": "default"} | worker.call("run", values))
    return [{"section": "sparse", "values": values} | row for row in rows]


def measure() -> list[dict]:
    prepare_workers()
    return measure_shap() + [row for values in VALUES for row in measure_sparse(values)]


def compared(row: dict, peer: str) -> dict:
    times = {"leaves": f"{row['leaves']:,}", "prunus": results.duration(row["seconds"])}
    if "peer" not in row:
        return times
    return times | {
        peer: results.duration(row["peer"]),
        "faster": f"{row['peer'] / row['seconds']:.1f}×",
    }


def report(saved: dict) -> None:
    results.print_heading("SHAP values and sparse input", saved)
    table = [
        {"target": f"{row['classes']} classes" if row["classes"] else "number"}
        | {"rows": f"{row['rows']:,}", **compared(row, "shap")}
        | {"largest difference": f"{row['difference']:.0e}"}
        for row in saved["rows"]
        if row["section"] == "shap"
    ]
    results.print_table("SHAP values", table, "Both explain the same tree, on 20 columns.")
    table = [
        {"values": row["values"], "fit": row["fit"], **compared(row, "scikit-learn")}
        | {"memory": f"{row['bytes'] / 1e6:,.0f} MB" if "bytes" in row else ""}
        for row in saved["rows"]
        if row["section"] == "sparse"
    ]
    note = (
        f"{ROWS:,} rows and {COLUMNS:,} columns, {DENSITY:.1%} filled, as CSR. The default fit "
        "has no limits. Memory is the peak of its whole process."
    )
    results.print_table("Sparse fits", table, note)


def main() -> None:
    parser = results.command_line(__doc__)
    options = parser.parse_args()
    if options.data:
        parser.error("this benchmark makes its own data")
    path = options.show or results.save("tools", measure(), {}, options.output)
    report(results.load(path))


if __name__ == "__main__":
    main()
