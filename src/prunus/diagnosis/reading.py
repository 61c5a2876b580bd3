"""Reads the rows of a diagnosis into a form in which every check can take them as they are."""

from __future__ import annotations

from dataclasses import replace
from typing import Any

import numpy as np

from prunus._data import Target, extend_schema, read_features, read_groups, read_target
from prunus._data.frames import open_frame
from prunus._data.pairing import warn_if_reordered
from prunus._fitting.workers import Workers
from prunus._targets import Classes
from prunus.diagnosis.study import Study
from prunus.diagnosis.words import Paragraph
from prunus.tree.nodes import Floats, Integers
from prunus.tree.tree import Tree

_MOST_CASES = 200_000  # frequency weights are spread over no more rows than this
# The checks hold several arrays of rows x classes. Past this size, rare classes are pooled.
_MOST_ESTIMATES, _CLASSES_ALWAYS_KEPT = 4_000_000, 100


def read_study(
    tree: Tree,
    X: Any,
    y: Any,
    sample_weight: Any = None,
    groups: Any = None,
    *,
    frequency_weights: bool = False,
    seed: int = 0,
) -> tuple[Study, list[Paragraph]]:
    """The rows to check, and what the verdict should say of them."""
    frame = open_frame(X)
    n_given = frame.shape[0]
    given = read_target(y, n_given, tree.target, sample_weight, frequency_weights=frequency_weights)
    warn_if_reordered(X, y=y, sample_weight=sample_weight, groups=groups)
    tree = replace(tree, schema=extend_schema(tree.schema, X))
    features, codes = (
        read_features(X, tree.schema),
        None if groups is None else read_groups(groups, n_given),
    )
    origin = np.arange(n_given) if given.weights is None else np.flatnonzero(given.weights)
    stand_in = np.full(n_given, -1)
    stand_in[origin] = np.arange(len(origin))
    target = given.take(origin)
    if frequency_weights and target.weights is not None:
        counts = _cases(target.weights)
        stand_in[origin] = np.cumsum(counts) - counts
        target = replace(target, weights=target.weights / counts).take(
            np.arange(len(origin)).repeat(counts)
        )
        origin = origin.repeat(counts)
    if not np.array_equal(origin, np.arange(n_given)):
        features, codes = features.take(origin), None if codes is None else codes[origin]
    target, paragraphs = _with_fewer_classes(target)
    labels = given.values if given.kind.classes is None else given.kind.classes[given.values]
    study = Study(tree, frame, labels, stand_in, origin, features, target, codes, seed, Workers())
    return study, paragraphs


def _cases(weights: Floats) -> Integers:
    """How many rows to make of each, so that they count as the cases that it stands for."""
    most = max(_MOST_CASES, len(weights))
    return np.asarray(np.ceil(weights * min(1, most / weights.sum())), np.intp).clip(1)


def _with_fewer_classes(target: Target) -> tuple[Target, list[Paragraph]]:
    kind, most = target.kind, max(_MOST_ESTIMATES // len(target.values), _CLASSES_ALWAYS_KEPT)
    if kind.n_classes <= most:
        return target, []
    kept = np.sort(np.argsort(-target.class_weights(), kind="stable")[:most])
    codes = np.full(kind.n_classes, most, np.uint16)
    codes[kept] = np.arange(most)
    labels = np.array([*map(kind.output_label, kept.tolist()), "(other)"], object)
    text = (
        f"Classes: only the {most:,} commonest of {kind.n_classes:,} are told apart. The rest "
        'count as one, "(other)", so a label that is wrong among them is not seen.'
    )
    pooled = Classes(kind.criterion, kind.name, labels)
    return Target(pooled, codes[target.values], target.weights), [Paragraph(text)]
