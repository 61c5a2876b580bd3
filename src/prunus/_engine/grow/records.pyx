"""Finished nodes, kept so that NumPy can read them without a copy."""

import numpy as np

from libc.math cimport NAN, isinf
from libc.stdint cimport int32_t, uint8_t
from libc.string cimport memcpy

from prunus._engine.core.memory cimport Growing
from prunus._engine.core.structs cimport NONE, Columns, Node, Split, Stop
from prunus._engine.divide.partition cimport cut_of

# A perfect split can have a p-value of 0, and sums of evidence must stay finite.
cdef double MOST_EVIDENCE = 1e9


cdef struct Record:
    double cut, statistic, log_p, evidence, reliability
    double rows, weight, effective_rows, test_rows, variance, deviance
    int32_t start, depth, feature, level_count, left_count
    uint8_t missing_left, has_missing, is_flag, forced, stop


FLOATS = (
    "cut statistic log_p evidence reliability "
    "rows weight effective_rows test_rows variance deviance"
)
RECORD = np.dtype(
    [(name, np.float64) for name in FLOATS.split()]
    + [(name, np.int32) for name in "start depth feature level_count left_count".split()]
    + [(name, np.bool_) for name in "missing_left has_missing is_flag forced".split()]
    + [("stop", np.uint8)],
    align=True,
)
assert RECORD.itemsize == sizeof(Record)


cdef class Records:
    """Sorted by first row and then by depth, the nodes of a tree are in preorder."""

    def __cinit__(self, int n_classes):
        self.nodes, self.values, self.levels = Growing(), Growing(), Growing()
        self.n_outputs = max(n_classes, 1)

    cdef int add(
        self, const Columns* columns, const Node* node, const Split* split, Stop stop
    ) except -1 nogil:
        cdef bint tested = split.column >= 0, inner = stop == NONE
        cdef double cut = cut_of(&columns.items[split.column], node, split) if inner else NAN
        (<Record*>self.nodes.extend(sizeof(Record)))[0] = Record(
            cut=cut,
            statistic=split.statistic if tested else NAN,
            log_p=min(split.log_p, 0.0) if tested else NAN,
            evidence=min(-split.log_p, MOST_EVIDENCE) if tested and split.log_p < 0 else 0,
            reliability=split.reliability if inner else 1,
            rows=node.stats.size,
            weight=node.weight / node.scale.weight,
            effective_rows=node.stats.effective_rows,
            test_rows=node.stats.test_rows,
            variance=node.stats.variance,
            deviance=node.stats.deviance,
            start=node.start,
            depth=node.depth,
            feature=split.column if inner else -1,
            level_count=split.n_listed if inner else 0,
            left_count=split.n_left_levels if inner else 0,
            missing_left=inner and split.missing_left,
            has_missing=inner and split.has_missing,
            is_flag=inner and columns.items[split.column].is_flag and not isinf(cut),
            forced=False,
            stop=stop,
        )
        cdef double* value = <double*>self.values.extend(self.n_outputs * sizeof(double))
        cdef Py_ssize_t k, size = (split.n_listed + split.n_left_levels) * sizeof(int32_t)
        value[0] = node.stats.mean
        for k in range(node.params.n_classes):
            value[k] = <double>node.total[k] / node.weight
        if inner and size:
            memcpy(self.levels.extend(size), split.listed, size)
        return 0

    def arrays(self):
        """The records, their values and their levels, right then left. Nothing may be added."""
        return (
            np.frombuffer(self.nodes, RECORD),
            np.frombuffer(self.values, np.float64).reshape(-1, self.n_outputs),
            np.frombuffer(self.levels, np.int32),
        )
