// The plan in words, for `cusim check`.
#include "kernels/engine/tasks.h"

#include <inttypes.h>

enum { NAMES_SHOWN = 8 };

static void add_field_names(const Program *program, const Task *task, Text *text) {
    const int *sources = task_sources(task, program, task->depth);
    int count = 0;
    for (int field = 0; field < program->field_count; field++) {
        bool stored = task->kernel ? sources[field] == SOURCE_WRITTEN : sources[field] != field;
        if (stored && count++ < NAMES_SHOWN)
            text_printf(text, "%s%s", count > 1 ? ", " : " ", program->fields[field].name);
    }
    if (count > NAMES_SHOWN)
        text_printf(text, " and %d more", count - NAMES_SHOWN);
}

static void add_action(const Program *program, const Task *task, Text *text) {
    static const char *const regions[] = {"over the grid", "along the diagonal", "at single cells"};
    if (task_is(task, STAGE_REDUCE)) {
        int count = task->stage->reduce.count;
        text_printf(text, "reduce %d value%s %s", count, count == 1 ? "" : "s",
                    regions[task->stage->reduce.region]);
        return;
    }
    if (task_is(task, STAGE_EXTRACT)) {
        const Lattice *lattice = task->stage->extract.lattice;
        Box box = lattice_box(lattice);
        int count = task->stage->extract.count;
        text_printf(text, "%s %d value%s at %" PRId64 " cell%s",
                    lattice_averages(lattice) ? "average" : "take", count, count == 1 ? "" : "s",
                    box_cells(&box), box_cells(&box) == 1 ? "" : "s");
        return;
    }
    if (task_is(task, STAGE_SCALARS)) {
        int count = task->stage->scalars.count;
        text_printf(text, "set %d scalar%s", count, count == 1 ? "" : "s");
        return;
    }
    if (task_is(task, STAGE_BREAK)) {
        text_add(text, "leave the loop if its condition holds");
        return;
    }
    text_add(text, task_is(task, STAGE_DATA)     ? "load"
                   : task_is(task, STAGE_MATMUL) ? "multiply matrices into"
                   : task->kernel                ? "compute"
                                                 : "pass buffers on to");
    add_field_names(program, task, text);
    if (task->sweep && task->sweep->stage_count > 1)
        text_printf(text, " in %d stages", task->sweep->stage_count);
    if (task->sweep)
        text_printf(text, ", fusion depth %d", task->depth);
}

static void add_cones(const Supplier *supplier, const ConeJob *job, int indent, Text *text) {
    const Cones *cones = &job->cones;
    text_printf(text, "%*sand again around the points, to %s: ", indent, "",
                !cones->sampling_count ? "inject"
                : cones->injects       ? "inject and sample"
                                       : "sample");
    supplier->backend->describe(supplier->device, job->kernel, text);
    text_add(text, "\n");
}

static void add_sequence(const Supplier *supplier, const Sequence *sequence, int indent,
                         bool is_loop, Text *text) {
    if (is_loop && sequence->not_fused)
        text_printf(text, "%*snot fused: %s\n", indent, "", sequence->not_fused);
    for (const Task *task = sequence->tasks; task < sequence->tasks + sequence->count; task++) {
        text_printf(text, "%*s", indent, "");
        if (task_is(task, STAGE_REPEAT) && task->stage->repeat.title) {
            text_printf(text, "%s\n", task->stage->repeat.title);
            continue;
        }
        if (task_is(task, STAGE_REPEAT)) {
            if (task->stage->repeat.period)
                text_printf(text, "every %" PRId64 " steps\n", task->stage->repeat.period);
            else
                text_printf(text, "repeat %" PRId64 " times\n", task->stage->repeat.count);
            add_sequence(supplier, &task->body, indent + 2, !task->stage->repeat.period, text);
            continue;
        }
        add_action(supplier->program, task, text);
        if (task->kernel) {
            text_add(text, ": ");
            supplier->backend->describe(supplier->device, task->kernel, text);
        }
        text_add(text, "\n");
        if (task->cones)
            add_cones(supplier, task->cones, indent + 2, text);
    }
}

static void add_packed_field(const Program *program, int field, Text *text) {
    text_printf(text, "  %s at", program->fields[field].name);
    for (int axis = 0, count = 0; axis < AXES; axis++) {
        const Spans *spans = &program->fields[field].stored[axis];
        if (!field_skips(program, field, axis))
            continue;
        text_printf(text, "%s i%c", count++ ? ";" : "", "xyz"[axis]);
        for (int i = 0; i < spans->count; i++)
            text_printf(text, "%s %" PRId64 " to %" PRId64, i ? " and" : "", spans->begin[i],
                        spans->end[i] - 1);
    }
    text_add(text, "\n");
}

static void add_storage(const Program *program, Text *text) {
    for (int field = 0, count = 0; field < program->state_count; field++)
        if (field_is_packed(program, field)) {
            text_add(text, count++ ? "" : "stored only where they may not be 0\n");
            add_packed_field(program, field, text);
        }
}

void plan_describe(const Plan *plan, const Supplier *supplier, Text *text) {
    static const char *const headings[ROUTINE_RECORDS] = {"functions of position, once",
                                                          "at the start",
                                                          "to work out dt",
                                                          "each step",
                                                          "each step in which no `every` falls due",
                                                          "each sample",
                                                          "each frame",
                                                          "before an entry at points",
                                                          "for all samples, once"};
    for (int routine = 0; routine < ROUTINE_COUNT; routine++) {
        if (plan->routines[routine].count == 0)
            continue;
        if (routine < ROUTINE_RECORDS)
            text_printf(text, "%s\n", headings[routine]);
        else
            text_printf(text, "each entry of %s\n",
                        supplier->program->records[routine - ROUTINE_RECORDS].name);
        add_sequence(
            supplier, &plan->routines[routine], 2,
            routine == (supplier->program->period_count ? ROUTINE_PLAIN_STEP : ROUTINE_STEP), text);
    }
    add_storage(supplier->program, text);
}
