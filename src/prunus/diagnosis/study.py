"""The data under diagnosis, and the form in which each check answers."""

from __future__ import annotations

from collections.abc import Container
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
from scipy import linalg, stats

from prunus._data import Features, Target
from prunus._data.frames import Frame
from prunus._data.raw import Array
from prunus._workers import Workers
from prunus.tree.conditions import ALL_ROWS, Condition, edges
from prunus.tree.nodes import Floats, Integers
from prunus.tree.tree import Tree
from prunus.tree.wording import label_text

_ROWS_TO_CORRELATE = 2000
_LEVELS_IN_A_RULE = 4


@dataclass(frozen=True)
class Study:
    """A tree and some rows. ``tree`` knows every level of the rows, seen in training or not.

    The rows are those of X, less copies and rows without weight. ``frame``, ``labels`` and
    ``stand_in`` cover all of X.
    """

    tree: Tree
    frame: Frame
    labels: Array
    stand_in: Integers
    """The row that stands for each row of X; -1 if it has no weight."""
    origin: Integers
    """Each row's position in X."""
    features: Features
    target: Target
    groups: Integers | None
    seed: int
    workers: Workers

    def rearranged(self, rows: Integers, stand_in: Integers, weights: Floats) -> Study:
        """With some ``rows`` and new weights. ``stand_in`` gives the new row for each old one."""
        target = replace(self.target.take(rows), weights=weights / weights.max())
        return replace(
            self,
            stand_in=np.append(stand_in, -1)[self.stand_in],
            origin=self.origin[rows],
            features=self.features.take(rows),
            target=target.take(slice(None)),  # which drops weights that are all 1
            groups=self.groups_of(rows),
        )

    def groups_of(self, rows: Integers) -> Integers | None:
        """The groups of some rows, numbered from 0."""
        return None if self.groups is None else np.unique(self.groups[rows], return_inverse=True)[1]

    @cached_property
    def sizes(self) -> Integers:
        """How many rows of X each row stands for."""
        return np.bincount(self.stand_in[self.stand_in >= 0], minlength=self.n_rows)

    @property
    def n_given(self) -> int:
        """The number of rows of X."""
        return len(self.stand_in)

    @property
    def n_rows(self) -> int:
        """The number of rows."""
        return self.features.n_rows

    @property
    def n_columns(self) -> int:
        """The number of the model's inputs. Any parts of dates come after them."""
        return len(self.tree.schema.inputs)

    @cached_property
    def leaves(self) -> Integers:
        """The position of each row's leaf."""
        return leaves_of(self.tree, self.features)

    @cached_property
    def weights(self) -> Floats:
        """Each row's weight, with a mean of 1."""
        weights = self.target.weights
        return np.ones(self.n_rows) if weights is None else weights / weights.mean()

    @cached_property
    def base_loss(self) -> float:
        """The mean loss of the best guess that uses no column."""
        return (
            float(self.weights @ self.losses_within(np.zeros(self.n_rows, np.intp))) / self.n_rows
        )

    @cached_property
    def outputs(self) -> Array:
        """The target as rows x outputs: a number, or a flag for each class."""
        return self.target.kind.scoring.as_outputs(self.target.values)

    def output_title(self, output: int) -> str:
        """What an output estimates, in words."""
        kind = self.target.kind
        if (label := kind.terms.labels[output]) is None:
            return f"mean {kind.name}{' in seconds' * kind.is_duration}"
        return f"share of {kind.name} = {label_text(label)}"

    def losses_within(self, parts: Integers) -> Floats:
        """Each row's loss under the mean outcome of its part of the rows."""
        # Summing about the first row keeps the mean of a constant target exact.
        origin = self.outputs[0].astype(np.float64)
        sums = [np.bincount(parts, self.weights * output) for output in (self.outputs - origin).T]
        sizes = np.bincount(parts, self.weights)
        means = origin + np.column_stack(sums) / np.where(sizes > 0, sizes, 1)[:, None]
        return self.target.kind.scoring.row_losses(means[parts], self.target.values)

    @cached_property
    def ranks(self) -> Floats:
        """Columns x sampled rows. The dot product of two lines is their rank correlation."""
        rows = some_rows(np.arange(self.n_rows), _ROWS_TO_CORRELATE, self.rng(5))
        return np.array([unit_ranks(self.numbers(j)[rows]) for j in range(self.n_columns)])

    def error_of_sum(self, terms: Floats, rows: Integers | slice = slice(None)) -> float:
        """The standard error of the weighted sum of the rows' terms, if their mean is zero."""
        weighted = terms * self.weights[rows]
        sums = weighted if self.groups is None else np.bincount(self.groups[rows], weighted)
        return float(linalg.norm(sums))  # unlike NumPy's, it does not overflow

    def z_score(self, terms: Floats, rows: Integers) -> float:
        """How many standard errors the weighted sum of the rows' terms is above zero."""
        return float(terms @ self.weights[rows]) / (self.error_of_sum(terms, rows) or 1.0)

    def rng(self, *purpose: int) -> np.random.Generator:
        """A stream of its own for each purpose, so that threads cannot change the draws."""
        return np.random.default_rng(np.random.SeedSequence(self.seed, spawn_key=purpose))

    def numbers(self, j: int) -> Floats:
        """A new array of a column's values or level codes, with NaN where it is missing."""
        values = self.features.column(j).astype(np.float64)
        if self.tree.schema.columns[j].has_levels:
            values[values < 0] = np.nan
        return values

    def own_column(self, j: int) -> Any:
        """One of the model's columns as the user holds it."""
        names, schema = self.frame.names, self.tree.schema
        position = names.index(schema.columns[j].name) if names and schema.named else j
        return self.frame.column(position)

    def rule(self, position: int, tree: Tree | None = None, without: Container[int] = ()) -> str:
        """A node's rule in brief, less its conditions on the columns ``without``."""
        tree = tree or self.tree
        path = tree.nodes.path(position)
        merged: dict[int, Condition] = {}
        tested = tree.nodes.feature[path[:-1]].tolist()
        for j, edge in zip(tested, edges(tree, path[1:]), strict=True):
            if j not in without:
                merged[j] = edge.within(merged[j]) if j in merged else edge  # type: ignore[arg-type]
        clauses = [condition.alternatives(_LEVELS_IN_A_RULE) for condition in merged.values()]
        words = [f"({' or '.join(parts)})" if len(parts) > 1 else parts[0] for parts in clauses]
        return " and ".join(words) or ALL_ROWS


def leaves_of(tree: Tree, features: Features, rows: Integers | None = None) -> Integers:
    """The position of the leaf of each row, or of each of ``rows``."""
    return tree.router.leaves(features.values, features.n_rows, rows)


def some_rows(rows: Integers, most: int, rng: np.random.Generator) -> Integers:
    """At most so many of the rows, in rising order."""
    return rows if len(rows) <= most else np.sort(rng.choice(rows, most, replace=False))


def unit_ranks(values: Floats) -> Floats:
    """Centred ranks of length 1, so that a dot product is Spearman's correlation. NaN gives 0."""
    ranks, present = np.zeros(len(values)), ~np.isnan(values)
    ranks[present] = stats.rankdata(values[present]) - (present.sum() + 1) / 2
    return ranks / (np.linalg.norm(ranks) or 1.0)


def own_values(column: Any, rows: Integers) -> list[Any]:
    """Some cells of a library's column, as scalars."""
    by_position = getattr(column, "array", column)  # a pandas series would go by its index
    cells = [by_position[row] for row in rows.tolist()]
    return [cell.as_py() if hasattr(cell, "as_py") else cell for cell in cells]
