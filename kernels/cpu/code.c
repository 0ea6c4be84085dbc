#include "kernels/cpu/code.h"

#include "kernels/cpu/interior.h"
#include "kernels/embedded.h"
#include "plan/keep.h"

#include <stdio.h>
#include <stdlib.h>

// In nodes. A long function gets a library of its own, which any plan that has it finds in the
// cache. The others share libraries, since starting the compiler takes as long as they do.
enum { LEAST_ALONE = 350, FULL_LIBRARY = 2500 };

// Even a short function takes the compiler a while, so many of them go to several cores.
enum { MOST_SHARING = 8 };

// Libraries beyond this many nodes in all are optimised less, so that a huge model still starts.
// So is one with a longer function than splitting should leave.
enum { MOST_OPTIMISED = 30000, LONGEST_OPTIMISED = 7000 };

// The functions of one library.
typedef struct {
    int *functions;
    int count, nodes;
    int library;
    const void *numbers[NUMBER_ARRAYS];
} Bundle;

static Loop *find_loop(Code *code, const Program *program, const Stage *stage) {
    // A sweep may hold a copy of a stage, but not of its stores.
    if (stage->kind == STAGE_MAP) {
        Node key = {.integer = (int64_t)(intptr_t)stage->map.stores, .slot = stage->map.count};
        int number = graph_add(&code->known, key) - 1;
        if (number < code->map_count)
            return code->maps[number];
    }
    Loop *loop = *APPEND(code->loops, code->loop_count) = loop_new(program, stage);
    interior_find(program, loop);
    if (stage->kind == STAGE_MAP)
        *APPEND(code->maps, code->map_count) = loop;
    return loop;
}

Form code_form(Code *code, const Program *program, const Stage *stage, int number) {
    Routine routine = stage->kind == STAGE_MAP ? stage_form(stage, number) : (Routine){stage, 1};
    Form form = {stage, arena_new(&code->arena, (size_t)routine.count, sizeof(Loop *)),
                 routine.count};
    for (int i = 0; i < routine.count; i++)
        form.loops[i] = find_loop(code, program, &routine.stages[i]);
    return form;
}

// Takes the source, and returns the number of the library that has it.
static int add_library(Code *code, Library library) {
    for (int i = 0; i < code->library_count; i++) {
        const Text *known = &code->libraries[i].source;
        if (known->length == library.source.length &&
            memcmp(known->bytes, library.source.bytes, known->length) == 0) {
            text_free(&library.source);
            return i;
        }
    }
    *APPEND(code->libraries, code->library_count) = library;
    return code->library_count - 1;
}

static int add_fixed(Code *code, bool needed, Type precision, const char *template) {
    Library library = {0};
    if (!needed)
        return -1;
    listing_write_fixed(&library.source, precision, template);
    return add_library(code, library);
}

static Status find_fixed(const Code *code, int library, const char *name, void *function,
                         Error *error) {
    return library < 0 ? STATUS_OK : library_find(&code->libraries[library], name, function, error);
}

// A library that uses OpenMP cannot be unloaded, so all devices share the first.
static __typeof__(((Cpu *)NULL)->team) _Atomic shared_team;

static int add_team(Code *code, Cpu *cpu) {
    cpu->team = shared_team;
    if (cpu->machine.threads == 1 || cpu->team)
        return -1;
    Library library = {.openmp = true};
    text_add(&library.source, embedded_cpu_calls_h);
    text_add(&library.source, embedded_cpu_team_c);
    return add_library(code, library);
}

static void find_team(const Code *code, int library, Cpu *cpu) {
    Error error;
    if (find_fixed(code, library, "team", &cpu->team, &error) == STATUS_OK) {
        if (cpu->team)
            shared_team = cpu->team;
        return;
    }
    notes_send(cpu->host.setup.notes, NOTE_WARNING, (Place){0},
               "running on one thread, because OpenMP is not available: %s", error.message);
    cpu->machine.threads = 1;
}

static void keep_numbers(Code *code, const Numbers *numbers, const void **arrays) {
    for (int i = 0; i < NUMBER_ARRAYS; i++) {
        const Text *bytes = &numbers->arrays[i].bytes;
        arrays[i] = bytes->length ? arena_copy(&code->arena, bytes->bytes, bytes->length, 1) : NULL;
    }
}

int code_add_library(Code *code, Numbers *numbers, bool is_quick,
                     const void *arrays[NUMBER_ARRAYS]) {
    int library = add_library(code, (Library){numbers->source, .is_quick = is_quick});
    keep_numbers(code, numbers, arrays);
    numbers->source = (Text){0};
    numbers_free(numbers);
    return library;
}

// Deals the functions out to libraries. `places` gets the bundle of each, and its place in that.
static Bundle *add_bundles(Code *code, const Cpu *cpu, const Listing *listing, int (*places)[2],
                           int *count) {
    Bundle *bundles = NULL;
    int shared = -1, total = 0;
    for (int i = 0; i < listing->function_count; i++) {
        int nodes = listing->functions[i].nodes, number = shared;
        if (nodes >= LEAST_ALONE || shared < 0 || bundles[shared].nodes >= FULL_LIBRARY ||
            bundles[shared].count == MOST_SHARING)
            number = (int)(APPEND(bundles, *count), *count - 1);
        shared = nodes >= LEAST_ALONE ? shared : number;
        places[i][0] = number;
        places[i][1] = bundles[number].count;
        *APPEND(bundles[number].functions, bundles[number].count) = i;
        bundles[number].nodes += nodes;
    }
    for (Bundle *bundle = bundles; bundle < bundles + *count; bundle++) {
        Numbers numbers = listing_write_library(cpu, listing, bundle->functions, bundle->count);
        bool is_quick =
            bundle->nodes > LONGEST_OPTIMISED ||
            (bundle->count == 1 && listing->functions[bundle->functions[0]].is_seldom_run);
        total += is_quick ? 0 : bundle->nodes;
        bundle->library =
            code_add_library(code, &numbers, is_quick || total > MOST_OPTIMISED, bundle->numbers);
    }
    return bundles;
}

static Status link_call(Code *code, const Call *call, const Bundle *bundle, int place,
                        Error *error) {
    const void **numbers = arena_new(&code->arena, 2 * (size_t)NUMBER_ARRAYS, sizeof *numbers);
    keep_numbers(code, &call->numbers, numbers);
    memcpy(numbers + NUMBER_ARRAYS, bundle->numbers, sizeof bundle->numbers);
    call->compiled->numbers = numbers;
    char name[32];
    (void)snprintf(name, sizeof name, "entry_%d", place);
    return library_find(&code->libraries[bundle->library], name, &call->compiled->function, error);
}

static bool is_linked(const Listing *listing) {
    for (int i = 0; i < listing->call_count; i++)
        if (!listing->calls[i].compiled->function)
            return false;
    return true;
}

// Which functions share a library depends only on the requests, not on what is loaded. So the plan
// that a tuner ends with leaves the libraries in the cache that the next run asks for.
Status code_compile(Code *code, Cpu *cpu, const Requests *requests, Error *error) {
    Type precision = cpu->host.setup.program->precision;
    Listing listing = listing_new(cpu, requests);
    int(*places)[2] = memory_new((size_t)listing.function_count, sizeof *places), count = 0;
    Bundle *bundles = is_linked(&listing) ? NULL : add_bundles(code, cpu, &listing, places, &count);
    bool folds = false;
    for (int i = 0; i < requests->count; i++)
        folds |= requests->items[i].loop->stage->kind == STAGE_REDUCE;
    int floats = add_fixed(code, folds && precision == TYPE_F32, TYPE_F32, embedded_cpu_fold_c);
    int doubles = add_fixed(code, folds, TYPE_F64, embedded_cpu_fold_c);
    int product = add_fixed(code, requests->multiplies, precision, embedded_cpu_product_c);
    int team = add_team(code, cpu);
    Status status;
    TRY_OR_CLEAN(compiler_build(&code->compiler, code->libraries, code->library_count, error));
    for (int i = 0; bundles && i < listing.call_count; i++) {
        const int *place = places[listing.calls[i].function];
        TRY_OR_CLEAN(link_call(code, &listing.calls[i], &bundles[place[0]], place[1], error));
    }
    TRY_OR_CLEAN(find_fixed(code, floats, "fold", &cpu->fold_float, error));
    TRY_OR_CLEAN(find_fixed(code, doubles, "fold", &cpu->fold_double, error));
    TRY_OR_CLEAN(find_fixed(code, product, "product", &cpu->product, error));
    find_team(code, team, cpu);
done:
    for (int i = 0; i < count; i++)
        free(bundles[i].functions);
    free(bundles);
    free(places);
    listing_free(&listing);
    return status;
}

void code_free(Code *code) {
    for (int i = 0; i < code->library_count; i++)
        library_free(&code->libraries[i]);
    for (int i = 0; i < code->loop_count; i++)
        loop_free(code->loops[i]);
    free(code->libraries);
    free(code->loops);
    free(code->maps);
    graph_free(&code->known);
    arena_free(&code->arena);
    compiler_free(&code->compiler);
}
