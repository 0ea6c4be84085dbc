#include "kernels/cuda/packing.h"

#include "kernels/emit.h"

#include <inttypes.h>

// The ends of the spans are numbers, so that moving them compiles nothing.
static void emit_bound(const char *before, int64_t bound, const char *after, Text *source) {
    text_add(source, before);
    emit_integer(source, bound);
    text_add(source, after);
}

static void emit_test(const Spans *spans, Text *source) {
    for (int i = 0; i < spans->count; i++) {
        emit_bound(i ? " | ((index >= " : "((index >= ", spans->begin[i], ")", source);
        emit_bound(" & (index < ", spans->end[i], "))", source);
    }
}

static void emit_place(const Spans *spans, Text *source) {
    text_add(source, "(index - (");
    if (spans->count == 2) {
        emit_bound("index >= ", spans->begin[1], " ? ", source);
        emit_bound("", spans->begin[1] - (spans->end[0] - spans->begin[0]), " : ", source);
    }
    emit_bound("", spans->begin[0], "))", source);
}

void packing_emit(const Setup *setup, const int *fields, int count, Text *source) {
    Text slots = {0}, tests = {0}, offsets = {0};
    const Program *program = setup->program;
    for (int slot = 0; slot < count; slot++) {
        if (!field_is_packed(program, fields[slot]))
            continue;
        Layout layout = gpu_layout(setup, fields[slot], &setup->owned);
        const int64_t strides[AXES] = {1, layout.pitch, layout.plane};
        text_printf(&slots, "slot == %d || ", slot);
        for (int axis = 0; axis < program->grid.dimensions; axis++) {
            const Spans *spans = &program->fields[fields[slot]].stored[axis];
            text_printf(&offsets, "        if (slot == %d && axis == %d) return ", slot, axis);
            if (field_skips(program, fields[slot], axis)) {
                text_printf(&tests, "        if (slot == %d && axis == %d) return ", slot, axis);
                emit_test(spans, &tests);
                text_add(&tests, ";\n");
                emit_place(spans, &offsets);
            } else {
                text_add(&offsets, "index");
            }
            text_printf(&offsets, " * %" PRId64 "LL;\n", strides[axis]);
        }
    }
    text_printf(source,
                "struct Packing {\n"
                "    PORTABLE constexpr bool is_packed(int slot) { return %sfalse; }\n"
                "    template <class T> PORTABLE bool stores(int slot, int axis, T index) {\n"
                "%s        return true;\n    }\n"
                "    template <class T> PORTABLE int64_t offset(int slot, int axis, T index) {\n"
                "%s        return 0;\n    }\n};\n",
                text_string(&slots), text_string(&tests), text_string(&offsets));
    text_free(&offsets);
    text_free(&tests);
    text_free(&slots);
}

uint64_t packing_origin(const Gpu *gpu, int field, const void *buffer) {
    Layout layout = gpu_field_layout(gpu, field);
    const int64_t *first = layout.held.begin;
    int64_t cells = first[0] + first[1] * layout.pitch + first[2] * layout.plane;
    return (uintptr_t)buffer - (uint64_t)cells * type_size(gpu->setup.program->precision);
}
