#include "kernels/reference/extract.h"

#include "base/numbers.h"
#include "kernels/extract.h"

#include <stdlib.h>

enum { CELLS_AT_ONCE = 16 };

typedef struct {
    Extract extract;
    const Host *host;
    const Script *script;
    const Launch *launch;
    int value_count;
    Value *scratch;
    Adder *adders; // by item, if there are means
} Walk;

// From `index` on, as many cells as lie side by side. Returns how many.
static int take_cells(const Walk *walk, const int64_t index[AXES]) {
    const Extract *extract = &walk->extract;
    const Lattice *lattice = extract->lattice;
    Cells cells = {.count = (int)least(lattice->stride[0] == 1 ? CELLS_AT_ONCE : 1,
                                       extract->part.end[0] - index[0])};
    for (int axis = 0; axis < AXES; axis++)
        cells.first[axis] = lattice_cell(lattice, axis, index[axis]);
    script_run(walk->script, walk->host, walk->launch, cells, walk->scratch);
    for (int value = 0; value < walk->value_count; value++) {
        const Value *results = script_result(walk->script, value, cells, walk->scratch);
        for (int i = 0; i < cells.count; i++) {
            int64_t item =
                extract_item(extract, value, (int64_t[]){index[0] + i, index[1], index[2]});
            if (walk->adders)
                adder_add(&walk->adders[item], results[i].real);
            else
                extract_set_cell(extract, item, results[i].real);
        }
    }
    return cells.count;
}

void reference_extract(const Host *host, const Stage *stage, const Script *script,
                       const Launch *launch) {
    Walk walk = {extract_start(&host->setup, stage, launch),
                 host,
                 script,
                 launch,
                 stage->extract.count,
                 .scratch = memory_new(script_room(script) * CELLS_AT_ONCE, sizeof(Value))};
    const Box *part = &walk.extract.part;
    int64_t items = walk.value_count * box_cells(&walk.extract.kept);
    if (lattice_averages(walk.extract.lattice))
        walk.adders = memory_new((size_t)items, sizeof(Adder));
    for (int64_t z = part->begin[2]; z < part->end[2]; z++)
        for (int64_t y = part->begin[1]; y < part->end[1]; y++)
            for (int64_t x = part->begin[0]; x < part->end[0];)
                x += take_cells(&walk, (int64_t[]){x, y, z});
    for (int64_t item = 0; walk.adders && item < items; item++)
        extract_set_mean(&walk.extract, item, walk.adders[item].total);
    free(walk.adders);
    free(walk.scratch);
}
