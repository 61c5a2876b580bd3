"""Cox's partial likelihood for one hazard a group, with Efron's allowance for tied events.

Rows come in rising order of `time`, and `event` is 1 or 0. A pass takes rows x groups steps.
"""

import numpy as np

from libc.math cimport log, round
from libc.stdint cimport int64_t

# Past this many counted events at one time, Efron's sum is as good as its integral.
cdef double MOST_TIED = 10_000


cdef struct Tie:
    double log_risk  # the sum of log(risk), over the events of one time
    double first[2]  # of gone ** k / risk, where a share `gone` of those events has left the risk
    double second[3]  # of gone ** k / risk ** 2


cdef Tie sum_tie(double risk, double event_risk, double events, Py_ssize_t count) noexcept nogil:
    cdef Tie tie = Tie(0, [0, 0], [0, 0, 0])
    cdef double gone, left, weight = events / count
    cdef Py_ssize_t i
    for i in range(count):
        gone = <double>i / count
        left = risk - gone * event_risk
        tie.log_risk += weight * log(left)
        tie.first[0] += weight / left
        tie.first[1] += weight / left * gone
        tie.second[0] += weight / left / left
        tie.second[1] += weight / left / left * gone
        tie.second[2] += weight / left / left * gone * gone
    return tie


def partial_likelihood(
    const int64_t[:] group, const double[:] time, const double[:] event, const double[:] weight,
    const double[::1] ratio, double cases,
):
    """The sum of log(risk) over the events, each group's expected events, and the information.

    A weight of 1 counts so many `cases`, or 0 if weights do not count rows.
    """
    cdef Py_ssize_t n_groups = ratio.shape[0], start, stop = time.shape[0], i, k, own
    exposures, products = np.zeros(n_groups), np.zeros((n_groups, n_groups))
    cdef double[::1] expected = exposures
    cdef double[:, ::1] product = products
    cdef double[::1] at_risk = np.zeros(n_groups), tied = np.zeros(n_groups)
    # Sums over the later times of at_risk / risk ** 2. A row's share is the whole, less these.
    cdef double[::1] later = np.zeros(n_groups)
    cdef double log_risk = 0, hazard = 0, risk = 0, event_risk, events, count, amount
    cdef Tie tie
    with nogil:
        while stop > 0:
            start, event_risk, events, count = stop, 0, 0, 0
            while start > 0 and time[start - 1] == time[stop - 1]:
                start -= 1
                own, amount = group[start], weight[start] * ratio[group[start]]
                at_risk[own] += amount
                tied[own] += amount * event[start]
                risk += amount
                event_risk += amount * event[start]
                events += weight[start] * event[start]
                count += event[start]
                expected[own] -= amount * hazard
                for k in range(n_groups):
                    product[own, k] -= amount * later[k]
            if count:
                count = max(count, min(round(events * cases), MOST_TIED))
                tie = sum_tie(risk, event_risk, events, <Py_ssize_t>count)
                log_risk += tie.log_risk
                hazard += tie.first[0]
                for k in range(n_groups):
                    later[k] += tie.second[0] * at_risk[k] - tie.second[1] * tied[k]
                for i in range(start, stop):
                    own, amount = group[i], weight[i] * ratio[group[i]] * event[i]
                    expected[own] -= amount * tie.first[1]
                    for k in range(n_groups if amount else 0):
                        product[own, k] -= amount * (
                            tie.second[1] * at_risk[k] - tie.second[2] * tied[k]
                        )
                for i in range(start, stop):
                    tied[group[i]] = 0
            stop = start
    exposures += np.multiply(at_risk, hazard)
    return log_risk, exposures, np.diag(exposures) - products - np.outer(at_risk, later)
