"""The accuracy results as Markdown tables and a chart."""

import pandas as pd
from matplotlib.figure import Figure

from bench.accuracy.methods import DEFAULT
from bench.datasets import UNSEEN
from bench.results import figure, geomean, print_table, verdict

OVERALL = ("clean", "labels", "irrelevant")
SCORES = {"classification": "Accuracy", "regression": "R²"}
# These hold for 10,000 rows of the sets below, seven of which no data package carries.
TARGETS = (
    ("classification", "score", "at least", 0.806),
    ("classification", "brier", "at most", 0.285),
    ("classification", "leaves", "at most", 21.6),
    ("regression", "score", "at least", 0.670),
    ("regression", "leaves", "at most", 41.3),
)
TARGET_SETS = frozenset(
    """adult ames concrete credit diamonds house_votes hpc lending_club letter ozone pima sonar
    soybean spam vehicle wine_white yeast""".split()  # noqa: SIM905
)


def finished(rows: list[dict]) -> pd.DataFrame:
    columns = ["set", "task", "condition", "method", "score", "brier", "leaves"]
    return pd.DataFrame([row for row in rows if row["status"] == "ok"], columns=columns)


def summary(runs: pd.DataFrame) -> pd.DataFrame:
    """By method: mean score and Brier score, and the geometric mean of the leaves."""
    return runs.groupby("method", sort=False).agg(
        score=("score", "mean"),
        brier=("brier", "mean"),
        leaves=("leaves", geomean),
        runs=("score", "size"),
    )


def print_report(rows: list[dict]) -> None:
    runs = finished(rows)
    for (seen, task), part in runs.groupby([~runs["set"].isin(list(UNSEEN)), "task"]):
        title = (
            f"{task.capitalize()}, sets that {'chose' if seen else 'did not choose'} the defaults"
        )
        print_table(
            f"{title}: {', '.join(part['set'].unique())}",
            _overall(part[part["condition"].isin(OVERALL)], SCORES[task]),
            f"Means over the sets and the conditions {', '.join(OVERALL)}; leaves as a geometric "
            "mean. Where a method lacks runs, compare it with the default on the same runs.",
        )
        note = f"{SCORES[task]}, {'Brier score, ' * (task == 'classification')}leaves."
        print_table(f"{title}, by condition", _by_condition(part), note)
    print_table("Unfinished runs", _unfinished(rows))


def print_targets(rows: list[dict]) -> None:
    runs = finished(rows)
    overall = runs[runs["condition"].isin(OVERALL)]
    ours = overall[(overall["method"] == DEFAULT) & overall["set"].isin(TARGET_SETS)]
    if len(ours) == len(TARGET_SETS) * len(OVERALL):
        print_table(
            "Targets for the default", _targets(ours), "Over the 17 sets other than flights."
        )


def _cells(line: pd.Series, score: str = "score") -> dict[str, str]:
    brier = {} if pd.isna(line["brier"]) else {"Brier": f"{line['brier']:.3f}"}
    return {score: f"{line['score']:.3f}", **brier, "Leaves": figure(line["leaves"])}


def _overall(runs: pd.DataFrame, score: str) -> list[dict]:
    table, default = [], runs[runs["method"] == DEFAULT]
    for method, line in summary(runs).sort_values("score", ascending=False).iterrows():
        table.append({"Method": method, **_cells(line, score), "Runs": int(line["runs"])})
        same = default.merge(runs.loc[runs["method"] == method, ["set", "condition"]])
        if 0 < len(same) < len(default):
            table[-1]["Default on these"] = ", ".join(_cells(summary(same).iloc[0]).values())
    return table


def _by_condition(runs: pd.DataFrame) -> list[dict]:
    table = {method: {"Method": method} for method in runs["method"].unique()}
    for condition, part in runs.groupby("condition", sort=False):
        sets = part["set"].nunique()
        for method, line in summary(part).iterrows():
            lacking = f" ({line['runs']:.0f} of {sets} sets)" if line["runs"] < sets else ""
            table[method][condition] = ", ".join(_cells(line).values()) + lacking
    return list(table.values())


def _unfinished(rows: list[dict]) -> list[dict]:
    return [
        {"Method": row["method"], "Set": row["set"], "Condition": row["condition"]}
        | {"Why": f"stopped at {row['seconds']:g} s" if row["status"] == "stopped" else "failed"}
        for row in rows
        if row["status"] != "ok"
    ]


def _targets(runs: pd.DataFrame) -> list[dict]:
    table = []
    for task, measure, rule, goal in TARGETS:
        value = summary(runs[runs["task"] == task]).iloc[0][measure]
        met = value >= goal if rule == "at least" else value <= goal
        line = {"Measure": f"{task} {measure}", "Target": f"{rule} {goal}"}
        table.append(line | {"Figure": f"{value:.4g}", "Verdict": verdict(met)})
    return table


def draw(saved: dict) -> Figure | None:
    """Each method's score beside its size. Methods that lack runs are left out."""
    runs = finished(saved["rows"])
    runs = runs[runs["condition"].isin(OVERALL) & (runs["method"] != "constant")]
    if runs.empty:
        return None
    chart = Figure(figsize=(11, 4.4), layout="constrained")
    tasks = runs.groupby("task")
    for axes, (task, part) in zip(
        chart.subplots(1, len(tasks), squeeze=False)[0], tasks, strict=True
    ):
        lines = summary(part).sort_values("score")
        lines = lines[lines["runs"] == lines["runs"].max()]
        colours = ["#7b2d6b" if name.startswith("prunus") else "#7d868e" for name in lines.index]
        axes.scatter(lines["score"], lines.index, c=colours, s=50, zorder=2)
        sizes = axes.secondary_yaxis("right")
        sizes.set_yticks(range(len(lines)), [f"{n:,.0f} leaves" for n in lines["leaves"]])
        axes.grid(color="#e4e6e8")
        axes.set_title(f"{task.capitalize()}, {part['set'].nunique()} sets")
        axes.set_xlabel(f"Test {SCORES[task].replace('Acc', 'acc')}: clean and noisy data")
    if saved["not_publishable"]:
        chart.suptitle("Not publishable: " + "; ".join(saved["not_publishable"]), color="red")
    return chart
