// Runs models on one back end, and compares every frame and sample with the reference back end.
#include "base/clock.h"
#include "base/file.h"
#include "base/numbers.h"
#include "base/ranks.h"
#include "io/config.h"
#include "io/input.h"
#include "kernels/engine/partition.h"
#include "kernels/partial.h"
#include "model/lower.h"
#include "tests/conformance/models.h"
#include "tests/conformance/record.h"

#include <getopt.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static const char usage[] =
    "usage: conformance [OPTION...] [CONFIG...]\n"
    "  --backend NAME  cpu (the default), cuda or reference; exit code 77 if it is missing\n"
    "  --cases A-B     of the fixed suite: 0-9 cover the language, and the boundaries are\n"
    "                  10-36 in 1D, 37-63 in 2D and 64-90 in 3D\n"
    "  --pack N        runs up to N boundary cases as the fields of one model\n"
    "  --seeds A-B     of random models\n"
    "  --scale N       multiplies the side of 2D grids, and the others to as many cells\n"
    "  --fuse N        may be repeated; 0 lets the planner choose. By default it varies by model\n"
    "  --must-fuse     fails a run that does not make several steps in a pass\n"
    "  --candidates N  also runs up to N of the tuner's candidates, spread over all of them\n"
    "  --threads N     by default 1 to 3, by model\n"
    "  --ranks         under mpirun: compares with what one rank gives. The split varies by model\n"
    "  --wide          adds 2048 cells along x, so that ranks can cut that too\n"
    "  --verbose       prints a line for each run\n"
    "  --print         prints the configs instead of running them\n";

enum { EXIT_SKIPPED = 77, MOST_FUSES = 8 };

typedef struct {
    const char *backend;
    int cases[2], seeds[2]; // the first, and one past the last
    int pack, scale, threads, candidates, fuses[MOST_FUSES], fuse_count;
    bool must_fuse, ranks, wide, verbose, print;
} Settings;

typedef struct {
    char name[256];
    Text config;
    int number; // varies the options
    Program program;
    Recording expected;
    Status status;
    Error error;
} Trial;

typedef struct {
    int runs, fused, failures;
} Tally;

static int read_count(const char *text) {
    return (int)strtol(text, NULL, 10);
}

static void read_range(const char *text, int range[2]) {
    const char *dash = strchr(text, '-');
    range[0] = read_count(text);
    range[1] = 1 + read_count(dash ? dash + 1 : text);
}

static bool read_settings(int argc, char **argv, Settings *settings) {
    static const struct option options[] = {
        {"backend", 1, NULL, 'b'},    {"cases", 1, NULL, 'c'},
        {"seeds", 1, NULL, 's'},      {"scale", 1, NULL, 'x'},
        {"fuse", 1, NULL, 'f'},       {"threads", 1, NULL, 't'},
        {"ranks", 0, NULL, 'r'},      {"wide", 0, NULL, 'w'},
        {"verbose", 0, NULL, 'v'},    {"print", 0, NULL, 'p'},
        {"pack", 1, NULL, 'k'},       {"must-fuse", 0, NULL, 'm'},
        {"candidates", 1, NULL, 'n'}, {0}};
    *settings = (Settings){.backend = "cpu", .pack = 1, .scale = 1};
    for (int letter; (letter = getopt_long(argc, argv, "v", options, NULL)) != -1;)
        switch (letter) {
        case 'b': settings->backend = optarg; break;
        case 'c': read_range(optarg, settings->cases); break;
        case 's': read_range(optarg, settings->seeds); break;
        case 'x': settings->scale = read_count(optarg); break;
        case 't': settings->threads = read_count(optarg); break;
        case 'k': settings->pack = read_count(optarg); break;
        case 'n': settings->candidates = read_count(optarg); break;
        case 'm': settings->must_fuse = true; break;
        case 'r': settings->ranks = true; break;
        case 'w': settings->wide = true; break;
        case 'v': settings->verbose = true; break;
        case 'p': settings->print = true; break;
        case 'f':
            if (settings->fuse_count == MOST_FUSES)
                return false;
            settings->fuses[settings->fuse_count++] = read_count(optarg);
            break;
        default: return false;
        }
    return settings->pack >= 1 && settings->scale >= 1;
}

// The first size in a generated config is the grid's.
static void widen(Text *config) {
    const char *whole = text_string(config), *size = strchr(strstr(whole, "grid = {"), '[') + 1;
    char *rest;
    long width = strtol(size, &rest, 10) + 2L * SUM_RUN;
    Text wide = {0};
    text_printf(&wide, "%.*s%ld%s", (int)(size - whole), whole, width, rest);
    text_free(config);
    *config = wide;
}

static Trial *list_trials(const Settings *settings, char **paths, int *count) {
    Trial *trials = NULL;
    for (int n = settings->cases[0], covered; n < settings->cases[1]; n += covered) {
        Text config = {0};
        covered = case_write(n, settings->pack, settings->scale, &config);
        if (covered == 0)
            break;
        Trial *trial = APPEND(trials, *count);
        *trial = (Trial){.config = config, .number = n};
        (void)snprintf(trial->name, sizeof trial->name, covered > 1 ? "cases %d-%d" : "case %d", n,
                       n + covered - 1);
    }
    for (int seed = settings->seeds[0]; seed < settings->seeds[1]; seed++) {
        Trial *trial = APPEND(trials, *count);
        trial->number = seed;
        (void)snprintf(trial->name, sizeof trial->name, "seed %d", seed);
        random_model_write(seed, settings->scale, &trial->config);
    }
    for (int i = 0; settings->wide && i < *count; i++)
        widen(&trials[i].config);
    for (; *paths; paths++) {
        Trial *trial = APPEND(trials, *count);
        (void)snprintf(trial->name, sizeof trial->name, "%s", *paths);
        trial->status = file_read(*paths, 1 << 24, &trial->config, &trial->error);
    }
    return trials;
}

static Status lower_trial(Trial *trial) {
    Model model = {0};
    Status status = config_parse(trial->name, text_string(&trial->config), trial->config.length,
                                 NULL, 0, NULL, &model, &trial->error);
    if (status == STATUS_OK)
        status = model_lower(&model, &input_reader, NULL, &trial->program, &trial->error);
    arena_free(&model.arena);
    return status;
}

static Status find_expected(Trial *trial) {
    TRY(trial->status);
    TRY(lower_trial(trial));
    EngineOptions options = {.backend = "reference", .device = -1, .fuse = 1};
    return record_run(&trial->program, &options, &trial->expected, &trial->error);
}

// Takes any split that suits the grid, or with --wide any that cuts x. Else the engine chooses.
static void pick_split(const Settings *settings, const Trial *trial, int split[AXES]) {
    int ranks = ranks_count(), (*splits)[AXES] = NULL, count = 0;
    for (int x = 1 + settings->wide; x <= ranks; x++)
        for (int y = 1; x * y <= ranks; y++) {
            const int counts[AXES] = {x, y, ranks / (x * y)};
            Partition partition;
            Error error;
            if (ranks % (x * y) == 0 &&
                partition_make(&trial->program, 0, counts, &partition, &error) == STATUS_OK)
                memcpy(APPEND(splits, count), counts, sizeof counts);
        }
    if (count > 0)
        memcpy(split, splits[(trial->number + trial->number / 5) % count], sizeof *splits);
    free(splits);
}

// Returns how many candidates there are, if one is asked for.
static int try_options(const Settings *settings, Trial *trial, int fuse, int candidate,
                       Tally *tally) {
    EngineOptions options = {.backend = settings->backend,
                             .device = -1,
                             .threads =
                                 settings->threads ? settings->threads : 1 + trial->number % 3,
                             .fuse = fuse,
                             .candidate = candidate,
                             .always_overlap = trial->number % 3 != 2,
                             .overlap_frames = trial->number % 4 != 3};
    Recording got = {0};
    Error error = trial->error;
    double start = clock_seconds();
    Status status = ranks_agree(trial->status, &error);
    if (status == STATUS_OK && settings->ranks)
        pick_split(settings, trial, options.split);
    if (status == STATUS_OK)
        status = record_run(&trial->program, &options, &got, &error);
    if (status == STATUS_OK)
        status = record_compare(&trial->program, &trial->expected, &got, &error);
    if (status == STATUS_OK && settings->must_fuse && !candidate && got.depth <= 1)
        status = error_set(&error, STATUS_NUMBERS, "the steps were not fused");
    status = ranks_agree(status, &error);
    tally->runs++;
    tally->fused += got.depth > 1;
    tally->failures += status != STATUS_OK;
    if (ranks_self() == 0 && (status != STATUS_OK || settings->verbose)) {
        printf("%s %s, --fuse %d --threads %d --split %d,%d,%d, candidate %d: depth %d, %.2f s\n",
               status ? "FAILED" : "ok", trial->name, fuse, options.threads, options.split[0],
               options.split[1], options.split[2], candidate, got.depth, clock_seconds() - start);
        if (status != STATUS_OK)
            printf("%s %s\n%s%s\n", error.place, error.message, text_string(&trial->config),
                   text_string(&got.plan));
    }
    int candidate_count = got.candidate_count;
    record_free(&got);
    return candidate_count;
}

// The first candidate is the plan without tuning. Where the others start varies by model.
static void try_candidates(const Settings *settings, Trial *trial, int fuse, Tally *tally) {
    uint64_t count = (uint64_t)try_options(settings, trial, fuse, settings->candidates > 0, tally);
    Error error;
    if (settings->candidates == 0 || ranks_maximum(&count, 1, &error) != STATUS_OK)
        return;
    int stride = (int)greatest(1, divide_up((int64_t)count - 1, settings->candidates));
    for (int number = 2 + trial->number % stride; number <= (int)count; number += stride)
        try_options(settings, trial, fuse, number, tally);
}

static void try_trial(const Settings *settings, Trial *trial, Tally *tally) {
    static const int varied[] = {0, 3, 0, 2, 0, 5, 1};
    if (settings->fuse_count == 0)
        try_candidates(settings, trial, varied[trial->number % (int)COUNT_OF(varied)], tally);
    for (int i = 0; i < settings->fuse_count; i++)
        try_candidates(settings, trial, settings->fuses[i], tally);
    record_free(&trial->expected);
    program_free(&trial->program);
}

static bool backend_is_missing(const char *name) {
    Text devices = {0}, refusal = {0};
    engine_list_devices(&devices);
    text_printf(&refusal, "%-11snot available", name);
    bool missing = strstr(text_string(&devices), text_string(&refusal)) != NULL;
    if (missing)
        printf("skipped:\n%s", text_string(&devices));
    text_free(&refusal);
    text_free(&devices);
    return missing;
}

static int run_trials(const Settings *settings, Trial *trials, int count) {
    if (backend_is_missing(settings->backend))
        return EXIT_SKIPPED;
    // Until MPI starts, each process is a single rank.
    for (int i = 0; settings->ranks && i < count; i++)
        trials[i].status = find_expected(&trials[i]);
    Error error;
    if (settings->ranks && ranks_start(&error) != STATUS_OK) {
        printf("%s\n", error.message);
        return EXIT_FAILURE;
    }
    Tally tally = {0};
    for (int i = 0; i < count; i++) {
        if (!settings->ranks)
            trials[i].status = find_expected(&trials[i]);
        try_trial(settings, &trials[i], &tally);
    }
    if (ranks_self() == 0)
        printf("%s on %d rank(s): %d runs, %d with fused steps, %d failed\n", settings->backend,
               ranks_count(), tally.runs, tally.fused, tally.failures);
    ranks_finish();
    return tally.failures ? EXIT_FAILURE : EXIT_SUCCESS;
}

int main(int argc, char **argv) {
    (void)setvbuf(stdout, NULL, _IOLBF, 0);    // a crash loses no line
    (void)setenv("GOMP_SPINCOUNT", "1000", 0); // tests share cores
    Settings settings;
    int count = 0;
    Trial *trials =
        read_settings(argc, argv, &settings) ? list_trials(&settings, argv + optind, &count) : NULL;
    if (count == 0) {
        (void)fputs(usage, stderr);
        return 2;
    }
    int code = settings.print ? EXIT_SUCCESS : run_trials(&settings, trials, count);
    for (int i = 0; i < count; i++) {
        if (settings.print)
            printf("# %s\n%s", trials[i].name, text_string(&trials[i].config));
        text_free(&trials[i].config);
    }
    free(trials);
    return code;
}
