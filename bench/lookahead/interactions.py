"""Targets that depend on two columns together and on neither alone."""

from collections.abc import Iterator
from itertools import product

import numpy as np
import pandas as pd

from bench.results import print_table, verdict
from prunus import TreeClassifier, TreeRegressor

KINDS = ("continuous XOR", "categorical XOR", "regression")
ROWS, IRRELEVANT, SEEDS = 5_000, 20, 10


def draw(kind: str, rng: np.random.Generator) -> tuple[pd.DataFrame, np.ndarray, np.ndarray]:
    """The columns, the true target, and the target with noise."""
    if kind == "categorical XOR":
        values = rng.integers(6, size=(ROWS, 2 + IRRELEVANT))
        X, flags = pd.DataFrame(np.array(list("abcdef"))[values], dtype="category"), values % 2 == 1
    else:
        values = rng.standard_normal((ROWS, 2 + IRRELEVANT))
        X, flags = pd.DataFrame(values), values > 0
    truth = flags[:, 7] ^ flags[:, 15]
    if kind == "regression":
        return X.add_prefix("x"), truth.astype(float), rng.normal(truth, 0.3)
    return X.add_prefix("x"), truth, truth ^ (rng.random(ROWS) < 0.1)


def run(_: object) -> Iterator[dict]:
    for kind, pruning, lookahead in product(KINDS, (None, "auto"), (0, 1)):
        estimator = TreeRegressor if kind == "regression" else TreeClassifier
        scores, leaves = [], []
        for rng in map(np.random.default_rng, range(SEEDS)):
            (X, _, y), (X_new, truth, _) = draw(kind, rng), draw(kind, rng)
            model = estimator(pruning=pruning, lookahead=lookahead, n_jobs=1).fit(X, y)
            scores.append(float(model.score(X_new, truth)))
            leaves.append(int(model.get_n_leaves()))
        case = {"kind": kind, "pruning": pruning, "lookahead": lookahead}
        yield case | {"scores": np.round(scores, 4).tolist(), "leaves": leaves}


def report(rows: list[dict]) -> None:
    table = [
        {
            "Target": row["kind"],
            "pruning": row["pruning"],
            "lookahead": row["lookahead"],
            "Mean score": f"{np.mean(row['scores']):.3f}",
            "Worst score": f"{min(row['scores']):.3f}",
            "Mean leaves": f"{np.mean(row['leaves']):.1f}",
            "Most leaves": max(row["leaves"]),
            "Verdict": verdict(min(row["scores"]) >= 0.97 and max(row["leaves"]) <= 6)
            if row["lookahead"]
            else "",
        }
        for row in rows
    ]
    note = (
        f"{ROWS:,} noisy rows, {IRRELEVANT} irrelevant columns, {SEEDS} seeds. Accuracy or R² "
        "against the truth on new rows. The target: 0.97 with at most 6 leaves, for every seed."
    )
    print_table("Interactions", table, note)
