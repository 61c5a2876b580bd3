"""How often a tree splits when there is nothing to find, and when there is something.

Targets are shuffled against the real columns, so every split is false. With no option this
writes bench/results/false_splits.json; with ``--lookahead 1``, false_splits_lookahead.json.
"""

import argparse
import re
from collections.abc import Callable, Iterator
from functools import partial

import numpy as np
import pandas as pd
from joblib import Parallel, delayed

from bench import datasets, protocol, results
from prunus import TreeClassifier, TreeRegressor

LEVEL = 0.01
TRIALS = 1_000
DEFAULT_FIT = "default fit"
# The most false splits allowed under each variation.
ALLOWED = {
    "as it is": 2 * LEVEL,
    "irrelevant columns": 2 * LEVEL,
    "ID columns": 2 * LEVEL,
    "survey weights": 2 * LEVEL,
    "rare classes": 2 * LEVEL,
    "2% positive": 2 * LEVEL,
    "two rows a leaf": 2 * LEVEL,
    DEFAULT_FIT: 0.05,
}
NOT_FOR = {TreeClassifier: ["two rows a leaf"], TreeRegressor: ["rare classes", "2% positive"]}


def forward(lookahead: int) -> dict:
    """Forward pruning alone, and no deeper than is needed to judge the root."""
    return {"pruning": None, "significance": LEVEL, "max_depth": 1 + lookahead}


def varied(frame: pd.DataFrame, variation: str, rng: np.random.Generator) -> tuple:
    """The columns, target and weights of up to 10,000 rows."""
    X, y = protocol.sample(frame)
    y = y.to_numpy() if datasets.is_regression(y) else pd.factorize(y)[0]
    rows, weights = np.arange(len(y)), None
    if variation == "irrelevant columns":
        X = protocol.with_irrelevant_columns(X, rng)
    elif variation == "ID columns":
        X = X.assign(row_number=rows, row_name=[f"id{row}" for row in rows])
    elif variation == "survey weights":
        # The census weights of adult are real; the other sets get ones of about that spread.
        weights = X["fnlwgt"].to_numpy() if "fnlwgt" in X else rng.lognormal(0, 0.6, len(y))
    elif variation == "rare classes":
        y[:10] = y.max() + np.repeat([1, 2, 3], [2, 3, 5])
    elif variation == "2% positive":
        y = (rows < 0.02 * len(y)).astype(int)
    return datasets.with_categories(X), y, weights


def false_rate(name: str, frame, variation: str, trials: int, lookahead: int) -> dict | None:
    estimator = TreeRegressor if datasets.is_regression(frame["target"]) else TreeClassifier
    if variation in NOT_FOR[estimator]:
        return None
    settings = forward(lookahead)
    if variation == DEFAULT_FIT:
        settings, trials = {}, max(trials // 5, 1)
    elif variation == "two rows a leaf":
        settings["min_samples_leaf"] = 2
    rng = np.random.default_rng(0)
    X, y, weights = varied(frame, variation, rng)
    model = estimator(n_jobs=1, lookahead=lookahead, **settings)
    splits = [model.fit(X, rng.permutation(y), weights).get_n_leaves() > 1 for _ in range(trials)]
    return {"set": name, "variation": variation, "trials": trials, "rate": np.mean(splits)}


def finds_weak_column(rng: np.random.Generator, lookahead: int) -> bool:
    """40% against 60% about one column's median, among 15 irrelevant columns, in 600 rows."""
    X = protocol.with_irrelevant_columns(pd.DataFrame({"signal": rng.normal(size=600)}), rng)
    y = rng.random(600) < np.where(X["signal"] > X["signal"].median(), 0.6, 0.4)
    model = TreeClassifier(lookahead=lookahead, **forward(lookahead)).fit(X, y)
    return "signal" in list(model.nodes()["feature"])


def keeps_weak_parent(rng: np.random.Generator, pruning: str | None) -> bool:
    """A noisy XOR of two flags, where the first split gains nothing and the second much."""
    X = rng.integers(2, size=(1_000, 2))
    y = X[:, 0] ^ X[:, 1] ^ (rng.random(len(X)) < 0.1)
    return TreeClassifier(pruning=pruning, lookahead=0).fit(X, y).get_n_leaves() == 4


def success_rate(check: str, trial: Callable, trials: int, at_least: float | None = None) -> dict:
    rng = np.random.default_rng(0)
    rate = np.mean([trial(rng) for _ in range(trials)])
    return {"check": check, "trials": trials, "rate": rate, "at_least": at_least}


def jobs(options: argparse.Namespace) -> Iterator:
    trials, lookahead = options.trials, options.lookahead
    for name, frame in datasets.load_all(options.data):
        for variation in ALLOWED:
            if re.search(options.only, f"{name}/{variation}"):
                yield delayed(false_rate)(name, frame, variation, trials, lookahead)
    power = partial(finds_weak_column, lookahead=lookahead)
    # The target for power is set for the greedy search.
    yield delayed(success_rate)("A weak column is found", power, trials, None if lookahead else 0.6)
    for pruning in (None, "significance"):
        check = f"A weak parent is kept, pruning={pruning!r}"
        yield delayed(success_rate)(check, partial(keeps_weak_parent, pruning=pruning), trials)


def print_report(rows: list[dict]) -> None:
    rates = [row for row in rows if "set" in row]
    by_set = {row["set"]: {"Set": row["set"]} | dict.fromkeys(ALLOWED, "") for row in rates}
    for row in rates:
        by_set[row["set"]][row["variation"]] = f"{row['rate']:.1%}"
    note = f"Share of fits that split, at the {LEVEL:.0%} level, on up to 10,000 rows of each set."
    results.print_table("Shuffled targets", list(by_set.values()), note)
    table = []
    for variation, allowed in ALLOWED.items():
        if same := [row for row in rates if row["variation"] == variation]:
            worst = max(same, key=lambda row: row["rate"])
            measure = f"False splits, {variation}, worst set ({worst['set']})"
            table.append(_line(measure, worst, f"at most {allowed:.0%}", worst["rate"] <= allowed))
    for row in rows:
        if goal := row.get("at_least"):
            table.append(_line(row["check"], row, f"at least {goal:.0%}", row["rate"] >= goal))
        elif "check" in row:
            table.append(_line(row["check"], row))
    results.print_table("Targets", table)


def _line(measure: str, row: dict, target: str = "", met: bool = False) -> dict:
    line = {"Measure": measure, "Trials": row["trials"], "Figure": f"{row['rate']:.1%}"}
    return line | {"Target": target, "Verdict": results.verdict(met) if target else ""}


def main() -> None:
    parser = results.command_line(__doc__)
    add = parser.add_argument
    add("--trials", type=int, default=TRIALS, help="the default fit gets a fifth as many")
    add("--lookahead", type=int, default=0)
    add("--only", default="", metavar="PATTERN", help="a regex on set/variation")
    add("--jobs", type=int, default=2, help="processes at a time (default 2)")
    options = parser.parse_args()
    path = options.show
    if path is None:
        reasons = {
            "few trials": options.trials < TRIALS,
            "only some cases": options.only,
            results.OTHER_DATA: options.data,
        }
        rows = Parallel(options.jobs, batch_size=1, verbose=1)(jobs(options))
        name = "false_splits" + "_lookahead" * bool(options.lookahead)
        path = results.save(name, [row for row in rows if row], reasons, options.output)
    saved = results.load(path)
    results.print_heading("False splits", saved)
    print_report(saved["rows"])


if __name__ == "__main__":
    main()
