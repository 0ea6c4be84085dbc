#include "io/result/layout.h"

#include "base/numbers.h"

#include <math.h>

enum { FIRST_CAPACITY_BYTES = 128 << 10, RESERVED_SAMPLE_BYTES = 256 << 20 };

const char *const run_status_names[RUN_STATUSES] = {"running", "finished", "interrupted",
                                                    "diverged"};
const char *const timing_names[TIMINGS] = {"compile_s", "update_s", "reduce_s",
                                           "output_s",  "wall_s",   "cell_updates_per_s"};
const char *const label_names[LABELS] = {"cusim_version", "title", "config", "overrides", "inputs"};

const char *layout_group(Table table) {
    return table == TABLE_FRAMES ? "/" : "/diagnostics";
}

int64_t layout_kept_cells(const Program *program, int axis) {
    return divide_up(program->grid.size[axis], program->stride[axis]);
}

int layout_column_count(const Program *program, Table table) {
    return (table == TABLE_FRAMES ? program->output_count : program->series_count) - COLUMN_STEP;
}

Column layout_column(const Program *program, Table table, int index) {
    int count = layout_column_count(program, table);
    index += index < 0 ? count : 0;
    Column column = {.type = TYPE_F64, .has_time = true, .size = {1, 1, 1}};
    if (index == count + COLUMN_TIME) {
        // xarray cannot open the tree if both axes have one name.
        column.name = table == TABLE_FRAMES ? "time" : "t";
    } else if (index == count + COLUMN_STEP) {
        column.name = "step";
        column.type = TYPE_INT;
    } else if (table == TABLE_SAMPLES) {
        column.name = program->series[index].name;
    } else {
        column.name = program->fields[program->outputs[index]].name;
        column.type = program->precision;
        column.dimensions = program->grid.dimensions;
        for (int axis = 0; axis < column.dimensions; axis++)
            column.size[axis] = layout_kept_cells(program, axis);
    }
    return column;
}

double layout_entry_bytes(const Program *program, Table table) {
    double bytes = 0;
    for (int index = 0; index < layout_column_count(program, table); index++) {
        Column column = layout_column(program, table, index);
        bytes += column_entry_bytes(&column);
    }
    return bytes;
}

double layout_bytes(const Program *program, const Counts *counts) {
    double bytes = 0;
    for (int axis = 0; axis < program->grid.dimensions; axis++)
        bytes += (double)layout_kept_cells(program, axis) * sizeof(double);
    for (Table table = 0; table < TABLES; table++)
        bytes += layout_entry_bytes(program, table) * (double)counts->of[table];
    return bytes;
}

int64_t layout_entries_after(const Program *program, Table table, int64_t step) {
    const Schedule *schedule = &program->schedule;
    int64_t first = step < 0, last = schedule->steps;
    int64_t every = table == TABLE_FRAMES ? schedule->frames.every : schedule->samples.every;
    step = greatest(step, 0);
    if (step >= last)
        return first;
    return first + 1 + (every ? (last - 1) / every - step / every : 0);
}

static double planned_bytes(const Program *program, Table table) {
    return layout_entry_bytes(program, table) * (double)layout_entries_after(program, table, -1);
}

// A run with no end in sight may plan more samples than any disk holds, and be stopped long before.
bool layout_grows(const Program *program, Table table) {
    return program->until.holds != NO_NODE ||
           (table == TABLE_SAMPLES &&
            planned_bytes(program, table) >
                fmax(RESERVED_SAMPLE_BYTES, planned_bytes(program, TABLE_FRAMES)));
}

int64_t layout_capacity(const Program *program, Table table, int64_t count, int64_t step) {
    int64_t whole_run = count + layout_entries_after(program, table, step);
    if (!layout_grows(program, table))
        return whole_run;
    // Growing copies the frames too, so samples get more room where frames are large.
    double first = fmax(FIRST_CAPACITY_BYTES, layout_entry_bytes(program, TABLE_FRAMES) / 32);
    int64_t entries = (int64_t)(first / layout_entry_bytes(program, table));
    return least(whole_run, greatest(greatest(2, entries), 2 * count));
}
