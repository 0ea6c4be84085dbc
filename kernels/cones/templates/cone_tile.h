// Runs one tile. It follows cone_window.h, the back end's loops, and the generated stages.

// Indices of an axis that follow one another in a buffer, or that it does not hold.
typedef struct {
    int count;
    bool is_held;
    int64_t offset;
} Run;

PORTABLE Run run_from(const ConeAxis *axis, int64_t index, int most) {
    if (axis->period && (index < 0 || index >= axis->period))
        index = cusim_wrap(index, axis->period);
    const int span = index >= axis->end[0];
    const bool is_held = index >= axis->begin[span] && index < axis->end[span];
    const int64_t count = (is_held ? axis->end[span] : axis->begin[span]) - index;
    const Run run = {count > 0 && count < most ? (int)count : most, is_held,
                     (index - axis->shift[span]) * axis->stride};
    return run;
}

// Copies a box between a field's buffer and `own`, which starts at the box's first cell.
PORTABLE void move_box(bool stores, real *buffer, const ConeAxis *axes, const ConeTile *tile,
                       ConeBox box, Brick own) {
    Run x, y, z;
    for (int k = box.begin[2]; k < box.end[2]; k += z.count) {
        z = run_from(&axes[2], tile->origin[2] + k, box.end[2] - k);
        for (int j = box.begin[1]; j < box.end[1]; j += y.count) {
            y = run_from(&axes[1], tile->origin[1] + j, box.end[1] - j);
            for (int i = box.begin[0]; i < box.end[0]; i += x.count) {
                x = run_from(&axes[0], tile->origin[0] + i, box.end[0] - i);
                const bool is_held = x.is_held && y.is_held && z.is_held;
                const Brick held = {is_held ? buffer + (x.offset + y.offset + z.offset) : 0,
                                    axes[1].stride, axes[2].stride};
                const Brick part = {own.first + (i - box.begin[0]) +
                                        (j - box.begin[1]) * own.pitch +
                                        (k - box.begin[2]) * own.plane,
                                    own.pitch, own.plane};
                if (!stores)
                    copy_cells(part, held, x.count, y.count, z.count, true);
                else if (is_held)
                    copy_cells(held, part, x.count, y.count, z.count, false);
            }
        }
    }
}

PORTABLE Brick window_brick(real *window, ConeBox box) {
    const Brick brick = {window + window_place(box.begin[0], box.begin[1], box.begin[2]), WINDOW_X,
                         WINDOW_PLANE};
    return brick;
}

PORTABLE void load_windows(const ConeWork *work, real *const *inputs, const ConeTile *tile,
                           int sampling, ConeBox box, real *cells) {
    const Brick zeros = {0, 0, 0};
    for (int window = FIRST_INJECTION; window < WINDOWS; window++)
        copy_cells(window_brick(cells + window * WINDOW_CELLS, box), zeros,
                   box.end[0] - box.begin[0], box.end[1] - box.begin[1], box.end[2] - box.begin[2],
                   true);
    for (int field = 0; field < FIELDS; field++)
        if (is_input(field, sampling))
            move_box(false, inputs[field], work->axes + 3 * field, tile, box,
                     window_brick(cells + field * WINDOW_CELLS, box));
}

// `windows` is NULL if the cells come from the results.
PORTABLE void store_windows(const ConeWork *work, real *const *outputs, const ConeTile *tile,
                            real *cells, const int *windows) {
    const ConeBox box = tile->wanted;
    const int width = box.end[0] - box.begin[0], height = box.end[1] - box.begin[1],
              depth = box.end[2] - box.begin[2];
    for (int field = 0; field < FIELDS; field++) {
        if (!outputs[field])
            continue;
        const int64_t first = tile->first_result * FIELDS + (int64_t)field * width * height * depth;
        const Brick kept = {(real *)work->results + first, width, width * height};
        const Brick own = windows ? window_brick(cells + windows[field], box) : kept;
        if (work->mode == CONES_PRECEDE)
            copy_cells(kept, own, width, height, depth, false);
        else
            move_box(true, outputs[field], work->axes + 3 * field, tile, box, own);
    }
}

// `buffers` has the inputs by field, and then the outputs.
PORTABLE void run_tile(const ConeWork *work, real *const *buffers, int number, real *cells,
                       const void *const *numbers) {
    const ConeList *list = work->lists;
    for (; number >= list->count; list++)
        number -= list->count;
    const ConeTile tile = list->tiles[number];
    if (work->mode == CONES_COMMIT) {
        if (!store_plain(work, buffers + FIELDS, &tile, cells, 0))
            store_windows(work, buffers + FIELDS, &tile, cells, 0);
        return;
    }
    int windows[FIRST_INJECTION + 1];
    UNROLLED for (int i = 0; i < FIRST_INJECTION; i++) windows[i] = i * WINDOW_CELLS;
    Context at = {
        work->step,  work->pass,
        work->clock, work->scalars,
        numbers,     cells,
        windows,     {(Index)tile.origin[0], (Index)tile.origin[1], (Index)tile.origin[2]}};
    const int sampling = list->sampling, last = sampling == NO_SAMPLING ? work->depth : list->last;
    const ConeBox inputs = clipped(widened(tile.wanted, last, ITERATION_REACH), tile.inside);
    prefetch_lists(work, list, &tile);
    if (!load_plain(work, buffers, &tile, sampling, inputs, cells))
        load_windows(work, buffers, &tile, sampling, inputs, cells);
    BARRIER();
    for (int done = 0, due = list->first, row = list->row;; done++) {
        if (sampling != NO_SAMPLING && done == due) {
            take_entry(sampling, &at, &tile, list, row);
            due += list->every;
            row = row + 1 < list->row_count ? row + 1 : 0;
        }
        if (done == last)
            break;
        iterate(&at, windows, &tile, list->sources + tile.first_source, work->terms,
                widened(tile.wanted, last - 1 - done, ITERATION_REACH));
        at.step += COUNTS_STEPS;
        at.clock += COUNTS_STEPS * CLOCK_COLUMNS;
        at.pass += !COUNTS_STEPS;
    }
    if (sampling != NO_SAMPLING)
        return;
    AWAIT_PASS();
    if (store_plain(work, buffers + FIELDS, &tile, cells, windows))
        return;
    int ends[FIELDS + 1]; // unlike `windows`, it cannot stay in registers
    UNROLLED for (int i = 0; i < FIELDS; i++) ends[i] = windows[i];
    store_windows(work, buffers + FIELDS, &tile, cells, ends);
}
