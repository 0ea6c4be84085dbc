#include "kernels/cuda/ring/levels.h"

#include "plan/keep.h"
#include "plan/stage.h"

#include <stdlib.h>
#include <string.h>

// Where a field's value comes from: a store of a draft, or with draft -1, an input field.
typedef struct {
    int draft, number;
} Origin;

// A stage of one iteration, before it is known which of its stores matter.
typedef struct {
    const Stage *stage;
    int iteration;
    Origin *before; // by field
    int *outputs;   // by store: its number among the level's outputs, plus 1 once it is wanted
    int level;
} Draft;

typedef struct {
    Levels *levels;
    Draft *drafts;
    int draft_count;
    Origin *origins; // by field
    Arena scratch;
} Tracer;

static void add_draft(Tracer *tracer, const Stage *stage, int iteration) {
    const Program *program = tracer->levels->program;
    Origin *before =
        arena_copy(&tracer->scratch, tracer->origins, (size_t)program->field_count, sizeof *before);
    for (int i = 0; i < stage->map.count; i++) {
        int renamed = store_renamed(program, &stage->map.stores[i]);
        // A kept field has no ghost cells, so a field that takes its value needs a copy.
        bool copies = renamed < 0 || program->fields[renamed].is_kept;
        tracer->origins[stage->map.stores[i].field] =
            copies ? (Origin){tracer->draft_count, i} : before[renamed];
    }
    *APPEND(tracer->drafts, tracer->draft_count) =
        (Draft){stage, iteration, before,
                arena_new(&tracer->scratch, (size_t)stage->map.count, sizeof(int)), -1};
}

static void want(Tracer *tracer, Origin origin) {
    if (origin.draft >= 0)
        tracer->drafts[origin.draft].outputs[origin.number] = 1;
}

// Numbers the wanted stores of a draft, and wants what they read.
static void start_level(Tracer *tracer, Draft *draft, Level *level) {
    Levels *levels = tracer->levels;
    const Program *program = levels->program;
    const Stage *stage = draft->stage;
    *level =
        (Level){.iteration = draft->iteration,
                .outputs = arena_new(&levels->arena, (size_t)stage->map.count, sizeof(NodeId))};
    for (int i = 0; i < stage->map.count; i++)
        if (draft->outputs[i]) {
            level->outputs[level->output_count] = stage->map.stores[i].value;
            draft->outputs[i] = ++level->output_count;
        }
    int count;
    NodeId *nodes =
        graph_needed(&program->graph, level->outputs, level->output_count, false, &count);
    level->reads = arena_new(&levels->arena, (size_t)count, sizeof(Read));
    for (int i = 0; i < count; i++) {
        const Node *node = &program->graph.nodes[nodes[i]];
        if (node->op != OP_LOAD)
            continue;
        Read *read = &level->reads[level->read_count++];
        read->load = nodes[i];
        for (int axis = 0; axis < AXES; axis++)
            read->offset[ring_axis(&program->grid, axis)] = node->offset[axis];
        want(tracer, draft->before[program->views[node->slot].field]);
    }
    free(nodes);
}

static bool walls_read_time(const Program *program, const View *view) {
    NodeId roots[4 * AXES];
    for (int side = 0; side < 2 * AXES; side++) {
        roots[side] = view->sides[side / 2][side % 2].alpha;
        roots[side + 2 * AXES] = view->sides[side / 2][side % 2].beta;
    }
    int count;
    NodeId *nodes = graph_needed(&program->graph, roots, COUNT_OF(roots), false, &count);
    bool found = false;
    for (int i = 0; i < count; i++) {
        Op op = program->graph.nodes[nodes[i]].op;
        found |= op == OP_CLOCK || op == OP_STEP || op == OP_PASS;
    }
    free(nodes);
    return found;
}

static int find_input(Levels *levels, int field) {
    int number = 0;
    while (number < levels->input_count && levels->inputs[number] != field)
        number++;
    if (number == levels->input_count)
        *APPEND(levels->inputs, levels->input_count) = field;
    return number;
}

// A read that never leaves the grid can share any source of its value.
static int find_source(Tracer *tracer, const Draft *reader, const Node *load, bool needs_walls) {
    Levels *levels = tracer->levels;
    const Program *program = levels->program;
    const View *view = &program->views[load->slot];
    Origin origin = reader->before[view->field];
    Source wanted = {.level = -1, .view = -1, .is_kept = program->fields[view->field].is_kept};
    if (origin.draft < 0) {
        wanted.number = find_input(levels, origin.number);
    } else {
        wanted.level = tracer->drafts[origin.draft].level;
        wanted.number = tracer->drafts[origin.draft].outputs[origin.number] - 1;
    }
    if (needs_walls && !wanted.is_kept) {
        wanted.view = load->slot;
        wanted.iteration = walls_read_time(program, view) ? reader->iteration : 0;
    }
    for (Source *source = levels->sources; source < levels->sources + levels->source_count;
         source++) {
        if (source->level != wanted.level || source->number != wanted.number)
            continue;
        if (source->view < 0)
            *source = wanted;
        if (wanted.view < 0 ||
            (source->iteration == wanted.iteration &&
             memcmp(program->views[source->view].sides, view->sides, sizeof view->sides) == 0))
            return (int)(source - levels->sources);
    }
    *APPEND(levels->sources, levels->source_count) = wanted;
    return levels->source_count - 1;
}

static bool fills_kept_fields(const Program *program, const Stage *stage) {
    return program->fields[stage->map.stores->field].is_kept;
}

static void connect_level(Tracer *tracer, const Draft *draft) {
    Levels *levels = tracer->levels;
    const Program *program = levels->program;
    Level *level = &levels->levels[draft->level];
    for (Read *read = level->reads; read < level->reads + level->read_count; read++) {
        bool moves = read->offset[0] || read->offset[1] || read->offset[2];
        read->source = find_source(tracer, draft, &program->graph.nodes[read->load],
                                   moves || fills_kept_fields(program, draft->stage));
    }
    for (const Level *twin = levels->levels; twin < level; twin++)
        if (twin->output_count == level->output_count &&
            !memcmp(twin->outputs, level->outputs, (size_t)level->output_count * sizeof(NodeId)))
            level->order = twin->order;
    if (!level->order.items)
        level->order = order_find(program, level->outputs, level->output_count, &levels->arena);
}

void levels_sides(const Levels *levels, const Source *source, int axis, Side sides[2]) {
    const Program *program = levels->program;
    int own = ring_axis(&program->grid, axis);
    for (int side = 0; side < 2; side++)
        sides[side] = own >= program->grid.dimensions ? (Side){.map = MAP_OPEN}
                      : program->grid.periodic[own]   ? (Side){.map = MAP_WRAP}
                      : source->view >= 0 && footprint_reach(&source->outside, axis) > 0
                          ? program->views[source->view].sides[own][side]
                          : (Side){.map = MAP_NONE};
}

static bool folds_along(const Levels *levels, const Source *source, int axis) {
    Side sides[2];
    levels_sides(levels, source, axis, sides);
    return source->level >= 0 && (side_folds(&sides[0]) || side_folds(&sides[1]));
}

int levels_folded_reach(const Levels *levels, const Level *reader, const Read *read) {
    if (!folds_along(levels, &levels->sources[read->source], ALONG_S))
        return 0;
    return abs(read->offset[ALONG_S]) + 2 * footprint_reach(&reader->outside, ALONG_S);
}

// From the last level to the first, since a level's extent follows from those of its readers.
static void find_outsides(Levels *levels) {
    for (int at = levels->level_count - 1; at >= 0; at--) {
        Level *level = &levels->levels[at];
        level->outside.read = true;
        for (Source *own = levels->sources; own < levels->sources + levels->source_count; own++)
            if (own->level == at && own->is_kept)
                footprint_join(&level->outside, &own->outside);
        for (const Read *read = level->reads; read < level->reads + level->read_count; read++) {
            Footprint moved = {0};
            footprint_add(&moved, read->offset);
            moved = footprint_sum(&level->outside, &moved);
            footprint_join(&levels->sources[read->source].outside, &moved);
        }
    }
}

// A ghost cell comes from as far inside the wall, so its ring reaches equally far both ways.
static void balance_region(const Levels *levels, Source *source) {
    for (int axis = 0; axis < AXES; axis++) {
        if (!folds_along(levels, source, axis))
            continue;
        source->folds = true;
        source->region.high[axis] = footprint_reach(&source->region, axis);
        source->region.low[axis] = -source->region.high[axis];
    }
}

static void find_regions(Levels *levels) {
    for (int at = levels->level_count - 1; at >= 0; at--) {
        Level *level = &levels->levels[at];
        level->region.read = true;
        for (Source *own = levels->sources; own < levels->sources + levels->source_count; own++)
            if (own->level == at) {
                balance_region(levels, own);
                footprint_join(&level->region, &own->region);
            }
        for (const Read *read = level->reads; read < level->reads + level->read_count; read++) {
            Footprint moved = {0};
            int folded = levels_folded_reach(levels, level, read);
            footprint_add(&moved, read->offset);
            footprint_add(&moved, (int32_t[AXES]){[ALONG_S] = folded});
            footprint_add(&moved, (int32_t[AXES]){[ALONG_S] = -folded});
            moved = footprint_sum(&level->region, &moved);
            footprint_join(&levels->sources[read->source].region, &moved);
        }
    }
}

static void list_levels(Tracer *tracer) {
    Levels *levels = tracer->levels;
    const Program *program = levels->program;
    int *sources = arena_new(&tracer->scratch, (size_t)program->field_count, sizeof *sources);
    sweep_sources(program, levels->sweep, levels->depth, sources);
    for (int field = 0; field < program->field_count; field++)
        if (sources[field] == SOURCE_WRITTEN)
            want(tracer, tracer->origins[field]);
    Level *all = arena_new(&levels->arena, (size_t)tracer->draft_count, sizeof *all);
    for (int i = tracer->draft_count - 1; i >= 0; i--)
        start_level(tracer, &tracer->drafts[i], &all[i]);
    levels->levels = all;
    for (int i = 0; i < tracer->draft_count; i++) {
        if (all[i].output_count == 0)
            continue;
        all[tracer->drafts[i].level = levels->level_count++] = all[i];
        connect_level(tracer, &tracer->drafts[i]);
    }
    for (int field = 0; field < program->field_count; field++) {
        if (sources[field] != SOURCE_WRITTEN)
            continue;
        const Draft *draft = &tracer->drafts[tracer->origins[field].draft];
        *APPEND(levels->results, levels->result_count) =
            (Result){field, draft->level, draft->outputs[tracer->origins[field].number] - 1};
    }
}

Levels *levels_new(const Program *program, const Sweep *sweep, int form, int depth) {
    Levels *levels = memory_new(1, sizeof *levels);
    *levels = (Levels){program, sweep, form, .depth = depth};
    Tracer tracer = {.levels = levels};
    tracer.origins = arena_new(&tracer.scratch, (size_t)program->field_count, sizeof(Origin));
    for (int field = 0; field < program->field_count; field++)
        tracer.origins[field] = (Origin){-1, field};
    for (int iteration = 0; iteration < depth; iteration++)
        for (int i = 0; i < sweep->stage_count; i++) {
            Routine stages = stage_form(&sweep->stages[i], form);
            for (int k = 0; k < stages.count; k++)
                add_draft(&tracer, &stages.stages[k], iteration);
        }
    list_levels(&tracer);
    find_outsides(levels);
    find_regions(levels);
    free(tracer.drafts);
    arena_free(&tracer.scratch);
    return levels;
}

void levels_free(Levels *levels) {
    free(levels->sources);
    free(levels->results);
    free(levels->inputs);
    arena_free(&levels->arena);
    free(levels);
}

int levels_halo(const Levels *levels, int axis) {
    int64_t halo = 0;
    for (int i = 0; i < levels->level_count; i++)
        halo = greatest(halo, footprint_reach(&levels->levels[i].region, axis));
    for (int i = 0; i < levels->source_count; i++)
        halo = greatest(halo, footprint_reach(&levels->sources[i].region, axis));
    return (int)halo;
}

static int by_load(const void *key, const void *item) {
    return *(const NodeId *)key - ((const Read *)item)->load;
}

const Read *levels_find_read(const Level *level, NodeId load) {
    return bsearch(&load, level->reads, (size_t)level->read_count, sizeof(Read), by_load);
}
