"""What a second thread gains, beside what the machine gives two independent fits."""

from collections.abc import Iterator
from hashlib import sha256
from pathlib import Path
from statistics import median

from bench.speed.cells import THREADS_DEFAULT, Cell, Limits
from bench.speed.learners import prunus_model
from bench.speed.tables import Problem
from bench.timing import timed
from bench.worker import Worker

ROUNDS = 3


class ThreadedFit:
    def __init__(self, folder: Path, limits: Limits | None) -> None:
        self.problem, self.limits = Problem.stored(folder), limits
        self.fit(1)

    def fit(self, n_jobs: int) -> float:
        problem = self.problem
        self.model = prunus_model(problem, self.limits, n_jobs)
        return timed(lambda: self.model.fit(problem.X, problem.y, problem.weights))[0]

    def fingerprint(self) -> str:
        """A digest of the leaf and the fitted value of every row."""
        X, model = self.problem.X, self.model
        fitted = getattr(model, "predict_proba", model.predict)(X)
        return sha256(model.apply(X).tobytes() + fitted.tobytes()).hexdigest()


def threads(cell: Cell, wanted: set[str], folder: Path) -> Iterator[dict]:
    if "prunus" not in wanted:
        return
    job = cell.table.build().store(folder), None if cell in THREADS_DEFAULT else cell.limits
    times = {"one": [], "pair": [], "two": []}
    # The pair are processes: in threads, the interpreter's lock would lower the bar.
    with Worker(ThreadedFit, *job) as first, Worker(ThreadedFit, *job) as second:
        for _ in range(ROUNDS):
            times["one"].append(first.call("fit", 1))
            first.submit("fit", 1)
            second.submit("fit", 1)
            times["pair"].append((first.result() + second.result()) / 2)
            times["two"].append(first.call("fit", 2))
        identical = first.call("fingerprint") == second.call("fingerprint")
    medians = {case: median(seconds) for case, seconds in times.items()}
    yield {"learner": "prunus", "status": "ok", "identical": identical} | medians
