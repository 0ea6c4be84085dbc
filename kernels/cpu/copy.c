#include "kernels/cpu/copy.h"

#include "model/spans.h"

#ifdef __SSE2__
#include <emmintrin.h>
#endif

// A stretch of a row. A periodic one has a stretch on each side of each wall.
typedef struct {
    int64_t from, to, bytes; // from the starts of the rows
    int64_t tail;            // bytes from there to the end of a line
} Stretch;

enum { MOST_STRETCHES = 4 };

int64_t copy_held_index(const Host *host, int axis, int64_t index) {
    const Grid *grid = &host->setup.program->grid;
    int64_t size = grid->size[loop_axis(grid, axis)];
    if ((index >= 0 && index < size) || setup_cuts(&host->setup, loop_axis(grid, axis)))
        return index;
    return cusim_wrap(index, size);
}

static const Spans *skipping_spans(const Program *program, const Window *window, int axis) {
    axis = loop_axis(&program->grid, axis);
    return field_skips(program, window->packing, axis)
               ? &program->fields[window->packing].stored[axis]
               : NULL;
}

static Spans stored_part(const Program *program, const Window *window, int axis, Spans spans) {
    const Spans *stored = skipping_spans(program, window, axis);
    return stored ? spans_intersection(spans, *stored) : spans;
}

// Where an index lies in a port. A buffer leaves out what it does not store; scratch has gaps.
static int64_t place_in(const Host *host, const Window *window, int axis, int64_t index) {
    if (window->kind == WINDOW_SCRATCH)
        return index;
    const Spans *stored = skipping_spans(host->setup.program, window, axis);
    return stored ? spans_place(*stored, index) : copy_held_index(host, axis, index);
}

static char *row_in(const Host *host, CopyEnd end, int64_t row, int64_t slice) {
    const Port *port = end.port;
    return (char *)port->slices[slice & port->mask] +
           (port->offset + place_in(host, end.window, ALONG_ROWS, row) * port->pitch) *
               (int64_t)host->cell_bytes;
}

static int find_stretches(const Host *host, CopyEnd from, CopyEnd to, Spans along_x,
                          Stretch stretches[MOST_STRETCHES]) {
    int64_t size = host->setup.program->grid.size[0], bytes = (int64_t)host->cell_bytes;
    int count = 0;
    for (int i = 0; i < along_x.count; i++)
        for (int64_t x = along_x.begin[i], length; x < along_x.end[i]; x += length) {
            int64_t held = from.window->kind == WINDOW_INPUT ? copy_held_index(host, 0, x) : size;
            length = held < size ? least(along_x.end[i] - x, size - held) : along_x.end[i] - x;
            int64_t end = (x + length) * bytes;
            stretches[count++] =
                (Stretch){place_in(host, from.window, ALONG_X, x) * bytes,
                          place_in(host, to.window, ALONG_X, x) * bytes, length * bytes,
                          x + length == along_x.end[i] ? -end & (LINE_BYTES - 1) : 0};
        }
    return count;
}

static void copy_stretch(char *to, const char *from, const Stretch *stretch, bool bypasses) {
    int64_t done = 0;
#ifdef __SSE2__
    for (; bypasses && done + LINE_BYTES <= stretch->bytes; done += LINE_BYTES)
#pragma GCC unroll 4
        for (int i = 0; i < 4; i++)
            _mm_stream_si128((__m128i *)(to + done) + i,
                             _mm_loadu_si128((const __m128i *)(from + done) + i));
#endif
    (void)bypasses;
    if (stretch->bytes - done == LINE_BYTES) // as in a packed field, and quicker than a call
        memcpy(to + done, from + done, LINE_BYTES);
    else if (done < stretch->bytes)
        memcpy(to + done, from + done, (size_t)(stretch->bytes - done));
    // Left alone, unused lanes would decay pass after pass into slow subnormal numbers.
    if (stretch->tail)
        memset(to + stretch->bytes, 0, (size_t)stretch->tail);
}

// The rows from `row` on that follow one another in a window, up to `end`.
static int64_t rows_in_step(const Host *host, const Window *window, int64_t row, int64_t end) {
    const Grid *grid = &host->setup.program->grid;
    int64_t size = grid->size[loop_axis(grid, ALONG_ROWS)];
    return window->kind == WINDOW_INPUT && !setup_cuts(&host->setup, loop_axis(grid, ALONG_ROWS))
               ? least(end - row, size - copy_held_index(host, ALONG_ROWS, row))
               : end - row;
}

// With `clears`, it writes zeros.
static void copy_spans(const Host *host, CopyEnd from, CopyEnd to, const Spans spans[AXES],
                       bool clears, bool bypasses) {
    Stretch stretches[MOST_STRETCHES];
    int count = find_stretches(host, from, to, spans[0], stretches);
    int64_t from_pitch = from.port->pitch * (int64_t)host->cell_bytes;
    int64_t to_pitch = to.port->pitch * (int64_t)host->cell_bytes;
    for (int i = 0; i < spans[2].count * spans[1].count; i++) {
        int low = i % spans[1].count, high = i / spans[1].count;
        for (int64_t slice = spans[2].begin[high]; slice < spans[2].end[high]; slice++)
            for (int64_t row = spans[1].begin[low], rows; row < spans[1].end[low]; row += rows) {
                rows = rows_in_step(host, from.window, row, spans[1].end[low]);
                char *target = row_in(host, to, row, slice);
                const char *source = row_in(host, from, row, slice);
                for (int64_t k = 0; k < rows; k++, target += to_pitch, source += from_pitch)
                    for (const Stretch *at = stretches; at < stretches + count; at++) {
                        if (from.ahead)
                            __builtin_prefetch(source + at->from + from.ahead, 0, 2);
                        if (clears)
                            memset(target + at->to, 0, (size_t)(at->bytes + at->tail));
                        else
                            copy_stretch(target + at->to, source + at->from, at, bypasses);
                    }
            }
    }
}

void copy_cells(const Host *host, CopyEnd from, CopyEnd to, const Box *cells, bool bypasses) {
    const Program *program = host->setup.program;
    Spans spans[AXES];
    for (int axis = 0; axis < AXES; axis++)
        spans[axis] = stored_part(program, to.window, axis,
                                  spans_between(cells->begin[axis], cells->end[axis]));
    if (from.window->packing != PLAIN_FIELD && from.window->packing != to.window->packing) {
        copy_spans(host, from, to, spans, true, false);
        for (int axis = 0; axis < AXES; axis++)
            spans[axis] = stored_part(program, from.window, axis, spans[axis]);
        bypasses = false;
    }
    copy_spans(host, from, to, spans, false, bypasses);
}

void copy_finish_bypassing(void) {
#ifdef __SSE2__
    _mm_sfence();
#endif
}
