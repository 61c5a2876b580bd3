# Routes a block of rows. All go as deep as most training rows did; those that have not arrived then
# go on a few steps at a time, so that a lopsided tree costs each row only its own depth.

from libc.stdint cimport int8_t, int16_t, int32_t, int64_t, uint8_t

from prunus._engine.core.source cimport (
    FLOAT32, FLOAT64, INT8, INT16, INT32, INT64, SPARSE, Source, Sources, Storage, read_rows,
)
from prunus._engine.predict.descent cimport (
    BLOCK, LANES, Block, ByColumn, ByRow, Step, Steps, WithLevels, WithSearches, descend,
    with_index,
)

cdef enum:
    LATER_STEPS = 3
    ROWS_AHEAD = 4 * LANES
    WIDEST_FETCHED_ROW = 512  # bytes; most of a wider row is never read


cdef enum Reading:
    BY_ROW
    BY_COLUMN
    BY_TILE  # columns that differ in type are copied as float64, a block at a time


cdef struct Input:
    const Source* columns
    Py_ssize_t n_columns
    Reading reading
    Storage storage  # of the cells that the steps compare
    Py_ssize_t origin, stride  # of the rows' offsets
    const int64_t* chosen  # rows; NULL for consecutive ones
    const char** cells  # where each column starts, by feature
    double* tile
    Py_ssize_t tile_rows


cdef inline Input describe(const Steps* tree, Sources sources) except *:
    """Read the cells where they lie, if all columns hold theirs alike."""
    cdef const Source* columns = sources.columns
    cdef Input data = Input(
        columns, sources.n_columns, BY_TILE, FLOAT64, 0, sizeof(double), NULL, NULL, NULL, 0
    )
    if tree.has_levels or columns.storage == SPARSE:
        return data
    cdef Py_ssize_t j, size = item_size(columns.storage)
    cdef Py_ssize_t origin = <Py_ssize_t>columns.data - <Py_ssize_t>tree.used[0] * size
    cdef bint adjacent = True
    for j in range(sources.n_columns):
        if (
            columns[j].storage != columns.storage
            or columns[j].stride != columns.stride
            or columns[j].negative_is_missing
        ):
            return data
        adjacent &= <Py_ssize_t>columns[j].data == origin + <Py_ssize_t>tree.used[j] * size
    if adjacent or columns.storage == FLOAT32 or columns.storage == FLOAT64:
        data.reading, data.origin = BY_ROW if adjacent else BY_COLUMN, origin * adjacent
        data.storage, data.stride = columns.storage, columns.stride
    return data


cdef inline int item_size(Storage storage) noexcept:
    if storage == FLOAT64 or storage == INT64:
        return 8
    return 4 if storage == FLOAT32 or storage == INT32 else 2 if storage == INT16 else 1


cdef inline void route(
    const Steps* tree, const Input* data, Py_ssize_t first, Py_ssize_t count, int64_t* positions
) noexcept nogil:
    """Write the positions of the leaves of a block of rows."""
    cdef const Step* step
    cdef Block block
    cdef int32_t rows[BLOCK]
    cdef Py_ssize_t i, n_moving
    open_block(tree, data, first, count, &block)
    block.root = tree.steps
    advance(tree, data, &block, tree.usual_depth, data.chosen == NULL)
    if tree.usual_depth == tree.most_depth:
        for i in range(count):
            positions[i] = block.at[i].position
        return
    for i in range(count):
        rows[i] = i
    block.root = NULL
    while block.count:
        n_moving = 0
        for i in range(block.count):
            step = block.at[i]
            positions[rows[i]] = step.position
            block.at[n_moving], block.offsets[n_moving] = step, block.offsets[i]
            rows[n_moving] = rows[i]
            n_moving += step.first_child != step
        block.count = n_moving
        advance(tree, data, &block, LATER_STEPS, False)


cdef inline void open_block(
    const Steps* tree, const Input* data, Py_ssize_t first, Py_ssize_t count, Block* block
) noexcept nogil:
    """Give each row its offset, and fill the tile."""
    cdef const int64_t* chosen = data.chosen + first if data.chosen else NULL
    cdef Py_ssize_t stride = data.stride, offset = data.origin + first * stride
    cdef Py_ssize_t i
    block.count = count
    if data.reading == BY_TILE:
        fill_tile(tree, data, 0 if chosen else first, chosen, count)
        offset = 0
    elif chosen:
        for i in range(count):
            block.offsets[i] = data.origin + chosen[i] * stride
        return
    for i in range(count):
        block.offsets[i] = offset
        offset += stride


cdef inline void fill_tile(
    const Steps* tree, const Input* data, Py_ssize_t first, const int64_t* chosen, Py_ssize_t count
) noexcept nogil:
    cdef const Source* column
    cdef double* cells
    cdef Py_ssize_t i, j, feature
    for j in range(data.n_columns):
        column, feature, cells = &data.columns[j], tree.used[j], data.tile + j * data.tile_rows
        if column.storage == FLOAT64 and column.stride == sizeof(double) and not (
            chosen != NULL or column.negative_is_missing or tree.is_category[feature]
        ):
            data.cells[feature] = column.data + first * column.stride
            continue
        read_rows(column, first, chosen, count, cells)
        if tree.is_category[feature]:
            for i in range(count):
                cells[i] = with_index(cells[i])
        data.cells[feature] = <const char*>cells


cdef inline void advance(
    const Steps* tree, const Input* data, Block* block, int depth, bint consecutive
) noexcept nogil:
    """Run the loop that was compiled for this layout and type of cells."""
    cdef ByRow by_row = ByRow(ROWS_AHEAD * data.stride, 0)
    if consecutive and 0 < data.stride <= WIDEST_FETCHED_ROW:
        by_row.lines_a_step = (LANES * <int>data.stride + 64 * depth - 1) // (64 * depth)
    if tree.has_searches:
        descend(block, depth, WithSearches(data.cells), <double>0)
    elif tree.has_levels:
        descend(block, depth, WithLevels(data.cells), <double>0)
    elif data.reading != BY_ROW and data.storage == FLOAT32:
        descend(block, depth, ByColumn(data.cells), <float>0)
    elif data.reading != BY_ROW:
        descend(block, depth, ByColumn(data.cells), <double>0)
    elif data.storage == FLOAT64:
        descend(block, depth, by_row, <double>0)
    elif data.storage == FLOAT32:
        descend(block, depth, by_row, <float>0)
    elif data.storage == INT64:
        descend(block, depth, by_row, <int64_t>0)
    elif data.storage == INT32:
        descend(block, depth, by_row, <int32_t>0)
    elif data.storage == INT16:
        descend(block, depth, by_row, <int16_t>0)
    elif data.storage == INT8:
        descend(block, depth, by_row, <int8_t>0)
    else:
        descend(block, depth, by_row, <uint8_t>0)
