"""Skill against the limit on leaves, on all sets and on those that ConTree can take."""

import pandas as pd
from matplotlib.figure import Figure

from bench.small_trees.skill import GREEDY, OURS, SIZES
from bench.speed import chart

STYLES = {
    OURS: {"color": chart.OURS, "marker": "o", "linewidth": 2.5},
    GREEDY: {"color": chart.OURS, "marker": "o", "linestyle": ":", "fillstyle": "none"},
    "scikit-learn": {"color": chart.THEIRS, "marker": "s"},
    "rpart": {"color": "#3b7ea1", "marker": "^"},
    "ConTree": {"color": "#d08a1d", "marker": "D"},
}


def draw(rows: list[dict]) -> Figure:
    runs = pd.DataFrame(rows)
    numeric = runs["set"].isin(runs.query("learner == 'ConTree'")["set"])
    panels = {"All sets": runs.query("learner != 'ConTree'")}
    if numeric.any():
        panels["Classification on numbers alone"] = runs[numeric]
    figure = Figure(figsize=(1.5 + 4.5 * len(panels), 3.6), layout="constrained")
    all_axes = figure.subplots(1, len(panels), squeeze=False)[0]
    for axes, (title, part) in zip(all_axes, panels.items(), strict=True):
        for learner, own in part.groupby("learner", sort=False):
            axes.plot(own.groupby("size")["skill"].mean(), label=learner, **STYLES[learner])
        axes.set_xscale("log", base=2)
        axes.set_xticks(SIZES, SIZES)
        axes.set(xlabel="Limit on leaves", ylabel="Mean skill on new rows")
        axes.set_title(f"{title} ({part['set'].nunique()})")
        axes.spines[["top", "right"]].set_visible(False)
    figure.legend(*all_axes[-1].get_legend_handles_labels(), loc="outside right", frameon=False)
    return figure
