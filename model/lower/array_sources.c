#include "model/lower/array_sources.h"

#include "model/lower/arrays.h"
#include "model/lower/bind.h"
#include "model/lower/inputs.h"
#include "model/lower/settings.h"

#include <limits.h>

static Status bind_computed_array(Lowering *lowering, const ModelArray *written, Array *array) {
    if (written->size.count < 1 || written->size.count > AXES || !formula_given(&written->value))
        return error_at(lowering->error, written->place,
                        "%.200s needs data, or else a size of one to three numbers and a value",
                        array->setting);
    const char *setting = lowering_string(lowering, "%s.size", array->setting);
    Restriction restriction = {
        ~(unsigned)USES_NOISE,
        "an array's value may use only constants and the array's own indices", INT_MAX, INT_MAX};
    array->shape = (Shape){written->size.count, {1, 1, 1}};
    for (int axis = 0; axis < written->size.count; axis++) {
        TRY(bind_whole(lowering, &written->size.items[axis], setting, 1, LARGEST_WHOLE,
                       &array->shape.size[axis]));
        restriction.forbidden &= ~(unsigned)(USES_IX << axis);
    }
    lowering->array_axes = written->size.count;
    TRY(bind_formula(lowering, &written->value,
                     lowering_string(lowering, "%s.value", array->setting), &restriction,
                     &array->formula));
    const int64_t *size = array->shape.size;
    settings_add(lowering, setting,
                 lowering_string(lowering, "%lld, %lld, %lld", (long long)size[0],
                                 (long long)size[1], (long long)size[2]));
    settings_add_source(lowering, array->formula.source);
    return STATUS_OK;
}

Status array_sources_read(Lowering *lowering, const ModelArray *written, Array *array) {
    if (!inputs_given(&written->data))
        return bind_computed_array(lowering, written, array);
    TRY(inputs_read_array(lowering, &written->data, array->setting, &array->shape, &array->values));
    return arrays_check_values(lowering, written, array);
}

static Status keep_symbolic_cells(Lowering *lowering, const ModelData *data, Array *array) {
    size_t count = (size_t)inputs_cells(&data->shape);
    array->symbolic = arena_new(&lowering->scratch, count, sizeof *array->symbolic);
    for (size_t i = 0; i < count; i++) {
        Root cell = {0};
        TRY(bind_formula(lowering, &data->cells[i], array->setting, &restriction_constant, &cell));
        array->symbolic[i] =
            translate_symbolic(lowering, cell.source, cell.source->count - 1, cell.expression);
    }
    return STATUS_OK;
}

static Status bind_array(Lowering *lowering, Symbol *symbol) {
    const ModelArray *written = &lowering->model->arrays[symbol->index];
    Array *array = &lowering->arrays[symbol->index];
    array->setting = lowering_string(lowering, "arrays.%s", written->name);
    int64_t dt_reads = lowering->dt_reads;
    TRY(array_sources_read(lowering, written, array));
    if (written->normalize)
        settings_add(lowering, lowering_string(lowering, "%s.normalize", array->setting), "true");
    array->shape_words = inputs_shape_words(lowering, &array->shape);
    array->uses_dt = lowering->dt_reads > dt_reads;
    if (array->uses_dt)
        symbol->symbolic = expression_add(&lowering->expressions, (Node){.op = (Op)EXPR_DT});
    if (array->uses_dt && written->data.cells)
        TRY(keep_symbolic_cells(lowering, &written->data, array));
    return STATUS_OK;
}

void array_sources_start(Lowering *lowering) {
    int count = 0;
    Symbol *symbols = symbols_of_kind(lowering, SYMBOL_ARRAY, &count);
    lowering->arrays = arena_new(&lowering->scratch, (size_t)count, sizeof(Array));
    lowering->expressions.arrays =
        arena_new(&lowering->program->arena, (size_t)count, sizeof(Entries));
    for (int i = 0; i < count; i++)
        symbols[i].finish = bind_array;
}
