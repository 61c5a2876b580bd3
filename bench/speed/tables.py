"""The inputs of the speed benchmark: seeded synthetic tables and the real sets."""

import pickle
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Literal, Self

import numpy as np
import pandas as pd
from scipy.special import ndtr

from bench import datasets

SIGNAL_COLUMNS = 8


@dataclass(frozen=True)
class Problem:
    """What a learner is given. ``classes`` is 0 for regression; class labels are 0, 1, ..."""

    X: np.ndarray | pd.DataFrame
    y: np.ndarray
    classes: int
    weights: np.ndarray | None = None
    polars: bool = False
    raw_target: pd.Series | None = None  # The target as the user's frame holds it.

    def thinned(self, rows: int) -> Self:
        """About ``rows`` rows, evenly spaced, since a real set may be sorted by its target."""
        kept = slice(None, None, len(self.y) // rows or 1)
        weights = None if self.weights is None else self.weights[kept].copy()
        raw = None if self.raw_target is None else self.raw_target[kept].copy()
        X, y = self.X[kept].copy(), self.y[kept].copy()
        return replace(self, X=X, y=y, weights=weights, raw_target=raw)

    def store(self, folder: Path) -> Path:
        # Protocol 5 reads arrays back in place, so loading leaves no freed memory to hide a peak.
        with (folder / "problem.pickle").open("wb") as file:
            pickle.dump(self, file, protocol=5)
        return folder

    @staticmethod
    def stored(folder: Path) -> "Problem":
        with (folder / "problem.pickle").open("rb") as file:
            return pickle.load(file)


@dataclass(frozen=True)
class Real:
    """A set of ``bench.datasets``, or the R set ``package/item/target``."""

    name: str
    folder: Path | None = None
    coded: bool = False
    raw: bool = False
    polars: bool = False

    def build(self) -> Problem:
        if "/" in self.name:
            frame = datasets.from_r(*self.name.split("/"))
        else:
            frame = datasets.load(self.name, self.folder)
        X, y, classes = frame.drop(columns="target"), frame["target"].to_numpy(), 0
        if not datasets.is_regression(y):
            y, labels = pd.factorize(y, sort=True)
            classes = len(labels)
        if self.raw:
            return Problem(X, y, classes, raw_target=frame["target"])
        if self.coded or not datasets.text_columns(X):
            X = np.ascontiguousarray(as_numbers(X, np.float64)[0])
        return Problem(X, y, classes, polars=self.polars)


@dataclass(frozen=True)
class Synthetic:
    """Normal columns, of which the first eight drive a noisy target, recast as ``kind``."""

    rows: int
    columns: int
    classes: int = 2
    kind: Literal[
        "continuous", "few-valued", "binary", "mostly-zero", "categorical", "text", "skewed"
    ] = "continuous"
    levels: int = 10
    missing: float = 0.0
    counts: bool = False
    weights: Literal["whole", "fractional"] | None = None
    dtype: str = "float32"
    order: Literal["C", "F"] = "C"
    polars: bool = False
    seed: int = 0

    def build(self) -> Problem:
        rng = np.random.default_rng(self.seed)
        X = rng.standard_normal((self.rows, self.columns), dtype=self.dtype)
        if self.kind == "few-valued":
            X = np.floor(ndtr(X) * self.levels) * (4 / self.levels) - 2
        elif self.kind == "binary":
            X = np.sign(X)
        elif self.kind == "mostly-zero":
            X = np.where(X > 1.645, X, 0)
        y = self._target(X[:, :SIGNAL_COLUMNS], rng)
        if self.kind == "skewed":
            X = np.exp(2 * (X + X[:, -1:]))
        if self.missing:
            X[rng.random(X.shape, dtype="float32") < self.missing] = np.nan
        X = np.asarray(X, order=self.order)
        if self.kind in ("categorical", "text"):
            X = self._with_levels(X, rng)
        elif self.polars:
            X = pd.DataFrame(X).add_prefix("x")
        weights = self._weights(rng)
        if self.counts:  # The target is a rate, and the weight its exposure.
            exposure = 1 if weights is None else weights
            y = rng.poisson(0.2 * np.exp(0.7 * y) * exposure) / exposure
        return Problem(X, y, self.classes, weights, self.polars)

    def _target(self, signal: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        scores = self.classes if self.classes > 2 else 1
        score = signal @ rng.standard_normal((signal.shape[1], scores), dtype="float32")
        score += signal[:, :1] * signal[:, 1:2] * rng.standard_normal(scores, dtype="float32")
        score = (score - score.mean(axis=0)) / score.std(axis=0)
        score += 0.5 * rng.standard_normal(score.shape, dtype="float32")
        if self.classes > 2:
            return score.argmax(axis=1)
        return (score[:, 0] > 0).astype(int) if self.classes else score[:, 0].astype(float)

    def _with_levels(self, X: np.ndarray, rng: np.random.Generator) -> pd.DataFrame:
        """Bin columns into shuffled levels: all as categories, or every other one as text."""
        frame = pd.DataFrame(X).add_prefix("x")
        for name in frame.columns[:: 1 if self.kind == "categorical" else 2]:
            bins = np.minimum(np.floor(ndtr(frame[name]) * self.levels), self.levels - 1)
            labels = [f"level {i}" for i in rng.permutation(self.levels)]
            column = pd.Categorical.from_codes(bins.fillna(-1).astype(int), labels)
            column = pd.Series(column.reorder_categories(sorted(labels)))
            frame[name] = column if self.kind == "categorical" else column.astype("str")
        return frame

    def _weights(self, rng: np.random.Generator) -> np.ndarray | None:
        if self.weights == "whole":
            return rng.integers(1, 6, self.rows).astype(float)
        return rng.lognormal(0, 0.5, self.rows) if self.weights else None


def as_numbers(X: np.ndarray | pd.DataFrame, dtype=np.float32) -> tuple[np.ndarray, list[int]]:
    """The quickest encoding for learners that need numbers, and the positions of the codes."""
    if isinstance(X, np.ndarray):
        return X, []
    numbers, coded = np.empty(X.shape, dtype, order="F"), []
    for position, (_, column) in enumerate(X.items()):
        if pd.api.types.is_numeric_dtype(column):
            numbers[:, position] = column
            continue
        codes = column.array.codes if column.dtype == "category" else pd.factorize(column)[0]
        numbers[:, position] = np.where(codes < 0, np.nan, codes)
        coded.append(position)
    return numbers, coded
