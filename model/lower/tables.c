#include "model/lower/tables.h"

#include "model/lower/expand.h"
#include "model/lower/inputs.h"
#include "model/lower/settings.h"

#include <limits.h>
#include <math.h>
#include <stdlib.h>

struct Table {
    bool bound;
    const char *setting;
    Shape shape;
    Root formula;
    double *values;          // x fastest; NULL until they are needed
    int stencils[2], matrix; // 1 + the slot, or 0
};

static int64_t cell_count(const Table *table) {
    return (int64_t)inputs_cells(&table->shape);
}

static Status check_values(Lowering *lowering, const ModelArray *array, Table *table) {
    int64_t count = cell_count(table);
    long double sum = 0, magnitude = 0;
    for (int64_t i = 0; i < count; i++) {
        if (!isfinite(table->values[i]))
            return error_at(lowering->error, array->place,
                            "%.200s: value number %lld is %g, and must be finite", table->setting,
                            (long long)i + 1, table->values[i]);
        sum += table->values[i];
        magnitude += fabs(table->values[i]);
    }
    if (!array->normalize)
        return STATUS_OK;
    if (fabsl(sum) <= 1e-14L * magnitude)
        return error_at(lowering->error, array->place,
                        "%.200s: the values sum to 0, so normalize cannot scale them to sum 1",
                        table->setting);
    for (int64_t i = 0; i < count; i++)
        table->values[i] /= (double)sum;
    return STATUS_OK;
}

// Evaluates the formula in a graph of its own, on a grid of the table's shape.
static Status evaluate(Lowering *lowering, Table *table) {
    const int64_t *size = table->shape.size;
    Program own = {
        .grid = {.dimensions = table->shape.dimensions, .size = {size[0], size[1], size[2]}}};
    Typed outer = lowering->typed;
    lowering->typed = (Typed){.graph = &own.graph};
    int64_t operations = lowering->operations;
    lowering->operations = 0;
    NodeId root = NO_NODE;
    Status status = expand_roots(lowering, &(Scene){.type = TYPE_F64, .grid = &own.grid},
                                 &table->formula, 1, TYPE_F64, &root, NULL);
    free(lowering->typed.ranges);
    lowering->typed = outer;
    lowering->operations = operations;
    if (status == STATUS_OK) {
        double *value = table->values =
            arena_new(&lowering->scratch, (size_t)cell_count(table), sizeof *value);
        Evaluator *evaluator = evaluator_new(&own, &root, 1);
        for (int64_t z = 0; z < size[2]; z++)
            for (int64_t y = 0; y < size[1]; y++)
                for (int64_t x = 0; x < size[0]; x++)
                    evaluator_run_at(evaluator, (int64_t[]){x, y, z}, value++);
        evaluator_free(evaluator);
    }
    program_free(&own);
    return status;
}

static Status need_values(Lowering *lowering, int index) {
    const ModelArray *array = &lowering->model->arrays[index];
    Table *table = &lowering->tables[index];
    if (table->values)
        return STATUS_OK;
    TRY(lowering_check_memory(lowering, array->place, table->setting,
                              2 * sizeof(double) * inputs_cells(&table->shape)));
    TRY(evaluate(lowering, table));
    return check_values(lowering, array, table);
}

static Status bind_formula_table(Lowering *lowering, const ModelArray *array, Table *table) {
    if (array->size.count < 1 || array->size.count > AXES || !formula_given(&array->value))
        return error_at(lowering->error, array->place,
                        "%.200s needs data, or else a size of one to three numbers and a value",
                        table->setting);
    const char *setting = lowering_string(lowering, "%s.size", table->setting);
    Purpose purpose = {~(unsigned)USES_NOISE,
                       "an array's value may use only constants and the array's own indices",
                       INT_MAX, INT_MAX};
    table->shape = (Shape){array->size.count, {1, 1, 1}};
    for (int axis = 0; axis < array->size.count; axis++) {
        TRY(bind_whole(lowering, &array->size.items[axis], setting, 1, LARGEST_WHOLE,
                       &table->shape.size[axis]));
        purpose.forbidden &= ~(unsigned)(USES_IX << axis);
    }
    TRY(bind_formula(lowering, &array->value, lowering_string(lowering, "%s.value", table->setting),
                     &purpose, &table->formula));
    const int64_t *size = table->shape.size;
    settings_add(lowering, setting,
                 lowering_string(lowering, "%lld, %lld, %lld", (long long)size[0],
                                 (long long)size[1], (long long)size[2]));
    settings_add_source(lowering, table->formula.source);
    return STATUS_OK;
}

Status tables_bind(Lowering *lowering) {
    const Model *model = lowering->model;
    lowering->tables = arena_new(&lowering->scratch, (size_t)model->array_count, sizeof(Table));
    for (int i = 0; i < model->array_count; i++) {
        const ModelArray *array = &model->arrays[i];
        Table *table = &lowering->tables[i];
        table->setting = lowering_string(lowering, "arrays.%s", array->name);
        if (inputs_given(&array->data)) {
            TRY(inputs_read_table(lowering, &array->data, table->setting, &table->shape,
                                  &table->values));
            TRY(check_values(lowering, array, table));
        } else {
            TRY(bind_formula_table(lowering, array, table));
        }
        if (array->normalize)
            settings_add(lowering, lowering_string(lowering, "%s.normalize", table->setting),
                         "true");
        table->bound = true;
    }
    return STATUS_OK;
}

// As in scipy.ndimage, the centre of n weights is number n / 2.
static Stencil make_stencil(Lowering *lowering, const Table *table, bool flipped) {
    int count = (int)cell_count(table), used = 0;
    Tap *taps = arena_new(&lowering->scratch, (size_t)count, sizeof *taps);
    for (int i = 0; i < count; i++) {
        int number = flipped ? count - 1 - i : i;
        int64_t cell[AXES];
        cell_locate(table->shape.size, number, cell);
        for (int axis = 0; axis < AXES; axis++)
            taps[used].offset[axis] =
                (int32_t)(cell[axis] - table->shape.size[axis] / 2) * (flipped ? -1 : 1);
        taps[used].weight = table->values[number];
        used += table->values[number] != 0;
    }
    return (Stencil){.filter = {taps, used}};
}

Status tables_stencil(const Site *site, int array, bool flipped, int *slot) {
    Lowering *lowering = site->lowering;
    if (!lowering->tables || !lowering->tables[array].bound)
        return bind_needs_constant(lowering, site->source, site->item);
    Table *table = &lowering->tables[array];
    int dimensions = lowering->program->grid.dimensions;
    for (int axis = dimensions; axis < AXES; axis++)
        if (table->shape.size[axis] > 1)
            return site_error(site, "the shape of %.200s is %s, with more axes than this %dD grid",
                              table->setting, inputs_shape_words(lowering, &table->shape),
                              dimensions);
    if (inputs_cells(&table->shape) > MOST_WEIGHTS)
        return site_error(site, "%.200s has %.0f weights, past the limit of %d in a filter",
                          table->setting, inputs_cells(&table->shape), MOST_WEIGHTS);
    TRY(need_values(lowering, array));
    if (!table->stencils[flipped])
        table->stencils[flipped] =
            1 +
            expression_add_stencil(&lowering->expressions, make_stencil(lowering, table, flipped));
    *slot = table->stencils[flipped] - 1;
    return STATUS_OK;
}

const Shape *tables_shape(const Lowering *lowering, int array) {
    return &lowering->tables[array].shape;
}

Status tables_matrix(Lowering *lowering, int array, int *index) {
    Program *program = lowering->program;
    Table *table = &lowering->tables[array];
    TRY(need_values(lowering, array));
    if (!table->matrix) {
        size_t count = (size_t)cell_count(table);
        double *values = arena_copy(&program->arena, table->values, count, sizeof *values);
        for (size_t i = 0; i < count && program->precision == TYPE_F32; i++)
            values[i] = (float)values[i];
        *APPEND(lowering->matrices, program->matrix_count) =
            (Matrix){table->shape.size[0], table->shape.size[1], values};
        table->matrix = program->matrix_count;
    }
    *index = table->matrix - 1;
    return STATUS_OK;
}
