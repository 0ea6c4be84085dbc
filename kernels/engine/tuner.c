#include "kernels/engine/tuner.h"

#include "base/ranks.h"
#include "kernels/cache.h"
#include "plan/stage.h"

#include <inttypes.h>
#include <stdlib.h>
#include <xxhash.h>

static const double auto_share = 0.1; // of a run
static const double least_effort = 2; // seconds, in which hardly a kernel compiles

// A node's operation, its place in memory and its operands, whatever their numbers in the graph.
static uint64_t hash_node(const Program *program, const Node *node, const uint64_t *hashes) {
    int64_t words[] = {
        node->op, node->type, node->slot, node->offset[0], node->offset[1], node->offset[2],
        0,        0,          0};
    for (int i = 0; i < MAX_OPERANDS; i++)
        words[COUNT_OF(words) - 1 - i] = (int64_t)hashes[node->operand[i]];
    if (node->op == OP_LOAD) {
        const View *view = &program->views[node->slot];
        words[2] = view->field;
        for (int side = 0; side < 2 * AXES; side++) {
            const Side *wall = &view->sides[side / 2][side % 2];
            words[2] = 16 * words[2] + 2 * (int64_t)wall->map + (wall->alpha != NO_NODE);
        }
    }
    return XXH3_64bits(words, sizeof words);
}

// Names all that decides the timings, and none of the model's numbers.
static void write_key(const Supplier *supplier, const Sweep *run, const char *device, Text *key) {
    const Program *program = supplier->program;
    const int64_t *size = program->grid.size;
    const int *counts = supplier->partition->counts;
    text_printf(key, "winners of cusim " CUSIM_VERSION " on %s, %s, split %d,%d,%d\n",
                supplier->backend->name, device, counts[0], counts[1], counts[2]);
    text_printf(key, "%" PRId64 " x %" PRId64 " x %" PRId64 ", fuse %d\n", size[0], size[1],
                size[2], supplier->fuse);
    // Once passes are much shorter than a run of steps, its length no longer matters.
    text_printf(key, "%" PRId64 " in a row\n", least(run->iterations, 100));
    uint64_t *hashes = memory_new((size_t)program->graph.count, sizeof *hashes);
    for (const Stage *stage = run->stages; stage < run->stages + run->stage_count; stage++) {
        int count;
        NodeId *nodes = stage_nodes(program, stage, &count);
        for (int i = 0; i < count; i++)
            hashes[nodes[i]] = hash_node(program, &program->graph.nodes[nodes[i]], hashes);
        for (const Store *store = stage->map.stores; store < stage->map.stores + stage->map.count;
             store++)
            text_printf(key, "%d %d %" PRIx64 "; ", store->field, run->live[store->field],
                        hash_node(program, &program->graph.nodes[store->value], hashes));
        text_add(key, "\n");
        free(nodes);
    }
    free(hashes);
}

// Winners are text: the seconds that their search was allowed, infinite if it ran to its end, and
// then the lines of menu_write.
static double effort_of(const Text *winners) {
    return strtod(text_string(winners), NULL);
}

static Menu open_with(const Supplier *supplier, const Sweep *run, const Text *winners,
                      Arena *arena) {
    const char *choices = strchr(text_string(winners), '\n');
    return menu_reopen(supplier, run, choices ? choices + 1 : "", arena);
}

static Status share_winners(Text *winners, Error *error) {
    uint64_t length = winners->length;
    TRY(ranks_broadcast(&length, sizeof length, error));
    while (winners->length < length)
        text_add(winners, " ");
    return length ? ranks_broadcast(winners->bytes, length, error) : STATUS_OK;
}

// The trial buffers are new memory, whose pages a host clears as they are first touched.
static double setup_seconds(const Tuner *tuner, const Supplier *supplier) {
    const Program *program = supplier->program;
    static const double touched_each_second = 5e8; // bytes, on a virtual machine
    double bytes = 2.0 * program->state_count * (double)box_cells(&supplier->partition->owned) *
                   (double)type_size(program->precision);
    return tuner->device->host_memory ? bytes / touched_each_second : 0;
}

// On rank 0. `found` stays empty unless there are new winners. A search that was cut short is made
// again only if it can go much further.
static Status search_if_it_pays(const Tuner *tuner, const Supplier *supplier, const Sweep *run,
                                double iterations, double seconds_each, double earlier_effort,
                                Arena *arena, Text *found, Error *error) {
    Allowance allowance = {INFINITY, INFINITY};
    if (tuner->mode == TUNE_AUTO)
        allowance =
            (Allowance){tuner->most_seconds > 0 ? auto_share * tuner->most_seconds : INFINITY,
                        auto_share * iterations};
    double effort = fmin(allowance.seconds, allowance.iterations * seconds_each);
    double needed = fmax(least_effort + 2 * setup_seconds(tuner, supplier), 3 * earlier_effort);
    if (tuner->only_recalls || !supplier->backend->release || allowance.seconds <= needed)
        return STATUS_OK;
    if (effort <= needed) {
        double each = allowance.iterations * seconds_each / (double)tuner->steps;
        *tuner->steps_to_pay = fmin(*tuner->steps_to_pay, needed / each);
        return STATUS_OK;
    }
    Menu menu = menu_open(supplier, run, true, MOST_OFFERS, arena);
    Stopwatch watch = {supplier, tuner->device->free_bytes, .fill_stage = tuner->fill};
    SearchOutcome outcome;
    Status status = search_menu(&menu, &watch, allowance, &outcome, error);
    if (status == STATUS_OK && outcome != SEARCH_POINTLESS) {
        text_printf(found, "%a\n", outcome == SEARCH_FINISHED ? INFINITY : effort);
        menu_write(&menu, found);
    }
    menu_close(&menu);
    return status;
}

Status tuner_choose(const Tuner *tuner, const Supplier *supplier, const Sweep *run,
                    double iterations, Arena *arena, Menu *menu, Error *error) {
    Text key = {0}, known = {0}, found = {0};
    write_key(supplier, run, tuner->device->name, &key);
    if (ranks_self() == 0 && !cache_find(&key, &known))
        text_clear(&known);
    Status status = share_winners(&known, error);
    *menu = open_with(supplier, run, &known, arena);
    if (status == STATUS_OK && ranks_self() == 0)
        status = search_if_it_pays(tuner, supplier, run, iterations, menu_seconds(menu),
                                   effort_of(&known), arena, &found, error);
    TRY_OR_CLEAN(ranks_agree(status, error));
    if (found.length > 0)
        cache_store(&key, &found);
    TRY_OR_CLEAN(share_winners(&found, error));
    if (found.length > 0) {
        menu_close(menu);
        *menu = open_with(supplier, run, &found, arena);
    }
done:
    text_free(&found);
    text_free(&known);
    text_free(&key);
    return status;
}

bool tuner_inherit(const Tuner *tuner, const Supplier *supplier, const Sweep *run, Arena *arena,
                   Menu *menu) {
    if (!tuner->heritage)
        return false;
    Text key = {0};
    write_key(supplier, run, tuner->device->name, &key);
    const char *choices = heritage_recall(tuner->heritage, text_string(&key));
    text_free(&key);
    if (choices)
        *menu = menu_reopen(supplier, run, choices, arena);
    return choices != NULL;
}

void tuner_bequeath(const Tuner *tuner, const Supplier *supplier, const Sweep *run,
                    const Menu *menu) {
    bool is_final = tuner->heritage != NULL;
    for (int i = 0; is_final && i < menu->groups.count; i++)
        is_final =
            menu->offers[i].count == 0 || !menu->offers[i].items[menu->taken[i]].is_tentative;
    if (!is_final)
        return;
    Text key = {0}, choices = {0};
    write_key(supplier, run, tuner->device->name, &key);
    menu_write(menu, &choices);
    heritage_remember(tuner->heritage, text_string(&key), text_string(&choices));
    text_free(&key);
    text_free(&choices);
}
