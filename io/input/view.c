#include "io/input/view.h"

#include "base/memory.h"
#include "base/text.h"

#include <string.h>

// Stored axes, in the order x, y, z.
typedef struct {
    int axes[MOST_STORED_AXES], count;
} Order;

static int count_long_axes(const Stored *stored) {
    int count = 0;
    for (int i = 0; i < stored->rank; i++)
        count += stored->axes[i].size > 1;
    return count;
}

// The first axis of the pool with that role, or -1.
static int find_role(const Stored *stored, const bool *pool, AxisRole role) {
    for (int i = 0; i < stored->rank; i++)
        if (pool[i] && stored->axes[i].role == role)
            return i;
    return -1;
}

// Of the axes in the pool, the one that is least likely to be among the grid's `room` axes.
static int pick_spare(const Stored *stored, const bool *pool, int room) {
    int spatial = 0;
    for (AxisRole role = ROLE_X; role <= ROLE_Z; role++)
        spatial += find_role(stored, pool, role) >= 0;
    const AxisRole preferred[] = {
        ROLE_TIME, spatial == room ? ROLE_UNKNOWN : ROLE_Z, ROLE_UNKNOWN, ROLE_Z, ROLE_Y, ROLE_X};
    int found = -1;
    for (size_t i = 0; found < 0 && i < COUNT_OF(preferred); i++)
        found = find_role(stored, pool, preferred[i]);
    return found;
}

static int find_frame_axis(const DataFile *file, const Stored *stored) {
    if (stored->frames == FRAMES_FIRST)
        return 0;
    if (stored->frames == FRAMES_NEVER || stored->rank <= file->dimensions)
        return -1;
    for (int i = 0; i < stored->rank; i++)
        if (stored->axes[i].role == ROLE_TIME && stored->axes[i].size > 1)
            return i;
    bool is_sized = file->wanted.dimensions > 0, pool[MOST_STORED_AXES];
    int room = is_sized ? shape_squeeze(&file->wanted).dimensions : file->dimensions;
    // Neither a column nor a matrix of MATLAB is a series of lines.
    if (stored->rank == 2 && room == 1 && !file->has_frame &&
        (stored->is_reversed || stored->axes[1].size == 1))
        return -1;
    bool has_long_spare = count_long_axes(stored) > room;
    for (int i = 0; i < stored->rank; i++)
        pool[i] = !is_sized || (stored->axes[i].size > 1) == has_long_spare;
    return pick_spare(stored, pool, room);
}

static Status choose_frame(const DataFile *file, const Stored *stored, View *view, Error *error) {
    view->frame_axis = find_frame_axis(file, stored);
    if (view->frame_axis < 0 && file->has_frame)
        return error_at(error, file->place,
                        "`frame` needs a time axis, but `%s` in %s has no more axes than the grid",
                        file->dataset, file->path);
    if (view->frame_axis < 0)
        return STATUS_OK;
    const StoredAxis *axis = &stored->axes[view->frame_axis];
    if (!file->has_frame && axis->size > 1 && *axis->name && axis->role != ROLE_TIME)
        return error_at(
            error, file->place,
            "`%s` in %s has one axis more than the grid, and `%s` is not time: pick one "
            "of its %lld entries with `frame`, which counts from 0",
            file->dataset, file->path, axis->name, (long long)axis->size);
    int64_t frame = file->has_frame ? file->frame : -1;
    if (frame < -axis->size || frame >= axis->size)
        return error_at(error, file->place, "`%s` in %s has %lld frame(s), so no frame %lld",
                        file->dataset, file->path, (long long)axis->size, (long long)frame);
    view->frame = frame < 0 ? axis->size + frame : frame;
    return STATUS_OK;
}

static void swap_with_next(Order *order, int at) {
    int axis = order->axes[at];
    order->axes[at] = order->axes[at + 1];
    order->axes[at + 1] = axis;
}

// x comes first and z last. An axis with no such role keeps its place among the rest, so that a
// section such as u(pressure, lat) stands as it is stored.
static void sort_by_role(const Stored *stored, Order *order) {
    static const int place[] = {[ROLE_X] = -1, [ROLE_Z] = 1, [ROLE_TIME] = 0};
    const StoredAxis *axes = stored->axes;
    for (int pass = 1; pass < order->count; pass++)
        for (int at = 0; at + 1 < order->count; at++)
            if (place[axes[order->axes[at]].role] > place[axes[order->axes[at + 1]].role])
                swap_with_next(order, at);
    if (order->count != AXES || axes[order->axes[1]].role != ROLE_UNKNOWN)
        return;
    if (axes[order->axes[0]].role == ROLE_Y)
        swap_with_next(order, 0);
    else if (axes[order->axes[2]].role == ROLE_Y)
        swap_with_next(order, 1);
}

// Leaves out the frame axis, and the slowest axes of length 1 while there are more than `most`.
static Order order_axes(const Stored *stored, int frame_axis, int most) {
    Order order = {0};
    int excess = stored->rank - (frame_axis >= 0) - most;
    for (int i = 0; i < stored->rank; i++) {
        int axis = stored->is_reversed ? stored->rank - 1 - i : i;
        if (axis == frame_axis || (stored->axes[axis].size == 1 && excess-- > 0))
            continue;
        memmove(order.axes + 1, order.axes, (size_t)order.count++ * sizeof *order.axes);
        order.axes[0] = axis;
    }
    sort_by_role(stored, &order);
    return order;
}

static void take_axes(const Stored *stored, const Order *order, View *view) {
    view->shape = (Shape){order->count, {1, 1, 1}};
    for (int axis = 0; axis < AXES; axis++) {
        view->source[axis] = axis < order->count ? order->axes[axis] : -1;
        if (axis < order->count)
            view->shape.size[axis] = stored->axes[order->axes[axis]].size;
    }
}

static bool fit_wanted(const Shape *wanted, const Stored *stored, View *view) {
    Order order = order_axes(stored, view->frame_axis, 0);
    if (wanted->dimensions == 0 || order.count > AXES)
        return false;
    take_axes(stored, &order, view);
    if (!shape_fits(&view->shape, wanted))
        return false;
    view->shape = *wanted;
    for (int axis = 0, next = 0; axis < AXES; axis++)
        view->source[axis] = wanted->size[axis] > 1 ? order.axes[next++] : -1;
    return true;
}

static Status refuse_shape(const DataFile *file, const Stored *stored, const char *fault,
                           Error *error) {
    Text words = {0};
    if (file->dataset)
        text_printf(&words, "`%s` in ", file->dataset);
    text_printf(&words, "%s has the shape (", file->path);
    for (int i = 0; i < stored->rank; i++)
        text_printf(&words, "%s%lld", i ? ", " : "",
                    (long long)stored->axes[stored->is_reversed ? stored->rank - 1 - i : i].size);
    Status status = error_at(error, file->place, "%s), %s", words.bytes, fault);
    text_free(&words);
    return status;
}

Status view_choose(const DataFile *file, const Stored *stored, View *view, Error *error) {
    *view = (View){0};
    for (int i = stored->frames == FRAMES_FIRST; i < stored->rank; i++)
        if (stored->axes[i].size < 1)
            return refuse_shape(file, stored, "and so is empty", error);
    TRY(choose_frame(file, stored, view, error));
    if (!fit_wanted(&file->wanted, stored, view)) {
        bool is_line = stored->frames == FRAMES_SPARE && file->dimensions == 1 && stored->rank == 2;
        Order order = order_axes(stored, view->frame_axis, is_line ? 1 : AXES);
        if (order.count < 1 || order.count > AXES)
            return refuse_shape(file, stored, "but data has 1 to 3 axes after any time axis",
                                error);
        take_axes(stored, &order, view);
    }
    for (int axis = 0; axis < AXES; axis++) {
        const StoredAxis *source =
            view->source[axis] < 0 ? NULL : &stored->axes[view->source[axis]];
        if (source && source->trend == TREND_MIXED && source->role != ROLE_UNKNOWN)
            return error_at(error, file->place,
                            "the coordinate `%s` in %s neither rises nor falls: sort the data by "
                            "it, as xarray's sortby does",
                            source->name, file->path);
    }
    return STATUS_OK;
}

static bool is_flipped(const View *view, const Stored *stored, int axis) {
    return view->source[axis] >= 0 && stored->axes[view->source[axis]].trend == TREND_FALLING;
}

Block view_block(const View *view, const Stored *stored, const Box *box) {
    Block block = {.rank = stored->rank};
    for (int i = 0; i < stored->rank; i++) {
        block.start[i] = i == view->frame_axis ? view->frame : 0;
        block.count[i] = 1;
    }
    for (int axis = 0; axis < AXES; axis++) {
        int i = view->source[axis];
        if (i < 0)
            continue;
        block.start[i] = is_flipped(view, stored, axis) ? stored->axes[i].size - box->end[axis]
                                                        : box->begin[axis];
        block.count[i] = box_extent(box, axis);
    }
    return block;
}

bool view_is_transposed(const View *view) {
    for (int axis = 0, faster = MOST_STORED_AXES; axis < AXES; axis++) {
        if (view->shape.size[axis] == 1)
            continue;
        if (view->source[axis] > faster)
            return true;
        faster = view->source[axis];
    }
    return false;
}

bool view_is_direct(const View *view, const Stored *stored) {
    for (int axis = 0; axis < AXES; axis++)
        if (is_flipped(view, stored, axis))
            return false;
    return !view_is_transposed(view);
}

void view_gather(const View *view, const Stored *stored, const Block *block, const double *cells,
                 const Box *box, double *values) {
    Block own = view_block(view, stored, box);
    int64_t step[AXES] = {0};
    for (int axis = 0; axis < AXES; axis++) {
        int i = view->source[axis];
        if (i < 0)
            continue;
        int64_t stride = 1;
        for (int faster = i + 1; faster < block->rank; faster++)
            stride *= block->count[faster];
        bool flipped = is_flipped(view, stored, axis);
        cells += (own.start[i] - block->start[i] + (flipped ? own.count[i] - 1 : 0)) * stride;
        step[axis] = flipped ? -stride : stride;
    }
    for (int64_t z = 0; z < box_extent(box, 2); z++)
        for (int64_t y = 0; y < box_extent(box, 1); y++)
            for (int64_t x = 0; x < box_extent(box, 0); x++)
                *values++ = cells[x * step[0] + y * step[1] + z * step[2]];
}
