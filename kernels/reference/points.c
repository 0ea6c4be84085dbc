#include "kernels/reference/points.h"

#include <stdlib.h>

static void take_point(const Script *script, const Host *host, const Launch *launch, int64_t point,
                       Value *scratch) {
    const Program *program = host->setup.program;
    const ConeList *list = launch->cones->lists;
    const Sampling *sampling = &program->samplings[list->sampling];
    const PointSet *set = &program->points[sampling->set];
    Box box = points_support(set, &program->grid, point);
    double weights[AXES][WIDEST_POINT];
    points_weigh(set, &program->grid, point, weights);
    double(*columns)[WIDEST_POINT] = memory_new((size_t)sampling->count, sizeof *columns);
    int width = (int)box_extent(&box, 0);
    for (int z = 0; z < box_extent(&box, 2); z++)
        for (int y = 0; y < box_extent(&box, 1); y++) {
            Cells cells = {{box.begin[0], box.begin[1] + y, box.begin[2] + z}, width};
            script_run(script, host, launch, cells, scratch);
            for (int i = 0; i < sampling->count; i++)
                for (int x = 0; x < width; x++)
                    columns[i][x] =
                        fma(weights[2][z] * weights[1][y],
                            script_result(script, i, cells, scratch)[x].real, columns[i][x]);
        }
    for (int i = 0; i < sampling->count; i++) {
        double sum = 0;
        for (int x = 0; x < width; x++)
            sum = fma(weights[0][x], columns[i][x], sum);
        list->rows[((int64_t)list->row * sampling->count + i) * set->count + point] =
            isnan(sum) ? partial_nan() : sum;
    }
    free(columns);
}

void reference_take_entry(const Script *script, const Host *host, const Launch *launch) {
    const ConeList *list = launch->cones->lists;
    Value *scratch = memory_new(script_room(script) * WIDEST_POINT, sizeof *scratch);
    for (const ConeTile *tile = list->tiles; tile < list->tiles + list->count; tile++)
        for (int i = 0; i < tile->point_count; i++)
            take_point(script, host, launch, list->points[tile->first_point + i].number, scratch);
    free(scratch);
}

void reference_probe(const Script *script, Host *host, const Stage *stage, const Launch *launch) {
    Value *scratch = memory_new(script_room(script), sizeof *scratch);
    Partial *partials = memory_new((size_t)stage->reduce.count, sizeof *partials);
    for (int i = 0; i < stage->reduce.count; i++) {
        const int64_t *index = stage->reduce.cells[i];
        const Cells cell = {{index[0], index[1], index[2]}, 1};
        if (!box_holds(&launch->box, index))
            continue;
        script_run(script, host, launch, cell, scratch);
        partials[i].word[0] = partial_key(script_result(script, 0, cell, scratch)->real, true);
    }
    host_finish_reductions(host, stage, partials, launch);
    free(partials);
    free(scratch);
}
