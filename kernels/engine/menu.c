#include "kernels/engine/menu.h"

#include "base/ranks.h"
#include "kernels/engine/cone_jobs.h"
#include "plan/stage.h"

#include <stdlib.h>

static void note_stores(const Program *program, const Stage *stage, void *context) {
    (void)program;
    for (int i = 0; stage->kind == STAGE_MAP && i < stage->map.count; i++)
        ((bool *)context)[stage->map.stores[i].field] = true;
}

// On a GPU, the fixed part is mostly the launches at the block's sides. A field that no step stores
// travels only once.
static Exchange price_exchange(const Supplier *supplier, const Sweep *sweep) {
    const double fixed_seconds = supplier->host_memory ? 3e-5 : 2e-4;
    const double bytes_per_second = supplier->host_memory ? 3e9 : 12e9;
    const Program *program = supplier->program;
    Exchange exchange = {{0}};
    if (supplier->partition->count == 1)
        return exchange;
    bool *changes = memory_new((size_t)program->field_count, sizeof *changes);
    stages_visit(&(Program){.step = program->step}, note_stores, changes);
    Footprint *wanted = sweep_footprints(program, sweep, 0);
    for (size_t i = 0; i < COUNT_OF(exchange.seconds); i++) {
        sweep_widen(program, sweep, wanted);
        double bytes = 0;
        for (int field = 0; field < program->field_count; field++)
            if (changes[field])
                bytes += partition_halo_bytes(supplier->partition, program, field,
                                              &(HaloGrowth){.wanted = wanted[field]});
        exchange.seconds[i] = bytes > 0 ? fixed_seconds + bytes / bytes_per_second : 0;
        if (i > 0)
            exchange.seconds[i] = fmax(exchange.seconds[i], exchange.seconds[i - 1]);
    }
    free(wanted);
    free(changes);
    return exchange;
}

static void ask_general(const Supplier *supplier, const Sweep *sweep, Offers *offers) {
    Offer offer = {.depth = 1};
    for (int i = 0; i < sweep->stage_count; i++)
        if (stage_computes(supplier->program, &sweep->stages[i]))
            offer = supplier->backend->plan_stage(supplier->device, &sweep->stages[i]);
    offer.exchange_seconds = price_exchange(supplier, sweep).seconds[0];
    offer.seconds += offer.exchange_seconds;
    *APPEND(offers->items, offers->count) = offer;
}

static int limit_for_cones(const Supplier *supplier, const Sweep *sweep, int limit) {
    const Backend *backend = supplier->backend;
    int64_t halos[AXES];
    for (int axis = 0; axis < AXES; axis++) {
        halos[axis] = supplier->partition->halo_limit[axis];
        if (backend->halo_room && supplier->partition->counts[axis] > 1)
            halos[axis] = least(halos[axis], backend->halo_room(supplier->device, axis));
    }
    return cone_job_deepest(backend, supplier->program, sweep, limit, halos);
}

// Adds offers, with what their halos and cones cost. Returns the cones' share of the first.
static double ask_priced(const Supplier *supplier, const Sweep *sweep, const Wish *wish,
                         Offers *offers) {
    Offers own = {.why_not = offers->why_not};
    supplier->backend->plan_fused(supplier->device, sweep, wish, &own);
    offers->why_not = own.why_not;
    double first = 0, share = 0;
    for (int i = 0; i < own.count; i++) {
        Offer *offer = &own.items[i];
        if (!supplier->fuse && (i == 0 || offer->depth != offer[-1].depth))
            share = cone_job_share(supplier->backend, supplier->program, sweep, offer->depth);
        first = i == 0 ? share : first;
        offer->exchange_seconds =
            exchange_seconds(&wish->exchange, offer->depth) + share * offer->seconds * offer->depth;
        offer->seconds *= 1 + share;
        *APPEND(offers->items, offers->count) = *offer;
    }
    free(own.items);
    return first;
}

static int by_seconds(const void *first, const void *second) {
    const Offer *a = first, *b = second;
    return a->seconds != b->seconds ? (a->seconds < b->seconds ? -1 : 1) : strcmp(a->name, b->name);
}

// Where cones cover much of the grid, shallower passes may be quicker. A choice that was timed
// stands unless they have come to outweigh its pass.
static void ask_at_depths(const Supplier *supplier, const Sweep *sweep, Wish wish, Offers *offers) {
    int first = 0;
    while (ask_priced(supplier, sweep, &wish, offers) > (wish.name ? 1 : 0)) {
        wish.limit = offers->items[first].depth / 2;
        wish.name = NULL;
        first = offers->count;
    }
    if (first == 0)
        return;
    qsort(offers->items, (size_t)offers->count, sizeof(Offer), by_seconds);
    offers->count = (int)least(offers->count, wish.count);
    text_clear(&offers->why_not);
    text_add(&offers->why_not, "the points' surroundings would cover much of the grid");
}

static void ask_fused(const Supplier *supplier, const Sweep *sweep, Wish wish, Offers *offers) {
    const Program *program = supplier->program;
    int64_t limit = least(sweep->iterations, CLOCK_ROWS), deepest = INT64_MAX;
    int reach[AXES];
    sweep_reach(program, sweep, reach);
    for (int axis = 0; axis < AXES; axis++)
        if (reach[axis] > 0)
            deepest = least(deepest, supplier->partition->halo_limit[axis] / reach[axis]);
    limit = least(least(limit, deepest), supplier->fuse ? supplier->fuse : limit);
    bool computes = false;
    for (int i = 0; i < sweep->stage_count; i++)
        computes |= stage_computes(program, &sweep->stages[i]);
    wish.limit = limit_for_cones(supplier, sweep, (int)limit);
    wish.exchange = price_exchange(supplier, sweep);
    if (computes && wish.limit > 0)
        ask_at_depths(supplier, sweep, wish, offers);
    if (deepest <= 1) {
        text_clear(&offers->why_not);
        text_add(&offers->why_not, "the blocks of the ranks are too thin");
    }
}

static Menu open_empty(const Supplier *supplier, const Sweep *run, bool fuses, Arena *arena) {
    Menu menu = {.groups = groups_list(supplier->program, run, fuses, arena)};
    menu.offers = memory_new((size_t)menu.groups.count, sizeof *menu.offers);
    menu.taken = memory_new((size_t)menu.groups.count, sizeof *menu.taken);
    for (int i = 0; i < menu.groups.count; i++)
        menu.groups.items[i].seconds = INFINITY;
    return menu;
}

static void ask(const Supplier *supplier, Menu *menu, int number, Wish wish) {
    Group *group = &menu->groups.items[number];
    Offers *offers = &menu->offers[number];
    if (group->fused)
        ask_fused(supplier, &group->sweep, wish, offers);
    else
        ask_general(supplier, &group->sweep, offers);
    group->seconds = offers->count ? offers->items->seconds : INFINITY;
}

Menu menu_open(const Supplier *supplier, const Sweep *run, bool fuses, int wanted, Arena *arena) {
    Menu menu = open_empty(supplier, run, fuses, arena);
    for (int i = 0; i < menu.groups.count; i++)
        ask(supplier, &menu, i, (Wish){.count = wanted});
    return menu;
}

double menu_seconds(const Menu *menu) {
    int count, *chosen = memory_new((size_t)menu->groups.phase_count, sizeof *chosen);
    double seconds = groups_choose(&menu->groups, chosen, &count);
    free(chosen);
    return seconds;
}

void menu_write(const Menu *menu, Text *choices) {
    int count, *chosen = memory_new((size_t)menu->groups.phase_count, sizeof *chosen);
    groups_choose(&menu->groups, chosen, &count);
    for (const int *group = chosen; group < chosen + count; group++)
        text_printf(choices, "%d %a %s\n", *group, menu->groups.items[*group].seconds,
                    menu->offers[*group].items[menu->taken[*group]].name);
    free(chosen);
}

Menu menu_reopen(const Supplier *supplier, const Sweep *run, const char *choices, Arena *arena) {
    Menu menu = open_empty(supplier, run, true, arena);
    for (char *at = (char *)choices; *at; at += *at == '\n') {
        long group = strtol(at, &at, 10);
        double seconds = strtod(at, &at);
        at += *at == ' ';
        size_t length = strcspn(at, "\n");
        if (group >= 0 && group < menu.groups.count && seconds >= 0) {
            ask(supplier, &menu, (int)group,
                (Wish){.count = 1, .name = arena_string(arena, at, length)});
            menu.groups.items[group].seconds = menu.offers[group].count ? seconds : INFINITY;
        }
        at += length;
    }
    // The other groups lose, but another rank may have to fall back on them.
    bool covers = isfinite(menu_seconds(&menu));
    for (int i = 0; i < menu.groups.count; i++)
        if (menu.offers[i].count == 0 && (!covers || !menu.groups.items[i].fused)) {
            ask(supplier, &menu, i, (Wish){.count = 1});
            menu.groups.items[i].seconds += covers ? PROHIBITIVE_SECONDS : 0;
        }
    return menu;
}

void menu_close(Menu *menu) {
    for (int i = 0; i < menu->groups.count; i++) {
        free(menu->offers[i].items);
        text_free(&menu->offers[i].why_not);
    }
    free(menu->offers);
    free(menu->taken);
}

static int by_promise(const void *first, const void *second) {
    const Candidate *a = first, *b = second;
    if (a->seconds != b->seconds)
        return a->seconds < b->seconds ? -1 : 1;
    return a->group != b->group ? a->group - b->group : a->offer - b->offer;
}

Candidate *menu_rank(const Menu *menu, int *count) {
    Candidate *candidates = NULL;
    double *rest = groups_rest(&menu->groups);
    *count = 0;
    for (int group = 0; group < menu->groups.count; group++)
        for (int offer = 0; offer < menu->offers[group].count; offer++)
            *APPEND(candidates, *count) =
                (Candidate){group, offer, rest[group] + menu->offers[group].items[offer].seconds};
    if (candidates)
        qsort(candidates, (size_t)*count, sizeof *candidates, by_promise);
    free(rest);
    return candidates;
}

void menu_take(Menu *menu, Candidate candidate, double seconds) {
    menu->taken[candidate.group] = candidate.offer;
    menu->groups.items[candidate.group].seconds = seconds;
}

// Doubles of one sign are in the order of their bits.
Status menu_agree(Menu *menu, Error *error) {
    int count = menu->groups.count;
    uint64_t(*votes)[2] = memory_new((size_t)count, sizeof *votes);
    for (int i = 0; i < count; i++) {
        votes[i][0] =
            partial_bits(menu->offers[i].count ? menu->groups.items[i].seconds : INFINITY);
        if (menu->offers[i].count)
            votes[i][1] = ~(uint64_t)menu->offers[i].items[menu->taken[i]].depth;
    }
    Status status = ranks_maximum(*votes, 2 * count, error);
    for (int i = 0; i < count; i++) {
        menu->groups.items[i].seconds = partial_real(votes[i][0]);
        if (menu->offers[i].count)
            menu->offers[i].items[menu->taken[i]].depth = (int)~votes[i][1];
    }
    free(votes);
    return status;
}
