"""Runs each check over the real sets. A set is cut to its first rows in a fixed random order."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cache, partial
from pathlib import Path

import numpy as np
import pandas as pd

import prunus
from bench import datasets, protocol, results
from bench.diagnosis import checks, peers
from bench.timing import timed

QUICK_SETS = ("concrete", "credit", "vehicle")
SECONDS_ALLOWED = {"adult": 5, "flights": 60}
FEW_ROWS = 300


@dataclass(frozen=True)
class Run:
    folder: Path | None
    quick: bool

    def names(self) -> list[str]:
        names = datasets.names(self.folder)
        return (
            ([name for name in names if name in QUICK_SETS] or names[:3]) if self.quick else names
        )

    def over_sets(self, check: Callable, rows: int, trials=1, classes_only=False) -> Iterator[dict]:
        """The mean figures of some trials on each set."""
        for name in self.names():
            X, y = (part[:rows] for part in _sample(name, self.folder))
            if not (classes_only and datasets.is_regression(y)):
                results.progress(f"  {name}")
                rngs = (np.random.default_rng([7, trial]) for trial in range(trials))
                figures = pd.DataFrame([check(X, y, rng=rng) for rng in rngs]).mean()
                yield {"set": name, "rows": len(X)} | figures.to_dict()


@cache
def _sample(name: str, folder: Path | None) -> tuple[pd.DataFrame, pd.Series]:
    return protocol.sample(datasets.load(name, folder))


def cells(run: Run) -> Iterator[dict]:
    return run.over_sets(checks.cells, 5000)


def labels(run: Run) -> Iterator[dict]:
    return run.over_sets(peers.labels, 3000, classes_only=True)


def amount(run: Run) -> Iterator[dict]:
    """Without ``letter``, the packaged set with the most to learn from few rows stands in."""
    names, rng = datasets.names(run.folder), np.random.default_rng(7)
    cases = {}
    if hard := next((name for name in ("letter", "vehicle") if name in names), None):
        X, y = _sample(hard, run.folder)
        cases[hard] = X[:FEW_ROWS], y[:FEW_ROWS], True
    X = pd.DataFrame(rng.random((20_000, 5))).add_prefix("x")
    rule = (X["x0"] > 0.5) & (X["x1"] > 0.3)
    cases["simple rule"] = X, rule, False
    cases["simple rule, 10% flipped"] = X, rule ^ (rng.random(len(X)) < 0.1), False
    for name, (X, y, wanted) in cases.items():
        said = checks.diagnose(X, y).needs_more_rows
        yield {"set": name, "rows": len(X), "too little": said, "expected": wanted}


def missing(run: Run) -> Iterator[dict]:
    return run.over_sets(checks.missing_attribute, 2000, trials=2)


def columns(run: Run) -> Iterator[dict]:
    return run.over_sets(checks.columns, 2000, trials=3)


def leaks(run: Run) -> Iterator[dict]:
    return run.over_sets(checks.leaks, 2000)


def zeros(run: Run) -> Iterator[dict]:
    return run.over_sets(checks.zero_codes, 2000, trials=3)


def copies(run: Run) -> Iterator[dict]:
    return run.over_sets(checks.copies, 1000)


def drift(run: Run) -> Iterator[dict]:
    def check(X, y, rng) -> dict:
        alarms = checks.false_alarms(X, y, 40, rng)
        planted = [checks.planted_change(X, y, rng, time_is_a_column=i % 2) for i in range(10)]
        return alarms | pd.DataFrame(planted).mean().to_dict()

    return run.over_sets(check, 5000)


def speed(run: Run) -> Iterator[dict]:
    """Whole sets and a tenth of each, on one thread. The rows' own order stands for time."""
    timed_sets = [name for name in run.names() if name in (*SECONDS_ALLOWED, "diamonds")]
    for name in timed_sets or run.names()[:1]:
        frame = datasets.load(name, run.folder)
        seconds = []
        for X in (frame.sample(frac=0.1, random_state=0).sort_index(), frame):
            y = X.pop("target")
            call = partial(prunus.diagnose, checks.fit(X, y), X, y, X.index.to_numpy())
            seconds.append(timed(call)[0])
        yield {
            "set": name,
            "rows": len(frame),
            "seconds": seconds[1],
            "ratio": seconds[1] / seconds[0],
        }


SECTIONS = {
    run.__name__: run
    for run in (leaks, copies, zeros, cells, labels, amount, missing, columns, drift, speed)
}
