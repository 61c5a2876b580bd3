"""How long each way of showing or shipping a tree takes, from 10 to 10,000 leaves.

This writes bench/results/exports.json.
"""

import io
from collections.abc import Callable
from pathlib import Path
from tempfile import TemporaryDirectory

import matplotlib as mpl
import numpy as np
import pandas as pd
from matplotlib import pyplot

import prunus
from bench import results
from bench.timing import median_time

LEAVES = (10, 1_000, 10_000)
ROWS = 100_000
LIMIT = 1.0  # Seconds, for every call that draws nothing.
DRAWING = ("plot", "plot_pruning", "report")


def noisy_table() -> tuple[pd.DataFrame, np.ndarray]:
    """Numbers, missing values, levels and dates, with enough noise to grow a tree of any size."""
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.normal(size=(ROWS, 6))).add_prefix("number ")
    y = np.where(X.sum(axis=1) + rng.normal(0, 3, ROWS) > 1, "yes", "no")
    X = X.mask(rng.random(X.shape) < 0.05)
    X["region"] = pd.Categorical(rng.choice([f"region {i}" for i in range(12)], ROWS))
    X["day"] = pd.Timestamp("2020-01-01") + pd.to_timedelta(rng.integers(0, 1000, ROWS), "D")
    return X, y


def rendered(ax) -> bytes:
    picture = io.BytesIO()
    ax.figure.savefig(picture, format="png")
    pyplot.close(ax.figure)
    return picture.getvalue()


def calls(model, X, y, folder: Path) -> dict[str, Callable]:
    """Each call gives its output, or the file that holds it."""
    saved, report, row = folder / "model.json", folder / "report.html", X.iloc[0]
    return {
        "print": lambda: str(model),
        "to_text": model.to_text,
        "nodes": model.nodes,
        "rules": model.rules,
        "gains": model.gains,
        "explain": lambda: model.explain(row),
        "validate": lambda: model.validate(X, y),
        "notebook": model._repr_html_,
        "to_sql": lambda: model.to_sql("data"),
        "save": lambda: model.save(saved) or saved,
        "load": lambda: prunus.load(saved) and saved,
        "plot": lambda: rendered(model.plot()),
        "plot_pruning": lambda: rendered(model.plot_pruning()),
        "report": lambda: model.report(report, X, y) or report,
    }


def size(output) -> int:
    if isinstance(output, Path):
        return output.stat().st_size
    return len(output if isinstance(output, bytes) else str(output))


def measure() -> list[dict]:
    X, y = noisy_table()
    plain = {"significance": None, "correction": False, "pruning": None, "min_samples_leaf": 1}
    rows = []
    for leaves in LEAVES:
        model = prunus.TreeClassifier(**plain, max_leaf_nodes=leaves).fit(X, y)
        with TemporaryDirectory() as folder:
            for name, call in calls(model, X, y, Path(folder)).items():
                facts = {"call": name, "leaves": model.get_n_leaves(), "bytes": size(call())}
                rows.append(facts | median_time(call))
    return rows


def report(saved: dict) -> None:
    results.print_heading("Showing and shipping", saved)
    table = []
    for name in dict.fromkeys(row["call"] for row in saved["rows"]):
        runs = [row for row in saved["rows"] if row["call"] == name]
        *_, middle, largest = runs
        table.append(
            {"call": name}
            | {f"{run['leaves']:,} leaves": results.duration(run["seconds"]) for run in runs}
            | {
                "time grew": f"{largest['seconds'] / middle['seconds']:.1f}×",
                "output grew": f"{largest['bytes'] / middle['bytes']:.1f}×",
                "under 1 s": "" if name in DRAWING else results.verdict(largest["seconds"] < LIMIT),
            }
        )
    note = f"Growth is between the last two sizes. validate and report read {ROWS:,} rows."
    results.print_table("Time of each call", table, note)


def main() -> None:
    parser = results.command_line(__doc__)
    options = parser.parse_args()
    if options.data:
        parser.error("this benchmark makes its own data")
    mpl.use("agg")
    report(results.load(options.show or results.save("exports", measure(), {}, options.output)))


if __name__ == "__main__":
    main()
