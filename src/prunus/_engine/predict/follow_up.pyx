"""Kaplan-Meier curves and log-rank tests of every node, and Harrell's pairs.

Rows come in rising order of `time`, and `event` is 1 or 0. `square` is what a row adds to a
variance: the square of its `weight`, or the weight itself if that counts rows.
docs/methods.md gives the formulas.
"""

import numpy as np

from libc.math cimport log
from libc.stdint cimport int32_t, int64_t
from libc.string cimport memcpy

from prunus._engine.core.hints cimport ROWS_AHEAD, prefetch


cdef struct Row:
    double time, event, weight, square
    double exposure  # the cumulative hazard of all rows at `time`
    double reach  # the same sum, with each term divided by the weight at risk
    double pull  # event / weight at risk - reach
    double through[3]  # the sums of square * pull ** k, over all rows up to `time`


cdef struct Place:
    int32_t row, leaf


cdef struct Step:
    double time, survival, greenwood
    double remaining  # the weight that is followed for longer


def cumulative_hazards(const double[:] time, const double[:] event, const double[:] weight):
    """Nelson and Aalen's estimate at each row's time, and the weight at risk then."""
    result = np.empty((2, time.shape[0]))
    cdef double[:, ::1] found = result
    cdef Py_ssize_t n = time.shape[0], start = 0, stop, i
    cdef double total = 0, hazard = 0, events
    with nogil:
        for i in range(n - 1, -1, -1):
            total += weight[i]
            found[1, i] = total
        while start < n:
            stop, events, total = start, 0, found[1, start]
            while stop == start or stop < n and time[stop] == time[start]:
                events += weight[stop] * event[stop]
                stop += 1
            hazard += events / total if events else 0
            for i in range(start, stop):
                found[0, i], found[1, i] = hazard, total
            start = stop
    return result


cdef class Cohort:
    """All the rows. Each node in turn is a range of `order`, which stays in order of time."""

    cdef Row* rows
    cdef Step* steps
    cdef Py_ssize_t count
    cdef Place* order
    cdef Place* spare
    cdef char[::1] row_memory, step_memory, place_memory

    def __init__(
        self, const int64_t[:] leaves, const double[:] time, const double[:] event,
        const double[:] weight, const double[:] square, const double[:] exposure,
        const double[:] at_risk,
    ):
        cdef Py_ssize_t n = time.shape[0], i
        self.count, self.place_memory = n, np.empty(2 * n * sizeof(Place), np.byte)
        self.order = <Place*>&self.place_memory[0]
        self.spare = self.order + n
        self.row_memory = np.empty(n * sizeof(Row), np.byte)
        self.step_memory = np.empty(n * sizeof(Step), np.byte)
        self.rows, self.steps = <Row*>&self.row_memory[0], <Step*>&self.step_memory[0]
        cdef double reach = 0, zeroth = 0, first = 0, second = 0
        cdef Row* row
        with nogil:
            for i in range(n):
                row = &self.rows[i]
                row.time, row.event, self.order[i] = time[i], event[i], Place(i, leaves[i])
                row.weight, row.square, row.exposure = weight[i], square[i], exposure[i]
                reach += (exposure[i] - (exposure[i - 1] if i else 0)) / at_risk[i]
                row.reach, row.pull = reach, event[i] / at_risk[i] - reach
                zeroth += square[i]
                first += square[i] * row.pull
                second += square[i] * row.pull * row.pull
                row.through[0], row.through[1], row.through[2] = zeroth, first, second
            for i in range(n - 2, -1, -1):
                if time[i] == time[i + 1]:
                    self.rows[i].through = self.rows[i + 1].through

    def describe(
        self, const int64_t[::1] right, const double[:] ratio, const double[:] marks, int n_knots
    ):
        """Arrays by node, for a tree whose nodes have these hazard ratios. It uses the order up.

        `noise` is the variance of events - ratio * exposure. `at_risk` is at each of the rising
        times `marks`, from 0. The `median` is -1 if it was not reached.
        """
        cdef Py_ssize_t n_nodes = right.shape[0], node, start, stop, middle, n_steps
        figures, curves = np.zeros((4, n_nodes)), np.zeros((4, n_nodes, n_knots))
        weights = np.zeros((n_nodes, marks.shape[0]))
        cdef double[:, ::1] found = figures, at_risk = weights
        cdef double[:, :, ::1] knots = curves
        cdef int64_t[:, ::1] ranges = np.zeros((n_nodes, 2), np.int64)
        ranges[0, 1] = self.count
        with nogil:
            for node in range(n_nodes):
                start, stop = ranges[node, 0], ranges[node, 1]
                if start == stop:
                    continue
                n_steps = self.find_steps(
                    start, stop, right[node], marks, &at_risk[node, 0], &found[0, node]
                )
                found[1, node] = median(self.steps, n_steps)
                found[2, node] = self.rows[self.order[stop - 1].row].time
                found[3, node] = self.noise(start, stop, ratio[node], at_risk[node, 0])
                thin(self.steps, n_steps, at_risk[node, 0], knots, node)
                if right[node] >= 0:
                    middle = self.divide(start, stop, right[node])
                    ranges[node + 1, 0], ranges[node + 1, 1] = start, middle
                    ranges[right[node], 0], ranges[right[node], 1] = middle, stop
        names = "log_rank", "median", "follow_up", "noise"
        names += "times", "survival", "greenwood", "remaining"
        return dict(zip(names, (*figures, *curves)), at_risk=weights)

    cdef Py_ssize_t find_steps(
        self, Py_ssize_t start, Py_ssize_t stop, int64_t right, const double[:] marks,
        double* at_marks, double* log_rank,
    ) noexcept nogil:
        """Fill `steps` with a node's whole curve, and test its left rows against the others."""
        cdef double at_risk = 0, squares = 0, left = 0, excess = 0, variance = 0
        cdef double time, events, event_squares, left_events, survivors, hazard, share, tied
        cdef Py_ssize_t i = stop - 1, n = 0, mark = marks.shape[0] - 1
        cdef const Row* row
        cdef double on_left
        while i >= start:
            time, survivors = self.rows[self.order[i].row].time, at_risk
            self.steps[n] = Step(time, 1, 0, at_risk)
            while marks[mark] > time:
                at_marks[mark] = at_risk
                mark -= 1
            events = event_squares = left_events = 0
            while i >= start and self.rows[self.order[i].row].time == time:
                row = self.row_at(i, i - ROWS_AHEAD)
                on_left = row.weight * (self.order[i].leaf < right)
                events += row.weight * row.event
                survivors += row.weight * (1 - row.event)
                event_squares += row.square * row.event
                squares += row.square
                left += on_left
                left_events += on_left * row.event
                i -= 1
            at_risk = survivors + events
            hazard, share = events / at_risk, left / at_risk
            self.steps[n].survival = survivors / at_risk
            excess += left_events - events * share
            if events > 0 and survivors > 0:
                tied = survivors * events
                tied /= max(at_risk * events - event_squares, tied)
                variance += event_squares * share * (1 - share) * tied
                self.steps[n].greenwood = (
                    event_squares * (1 - hazard) ** 2 + (squares - event_squares) * hazard ** 2
                ) / (survivors * survivors)
            n += 1
        for i in range(mark + 1):
            at_marks[i] = at_risk
        log_rank[0] = excess * excess / variance if variance > 0 else 0
        for i in range(n // 2):
            self.steps[i], self.steps[n - 1 - i] = self.steps[n - 1 - i], self.steps[i]
        for i in range(1, n):
            self.steps[i].survival *= self.steps[i - 1].survival
            self.steps[i].greenwood += self.steps[i - 1].greenwood
        return n

    cdef double noise(
        self, Py_ssize_t start, Py_ssize_t stop, double ratio, double at_risk
    ) noexcept nogil:
        """Every row of the cohort moves the node's exposure, by at_risk * pull - passed.

        Both factors are the node's, and constant between its times, so the rows outside it come in
        by the differences of `through`.
        """
        cdef double passed = 0, own = 0, moved = 0, risk = 0, gone = 0, time = -1, residual
        cdef const double* before = NULL
        cdef const Row* row
        cdef Py_ssize_t i
        for i in range(start, stop):
            row = self.row_at(i, i + ROWS_AHEAD)
            if row.time > time:
                time, risk, gone = row.time, at_risk, passed
                moved += squared_moves(before, &row.through[0], risk, gone)
                before = &row.through[0]
            residual = row.event - ratio * row.exposure
            own += row.square * residual * (residual - 2 * ratio * (risk * row.pull - gone))
            at_risk -= row.weight
            passed += row.weight * row.reach
        moved += squared_moves(before, self.rows[self.count - 1].through, 0, passed)
        return own + ratio * ratio * moved

    cdef Py_ssize_t divide(self, Py_ssize_t start, Py_ssize_t stop, int64_t right) noexcept nogil:
        """A stable partition. Returns where the right child's rows begin."""
        cdef Py_ssize_t middle = start, n_right = 0, i
        cdef Place place
        for i in range(start, stop):
            place = self.order[i]
            self.order[middle] = self.spare[n_right] = place
            middle += place.leaf < right
            n_right += place.leaf >= right
        memcpy(self.order + middle, self.spare, n_right * sizeof(Place))
        return middle

    cdef inline const Row* row_at(self, Py_ssize_t i, Py_ssize_t soon) noexcept nogil:
        """A deep node's rows lie far apart, so one that is needed `soon` is fetched early."""
        cdef const Row* coming = &self.rows[self.order[min(max(soon, 0), self.count - 1)].row]
        prefetch(&coming.time)
        prefetch(&coming.through[2])
        return &self.rows[self.order[i].row]


cdef inline double squared_moves(
    const double* before, const double* after, double at_risk, double passed
) noexcept nogil:
    cdef double sums[3]
    cdef int k
    for k in range(3):
        sums[k] = after[k] - (before[k] if before else 0)
    return at_risk * (at_risk * sums[2] - 2 * passed * sums[1]) + passed * passed * sums[0]


cdef double median(const Step* steps, Py_ssize_t n) noexcept nogil:
    cdef Py_ssize_t i
    for i in range(n):
        if steps[i].survival <= 0.5 + 1e-11:  # exactly a half, but for rounding
            return steps[i].time
    return -1


cdef void thin(
    const Step* steps, Py_ssize_t n, double weight, double[:, :, ::1] knots, Py_ssize_t node
) noexcept nogil:
    """Join steps over which survival and the weight at risk fall by little, at their middle height.

    So must the logarithm of survival, by which a late tenure is judged. Each is measured as a share
    of its whole fall. The last step fills any spare knots.
    """
    cdef Py_ssize_t room = knots.shape[2], first = 0, last = 0, k
    cdef double fall = max(1 - steps[n - 1].survival, 1e-300)
    cdef double log_fall = max(-log(max(steps[max(n - 2, 0)].survival, 1e-300)), 1e-300)
    cdef double limit = 3.0 / (room - 2)
    cdef const Step* top = steps
    for k in range(room):
        if first < n:
            top, last = steps + first, first
            while n > room and last + 2 < n and limit >= (
                (top.survival - steps[last + 1].survival) / fall
                + (top.remaining - steps[last + 1].remaining) / weight
                + log(max(top.survival, 1e-300) / max(steps[last + 1].survival, 1e-300)) / log_fall
            ):
                last += 1
            first = last + 1
        knots[0, node, k] = top.time
        knots[1, node, k] = (top.survival + steps[last].survival) / 2
        knots[2, node, k] = (top.greenwood + steps[last].greenwood) / 2
        knots[3, node, k] = (top.remaining + steps[last].remaining) / 2 / weight


def sum_pairs(
    const double[:] time, const double[:] event, const double[:] weight, const int64_t[:] rank,
    Py_ssize_t n_ranks,
):
    """For each row, the weight of the rows that it is rightly ranked against, and of all that it
    can be compared with. Equal ranks count half. At one time, events must precede the other rows.
    """
    result = np.zeros((2, time.shape[0]))
    cdef double[:, ::1] pairs = result
    cdef double[:, ::1] trees = np.zeros((2, n_ranks + 1))  # Fenwick's, over the ranks
    cdef Py_ssize_t n = time.shape[0], i, added = n
    cdef double total = 0
    with nogil:
        for i in range(n - 1, -1, -1):  # each event, against the rows that outlast it
            if event[i]:
                while added > i + 1 and not (event[added - 1] and time[added - 1] == time[i]):
                    added -= 1
                    add(&trees[0, 0], n_ranks, rank[added], weight[added])
                    total += weight[added]
                pairs[0, i], pairs[1, i] = below(&trees[0, 0], rank[i]), total
        added, total = 0, 0
        for i in range(n):  # each row, against the events that it outlasts
            while added < i and not (event[i] and time[added] == time[i]):
                if event[added]:
                    add(&trees[1, 0], n_ranks, rank[added], weight[added])
                    total += weight[added]
                added += 1
            pairs[0, i] += total - below(&trees[1, 0], rank[i])
            pairs[1, i] += total
    return result


cdef inline void add(double* tree, Py_ssize_t size, int64_t rank, double weight) noexcept nogil:
    rank += 1
    while rank <= size:
        tree[rank] += weight
        rank += rank & -rank


cdef inline double below(const double* tree, int64_t rank) noexcept nogil:
    """The weight of lower ranks, and half that of this one."""
    cdef double total = 0
    cdef int64_t end, at
    for end in range(rank, rank + 2):
        at = end
        while at:
            total += tree[at]
            at -= at & -at
    return total / 2
