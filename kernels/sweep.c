#include "kernels/sweep.h"

#include "base/numbers.h"
#include "kernels/access.h"

#include <stdlib.h>
#include <string.h>

void sweep_sources(const Program *program, const Sweep *sweep, int depth, int *sources) {
    size_t field_count = (size_t)program->field_count;
    int *before = memory_new(field_count, sizeof *before);
    for (int field = 0; field < program->field_count; field++)
        sources[field] = field;
    for (int64_t turn = 0; turn < (int64_t)depth * sweep->stage_count; turn++) {
        const Stage *stage = &sweep->stages[turn % sweep->stage_count];
        memcpy(before, sources, field_count * sizeof *before);
        for (int i = 0; i < stage->map.count; i++) {
            int renamed = access_renamed(program, &stage->map.stores[i]);
            sources[stage->map.stores[i].field] = renamed < 0 ? SOURCE_WRITTEN : before[renamed];
        }
    }
    for (int field = 0; field < program->field_count; field++)
        if (!sweep->kept[field])
            sources[field] = SOURCE_DROPPED;
    free(before);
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
