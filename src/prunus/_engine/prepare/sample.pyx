"""The rows that one tree is grown on. Growth rearranges them."""

import numpy as np

from libc.math cimport INFINITY, log
from libc.stdint cimport int8_t, int32_t, int64_t, uint16_t, uint32_t
from libc.string cimport memset

from prunus._engine.core.interrupts cimport check_interrupt
from prunus._engine.core.memory cimport Arena
from prunus._engine.core.spans cimport count_entries, span_size
from prunus._engine.core.structs cimport (
    DEVIANCE, ENTROPY, GINI, SQUARED_ERROR, GrowthParams, LevelTest, Rows, Span,
)
from prunus._engine.prepare.entries cimport filter_span
from prunus._engine.prepare.presort cimport Presort

cdef dict CRITERIA = {"entropy": ENTROPY, "gini": GINI, "squared_error": SQUARED_ERROR}
CRITERIA.update(dict.fromkeys(["poisson", "gamma", "tweedie"], DEVIANCE))


cdef GrowthParams read_params(settings, int n_classes, bint weighted, Arena arena) except *:
    cdef GrowthParams params
    memset(&params, 0, sizeof(GrowthParams))
    params.criterion = CRITERIA[settings.criterion]
    params.power = settings.power if params.criterion == DEVIANCE else 0
    params.n_classes, params.width = n_classes, max(n_classes, 2) + weighted
    params.weighted, params.frequency = weighted, weighted and settings.frequency_weights
    params.correction, params.lookahead = settings.correction, settings.lookahead
    params.max_depth = 2**31 - 1
    if settings.max_depth is not None:
        params.max_depth = min(params.max_depth, settings.max_depth)
    params.min_leaf, params.min_weight = settings.min_leaf, settings.min_weight
    params.log_significance = INFINITY if settings.level is None else log(settings.level)
    if settings.directions is not None:
        directions = np.array(settings.directions, np.int8)
        params.directions = <const int8_t*>arena.hold(directions, np.int8)
    params.copies = settings.copies
    return params


cdef class Sample:
    """The `subset` (rising row numbers) of a presort, with the `targets` and `weights` of all rows.

    Without a subset, the presort's own entries are used up.
    """

    def __cinit__(
        self, Presort presort, settings, int n_classes, targets, weights, subset, x_log_x
    ):
        if presort.spent:
            raise RuntimeError("The presort was used up by an earlier tree.")
        if {len(targets), len(targets if weights is None else weights)} != {presort.columns.n_rows}:
            raise ValueError("The targets and weights must have one item for each row.")
        self.presort, self.columns = presort, &presort.columns
        self.arena = Arena()
        self.params = read_params(settings, n_classes, weights is not None, self.arena)
        if self.params.directions and len(settings.directions) != self.columns.count:
            raise ValueError("The directions must have one item for each column.")
        if settings.groups is not None:
            if len(settings.groups) != self.columns.n_rows:
                raise ValueError("The groups must have one item for each row.")
            self.params.groups = <const int32_t*>self.arena.hold(settings.groups, np.int32)
            self.params.n_groups = settings.groups.max() + 1
        self.inherited = LevelTest(settings.inherited[0], 0, settings.inherited[1])
        if settings.priors is not None:
            self.set_priors(np.array(settings.priors, np.int32))
        if x_log_x is not None:
            self.params.x_log_x = <const double*>self.arena.hold(x_log_x, np.float64)
        self.count = self.columns.n_rows if subset is None else len(subset)
        index = np.arange(self.count, dtype=np.uint32) if subset is None else np.uint32(subset)
        index = index.copy() if index is subset else index
        self.rows.index = <uint32_t*>self.arena.hold(index, np.uint32)
        targets = targets.copy() if subset is None else targets.take(subset)
        if n_classes:
            self.rows.label = <uint16_t*>self.arena.hold(targets, np.uint16)
        else:
            self.rows.y = <double*>self.arena.hold(targets, np.float64)
            self.rows.amount = <int64_t*>self.arena.take_scattered(self.count, sizeof(int64_t))
        if weights is not None:
            weights = weights.copy() if subset is None else weights.take(subset)
            self.rows.w = <double*>self.arena.hold(weights, np.float64)
            self.rows.weight = <int64_t*>self.arena.take_scattered(self.count, sizeof(int64_t))
        if subset is None:
            self.spans, presort.spent = presort.spans, True
        else:
            self.filter_entries()

    cdef int set_priors(self, priors) except -1:
        self.prior_array, self.priors = priors, <int32_t*>self.arena.hold(priors, np.int32)
        return 0

    cdef Rows spare_rows(self, Arena arena) except *:
        """Room for a copy of the rows, on which a split can be tried."""
        cdef Rows rows = self.rows
        rows.index = <uint32_t*>arena.take(self.count, sizeof(uint32_t))
        if rows.label:
            rows.label = <uint16_t*>arena.take(self.count, sizeof(uint16_t))
        if rows.y:
            rows.y = <double*>arena.take(self.count, sizeof(double))
            rows.amount = <int64_t*>arena.take(self.count, sizeof(int64_t))
        if rows.w:
            rows.w = <double*>arena.take(self.count, sizeof(double))
            rows.weight = <int64_t*>arena.take(self.count, sizeof(int64_t))
        return rows

    cdef int filter_entries(self) except -1:
        """A subset is the left side of a split, so nothing is sorted again."""
        cdef Py_ssize_t n_sorted = self.columns.n_sorted, n_rows = self.columns.n_rows, i, slot
        self.spans = <Span*>self.arena.take(n_sorted, sizeof(Span))
        if n_sorted == 0:
            return 0
        cdef Arena temporary = Arena()
        cdef uint32_t* destination = <uint32_t*>temporary.hold(
            np.ones(n_rows, np.uint32), np.uint32
        )
        cdef uint32_t* spare = <uint32_t*>temporary.take(n_rows - self.count + 1, sizeof(uint32_t))
        cdef uint32_t* entries = <uint32_t*>self.arena.take(
            min(n_sorted * self.count, count_entries(self.presort.spans, n_sorted)) + 1,
            sizeof(uint32_t),
        )
        cdef const uint16_t* label = self.rows.label if self.params.n_classes <= 2 else NULL
        cdef Span dropped
        with nogil:
            for i in range(self.count):
                destination[self.rows.index[i]] = i << 2 | (label[i] << 1 if label else 0)
            for slot in range(n_sorted):
                self.spans[slot].entries = entries
                filter_span(
                    &self.presort.spans[slot], destination, spare, &self.spans[slot], &dropped
                )
                entries += span_size(&self.spans[slot])
                if n_rows > 1000000:
                    check_interrupt(self.columns)
        return 0
