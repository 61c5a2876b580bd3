"""One method on the five folds of one set under one condition."""

from collections import defaultdict
from pathlib import Path
from tempfile import TemporaryDirectory
from time import perf_counter

import numpy as np
import pandas as pd
from sklearn.metrics import r2_score

from bench import protocol
from bench.accuracy.methods import METHODS, Outcome, Task
from bench.datasets import is_regression
from bench.results import progress
from bench.worker import Worker, WorkerError


class Trial:
    """Lives in a worker."""

    def __init__(self, frame: pd.DataFrame, condition: str, folder: Path) -> None:
        classes = 0
        if not is_regression(frame["target"]):
            # Sorted codes keep the order of the labels, and so the protocol's draws.
            codes, labels = pd.factorize(frame["target"], sort=True)
            frame, classes = frame.assign(target=codes), len(labels)
        self.folds, self.task = list(protocol.folds(frame, condition)), Task(classes, folder)

    def score(self, method: str) -> list[dict]:
        start, scores = perf_counter(), defaultdict(list)
        for fold in self.folds:
            for name, outcome in METHODS[method](fold, self.task).items():
                scores[name].append(measures(outcome, fold.y_test.to_numpy()))
        seconds = perf_counter() - start
        return [
            {"method": name, "status": "ok", "seconds": seconds, **pd.DataFrame(rows).mean()}
            for name, rows in scores.items()
        ]


def measures(outcome: Outcome, y: np.ndarray) -> dict[str, float]:
    leaves, values = outcome
    if values.ndim == 1:
        return {"score": r2_score(y, values), "leaves": leaves}
    brier = ((values - np.eye(values.shape[1])[y]) ** 2).sum(axis=1).mean()
    return {"score": np.mean(values.argmax(axis=1) == y), "brier": brier, "leaves": leaves}


def score(name: str, frame: pd.DataFrame, condition: str, method: str, limit: float) -> list[dict]:
    task = "regression" if is_regression(frame["target"]) else "classification"
    key = {"set": name, "task": task, "condition": condition}
    try:
        with (
            TemporaryDirectory() as folder,
            Worker(Trial, frame, condition, Path(folder)) as worker,
        ):
            return [key | row for row in worker.call("score", method, limit=limit)]
    except TimeoutError:
        return [key | {"method": method, "status": "stopped", "seconds": limit}]
    except WorkerError as error:
        progress(f"{method} failed on {name}, {condition}: {error}")
        return [key | {"method": method, "status": "failed"}]
