#include "model/solve/series.h"

#include "base/numbers.h"

#include <string.h>

const char *const solve_series_names[SOLVE_SERIES] = {"iterations", "residual", "shift"};

static int64_t count_in(const ModelStatement *statements, int count, const char *field) {
    int64_t most = 0;
    for (int i = 0; i < count; i++) {
        const ModelSolve *solve = statements[i].solve;
        if (solve && solve->unknown.text && strcmp(solve->unknown.text, field) == 0)
            most = greatest(most, solve->mean.place.file ? SOLVE_SERIES : SOLVE_SHIFT);
        most = greatest(most, count_in(statements[i].body, statements[i].body_count, field));
    }
    return most;
}

int solve_series_count(const Model *model, const char *field) {
    return (int)greatest(count_in(model->update, model->update_count, field),
                         count_in(model->time.each_stage, model->time.each_stage_count, field));
}
