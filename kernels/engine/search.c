// Candidates are compiled in batches, the most promising first, and each is timed briefly. The best
// few of each group are then timed for longer.
#include "kernels/engine/search.h"

#include "base/clock.h"
#include "base/stop.h"
#include "kernels/cpu/cores.h"

#include <stdlib.h>

enum { FINALISTS = 3, MOST_CANDIDATES = 160 };

static const double quickest_compile = 1; // seconds
static const double hopeless_ratio = 2;   // of an estimate to the best, past any error of the model
static const double losing_ratio = 1.15;  // of a time to its group's best
static const double brief_seconds = 0.01, long_seconds = 0.1;

typedef struct {
    const Supplier *supplier;
    Menu *menu;
    Stopwatch *watch;
    Candidate *candidates; // `seconds` is NaN until one is timed, and then its own
    int count;
    double began, budget;
    double slowness; // of the first batch, over its estimate
} Search;

static const Group *group_of(const Search *search, Candidate candidate) {
    return &search->menu->groups.items[candidate.group];
}

static Status time_candidate(Search *search, Candidate *candidate, double at_least, Error *error) {
    const Offer *offer = menu_offer(search->menu, *candidate);
    const Group *group = group_of(search, *candidate);
    double launch;
    TRY(stop_check(error));
    TRY(stopwatch_time(search->watch, group, offer, at_least, &launch, error));
    candidate->seconds =
        (launch + offer->exchange_seconds) * sweep_passes_each(&group->sweep, offer->depth);
    if (getenv("CUSIM_TUNER_LOG"))
        notes_send(search->supplier->notes, NOTE_INFO, (Place){0},
                   "stages %d to %d, %s: %.4g ms, estimated %.4g", group->begin + 1, group->end,
                   offer->name, 1e3 * candidate->seconds, 1e3 * offer->seconds);
    return STATUS_OK;
}

static double best_of_group(const Search *search, int group) {
    double best = INFINITY;
    for (const Candidate *at = search->candidates; at < search->candidates + search->count; at++)
        if (at->group == group)
            best = fmin(best, at->seconds);
    return best;
}

// The stages of a Runge-Kutta step are much alike, so a kernel that lost on one is not tried on
// another.
static bool lost_on_a_twin(const Search *search, Candidate candidate) {
    const Group *group = group_of(search, candidate);
    const Offer *offer = menu_offer(search->menu, candidate);
    for (const Candidate *at = search->candidates; at < search->candidates + search->count; at++) {
        const Group *other = group_of(search, *at);
        const Offer *twin = menu_offer(search->menu, *at);
        if (other != group && other->end - other->begin == group->end - group->begin &&
            fabs(twin->seconds / offer->seconds - 1) < 0.25 && !strcmp(twin->name, offer->name) &&
            at->seconds > losing_ratio * best_of_group(search, at->group))
            return true;
    }
    return false;
}

// Picks up to `most` that are still worth timing, one of each name. It starts with all that the
// plan without tuning has, so that what is timed always covers the run.
static int pick_batch(Search *search, Candidate **batch, int most, bool *settled) {
    int count = 0;
    for (int i = 0; i < search->count && count < most; i++) {
        Candidate *candidate = &search->candidates[i];
        const char *name = menu_offer(search->menu, *candidate)->name;
        bool waits = false;
        for (int k = 0; k < count; k++)
            waits |= !strcmp(name, menu_offer(search->menu, *batch[k])->name);
        if (settled[i] || waits)
            continue;
        settled[i] = true;
        if (!lost_on_a_twin(search, *candidate))
            batch[count++] = candidate;
    }
    return count;
}

static Status compile_batch(const Search *search, Candidate **batch, int count, Error *error) {
    const Supplier *supplier = search->supplier;
    Kernel **kernels = memory_new((size_t)count + 1, sizeof *kernels);
    for (int i = 0; i < count; i++)
        kernels[i] = menu_offer(search->menu, *batch[i])->kernel;
    kernels[count] = search->watch->fill;
    Status status = supplier->backend->compile(supplier->device, kernels, count + 1, error);
    free(kernels);
    return status;
}

static Status time_batch(Search *search, Candidate **batch, int count, Error *error) {
    for (int i = 0; i < count; i++)
        TRY(time_candidate(search, batch[i], brief_seconds, error));
    return STATUS_OK;
}

// Timing takes two launches or more, and one of a deep pass on a CPU can take seconds.
static double timing_seconds(const Search *search, const Candidate *candidate, double at_least) {
    const Offer *offer = menu_offer(search->menu, *candidate);
    double each =
        isnan(candidate->seconds) ? search->slowness * offer->seconds : candidate->seconds;
    return at_least + 2 * offer->depth * each;
}

static bool has_time_for(const Search *search, double seconds) {
    return clock_seconds() - search->began + seconds < search->budget;
}

// Timings of one kernel differ by a few percent, and the clock of a GPU drops under a long load.
static Status try_finalists(Search *search, int group, Error *error) {
    Candidate *finalists[FINALISTS] = {0};
    double best = best_of_group(search, group);
    for (Candidate *at = search->candidates; at < search->candidates + search->count; at++) {
        Candidate *held = at->group == group && at->seconds < losing_ratio * best ? at : NULL;
        for (int i = 0; i < FINALISTS && held; i++)
            if (!finalists[i] || held->seconds < finalists[i]->seconds) {
                Candidate *other = finalists[i];
                finalists[i] = held;
                held = other;
            }
    }
    bool has_time =
        finalists[1] &&
        has_time_for(search, FINALISTS * timing_seconds(search, finalists[1], long_seconds));
    search->menu->groups.items[group].seconds = INFINITY;
    for (int i = 0; i < FINALISTS && finalists[i]; i++) {
        if (has_time)
            TRY(time_candidate(search, finalists[i], long_seconds, error));
        if (finalists[i]->seconds < search->menu->groups.items[group].seconds)
            menu_take(search->menu, *finalists[i], finalists[i]->seconds);
    }
    return STATUS_OK;
}

// Keeps the candidates that have a chance and fit in memory. Returns how many of them the plan
// without tuning has, which come first; or 0 if that cannot be timed, or has no rival.
static int list_candidates(Search *search) {
    const Menu *menu = search->menu;
    int chosen_count, *chosen = memory_new((size_t)menu->groups.phase_count, sizeof *chosen);
    double best = groups_choose(&menu->groups, chosen, &chosen_count);
    int count, own = 0;
    Candidate *ranked = menu_rank(menu, &count);
    search->candidates = memory_new((size_t)count, sizeof *ranked);
    for (int round = 0; round < 2; round++)
        for (Candidate *at = ranked; at < ranked + count; at++) {
            bool is_own = false;
            for (int i = 0; i < chosen_count; i++)
                is_own |= at->group == chosen[i] && at->offer == 0;
            bool has_chance = at->seconds <= hopeless_ratio * best &&
                              search->count < chosen_count + MOST_CANDIDATES;
            if ((round == 0 ? is_own : !is_own && has_chance) && menu_offer(menu, *at)->kernel &&
                stopwatch_fits(search->watch, group_of(search, *at), menu_offer(menu, *at))) {
                search->candidates[search->count++] = (Candidate){at->group, at->offer, NAN};
                own += is_own;
            }
        }
    free(ranked);
    free(chosen);
    return own == chosen_count && search->count > own ? own : 0;
}

// The first batch is the plan without tuning, which must be compiled anyway. It tells how long the
// run will be, and how long a kernel takes to compile. All else counts against the budget.
static Status try_all(Search *search, int own, double iterations, bool *finished, Error *error) {
    int most = (int)greatest(own, cores_share());
    Candidate **batch = memory_new((size_t)most, sizeof(Candidate *));
    bool *settled = memory_new((size_t)search->count, sizeof *settled);
    for (int i = 0; i < own; i++) {
        batch[i] = &search->candidates[i];
        settled[i] = true;
    }
    Status status = compile_batch(search, batch, own, error);
    double longest = fmax(quickest_compile, clock_seconds() - search->began);
    search->began = clock_seconds();
    if (status == STATUS_OK)
        status = time_batch(search, batch, own, error);
    double step = 0, estimate = 0;
    for (int i = 0; i < own; i++) {
        step += batch[i]->seconds;
        estimate += menu_offer(search->menu, *batch[i])->seconds;
    }
    search->budget = fmin(search->budget, step * iterations);
    search->slowness = step / estimate;
    while (status == STATUS_OK) {
        int count = pick_batch(search, batch, cores_share(), settled);
        // Other shapes can take longer to compile, and so can many at once.
        double needed = 2 * longest, now = clock_seconds();
        for (int i = 0; i < count; i++)
            needed += timing_seconds(search, batch[i], brief_seconds);
        *finished = count == 0;
        if (*finished || !has_time_for(search, needed))
            break;
        status = compile_batch(search, batch, count, error);
        longest = fmax(longest, clock_seconds() - now);
        if (status == STATUS_OK)
            status = time_batch(search, batch, count, error);
    }
    for (int group = 0; status == STATUS_OK && group < search->menu->groups.count; group++)
        status = try_finalists(search, group, error);
    free(settled);
    free(batch);
    return status;
}

Status search_menu(Menu *menu, Stopwatch *watch, Allowance allowance, SearchOutcome *outcome,
                   Error *error) {
    const Supplier *supplier = watch->supplier;
    Search search = {supplier, menu, watch, .began = clock_seconds(), .budget = allowance.seconds};
    int own = list_candidates(&search);
    bool finished = false;
    Status status = STATUS_OK;
    *outcome = SEARCH_POINTLESS;
    if (own > 0) {
        watch->fill = supplier->backend->plan_stage(supplier->device, watch->fill_stage).kernel;
        TRY_OR_CLEAN(supplier->backend->enter_phase(supplier->device, PHASE_COMPILE, error));
        TRY_OR_CLEAN(try_all(&search, own, allowance.iterations, &finished, error));
        TRY_OR_CLEAN(stopwatch_release(watch, error));
        TRY_OR_CLEAN(supplier->backend->enter_phase(supplier->device, PHASE_IDLE, error));
        *outcome = finished ? SEARCH_FINISHED : SEARCH_CUT_SHORT;
    }
done:
    free(watch->buffers); // after a failure, the device frees them as it closes
    free(search.candidates);
    return status;
}
