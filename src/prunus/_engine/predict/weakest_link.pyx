"""Breiman's cost-complexity pruning, for every alpha at once, in O(n log n) of the nodes."""

import numpy as np

from libc.stdint cimport int64_t

from prunus._engine.core.memory cimport Arena


cdef struct Link:  # a subtree's next collapse, in a skew heap with the greatest alpha on top
    double alpha
    double loss  # what the collapse adds
    double leaves  # what it removes
    int64_t first, second


def find_steps(
    const int64_t[::1] right, const double[::1] gain, double relative_tie, double absolute_tie
):
    """The alpha of each step; and for each node, the steps from and before which it is a leaf.

    `gain` is that of each node's split. Alphas that differ by no more than the ties are one step.
    """
    cdef Py_ssize_t n = right.shape[0], i, node, n_steps = 1
    node_alphas, result, steps = np.zeros(n), np.zeros(n + 1), np.empty((2, n), np.int64)
    cdef double[::1] own = node_alphas, alphas = result
    cdef int64_t[:, ::1] step = steps
    collapse_alphas(right, gain, own)
    cdef const Py_ssize_t[::1] order = node_alphas.argsort()
    cdef double previous = 0
    for i in range(n):
        node = order[i]
        if own[node] - previous > relative_tie * own[node] + absolute_tie:
            alphas[n_steps] = own[node]
            n_steps += 1
        step[0, node], previous = n_steps - 1, own[node]
    step[1, 0] = n_steps
    for node in range(n):
        if right[node] >= 0:
            step[1, node + 1] = step[1, right[node]] = step[0, node]
    return result[:n_steps], steps[0], steps[1]


cdef int collapse_alphas(
    const int64_t[::1] right, const double[::1] gain, double[::1] alpha
) except -1:
    """The least alpha at which each node is a leaf or gone.

    A subtree's least cost is concave and piecewise linear in alpha, with a corner for each
    collapse within it. Collapsing its root is one more line, which cuts off the last corners.
    """
    cdef Py_ssize_t n = right.shape[0], node
    cdef Arena arena = Arena()
    cdef int64_t* top = <int64_t*>arena.take(n, sizeof(int64_t))
    cdef Link* links = <Link*>arena.take(n, sizeof(Link))
    cdef Link* link
    cdef int64_t heap
    with nogil:
        for node in range(n - 1, -1, -1):
            top[node] = -1
            if right[node] < 0:
                continue
            link, heap = &links[node], merge(links, top[node + 1], top[right[node]])
            link[0] = Link(0, gain[node], 1, -1, -1)
            while heap >= 0 and links[heap].alpha * link.leaves >= link.loss:
                link.loss += links[heap].loss
                link.leaves += links[heap].leaves
                heap = merge(links, links[heap].first, links[heap].second)
            link.alpha, link.first = link.loss / link.leaves, heap
            top[node], alpha[node] = node, max(link.alpha, 0.0)
        for node in range(n):
            if right[node] >= 0:
                alpha[node + 1] = min(alpha[node + 1], alpha[node])
                alpha[right[node]] = min(alpha[right[node]], alpha[node])
    return 0


cdef int64_t merge(Link* links, int64_t a, int64_t b) noexcept nogil:
    cdef int64_t root = -1
    cdef int64_t* hook = &root
    while a >= 0 and b >= 0:
        if links[a].alpha < links[b].alpha:
            a, b = b, a
        hook[0], hook = a, &links[a].first
        links[a].second, a = links[a].first, links[a].second
    hook[0] = max(a, b)
    return root


def worth_collapsing(const int64_t[::1] right, const double[::1] loss, double tolerance):
    """Bottom up, mark each node whose best subtree has no less loss than it has as a leaf."""
    result = np.zeros(right.shape[0], np.uint8)
    cdef unsigned char[::1] collapse = result
    cdef double[::1] least = np.array(loss)
    cdef double below
    cdef Py_ssize_t node
    with nogil:
        for node in range(right.shape[0] - 1, -1, -1):
            if right[node] >= 0:
                below = least[node + 1] + least[right[node]]
                collapse[node] = loss[node] <= below + tolerance
                least[node] = min(loss[node], below)
    return result.view(np.bool_)
