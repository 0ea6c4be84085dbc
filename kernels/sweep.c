#include "kernels/sweep.h"

#include "base/numbers.h"
#include "kernels/access.h"

#include <stdlib.h>
#include <string.h>

// Follows the fields through one iteration.
static void follow_stores(const Program *program, const Sweep *sweep, int *sources, int *before) {
    for (const Stage *stage = sweep->stages; stage < sweep->stages + sweep->stage_count; stage++) {
        memcpy(before, sources, (size_t)program->field_count * sizeof *before);
        for (int i = 0; i < stage->map.count; i++) {
            int renamed = access_renamed(program, &stage->map.stores[i]);
            sources[stage->map.stores[i].field] = renamed < 0 ? SOURCE_WRITTEN : before[renamed];
        }
    }
}

void sweep_sources(const Program *program, const Sweep *sweep, int depth, int *sources) {
    size_t bytes = (size_t)program->field_count * sizeof *sources;
    int *last = memory_new(1, bytes), *scratch = memory_new(1, bytes);
    for (int field = 0; field < program->field_count; field++)
        sources[field] = field;
    for (int iteration = 0; iteration < depth; iteration++) {
        memcpy(last, sources, bytes);
        follow_stores(program, sweep, sources, scratch);
        if (memcmp(last, sources, bytes) == 0)
            break;
    }
    for (int field = 0; field < program->field_count; field++)
        if (!sweep->kept[field])
            sources[field] = SOURCE_DROPPED;
    free(scratch);
    free(last);
}

void sweep_reach(const Program *program, const Sweep *sweep, int reach[AXES]) {
    memset(reach, 0, AXES * sizeof *reach);
    for (int i = 0; i < sweep->stage_count; i++) {
        Access *accesses = access_find(program, &sweep->stages[i]);
        for (int axis = 0; axis < AXES; axis++) {
            int64_t farthest = 0;
            for (int field = 0; field < program->field_count; field++)
                farthest = greatest(farthest, accesses[field].reach[axis]);
            reach[axis] += (int)farthest;
        }
        free(accesses);
    }
}
