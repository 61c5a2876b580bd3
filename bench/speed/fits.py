"""Timing fits, each learner in a fresh process of its own."""

import pickle
from collections.abc import Callable, Iterator
from contextlib import ExitStack
from dataclasses import replace
from functools import partial
from itertools import groupby
from operator import itemgetter
from pathlib import Path

import numpy as np

from bench.results import progress
from bench.speed import learners
from bench.speed.cells import HEADLINE, Cell, Limits
from bench.speed.tables import Problem
from bench.timing import in_turns, one_turn, timed, with_peak_memory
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

    def first(self) -> float:
        """This fit warms up, and gives the peak memory and the tree."""
        self.peak, (seconds, self.model) = with_peak_memory(lambda: timed(self.learner.fit))
        return seconds

    def turn(self) -> float:
        return one_turn(self.learner.fit)

    def describe(self) -> dict:
        leaves, fitted = self.learner.describe(self.model)
        row = {"leaves": int(leaves), "loss": training_loss(self.problem, fitted)}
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


class Race(ExitStack):
    """Learners that are warmed up one by one, and then timed in turns."""

    def __init__(self, folder: Path, limits: Limits | None) -> None:
        super().__init__()
        self._folder, self._limits = folder, limits
        self.rows: list[dict] = []
        self._running: list[tuple[dict, Worker]] = []

    def enter(self, name: str, learner: Callable, limit: float | None = None, **facts) -> None:
        """A learner that is stopped at ``limit`` seconds is counted as taking that long."""
        self.rows.append(row := {"learner": name, "status": "ok"} | facts)
        try:
            with ExitStack() as own:
                worker = own.enter_context(Worker(Fit, name, learner, self._folder, self._limits))
                row["first_seconds"] = worker.call("first", limit=limit)
                row |= worker.call("describe")
                self.push(own.pop_all())
                self._running.append((row, worker))
        except TimeoutError:
            row |= {"status": "stopped", "seconds": limit}
        except WorkerError as error:
            progress(f"{name} failed: {error}")
            row["status"] = "failed"

    def run(self) -> list[dict]:
        times = in_turns([partial(worker.call, "turn") for _, worker in self._running])
        for (row, _), seconds in zip(self._running, times, strict=True):
            row["seconds"] = seconds
        return self.rows


def plain(cell: Cell, wanted: set[str], folder: Path) -> Iterator[dict]:
    problem = cell.table.build()
    problem.store(folder)
    with Race(folder, cell.limits) as race:
        if "prunus" in wanted:
            race.enter(
                "prunus", learners.prunus_tree, rows=len(problem.y), columns=problem.X.shape[1]
            )
        for name, learner in learners.plain_peers(problem, cell.limits, folder):
            if name in wanted:
                race.enter(name, learner, _time_limit(name, cell, race.rows))
        for _, settings in groupby(race.run(), itemgetter("learner")):
            yield min(settings, key=_rank)


def _rank(row: dict) -> tuple[bool, float]:
    return row["status"] != "ok", row.get("seconds", np.inf)


def _time_limit(name: str, cell: Cell, so_far: list[dict]) -> float:
    """Only the fastest peer and scikit-learn enter a ratio, so the others are not waited for."""
    if name == "sklearn":
        return cell.time_limit
    peers = [row for row in so_far if row["learner"] != "prunus"]
    fastest = min((row.get("first_seconds", np.inf) for row in peers), default=np.inf)
    patience = HEADLINE_PATIENCE if cell.name == HEADLINE else PATIENCE
    return min(cell.time_limit, max(patience, SLOWER * fastest))


def default(cell: Cell, wanted: set[str], folder: Path) -> Iterator[dict]:
    cell.table.build().store(folder)
    entrants = [("prunus", learners.prunus_tree), ("sklearn", learners.sklearn_on_codes)]
    if cell.grid:
        entrants.append(("sklearn grid", learners.sklearn_grid))
    if cell.group == "real":
        entrants.append(("rpart", partial(learners.rpart_tree, folder=folder)))
    with Race(folder, None) as race:
        for name, learner in entrants:
            if name.split()[0] in wanted:
                race.enter(name, learner, None if name == "prunus" else cell.time_limit)
        yield from race.run()


def scaling(cell: Cell, wanted: set[str], folder: Path) -> Iterator[dict]:
    if "prunus" not in wanted:
        return
    base = cell.table
    tables = {
        "base": base,
        "rows": replace(base, rows=10 * base.rows),
        "columns": replace(base, columns=10 * base.columns),
    }
    with Race(folder, cell.limits) as race:
        for case, table in tables.items():
            table.build().store(folder)
            race.enter("prunus", learners.prunus_tree, case=case)
        yield from race.run()
