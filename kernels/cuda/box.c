// The kernel for a map stage that changes only a few small boxes. See map_boxes in
// templates/map.cu.
#include "kernels/cuda/family.h"

#include <inttypes.h>

_Static_assert((int)LAUNCH_BOXES >= (int)MOST_BOXES, "one launch takes all boxes");

bool box_family_suits(const Gpu *gpu, const Stage *stage) {
    Boxes boxes;
    return boxes_find(gpu->setup.program, stage, &boxes);
}

static bool plan(const Gpu *gpu, int index, Part *part) {
    return index == 0 && boxes_find(gpu->setup.program, part->stage, &part->boxes) &&
           part_open_map(gpu, part);
}

static void describe(const Gpu *gpu, const Part *part, Text *line) {
    (void)gpu;
    int64_t cells = 0;
    for (int i = 0; i < part->boxes.count; i++)
        cells += box_cells(&part->boxes.items[i]);
    text_printf(line, "in place, on %" PRId64 " cell%s in %d box%s", cells, cells == 1 ? "" : "s",
                part->boxes.count, part->boxes.count == 1 ? "" : "es");
}

static void emit(const Gpu *gpu, const Part *part, Text *source) {
    part_emit_cells(gpu, part, "real", "", source);
    text_add(source, "    map_boxes<Cells>(argument);\n}\n");
}

// While a frame or another field holds an input, its output is a new buffer, which needs all cells.
static Boxes choose_boxes(const Grid *grid, const Part *part, const Launch *launch) {
    const Gather *gather = &part->gather;
    for (int i = gather->input_count; i < gather->field_count; i++)
        if (launch->out[gather->fields[i]] != launch->in[gather->fields[i]])
            return (Boxes){{grid_box(grid)}, 1};
    return part->boxes;
}

static Status submit(Resources *resources, const Part *part, const Launch *launch, Error *error) {
    const Grid *grid = &resources->gpu.setup.program->grid;
    Boxes boxes = choose_boxes(grid, part, launch);
    NumberedBox numbered[LAUNCH_BOXES] = {{0}};
    Work work = {0};
    for (int i = 0; i < boxes.count; i++) {
        Box *box = &boxes.items[i];
        *box = box_overlap(*box, &launch->box);
        numbered[i] = (NumberedBox){work.end,
                                    work.end + box_cells(box),
                                    {box->begin[0], box->begin[1], box->begin[2]},
                                    box_extent(box, 0),
                                    box_extent(box, 1)};
        work.end = numbered[i].end;
    }
    if (work.end == 0)
        return STATUS_OK;
    return part_submit_work(&resources->gpu, part, launch, work, numbered, sizeof numbered,
                            divide_up(work.end, BLOCK_THREADS), error);
}

const Family box_family = {plan, describe, emit, NULL, submit};
