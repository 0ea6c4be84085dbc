#include "plan/bookkeeping.h"

#include "plan/footprint.h"
#include "plan/stage.h"

#include <stdlib.h>

// Every pair of stages may be compared.
enum { MOST_STAGES = 64 };

static bool sets_scalar(const Stage *stage, int scalar) {
    bool found = false;
    for (int i = 0; stage->kind == STAGE_REDUCE && i < stage->reduce.count; i++)
        found |= stage->reduce.reductions[i].scalar == scalar;
    for (int i = 0; stage->kind == STAGE_SCALARS && i < stage->scalars.count; i++)
        found |= stage->scalars.stores[i].scalar == scalar;
    return found;
}

static bool read_scalar_of(const Program *program, const NodeId *roots, int count,
                           const Stage *books) {
    NodeId *needed = graph_needed(&program->graph, roots, count, true, &count);
    bool found = false;
    for (int i = 0; i < count && !found; i++) {
        const Node *node = &program->graph.nodes[needed[i]];
        found = node->op == OP_INJECT
                    ? read_scalar_of(program, &program->injections[node->slot].amount, 1, books)
                    : node->op == OP_SCALAR && sets_scalar(books, node->slot);
    }
    free(needed);
    return found;
}

static bool are_independent(const Program *program, const Stage *books, const Stage *map) {
    Footprint *reads = footprints_of_stage(program, books);
    bool depends = false;
    for (int i = 0; i < map->map.count; i++)
        depends |= reads[map->map.stores[i].field].read;
    free(reads);
    int count;
    NodeId *roots = stage_roots(program, map, &count);
    depends |= read_scalar_of(program, roots, count, books);
    free(roots);
    return !depends;
}

static bool is_map(const Stage *stages, int count, int at) {
    return at >= 0 && at < count && stages[at].kind == STAGE_MAP;
}

static bool keeps_books(const Stage *stages, int count, int at) {
    return at >= 0 && at < count &&
           (stages[at].kind == STAGE_REDUCE || stages[at].kind == STAGE_SCALARS);
}

// Moves a stage past the whole run of maps that lies one way, if there is another the other way.
static void try_move(const Program *program, Stage *stages, int count, int at, int way) {
    int behind = at, end = at;
    while (keeps_books(stages, count, behind))
        behind -= way;
    if (behind == at || !is_map(stages, count, behind))
        return;
    for (; is_map(stages, count, end + way); end += way)
        if (!are_independent(program, &stages[at], &stages[end + way]))
            return;
    Stage moved = stages[at];
    for (; at != end; at += way)
        stages[at] = stages[at + way];
    stages[end] = moved;
}

static Routine move_in_routine(Program *program, Routine routine) {
    int count = routine.count;
    Stage *stages = arena_copy(&program->arena, routine.stages, (size_t)count, sizeof *stages);
    for (int at = 0; at < count; at++)
        if (stages[at].kind == STAGE_REPEAT)
            stages[at].repeat.body = move_in_routine(program, stages[at].repeat.body);
    for (int at = 0; at < count && count <= MOST_STAGES; at++)
        try_move(program, stages, count, at, -1);
    for (int at = count - 1; at >= 0 && count <= MOST_STAGES; at--)
        try_move(program, stages, count, at, 1);
    return (Routine){stages, count};
}

void bookkeeping_move_aside(Program *program) {
    program->step = move_in_routine(program, program->step);
}
