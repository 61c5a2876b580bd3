"""The README's chart: one large fit in seconds, and the lead in every cell."""

from matplotlib.axes import Axes
from matplotlib.figure import Figure

from bench.results import duration, figure, geomean
from bench.speed.cells import HEADLINE
from bench.speed.ratios import by_cell, speedup

OURS, THEIRS = "#7b2d6b", "#9aa3ab"
NAMES = {"sklearn": "scikit-learn", "lightgbm": "LightGBM", "xgboost": "XGBoost"}


def draw(saved: dict) -> Figure | None:
    rows = saved["rows"]
    cells = by_cell(rows, "plain")
    if not (compared := speedup(cells)):
        return None
    chart = Figure(figsize=(10.5, 3.4), layout="constrained")
    left, right = chart.subplots(1, 2, width_ratios=(2, 3))
    name = HEADLINE if HEADLINE in compared else next(iter(compared))
    _draw_times(left, name, cells[name])
    groups = {
        "Continuous": by_cell(rows, "plain", group="continuous"),
        "Few-valued, levels": by_cell(rows, "plain", group="discrete"),
        "Real sets": by_cell(rows, "plain", group="real"),
        "Held out": by_cell(rows, "held-out"),
    }
    _draw_ratios(right, {name: speedup(cells) for name, cells in groups.items() if speedup(cells)})
    for axes in (left, right):
        axes.spines[["top", "right"]].set_visible(False)
        axes.invert_yaxis()
    if saved["not_publishable"]:
        chart.suptitle("Not publishable: " + "; ".join(saved["not_publishable"]), color="red")
    return chart


def _draw_times(axes: Axes, name: str, cell: dict[str, dict]) -> None:
    rows = sorted(cell.values(), key=lambda row: row["seconds"])
    bars = axes.barh(
        [NAMES.get(row["learner"], row["learner"]) for row in rows],
        [row["seconds"] for row in rows],
        color=[OURS if row["learner"] == "prunus" else THEIRS for row in rows],
    )
    labels = ["> " * (row["status"] == "stopped") + duration(row["seconds"]) for row in rows]
    axes.bar_label(bars, labels, padding=3)
    axes.margins(x=0.2)
    axes.set(title=f"One tree on one thread: {name}", xlabel="Seconds")


def _draw_ratios(axes: Axes, groups: dict[str, dict[str, float]]) -> None:
    for line, ratios in enumerate(groups.values()):
        offsets = [line + 0.08 * (i % 5 - 2) for i in range(len(ratios))]
        axes.scatter(ratios.values(), offsets, color=OURS, alpha=0.6, linewidths=0)
        mean = geomean(ratios.values())
        axes.plot([mean, mean], [line - 0.25, line + 0.25], color="black")
        axes.text(mean, line - 0.28, f"{figure(mean)}×", ha="center", va="bottom")
    axes.axvline(1, color=THEIRS)
    axes.set_xscale("log", base=2)
    axes.xaxis.set_major_formatter("{x:g}×")
    axes.set_yticks(range(len(groups)), groups)
    axes.set(
        ylim=(-0.6, len(groups) - 0.6),
        title="Speed against the fastest peer of each table",
        xlabel="A dot is a table; a bar is the geometric mean",
    )
