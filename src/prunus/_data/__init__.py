"""Turns frames, arrays, targets and weights into a schema and buffers for the engine."""

from prunus._data.costs import cost_matrix
from prunus._data.features import Features, extend_schema, learn_features, read_features, read_row
from prunus._data.target import Target, learn_target, read_groups, read_target

__all__ = [
    "Features",
    "Target",
    "cost_matrix",
    "extend_schema",
    "learn_features",
    "learn_target",
    "read_features",
    "read_groups",
    "read_row",
    "read_target",
]
