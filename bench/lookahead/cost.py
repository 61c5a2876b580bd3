"""The time of a lookahead fit beside the greedy fit, on long and wide tables."""

from collections.abc import Iterator
from functools import partial

from bench.results import duration, figure, print_table, verdict
from bench.speed.learners import PLAIN
from bench.speed.tables import Synthetic
from bench.timing import median_time
from prunus import TreeClassifier, TreeRegressor

SETTINGS = {
    "plain, depth 8": PLAIN | {"max_depth": 8, "min_samples_leaf": 20},
    "forward pruning": {"pruning": None},
    "default": {},
}
LONG = [(Synthetic(100_000, 20, classes), fit) for classes in (2, 0) for fit in SETTINGS]
WIDE = [(Synthetic(5_000, columns), "forward pruning") for columns in (20, 200, 2_000)]
MOST_TIMES_GREEDY = 20


def run(_: object) -> Iterator[dict]:
    for table, fit in LONG + WIDE:
        problem = table.build()
        estimator = TreeClassifier if table.classes else TreeRegressor
        row = {"rows": table.rows, "columns": table.columns, "classes": table.classes, "fit": fit}
        for name, lookahead in [("greedy", 0), ("lookahead", 1)]:
            model = estimator(lookahead=lookahead, n_jobs=1, **SETTINGS[fit])
            row[name] = median_time(partial(model.fit, problem.X, problem.y))["seconds"]
            row[f"{name}_leaves"] = int(model.get_n_leaves())
        yield row


def report(rows: list[dict]) -> None:
    table = []
    for row in rows:
        ratio = row["lookahead"] / row["greedy"]
        shape = f"{row['rows']:,} × {row['columns']:,}{'' if row['classes'] else ', regression'}"
        line = {"Table": shape, "Fit": row["fit"]}
        for name in ("greedy", "lookahead"):
            line[name] = f"{duration(row[name])} ({row[f'{name}_leaves']} leaves)"
        met = verdict(ratio <= MOST_TIMES_GREEDY) if row["rows"] == 100_000 else ""
        table.append(line | {"× greedy": figure(ratio), "Verdict": met})
    note = f"One thread. The target: at most {MOST_TIMES_GREEDY} times greedy on 100,000 × 20."
    print_table("Cost", table, note)
