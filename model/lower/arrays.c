#include "model/lower/arrays.h"

#include "model/lower/expand.h"

#include <math.h>
#include <stdlib.h>

static double cell_count(const Array *array) {
    const int64_t *size = array->shape.size;
    return (double)size[0] * (double)size[1] * (double)size[2];
}

Status arrays_check_values(Lowering *lowering, const ModelArray *written, Array *array) {
    int64_t count = (int64_t)cell_count(array);
    long double sum = 0, magnitude = 0;
    for (int64_t i = 0; i < count; i++) {
        if (!isfinite(array->values[i]))
            return error_at(lowering->error, written->place,
                            "%.200s: value number %lld is %g, and must be finite", array->setting,
                            (long long)i + 1, array->values[i]);
        sum += array->values[i];
        magnitude += fabs(array->values[i]);
    }
    if (!written->normalize)
        return STATUS_OK;
    if (fabsl(sum) <= 1e-14L * magnitude)
        return error_at(lowering->error, written->place,
                        "%.200s: the values sum to 0, so normalize cannot scale them to sum 1",
                        array->setting);
    for (int64_t i = 0; i < count; i++)
        array->values[i] /= (double)sum;
    return STATUS_OK;
}

// A short formula takes time in proportion to the array's memory. A long one is held to seconds.
static Status check_effort(Lowering *lowering, const Array *array, const Graph *graph,
                           NodeId root) {
    int operations = 0;
    free(graph_needed(graph, &root, 1, false, &operations));
    if (operations <= 1000 || operations * cell_count(array) <= 1e9)
        return STATUS_OK;
    return error_at(lowering->error, array->formula.source->place,
                    "%.200s takes %d operations in each of %.0f cells, past the limit of 10^9 in "
                    "all: compute it beforehand, and give it as a file",
                    array->setting, operations, cell_count(array));
}

// Evaluates the formula in a graph of its own, on a grid of the array's shape.
static Status evaluate(Lowering *lowering, Array *array) {
    const int64_t *size = array->shape.size;
    Program own = {
        .grid = {.dimensions = array->shape.dimensions, .size = {size[0], size[1], size[2]}}};
    NodeId root = NO_NODE;
    Status status = expand_apart(lowering, array->formula, &own, &root);
    if (status == STATUS_OK)
        status = check_effort(lowering, array, &own.graph, root);
    if (status == STATUS_OK) {
        double *value = array->values =
            arena_new(&lowering->program->arena, (size_t)cell_count(array), sizeof *value);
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

Status arrays_compute(Lowering *lowering, const ModelArray *written, Array *array) {
    if (array->values)
        return STATUS_OK;
    TRY(lowering_check_memory(lowering, written->place, array->setting,
                              2 * sizeof(double) * cell_count(array)));
    TRY(evaluate(lowering, array));
    return arrays_check_values(lowering, written, array);
}

Status arrays_need_values(Lowering *lowering, int number) {
    return arrays_compute(lowering, &lowering->model->arrays[number], &lowering->arrays[number]);
}

// As in scipy.ndimage, the centre of n weights is number n / 2.
static Stencil make_stencil(Lowering *lowering, const Array *array, bool flipped) {
    int count = (int)cell_count(array), used = 0;
    Tap *taps = arena_new(&lowering->scratch, (size_t)count, sizeof *taps);
    for (int i = 0; i < count; i++) {
        int number = flipped ? count - 1 - i : i;
        int64_t cell[AXES];
        cell_locate(array->shape.size, number, cell);
        for (int axis = 0; axis < AXES; axis++)
            taps[used].offset[axis] =
                (int32_t)(cell[axis] - array->shape.size[axis] / 2) * (flipped ? -1 : 1);
        taps[used].weight = array->values[number];
        used += array->values[number] != 0;
    }
    return (Stencil){.filter = {taps, used}, .uses_dt = array->uses_dt};
}

Status arrays_stencil(const Site *site, int number, bool flipped, int *slot) {
    Lowering *lowering = site->lowering;
    Array *array = &lowering->arrays[number];
    int dimensions = lowering->program->grid.dimensions;
    for (int axis = dimensions; axis < AXES; axis++)
        if (array->shape.size[axis] > 1)
            return site_error(site, "the shape of %.200s is %s, with more axes than this %dD grid",
                              array->setting, array->shape_words, dimensions);
    if (cell_count(array) > MOST_WEIGHTS)
        return site_error(site, "%.200s has %.0f weights, past the limit of %d in a filter",
                          array->setting, cell_count(array), MOST_WEIGHTS);
    TRY(arrays_need_values(lowering, number));
    if (!array->stencils[flipped])
        array->stencils[flipped] =
            1 +
            expression_add_stencil(&lowering->expressions, make_stencil(lowering, array, flipped));
    *slot = array->stencils[flipped] - 1;
    return STATUS_OK;
}

const Shape *arrays_shape(const Lowering *lowering, int number) {
    return &lowering->arrays[number].shape;
}

Status arrays_matrix(Lowering *lowering, int number, int *index) {
    Program *program = lowering->program;
    Array *array = &lowering->arrays[number];
    TRY(arrays_need_values(lowering, number));
    if (!array->matrix) {
        size_t count = (size_t)cell_count(array);
        double *values = array->values;
        if (program->precision == TYPE_F32)
            values = arena_copy(&program->arena, values, count, sizeof *values);
        for (size_t i = 0; i < count && program->precision == TYPE_F32; i++)
            values[i] = (float)values[i];
        *APPEND(lowering->matrices, program->matrix_count) =
            (Matrix){array->shape.size[0], array->shape.size[1], values};
        array->matrix = program->matrix_count;
    }
    *index = array->matrix - 1;
    return STATUS_OK;
}
