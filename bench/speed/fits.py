"""Timing fits, each learner in a fresh process of its own."""

import pickle
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np

from bench.results import progress
from bench.speed import learners
from bench.speed.cells import HEADLINE, Cell, Limits
from bench.speed.tables import Problem
from bench.timing import median_time, timed, with_peak_memory
from bench.worker import Worker, WorkerError

# A peer is stopped once its first fit has taken this many seconds, and this many times the
# first fit of the fastest peer so far.
PATIENCE, SLOWER = 0.3, 1.3
HEADLINE_PATIENCE = 6.0


class Fit:
    """One learner on the stored problem, inside a worker."""

    def __init__(self, name: str, learner: Callable, folder: Path, limits: Limits | None) -> None:
        self.name, self.problem = name, Problem.stored(folder)
        if name != "rpart":
            learner(self.problem.thinned(200), limits).fit()  # Pays for imports on first use.
        self.learner = learner(self.problem, limits)

    def first(self) -> None:
        """This fit warms up, and gives the peak memory and the tree."""
        self.peak, (self.seconds, self.model) = with_peak_memory(lambda: timed(self.learner.fit))

    def finish(self) -> dict:
        row = median_time(self.learner.fit, warmed=True) | {"first_seconds": self.seconds}
        leaves, fitted = self.learner.describe(self.model)
        row |= {"leaves": int(leaves), "loss": training_loss(self.problem, fitted)}
        if self.name != "rpart":  # R works in another process.
            row["peak_bytes"] = self.peak
        if self.name == "prunus":
            row["model_bytes"] = len(pickle.dumps(self.model))
        return row


def training_loss(problem: Problem, fitted: np.ndarray) -> float:
    """The Brier score summed over classes, or the squared error as a share of the variance."""
    y = problem.y
    if not problem.classes:
        losses = (fitted - y) ** 2 / y.var()
    elif fitted.ndim == 1:
        losses = 2 * (fitted - y) ** 2
    else:
        losses = 1 - 2 * fitted[np.arange(len(y)), y] + (fitted**2).sum(axis=1)
    return float(np.average(losses, weights=problem.weights))


def measure(
    name: str, learner: Callable, folder: Path, limits: Limits | None, limit: float | None = None
) -> dict:
    """One result row. A learner stopped at ``limit`` seconds is counted as taking that long."""
    try:
        with Worker(Fit, name, learner, folder, limits) as worker:
            worker.call("first", limit=limit)
            return {"learner": name, "status": "ok"} | worker.call("finish")
    except TimeoutError:
        return {"learner": name, "status": "stopped", "seconds": limit}
    except WorkerError as error:
        progress(f"{name} failed: {error}")
        return {"learner": name, "status": "failed"}


def plain(cell: Cell, wanted: set[str], folder: Path) -> Iterator[dict]:
    problem = cell.table.build()
    problem.store(folder)
    if "prunus" in wanted:
        shape = dict(zip(("rows", "columns"), problem.X.shape, strict=True))
        yield measure("prunus", learners.prunus_tree, folder, cell.limits) | shape
    best: dict[str, dict] = {}
    for name, learner in learners.plain_peers(problem, cell.limits, folder):
        if name in wanted:
            row = measure(name, learner, folder, cell.limits, _time_limit(name, cell, best))
            best[name] = min(best.get(name, row), row, key=_rank)
    yield from best.values()


def _rank(row: dict) -> tuple[bool, float]:
    return row["status"] != "ok", row.get("seconds", np.inf)


def _time_limit(name: str, cell: Cell, so_far: dict[str, dict]) -> float:
    """Only the fastest peer and scikit-learn enter a ratio, so the others are not waited for."""
    if name == "sklearn":
        return cell.time_limit
    fastest = min((row.get("first_seconds", np.inf) for row in so_far.values()), default=np.inf)
    patience = HEADLINE_PATIENCE if cell.name == HEADLINE else PATIENCE
    return min(cell.time_limit, max(patience, SLOWER * fastest))


def default(cell: Cell, wanted: set[str], folder: Path) -> Iterator[dict]:
    cell.table.build().store(folder)
    entrants = [("prunus", learners.prunus_tree), ("sklearn", learners.sklearn_on_codes)]
    if cell.grid:
        entrants.append(("sklearn grid", learners.sklearn_grid))
    if cell.group == "real":
        entrants.append(("rpart", partial(learners.rpart_tree, folder=folder)))
    for name, learner in entrants:
        if name.split()[0] in wanted:
            yield measure(
                name, learner, folder, None, None if name == "prunus" else cell.time_limit
            )


def scaling(cell: Cell, wanted: set[str], folder: Path) -> Iterator[dict]:
    if "prunus" not in wanted:
        return
    base = cell.table
    tables = {
        "base": base,
        "rows": replace(base, rows=10 * base.rows),
        "columns": replace(base, columns=10 * base.columns),
    }
    for case, table in tables.items():
        table.build().store(folder)
        yield measure("prunus", learners.prunus_tree, folder, cell.limits) | {"case": case}
