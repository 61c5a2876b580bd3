"""The time of a survival tree beside scikit-survival's of as many leaves, and its growth with rows.

The rows are simulated, with ten columns of numbers and times that are all different or whole days.
This writes bench/results/survival.json.
"""

import tracemalloc
from functools import partial

import numpy as np
from sksurv import tree
from sksurv.util import Surv

from bench import results
from bench.timing import in_turns, median_time, one_turn, timed
from prunus import SurvivalTree

PEER_ROWS, SIZES = 10_000, (10_000, 100_000, 1_000_000)


def cohort(n_rows: int, in_days: bool = False) -> tuple[np.ndarray, np.ndarray]:
    rng = np.random.default_rng(0)
    X = rng.normal(size=(n_rows, 10))
    hazard = np.exp(0.7 * (X[:, 0] > 0) + 0.4 * X[:, 1] + 0.5 * (X[:, 2] > 1))
    life, end = 1000 * rng.weibull(1.5, n_rows) / hazard ** (2 / 3), rng.uniform(0, 2000, n_rows)
    time = np.minimum(life, end)
    return X, Surv.from_arrays(life <= end, np.ceil(time) if in_days else time)


def beside_peer(in_days: bool) -> dict:
    X, y = cohort(PEER_ROWS, in_days)
    model = SurvivalTree(n_jobs=1).fit(X, y)
    row = {"times": "whole days" if in_days else "all different", "leaves": model.get_n_leaves()}
    row["fit"] = median_time(partial(model.fit, X, y))["seconds"]
    peer = tree.SurvivalTree(max_leaf_nodes=row["leaves"])
    return row | {"peer": timed(partial(peer.fit, X, y))[0]}


def growth() -> list[dict]:
    rows, calls = [], []
    for n_rows in SIZES:
        X, y = cohort(n_rows)
        tracemalloc.start()
        model = SurvivalTree(n_jobs=1).fit(X, y)
        rows.append({"rows": n_rows, "memory": tracemalloc.get_traced_memory()[1]})
        tracemalloc.stop()
        calls += [partial(model.fit, X, y), partial(model.score, X, y)]
    times = in_turns([partial(one_turn, call) for call in calls])
    return [row | {"fit": times[2 * i], "score": times[2 * i + 1]} for i, row in enumerate(rows)]


def report(saved: dict) -> None:
    results.print_heading("Survival trees", saved)
    table = [
        {"times": row["times"], "leaves": str(row["leaves"]), "fit": results.duration(row["fit"])}
        | {"scikit-survival, in fits": results.figure(row["peer"] / row["fit"])}
        for row in saved["rows"]
        if "peer" in row
    ]
    results.print_table(f"The default fit of {PEER_ROWS:,} rows, on one thread", table)
    table = [
        {"rows": f"{row['rows']:,}", "peak memory": f"{row['memory'] / 1e6:.1f} MB"}
        | {name: results.duration(row[name]) for name in ("fit", "score")}
        for row in saved["rows"]
        if "rows" in row
    ]
    results.print_table("Growth with the rows", table, "Memory is what tracemalloc sees.")


def main() -> None:
    options = results.command_line(__doc__).parse_args()
    path = options.show
    if not path:
        rows = [beside_peer(False), beside_peer(True), *growth()]
        path = results.save("survival", rows, {}, options.output)
    report(results.load(path))


if __name__ == "__main__":
    main()
