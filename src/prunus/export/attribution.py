"""What lies behind each row's prediction: the columns' SHAP values, and the nodes on its path."""

from __future__ import annotations

from typing import Any

import numpy as np
from scipy import sparse
from sklearn import get_config

from prunus._data import Features
from prunus._data.frames import Frame
from prunus._data.positions import input_positions
from prunus._engine.core.source import Sources
from prunus._workers import Workers
from prunus.tree.nodes import Floats, Integers, Nodes
from prunus.tree.sums import Model, TreeSum, columns_of, scores_of
from prunus.tree.tree import Tree

# Ctrl-C is heard between pieces of about this many multiplications.
_WORK_A_PIECE = 1 << 26
# This many take as long as a cell of a fit, which is what threads are counted by.
_WORK_A_CELL = 16


def shap_values(
    model: Model, features: Features, frame: Frame, n_jobs: int | None, verbose: int
) -> Any:
    """For each cell of the ``frame`` that was read as ``features``, and for each class."""
    positions = input_positions(frame, model.schema, "the model", model.used_features)
    places = np.array([positions[j] for j in model.used_inputs], np.int64)
    fill: Any = _filled if isinstance(model, Tree) else _filled_for_sum
    if not frame.is_wide:
        return fill(model, features, places, frame.shape[1], n_jobs, verbose)
    in_turn = np.arange(len(places), dtype=np.int64)
    values = fill(model, features, in_turn, len(places), n_jobs, verbose)
    rows, columns, *outputs = cells = values.nonzero()
    shape = (*frame.shape, *values.shape[2:])
    return sparse.coo_array((values[cells], (rows, places[columns], *outputs)), shape)


def _filled_for_sum(
    model: TreeSum, features: Features, places: Integers, width: int, n_jobs: int | None, _: int
) -> Floats:
    """As ``_filled``, for the score. A part that reads one input gives it all that it adds."""
    result = np.zeros((features.n_rows, width))
    for part in model.parts[1:]:
        inputs = np.unique(model.schema.owners[columns_of(part)])
        at = places[np.searchsorted(model.used_inputs, inputs)]
        if isinstance(part, Tree) and len(at) > 1:
            result[:, at] += _filled(part, features, np.arange(len(at)), len(at), n_jobs, 0)
        else:
            result[:, at[0]] += scores_of([part], features.values, features.n_rows)
    return np.asarray(np.multiply.outer(result, model.target.link.signs))


def _filled(
    tree: Tree, features: Features, places: Integers, width: int, n_jobs: int | None, verbose: int
) -> Floats:
    """Rows x ``width`` x any classes, with the values of the used inputs at their ``places``."""
    shapley, used, n_rows = tree.shapley, tree.used_features, features.n_rows
    columns, classes = tree.schema.columns, np.asarray(tree.target.classes)
    result = np.zeros((n_rows, width, tree.estimate.shape[1]))
    sources = Sources(features.values, n_rows, used, [columns[j].kind for j in used])
    piece = _WORK_A_PIECE // shapley.work + 1

    def fill(start: int, stop: int) -> None:
        for first in range(start, stop, piece):
            if not workers.cancelled[0]:
                shapley.fill(sources, first, min(first + piece, stop), result, places)
                workers.advance(min(piece, stop - first))

    with Workers(n_jobs, n_rows * shapley.work // _WORK_A_CELL, verbose) as workers:
        workers.expect(n_rows, "SHAP values")
        workers.share(fill, n_rows)
    return result.reshape(n_rows, width, *classes.shape)


def decision_path(nodes: Nodes, leaves: Integers) -> Any:
    """A CSR matrix with a 1 at the number of each node on the way to each of these positions."""
    reached, which = np.unique(leaves, return_inverse=True)
    ends = np.cumsum(nodes.depth[reached] + 1)
    numbers = np.empty(ends[-1] if len(ends) else 0, np.int64)
    at, slots = reached, ends - 1
    while len(at):
        numbers[slots] = nodes.number[at]
        at, slots = nodes.parent[at[at > 0]], slots[at > 0] - 1
    wants_array = get_config().get("sparse_interface") == "sparray"
    paths = (sparse.csr_array if wants_array else sparse.csr_matrix)(
        (np.ones_like(numbers), numbers, np.append(0, ends)),
        shape=(len(reached), nodes.number.max() + 1),
    )
    paths.sort_indices()
    return paths[which]
