"""The time of a median tree beside scikit-learn's of as many leaves, and the time of a refit.

It uses the real sets of 4,000 rows or more. scikit-learn gets an array that was coded beforehand.
This writes bench/results/quantiles.json.
"""

from functools import partial

import numpy as np
import pandas as pd
from sklearn.tree import DecisionTreeRegressor

from bench import datasets, results
from bench.timing import in_turns, one_turn
from prunus import TreeClassifier, TreeRegressor

FEWEST_ROWS = 4000


def measure(name: str, frame: pd.DataFrame) -> dict:
    X, y = frame.drop(columns="target"), frame["target"]
    estimator = TreeRegressor if datasets.is_regression(y) else TreeClassifier
    model = estimator(n_jobs=1).fit(X, y)
    calls = {"fit": partial(estimator(n_jobs=1).fit, X, y), "refit": partial(model.refit, X, y)}
    if estimator is TreeRegressor:
        median = TreeRegressor(criterion="absolute_error", n_jobs=1).fit(X, y)
        codes = {column: pd.factorize(X[column])[0] for column in datasets.text_columns(X)}
        peer = DecisionTreeRegressor(
            criterion="absolute_error", max_leaf_nodes=median.get_n_leaves(), min_samples_leaf=5
        )
        calls["median"] = partial(median.fit, X, y)
        calls["scikit-learn"] = partial(peer.fit, X.assign(**codes).to_numpy(np.float32), y)
    for call in calls.values():
        call()
    times = in_turns([partial(one_turn, call) for call in calls.values()])
    return {"set": name, "rows": len(X)} | dict(zip(calls, times, strict=True))


def report(saved: dict) -> None:
    results.print_heading("Medians and refits", saved)
    rows = pd.DataFrame(saved["rows"]).set_index("set")
    ratios = pd.DataFrame(
        {
            "scikit-learn over median": rows["scikit-learn"] / rows["median"],
            "median over default": rows["median"] / rows["fit"],
            "refit over fit": rows["refit"] / rows["fit"],
        }
    )
    ratios.loc["geometric mean"] = np.exp(np.log(ratios).mean())
    table = ratios.map(results.figure, na_action="ignore").fillna("").reset_index()
    results.print_table("Ratios of times, on one thread", table.to_dict("records"))


def main() -> None:
    options = results.command_line(__doc__).parse_args()
    path = options.show
    if not path:
        sets = datasets.load_all(options.data)
        rows = [measure(name, frame) for name, frame in sets if len(frame) >= FEWEST_ROWS]
        path = results.save("quantiles", rows, {"other data": options.data}, options.output)
    report(results.load(path))


if __name__ == "__main__":
    main()
