"""The time of stability in default fits, and the share that it gives a split and its twin.

For each real set, the root's column is then copied, which should halve its share.
This writes bench/results/stability.json.
"""

import pandas as pd

from bench import datasets, results
from bench.timing import median_time
from prunus import TreeClassifier, TreeRegressor


def measure(name: str, frame: pd.DataFrame) -> dict:
    X, y = frame.drop(columns="target"), frame["target"]
    estimator = TreeRegressor if datasets.is_regression(y) else TreeClassifier
    model = estimator().fit(X, y)
    found = model.stability(X, y)
    twinned = X.assign(twin=X[found["feature"][0]])
    return {
        "set": name,
        "splits": found.n_rows,
        "fit": median_time(lambda: estimator().fit(X, y), warmed=True)["seconds"],
        "stability": median_time(lambda: model.stability(X, y), warmed=True)["seconds"],
        "share": found["share"][0],
        "twinned": estimator(max_depth=1).fit(twinned, y).stability(twinned, y)["share"][0],
    }


def report(saved: dict) -> None:
    results.print_heading("Stability", saved)
    table = [
        {
            "set": row["set"],
            "splits": f"{row['splits']:,}",
            "time": results.duration(row["stability"]),
            "in default fits": f"{row['stability'] / row['fit']:.1f}",
            "root's share": f"{row['share']:.2f}",
            "with a twin": f"{row['twinned']:.2f}",
        }
        for row in saved["rows"]
    ]
    results.print_table("100 resamples of every split of the default tree", table)


def main() -> None:
    options = results.command_line(__doc__).parse_args()
    path = options.show
    if not path:
        rows = [measure(name, frame) for name, frame in datasets.load_all(options.data)]
        path = results.save("stability", rows, {"other data": options.data}, options.output)
    report(results.load(path))


if __name__ == "__main__":
    main()
