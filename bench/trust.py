"""Ranking on rare events, and how often a leaf's 95% interval holds its value among new rows.

The peer is a scikit-learn tree tuned by cross-validation on the same rows: for the AUC on rare
events, and otherwise for the Brier score or squared error. Its intervals are Wilson's or Student's.
"""

import numpy as np
import pandas as pd
from scipy import stats
from sklearn.base import clone
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import GridSearchCV
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

from bench import datasets, results
from bench.accuracy.tuned_sklearn import best_settings
from prunus import TreeClassifier, TreeRegressor

RATE = 0.03
MOST_ROWS = 20_000
GRID = {"min_samples_leaf": [5, 20, 50, 150], "max_leaf_nodes": [4, 8, 16, 32]}
# Training rows, and how many samples of that size are drawn.
SIZES = {300: 20, 1000: 10, 10_000: 2}
FEWEST_NEW_ROWS = 50


def coded(X: pd.DataFrame) -> np.ndarray:
    text = datasets.text_columns(X)
    return X.assign(**{name: pd.factorize(X[name], sort=True)[0] for name in text}).to_numpy(float)


def ranking(X: pd.DataFrame, y: np.ndarray, seed: int) -> dict:
    """Train on half of the rows with the events thinned, and test on the other half."""
    train, test = np.array_split(np.random.default_rng(seed).permutation(len(y))[:MOST_ROWS], 2)
    others = train[~y[train]]
    train = np.concatenate([others, train[y[train]][: int(RATE * len(others))]])
    ours, numbers = TreeClassifier().fit(X.iloc[train], y[train]), coded(X)
    tree = DecisionTreeClassifier(criterion="entropy", random_state=0)
    peer = GridSearchCV(tree, GRID, scoring="roc_auc").fit(numbers[train], y[train])
    return {
        "prunus AUC": roc_auc_score(y[test], ours.predict_proba(X.iloc[test])[:, 1]),
        "scikit-learn AUC": roc_auc_score(y[test], peer.predict_proba(numbers[test])[:, 1]),
        "prunus leaves": ours.get_n_leaves(),
        "scikit-learn leaves": peer.best_estimator_.get_n_leaves(),
    }


def our_coverage(X: pd.DataFrame, y: np.ndarray, train: np.ndarray, test: np.ndarray) -> list:
    model = (TreeRegressor if datasets.is_regression(y) else TreeClassifier)()
    rules = model.fit(X.iloc[train], y[train]).rules()
    new = model.validate(X.iloc[test], y[test])
    holds = (rules["low"] <= new["observed"]) & (new["observed"] <= rules["high"])
    return [*holds[new["rows"] >= FEWEST_NEW_ROWS]]


def peer_coverage(X: np.ndarray, y: np.ndarray, train: np.ndarray, test: np.ndarray) -> list:
    is_number = datasets.is_regression(y)
    tree = (DecisionTreeRegressor if is_number else DecisionTreeClassifier)(random_state=0)
    tree = clone(tree).set_params(**best_settings(tree, X[train], y[train])[-1])
    leaves, holds = tree.fit(X[train], y[train]).apply(X), []
    for leaf in np.flatnonzero(np.bincount(leaves[test]) >= FEWEST_NEW_ROWS):
        old, new = y[train][leaves[train] == leaf], y[test][leaves[test] == leaf]
        if is_number and len(old) == 1:
            low = high = old[0]
        elif is_number:
            low, high = stats.t.interval(0.95, len(old) - 1, old.mean(), stats.sem(old))
        else:
            label = np.bincount(old).argmax()
            test_of_old, new = stats.binomtest((old == label).sum(), len(old)), new == label
            low, high = test_of_old.proportion_ci(method="wilson")
        holds.append(low <= new.mean() <= high)
    return holds


def measure(name: str, frame: pd.DataFrame, repeats: int) -> list[dict]:
    frame = frame.sample(min(len(frame), 3 * MOST_ROWS), random_state=0)
    X, y = frame.drop(columns="target"), frame["target"].to_numpy()
    y = y if datasets.is_regression(y) else pd.factorize(y)[0]
    rows = []
    if y.dtype.kind == "i" and y.max() == 1 and len(y) > 4000:
        scores = [ranking(X, y == np.bincount(y).argmin(), seed) for seed in range(repeats)]
        rows.append({"set": name} | pd.DataFrame(scores).mean().to_dict())
    for size, draws in SIZES.items():
        if len(y) >= 2 * size + 2000:
            orders = (np.random.default_rng(seed).permutation(len(y)) for seed in range(draws))
            parts, numbers = [np.split(order, [size]) for order in orders], coded(X)
            ours = [held for part in parts for held in our_coverage(X, y, *part)]
            peer = [held for part in parts for held in peer_coverage(numbers, y, *part)]
            shares = {"prunus": np.mean(ours), "scikit-learn": np.mean(peer)}
            rows.append({"set": name, "rows": size} | shares)
    return rows


def print_report(rows: list[dict]) -> None:
    ranked = pd.DataFrame([row for row in rows if "rows" not in row]).set_index("set")
    ranked.loc["mean"] = ranked.mean()
    digits = {name: 3 if "AUC" in name else 1 for name in ranked}
    table = ranked.round(digits).reset_index().to_dict("records")
    results.print_table("Rare events", table, f"Events thinned to {RATE:.0%} of the training rows.")
    table = []
    for size, sets in pd.DataFrame([row for row in rows if "rows" in row]).groupby("rows"):
        table.append({"Training rows": f"{size:,}", "Sets": len(sets)})
        for name in ("prunus", "scikit-learn"):
            shares = sets[name]
            table[-1][name] = f"{shares.mean():.1%} ({shares.min():.0%} to {shares.max():.0%})"
    note = f"Mean and range over the sets, of leaves with {FEWEST_NEW_ROWS} new rows or more."
    results.print_table("Coverage of 95% intervals", table, note)


def main() -> None:
    parser = results.command_line(__doc__)
    parser.add_argument("--repeats", type=int, default=4, help="samples of each rare-event set")
    options = parser.parse_args()
    path = options.show
    if path is None:
        sets = datasets.load_all(options.data)
        rows = [row for name, frame in sets for row in measure(name, frame, options.repeats)]
        reasons = {results.OTHER_DATA: options.data, "few repeats": options.repeats < 4}
        path = results.save("trust", rows, reasons, options.output)
    saved = results.load(path)
    results.print_heading("Rare events and intervals", saved)
    print_report(saved["rows"])


if __name__ == "__main__":
    main()
