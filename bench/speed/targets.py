"""Each speed target beside its measured figure, for ``--targets``."""

from typing import Literal, NamedTuple

from bench.results import figure, geomean, verdict
from bench.speed import ratios
from bench.speed.cells import CODED_FLIGHTS, DEFAULT_CONTINUOUS, HEADLINE
from bench.speed.ratios import by_cell, speedup

BATCH = ("predict", "predict_proba")


class Target(NamedTuple):
    measure: str
    ratios: dict[str, float]
    goal: float
    rule: Literal["each at least", "each at most", "geometric mean"] = "each at least"

    def row(self) -> dict[str, str]:
        lower_is_better = self.rule == "each at most"
        worst, best = (max, min) if lower_is_better else (min, max)
        value = (geomean if self.rule == "geometric mean" else worst)(self.ratios.values())
        return {
            "Measure": self.measure,
            "Target": f"{self.rule} {self.goal}",
            "Figure": figure(value),
            "Verdict": verdict(value <= self.goal if lower_is_better else value >= self.goal),
            "Cells": len(self.ratios),
            "Worst": ratios.extreme(self.ratios, worst),
            "Best": ratios.extreme(self.ratios, best),
        }


def table(rows: list[dict]) -> list[dict]:
    targets = [*_plain(rows), *_default(rows), *_resources(rows), *_predict(rows)]
    return [target.row() for target in targets if target.ratios]


def _pick(values: dict[str, float], *names: str) -> dict[str, float]:
    return {name: values[name] for name in names if name in values}


def _plain(rows: list[dict]) -> list[Target]:
    cells = by_cell(rows, "plain")
    fastest, sklearn = speedup(cells | by_cell(rows, "held-out")), speedup(cells, "sklearn")
    # Each real set counts once, though flights has several cells.
    real = [name for name in by_cell(rows, "plain", group="real") if name.endswith(", full")]
    continuous = by_cell(rows, "plain", group="continuous")
    versus = "Plain fit against scikit-learn"
    return [
        Target("Plain fit against the fastest peer", fastest, 4),
        Target("Plain fit against the fastest peer", fastest, 10, "geometric mean"),
        Target(f"{versus}, real sets", _pick(sklearn, *real), 10, "geometric mean"),
        Target(f"{versus}, continuous", _pick(sklearn, *continuous), 40, "geometric mean"),
        Target(f"{versus}, 1M × 20, floor", _pick(sklearn, HEADLINE), 60),
        Target(f"{versus}, 1M × 20", _pick(sklearn, HEADLINE), 100),
        Target(f"{versus}, flights as numbers", _pick(sklearn, CODED_FLIGHTS), 10),
    ]


def _default(rows: list[dict]) -> list[Target]:
    real, versus = by_cell(rows, "default", group="real"), "Default fit against"
    unpruned = speedup(by_cell(rows, "default"), "sklearn")
    return [
        Target(f"{versus} rpart", speedup(real, "rpart"), 15, "geometric mean"),
        Target(f"{versus} a grid search", speedup(real, "sklearn grid"), 50, "geometric mean"),
        Target(f"{versus} one unpruned fit, real", _pick(unpruned, *real), 7, "geometric mean"),
        Target(f"{versus} one unpruned fit, real", _pick(unpruned, *real), 2),
        Target(f"{versus} one unpruned fit, continuous", _pick(unpruned, DEFAULT_CONTINUOUS), 10),
    ]


def _resources(rows: list[dict]) -> list[Target]:
    time, memory = ratios.growth(rows)
    same = {name: float(c["prunus"]["identical"]) for name, c in by_cell(rows, "threads").items()}
    share = ratios.memory_share(by_cell(rows, "plain") | by_cell(rows, "held-out"))
    return [
        Target("Two threads, share of two fits' gain", ratios.thread_efficiency(rows), 0.85),
        Target("Two threads, same tree (1 is yes)", same, 1),
        Target("Peak memory, share of the allowance", share, 1, "each at most"),
        Target("Ten times the table, time", time, 15, "each at most"),
        Target("Ten times the table, memory", memory, 11, "each at most"),
        Target("Ten times the input of a call, time", ratios.call_growth(rows), 15, "each at most"),
    ]


def _predict(rows: list[dict]) -> list[Target]:
    arrays = ratios.prediction(rows, BATCH, "array")
    return [Target("Batch prediction against scikit-learn, array", arrays, 6, "geometric mean")] + [
        Target(f"{name} against scikit-learn, {form}", ratios.prediction(rows, cases, form), goal)
        for name, cases, form, goal in [
            ("Batch prediction", BATCH, "array", 3),
            ("Batch prediction", BATCH, "text frame", 2),
            ("Batch prediction", BATCH, "frame with nulls", 3),
            ("One row", ("one row",), "array", 2),
            ("One row", ("one row",), "frame", 2),
            ("One row", ("one row",), "text frame", 2),
            ("One row", ("one row",), "frame with nulls", 2),
        ]
    ]
