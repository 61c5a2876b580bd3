"""One step of growth: carry out a node's split, then describe and search its children."""

import numpy as np

from cpython.ref cimport PyObject
from libc.stdint cimport int64_t, uint8_t, uint32_t
from libc.stdlib cimport free
from libc.string cimport memcpy

from prunus._engine.core.memory cimport Arena, allocate
from prunus._engine.core.sides cimport mark_sides
from prunus._engine.core.spans cimport span_size
from prunus._engine.core.structs cimport (
    IGNORED, NARROW, NONE, SORTED, Column, GrowthParams, Node, Span, Split, Stop,
)
from prunus._engine.core.summary cimport reason_to_stop, summarise
from prunus._engine.divide.partition cimport move_rows, rows_from
from prunus._engine.divide.pending cimport PendingNode, new_pending, set_split
from prunus._engine.prepare.entries cimport divide_span, number_children
from prunus._engine.prepare.sample cimport Sample
from prunus._engine.search.search cimport Choice, Searcher, conclude, is_better, new_searcher
from prunus._engine.stats.multiplicity cimport learn_priors

# Below this many cells, handing columns to other threads costs more than it saves.
cdef Py_ssize_t MIN_SHARED_CELLS = 200000


cdef class Divider:
    """Divides the nodes of a sample. `run_all(function, range(n_shares))` may use threads."""

    def __cinit__(self, Sample sample, int n_shares, run_all):
        self.sample, self.columns, self.arena = sample, sample.columns, Arena()
        self.n_shares, self.run_all = n_shares, run_all
        self.searchers = [
            new_searcher(self.columns, &sample.params, sample.count) for _ in range(n_shares)
        ]
        self.searcher = <PyObject**>self.arena.take(n_shares, sizeof(PyObject*))
        self.spare = <char**>self.arena.take(n_shares, sizeof(char*))
        for share, searcher in enumerate(self.searchers):
            self.searcher[share] = <PyObject*>searcher
            self.spare[share] = <char*>self.arena.take(sample.count + 1, sizeof(double))
        self.bounds = <Py_ssize_t*>self.arena.take_zeroed(n_shares + 1, sizeof(Py_ssize_t))
        share_columns(self)
        self.sides = <uint8_t*>self.arena.take(sample.count + self.columns.most_bins, 1)
        self.destination = <uint32_t*>self.arena.take_scattered(sample.count, sizeof(uint32_t))
        self.class_squares = <double*>self.arena.take(sample.params.width, sizeof(double))
        self.histogram_size = (
            <Py_ssize_t>self.columns.first_bin[self.columns.n_narrow] * sample.params.width
        )
        # Subtraction pays only for nodes larger than their histograms. This also bounds the memory
        # of all waiting histograms by four bytes a cell.
        self.histogram_rows = sample.count + 1
        if self.columns.n_narrow:
            self.histogram_rows = max(64, 2 * self.histogram_size // self.columns.n_narrow)

    cdef int64_t* new_histogram(self) except NULL nogil:
        return <int64_t*>allocate(self.histogram_size * sizeof(int64_t), True)

    cdef int describe_root(self, const GrowthParams* params, PendingNode** root) except -1 nogil:
        """The caller owns what is stored in `root`, even after an error."""
        root[0] = new_pending(params, self.columns.n_sorted)
        cdef Node* node = &root[0].node
        node.rows, node.start, node.count, node.depth = self.sample.rows, 0, self.sample.count, 0
        memcpy(node.spans, self.sample.spans, self.columns.n_sorted * sizeof(Span))
        summarise(node, NULL, self.class_squares)
        node.inherited = self.sample.inherited
        root[0].stop, node.priors = reason_to_stop(node), self.sample.priors
        return 0

    cdef int open_root(self, PendingNode** root) except -1 nogil:
        """Describe and search the root, and learn the columns' priors from it."""
        self.describe_root(&self.sample.params, root)
        cdef const Node* node = &root[0].node
        self.parent, self.fresh[0], self.fresh[1], self.subtract = NULL, root[0], NULL, False
        if node.priors or not node.params.correction:
            return self.search_fresh(node.count)
        with gil:
            self.merits = <double*>self.arena.take_zeroed(self.columns.count, sizeof(double))
            self.sample.set_priors(np.empty(self.columns.count, np.int32))
        self.search_fresh(node.count)
        learn_priors(self.merits, self.columns.count, self.sample.priors)
        self.merits = NULL
        return 0

    cdef int divide(self, PendingNode* parent, PendingNode** children) except -1 nogil:
        """The caller owns what is stored in `children`, even after an error."""
        mark_sides(self.columns, &parent.node, &parent.split, self.sides)
        self.describe_children(parent, parent.split.left_rows, children)
        return self.search_fresh(parent.node.count)

    cdef int describe_children(
        self, PendingNode* parent, Py_ssize_t n_left, PendingNode** children
    ) except -1 nogil:
        """The first half of `divide`, once `sides` says where each row goes."""
        cdef const Node* node = &parent.node
        cdef Node* child
        cdef int side
        if self.columns.n_sorted and node.depth + 1 < node.params.max_depth:
            number_children(node, self.sides, self.destination)
        move_rows(node, self.sides, self.spare[0])
        self.subtract = parent.histogram != NULL
        for side in range(2):
            children[side] = new_pending(node.params, self.columns.n_sorted)
            child = &children[side].node
            child.rows, child.depth = rows_from(&node.rows, side * n_left), node.depth + 1
            child.priors, child.inherited = self.sample.priors, parent.split.levels
            child.start = node.start + side * n_left
            child.count = node.count - n_left if side else n_left
            summarise(child, &node.scale if parent.histogram else NULL, self.class_squares)
            children[side].stop = reason_to_stop(child)
            self.subtract &= not child.rescaled
        self.parent, self.swapped = parent, 2 * n_left > node.count
        self.fresh[0], self.fresh[1] = children[self.swapped], children[not self.swapped]
        self.subtract &= self.fresh[1].stop == NONE
        if self.subtract:
            self.fresh[1].histogram, parent.histogram = parent.histogram, NULL
            self.fresh[0].histogram = self.new_histogram()
        return 0

    cdef int search_fresh(self, Py_ssize_t count) except -1 nogil:
        cdef int i, n_shares = 1
        cdef bint searching = False
        cdef PendingNode* pending
        for i in range(2):
            pending = self.fresh[i]
            searching |= pending != NULL and pending.stop == NONE
            if needs_search(pending):
                if not pending.histogram and pending.node.count >= self.histogram_rows:
                    pending.histogram = self.new_histogram()
        if searching and self.n_shares > 1 and count * self.columns.count >= MIN_SHARED_CELLS:
            n_shares = self.n_shares
            with gil:
                self.run_all(self.run_share, range(n_shares))
        elif searching:
            self.do_share(0, 0, self.columns.count)
        for i in range(2):
            pending = self.fresh[i]
            if needs_search(pending):
                choose(self, pending, i, n_shares)
            if pending and (pending.node.count < self.histogram_rows or pending.stop != NONE):
                free(pending.histogram)
                pending.histogram = NULL
        return 0

    def run_share(self, int share):
        with nogil:
            self.do_share(share, self.bounds[share], self.bounds[share + 1])

    cdef int do_share(self, int share, Py_ssize_t first, Py_ssize_t last) except -1 nogil:
        """All the work on columns `first` to `last`, which no other share touches."""
        cdef PyObject* searcher = self.searcher[share]
        cdef Py_ssize_t j
        cdef PendingNode* pending
        (<Searcher>searcher).first, (<Searcher>searcher).last = first, last
        if self.parent:
            divide_spans(self, <Searcher>searcher, <uint32_t*>self.spare[share])
        if self.subtract:
            (<Searcher>searcher).fill_histogram(
                &self.fresh[0].node, self.fresh[0].histogram, self.fresh[1].histogram
            )
        for j in range(2):
            pending = self.fresh[j]
            if needs_search(pending):
                if pending.histogram and not self.subtract:
                    (<Searcher>searcher).fill_histogram(&pending.node, pending.histogram, NULL)
                (<Searcher>searcher).search(
                    &pending.node, pending.histogram, &(<Searcher>searcher).choices[j], self.merits
                )
        return 0


cdef inline bint needs_search(const PendingNode* pending) noexcept nogil:
    return pending != NULL and pending.stop == NONE and not pending.is_known


cdef int divide_spans(Divider self, Searcher searcher, uint32_t* spare) except -1 nogil:
    """Share the parent's entries in the searcher's columns between its children."""
    cdef const Span* spans = self.parent.node.spans
    cdef Span* left = self.fresh[self.swapped].node.spans
    cdef Span* right = self.fresh[not self.swapped].node.spans
    cdef const Column* columns = self.columns.items
    cdef Py_ssize_t j, slot, size
    for j in range(searcher.first, searcher.last):
        if columns[j].layout != SORTED:
            continue
        slot = columns[j].slot
        size = span_size(&spans[slot])
        if size == 0:
            left[slot] = right[slot] = spans[slot]
            continue
        divide_span(&self.parent.node, slot, self.destination, spare, &left[slot], &right[slot])
        if size > 100000:
            searcher.count_work(size)
    return 0


cdef int choose(Divider self, PendingNode* pending, int which, int n_shares) except -1 nogil:
    cdef const Split* best = NULL
    cdef const Choice* choice
    cdef int share
    for share in range(n_shares):
        choice = &(<Searcher>self.searcher[share]).choices[which]
        pending.tested += choice.tested
        if not best or is_better(&pending.node, &choice.split, best):
            best = &choice.split
    if best.column >= 0:
        set_split(pending, best)
        pending.promise = best.gain
    pending.stop = <Stop>conclude(&pending.node, &pending.split, pending.tested)
    return 0


cdef inline int cost(const Column* column) noexcept nogil:
    return 0 if column.layout == IGNORED else 1 if column.layout == NARROW else 4


cdef void share_columns(Divider self) noexcept nogil:
    """Cut the columns into runs of about equal cost."""
    cdef Py_ssize_t j, total = 1, done = 0, share
    for j in range(self.columns.count):
        total += cost(&self.columns.items[j])
    for j in range(self.columns.count):
        share = (2 * done + cost(&self.columns.items[j])) * self.n_shares // (2 * total)
        self.bounds[share + 1] = j + 1
        done += cost(&self.columns.items[j])
    for share in range(self.n_shares):
        self.bounds[share + 1] = max(self.bounds[share], self.bounds[share + 1])
