# The engine's vocabulary.
#
# position   A row's index within its node. A split moves rows so that each node is one range.
# entry      A row in a sorted column: position << 2 | class bit << 1 | scratch bit. If one value
#            fills much of the column, the rows of this most frequent value have no entries.
# bin        The sums of a set of rows, as `GrowthParams.width` integers: the weight of each class,
#            or the sum of amounts and the weight; then, if there are weights, the row count.
# histogram  One bin for each value of a coded column. Bin 0 holds the missing values.
# level      One value of a category.
# arc        A run of levels that lie on a circle, as the hours of the day do.
# prior      A column's share of the significance, below the root, as a whole number.
# amount     A row's weight times its target, which is centred unless a deviance scores it.
#
# Weights and amounts are fixed-point integers, so sums are exact: they do not depend on the
# order of rows, and histograms can be added and subtracted. A weight is at least one unit.

from libc.math cimport INFINITY
from libc.stdint cimport int8_t, int32_t, int64_t, uint8_t, uint16_t, uint32_t

from prunus._engine.core.source cimport Source


cdef enum Criterion:
    ENTROPY
    GINI
    SQUARED_ERROR
    DEVIANCE  # Poisson, gamma or Tweedie


cdef enum Stop:  # as prunus.tree.nodes.Stop
    NONE
    PURE
    MIN_SAMPLES_LEAF
    MAX_DEPTH
    MAX_LEAF_NODES
    NO_SPLIT
    NOT_SIGNIFICANT


cdef enum Layout:
    SORTED  # many values: entries in order of value
    NARROW  # up to 255 values or levels: a code of one byte a row
    WIDE  # more levels, or a few thousand values that repeat often: a code of four bytes a row
    IGNORED  # set aside by the caller


cdef enum Meaning:
    NUMBER
    RANK  # booleans and ordered levels
    DAY
    INSTANT
    CATEGORY


cdef enum:
    # With the correction, levels of fewer rows are pooled, in nodes with many levels.
    THIN_LEVEL = 3
    # Up to this many levels, every grouping can be tried.
    FEW_LEVELS = 10


cdef struct LevelTest:  # of all the levels of a column at once
    int column  # -1 for no test, or for one that is too weak to hand down to the children
    double log_p
    double reliability  # the share of the differences between levels that is not noise


cdef struct GrowthParams:
    Criterion criterion
    double power  # of a deviance, from 1 for Poisson to 2 for gamma; otherwise 0
    int n_classes  # 0 for numbers
    int width
    bint weighted
    bint frequency  # weights count rows
    bint correction
    bint lookahead
    int max_depth
    double min_leaf
    const int32_t* groups  # of each row of the caller's data; NULL if the rows are independent
    Py_ssize_t n_groups
    double copies  # rows for each distinct one, where copies could not be merged; otherwise 1
    double min_weight  # of a leaf, in the units of the rows' weights
    const int8_t* directions  # 1, 0 or -1 for each column; NULL if none is monotone
    double log_significance  # a split needs a log p-value no greater than this
    const double* x_log_x  # of 0, 1, ... up to the number of rows, when there are no weights


cdef struct Column:
    Source source
    Layout layout
    Meaning meaning
    bint is_flag  # a number whose only values are 0 and 1
    bint is_cyclic  # a category whose only groupings are arcs
    int slot  # index among the columns of the same layout
    int n_bins  # counting the missing values' bin and, for a category, a last one for pooling
    const double* values  # of each bin, for coded numbers
    double most_frequent  # NaN if every value has entries
    Py_ssize_t n_ties  # a sorted column's entries that equal the one before
    double tie_share  # the same, as a share of its entries
    Py_ssize_t longest_tie  # no more of its entries share a value


cdef struct Columns:
    Column* items
    int count, n_sorted, n_narrow, most_bins
    Py_ssize_t n_rows
    const uint8_t* narrow  # bins, rows x narrow columns
    const uint32_t* first_bin  # where each narrow column's histogram starts; one extra at the end
    const int32_t* wide  # bins, wide columns x rows
    const uint8_t* cancelled  # set when another thread hears Ctrl-C; NULL if there is none


cdef struct Rows:  # arrays by position; those that the target does not need are NULL
    uint32_t* index  # the row in the caller's data
    uint16_t* label
    double* y
    double* w
    int64_t* amount
    int64_t* weight


cdef struct Span:  # a node's entries in one sorted column
    uint32_t* entries
    uint32_t below  # values below the most frequent value; all values if there is none
    uint32_t above
    uint32_t missing


cdef struct Scale:
    double weight  # integer units in a weight of 1
    double centre
    double reach  # no target is further from the centre; for a deviance, the mean
    double amount  # integer units for a target at full reach, for each unit of weight


cdef struct LeafLimits:  # what each side of a split must hold
    int64_t min_rows, min_weight
    int64_t row_size  # the weight of one row under frequency weights, and otherwise 1


cdef struct Scoring:  # a gain is the fall in total impurity, in the node's integer units
    double unsplit, impurity, tolerance, rate, curvature, gain_unit
    double pearson  # for numbers: the gain that noise would give a split, times the rows
    double bend, bend_up, bend_down  # see entropy_ceiling


cdef struct Stats:  # for tests and records
    double size, effective_rows, test_rows, mean, variance, deviance, low_tail, high_tail
    bint pure


cdef struct Node:
    const GrowthParams* params
    Rows rows
    Span* spans
    const int32_t* priors  # of each column; NULL while all are equal
    LevelTest inherited  # the parent's
    Py_ssize_t start, count
    int depth
    Scale scale
    bint rescaled  # the parent's scale was too coarse, so its histograms cannot be reused
    int64_t* total  # a bin
    int64_t weight, sum  # the sum is of amounts, or the weight of class 1
    int* present  # the classes that occur
    int n_present
    LeafLimits limits
    Scoring scoring
    Stats stats


cdef struct Split:
    int column  # -1 if none was found
    double gain
    double floor  # what a further cut must exceed
    int64_t* left  # a bin
    int64_t left_rows, left_weight
    bint has_missing, missing_left, frequent_left
    Py_ssize_t position  # how many entries go left, or the last bin that does
    Py_ssize_t next_bin  # the first bin on the right; 0 for a split on missing values alone
    int32_t* listed  # the levels on the right, rising
    int n_listed
    int n_left_levels  # those with rows on the left, which follow in `listed` if they are few
    bint is_grouping  # of levels, and not a cut
    bint is_arc  # a grouping, of a cyclic column
    int n_extreme  # if not 0, one side is this many levels from an end of their order
    LevelTest levels
    double reliability  # the share of its difference that new rows should show too
    double choices  # levels to group, or admissible cuts, counted as far as they matter
    double statistic
    double log_p  # allows for the search within the column; after `conclude`, of all columns
    double log_trials  # the part of that for the cuts or groupings of the column
    double rank  # log_p less the log of the column's prior: the lowest wins the node


cdef inline void forget_levels(Split* split) noexcept nogil:
    """Reset the omnibus test of all the levels, which does not apply to this split."""
    split.n_extreme, split.levels, split.reliability = 0, LevelTest(-1, INFINITY, 0), 1


cdef inline void find_flag(Column* column, int n_values) noexcept nogil:
    """For a coded column, once its bins have their values."""
    column.is_flag = (
        column.meaning == NUMBER and n_values == 2
        and column.values[1] == 0 and column.values[2] == 1
    )


cdef inline double no_floor() noexcept nogil:
    """Below any gain, even one that rounding has made negative."""
    return -1e60


cdef struct Keyed:
    double key
    uint32_t item
