#include "io/result/layout.h"

#include "base/numbers.h"

#include <math.h>

enum { FIRST_CAPACITY_BYTES = 128 << 10, RESERVED_SAMPLE_BYTES = 256 << 20 };

const char *const run_status_names[RUN_STATUSES] = {"running", "finished", "interrupted",
                                                    "diverged"};
const char *const timing_names[TIMINGS] = {"compile_s", "update_s", "reduce_s",
                                           "output_s",  "wall_s",   "cell_updates_per_s"};
const char *const label_names[LABELS] = {"cusim_version", "title", "config", "overrides", "inputs"};

const Record *layout_record(const Program *program, Table table) {
    return table >= TABLE_RECORDS ? &program->records[table - TABLE_RECORDS] : NULL;
}

const char *layout_group(const Program *program, Table table) {
    if (table >= TABLE_RECORDS)
        return layout_record(program, table)->name;
    return table == TABLE_FRAMES ? "/" : "/diagnostics";
}

Lattice layout_lattice(const Program *program, Table table) {
    if (table >= TABLE_RECORDS)
        return layout_record(program, table)->lattice;
    Lattice lattice = {0};
    for (int axis = 0; axis < AXES; axis++) {
        lattice.stride[axis] = program->stride[axis];
        lattice.count[axis] = divide_up(program->grid.size[axis], program->stride[axis]);
    }
    return lattice;
}

bool layout_keeps(const Program *program, Table table, int axis) {
    if (table >= TABLE_RECORDS)
        return layout_record(program, table)->keeps[axis];
    return table == TABLE_FRAMES && axis < program->grid.dimensions;
}

Box layout_column_box(const Program *program, Table table, const Box *box) {
    Box own = {.end = {box_cells(box) > 0, 1, 1}};
    for (int axis = 0, kept = 0; axis < AXES; axis++)
        if (layout_keeps(program, table, axis)) {
            own.begin[kept] = box->begin[axis];
            own.end[kept++] = box->end[axis];
        }
    return own;
}

int layout_column_count(const Program *program, Table table) {
    if (table >= TABLE_RECORDS)
        return layout_record(program, table)->value_count - COLUMN_STEP;
    return (table == TABLE_FRAMES ? program->output_count + program->saved_count
                                  : program->series_count) -
           COLUMN_STEP;
}

const Field *layout_field(const Program *program, Table table, int index) {
    const Record *record = layout_record(program, table);
    if (record)
        return index < record->value_count ? &record->values[index] : NULL;
    bool is_output = table == TABLE_FRAMES && index < program->output_count;
    return is_output ? &program->fields[program->outputs[index]] : NULL;
}

Column layout_column(const Program *program, Table table, int index) {
    int count = layout_column_count(program, table);
    index += index < 0 ? count : 0;
    Column column = {.type = TYPE_F64, .has_time = true, .size = {1, 1, 1}};
    if (index == count + COLUMN_TIME) {
        // xarray cannot open the tree if the samples' axis has the name of the frames'.
        column.name = table == TABLE_SAMPLES ? "t" : "time";
    } else if (index == count + COLUMN_STEP) {
        column.name = "step";
        column.type = TYPE_INT;
    } else if (table == TABLE_SAMPLES) {
        column.name = program->series[index].name;
    } else if (table == TABLE_FRAMES && index >= program->output_count) {
        column.name = program->saved[index - program->output_count].name;
    } else {
        column.name = layout_field(program, table, index)->name;
        column.type =
            table == TABLE_FRAMES ? program->precision : layout_record(program, table)->type;
        Lattice lattice = layout_lattice(program, table);
        for (int axis = 0; axis < AXES; axis++)
            if (layout_keeps(program, table, axis))
                column.size[column.dimensions++] = lattice.count[axis];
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
    for (Table table = 0; table < layout_table_count(program); table++) {
        bytes += layout_entry_bytes(program, table) * (double)counts->of[table];
        Lattice lattice = layout_lattice(program, table);
        for (int axis = 0; axis < AXES; axis++)
            if (layout_keeps(program, table, axis))
                bytes += (double)lattice.count[axis] * sizeof(double);
    }
    return bytes;
}

int64_t layout_entries_after(const Program *program, Table table, Instant last) {
    const Schedule *schedule = &program->schedule;
    bool first = last.step < 0;
    last.time = first ? schedule->start : last.time;
    if (table >= TABLE_RECORDS)
        return record_entries_after(layout_record(program, table), schedule, last);
    last.step += first;
    return first + (table == TABLE_FRAMES ? schedule_frames_after(schedule, last)
                                          : schedule_samples_after(schedule, last));
}

int64_t layout_planned_entries(const Program *program, Table table) {
    return layout_entries_after(program, table, (Instant){.step = -1});
}

bool layout_is_foreseeable(const Program *program, Table table) {
    const Schedule *schedule = &program->schedule;
    if (table >= TABLE_RECORDS)
        return cadence_is_foreseeable(schedule, layout_record(program, table)->cadence);
    bool frames = cadence_is_foreseeable(schedule, schedule->frames);
    return table == TABLE_FRAMES ? frames
                                 : cadence_is_foreseeable(schedule, schedule->samples) &&
                                       (frames || !schedule->samples_frames);
}

static double planned_bytes(const Program *program, Table table) {
    return layout_entry_bytes(program, table) * (double)layout_planned_entries(program, table);
}

// A run with no end in sight may plan more samples than any disk holds, and be stopped long before.
bool layout_grows(const Program *program, Table table) {
    return program->until.holds != NO_NODE || !layout_is_foreseeable(program, table) ||
           (table == TABLE_SAMPLES &&
            planned_bytes(program, table) >
                fmax(RESERVED_SAMPLE_BYTES, planned_bytes(program, TABLE_FRAMES)));
}

int64_t layout_capacity(const Program *program, Table table, int64_t count, Instant last) {
    int64_t whole_run = count + layout_entries_after(program, table, last);
    if (!layout_grows(program, table))
        return whole_run;
    // Growing copies the frames too, so the others get more room where frames take much.
    double frames = layout_grows(program, TABLE_FRAMES) ? layout_entry_bytes(program, TABLE_FRAMES)
                                                        : planned_bytes(program, TABLE_FRAMES);
    double entries = fmax(FIRST_CAPACITY_BYTES, frames / 32) / layout_entry_bytes(program, table);
    return least(whole_run,
                 greatest(greatest(2, (int64_t)fmin(entries, (double)whole_run)), 2 * count));
}
