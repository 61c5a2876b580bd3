"""Timing prediction, for a whole table and for one row, beside scikit-learn."""

from collections.abc import Iterator
from contextlib import ExitStack
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.compose import make_column_transformer
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OrdinalEncoder

from bench.datasets import text_columns
from bench.speed.cells import Cell, Limits
from bench.speed.learners import prunus_model, sklearn_model, user_table
from bench.speed.tables import Problem
from bench.timing import in_turns, one_turn
from bench.worker import Worker

TRAINING_ROWS = 20_000


class Prediction:
    def __init__(self, name: str, folder: Path, limits: Limits) -> None:
        self.name, self.problem, self.limits = name, Problem.stored(folder), limits

    def warm_up(self) -> list[dict]:
        """Fit, make each call once, and describe the calls."""
        X = user_table(self.problem)
        form = "array"
        if not isinstance(X, np.ndarray):
            form = "text frame" if text_columns(self.problem.X) else "frame with nulls"
        model, leaves = self._fitted(X)
        calls = {("predict", form): partial(model.predict, X)}
        if self.problem.classes:
            calls["predict_proba", form] = partial(model.predict_proba, X)
        calls["one row", form] = partial(model.predict, X[:1])
        if form == "array":
            frame = pd.DataFrame(X).add_prefix("x")
            calls["one row", "frame"] = partial(self._fitted(frame)[0].predict, frame[:1])
        self.calls = list(calls.values())
        for call in self.calls:
            call()
        facts = {"learner": self.name, "status": "ok", "leaves": leaves}
        return [facts | {"case": case, "input": form} for case, form in calls]

    def turn(self, number: int) -> float:
        return one_turn(self.calls[number])

    def _fitted(self, X) -> tuple[object, int]:
        build = prunus_model if self.name == "prunus" else sklearn_model
        model = tree = build(self.problem, self.limits)
        text = []
        if self.name == "sklearn" and isinstance(self.problem.X, pd.DataFrame):
            text = text_columns(self.problem.X)
        if text:
            encoder = OrdinalEncoder(handle_unknown="use_encoded_value", unknown_value=-1)
            coding = make_column_transformer((encoder, text), remainder="passthrough")
            model = make_pipeline(coding, tree)
        step = len(X) // TRAINING_ROWS or 1
        return model.fit(X[::step], self.problem.y[::step]), int(tree.get_n_leaves())


def predict(cell: Cell, wanted: set[str], folder: Path) -> Iterator[dict]:
    cell.table.build().store(folder)
    rows, turns = [], []
    with ExitStack() as stack:
        for name in sorted(wanted & {"prunus", "sklearn"}):
            worker = stack.enter_context(Worker(Prediction, name, folder, cell.limits))
            for number, row in enumerate(worker.call("warm_up")):
                rows.append(row)
                turns.append(partial(worker.call, "turn", number))
        for row, seconds in zip(rows, in_turns(turns), strict=True):
            yield row | {"seconds": seconds}
