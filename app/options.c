#include "app/options.h"

#include "app/option_values.h"
#include "base/clock.h"
#include "base/memory.h"
#include "base/spelling.h"
#include "kernels/engine.h"

#include <getopt.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

typedef enum {
    OPTION_OUTPUT,
    OPTION_PICTURE,
    OPTION_SET,
    OPTION_BACKEND,
    OPTION_DEVICE,
    OPTION_THREADS,
    OPTION_FUSE,
    OPTION_TUNE,
    OPTION_SPLIT,
    OPTION_VERIFY,
    OPTION_RESUME,
    OPTION_MAX_WALL,
    OPTION_FORCE,
    OPTION_EMIT,
    OPTION_RECORD,
    OPTION_FIELD,
    OPTION_FRAME,
    OPTION_FRAMES,
    OPTION_SLICE,
    OPTION_RANGE,
    OPTION_SERIES,
    OPTION_LOG,
    OPTION_CSV,
    OPTION_CONFIG,
    OPTION_QUIET,
    OPTION_HELP,
    OPTION_VERSION,
    OPTION_COUNT
} Option;

// Sets of commands. `check` takes all that `run` does, so that one word can replace the other.
enum {
    ALONE = 1 << COMMAND_NONE,
    CHECK = 1 << COMMAND_CHECK,
    RUN = 1 << COMMAND_RUN | CHECK,
    SHOW = 1 << COMMAND_SHOW,
    PLOT = 1 << COMMAND_PLOT,
    ANY = (1 << COMMAND_COUNT) - 1
};

static const struct {
    int commands;
    char letter;
    const char *name, *value, *meaning;
} table[OPTION_COUNT] = {
    [OPTION_OUTPUT] = {RUN, 'o', "--output", "FILE", "write here instead of to output.file"},
    [OPTION_PICTURE] = {PLOT, 'o', "--output", "FILE", "the picture: .png, .pdf or .svg"},
    [OPTION_SET] = {RUN, 's', "--set", "PATH=VALUE", "override a setting or parameter; repeatable"},
    [OPTION_BACKEND] = {RUN, 0, "--backend", "NAME", "auto (the default), cuda, cpu or reference"},
    [OPTION_DEVICE] = {RUN, 0, "--device", "N", "the GPU to use (default: this rank's own)"},
    [OPTION_THREADS] = {RUN, 0, "--threads", "N", "CPU threads (default: the cores allowed)"},
    [OPTION_FUSE] = {RUN, 0, "--fuse", "N", "at most N steps in a pass over memory"},
    [OPTION_TUNE] = {RUN, 0, "--tune", "auto|on|off",
                     "time kernels: briefly (auto), fully or never"},
    [OPTION_SPLIT] = {RUN, 0, "--split", "X,Y,Z|N", "MPI ranks along each axis, or in all"},
    [OPTION_VERIFY] = {RUN, 0, "--verify", NULL, "compare each frame with the reference back end"},
    [OPTION_RESUME] = {RUN, 0, "--resume", NULL, "continue the output file, if there is one"},
    [OPTION_MAX_WALL] = {RUN, 0, "--max-wall", "TIME", "checkpoint and exit by 90s, 45m, 1:30:00"},
    [OPTION_FORCE] = {RUN, 0, "--force", NULL, "replace an old output instead of keeping it"},
    [OPTION_EMIT] = {CHECK, 0, "--emit", "LANGUAGE", "print the generated source: c or cuda"},
    [OPTION_RECORD] = {SHOW | PLOT, 0, "--record", "NAME",
                       "draw this record instead of the frames"},
    [OPTION_FIELD] = {SHOW | PLOT, 0, "--field", "NAME", "the field to draw"},
    [OPTION_FRAME] = {SHOW, 0, "--frame", "N", "from 0, or from -1 for the last (the default)"},
    [OPTION_FRAMES] = {PLOT, 0, "--frame", "N|all",
                       "from 0, or from -1 for the last (the default)"},
    [OPTION_SLICE] = {SHOW | PLOT, 0, "--slice", "AXIS=N",
                      "fix an index (3D default: the middle z)"},
    [OPTION_RANGE] = {SHOW | PLOT, 0, "--range", "LOW,HIGH", "the values at the ends of the scale"},
    [OPTION_SERIES] = {PLOT, 0, "--series", "A,B", "draw these diagnostics against time"},
    [OPTION_LOG] = {SHOW | PLOT, 0, "--log", NULL, "use a logarithmic scale of values"},
    [OPTION_CSV] = {SHOW, 0, "--csv", NULL, "print every sample of the diagnostics"},
    [OPTION_CONFIG] = {SHOW, 0, "--config", NULL, "print a config that repeats the run"},
    [OPTION_QUIET] = {RUN | PLOT, 'q', "--quiet", NULL, "print only warnings and errors"},
    [OPTION_HELP] = {ANY, 'h', "--help", NULL, "print this help"},
    [OPTION_VERSION] = {ALONE, 0, "--version", NULL, "print the version and what is built in"},
};

static const char *const command_names[COMMAND_COUNT] = {
    [COMMAND_NONE] = "cusim", [COMMAND_RUN] = "run",   [COMMAND_CHECK] = "check",
    [COMMAND_SHOW] = "show",  [COMMAND_PLOT] = "plot", [COMMAND_DEVICES] = "devices",
};

const char *options_command_name(Command command) {
    return command_names[command];
}

static bool applies(Option option, Command command) {
    return table[option].commands & 1 << command;
}

void options_describe(Command command, Text *text) {
    for (Option option = 0; option < OPTION_COUNT; option++) {
        if (!applies(option, command))
            continue;
        if (table[option].letter)
            text_printf(text, "  -%c, ", table[option].letter);
        else
            text_add(text, "      ");
        text_printf(text, "%s %-*s%s\n", table[option].name, 18 - (int)strlen(table[option].name),
                    table[option].value ? table[option].value : "", table[option].meaning);
    }
}

static Status refuse(Option option, const char *wanted, const char *value, Error *error) {
    return error_set(error, STATUS_INPUT, "%s needs %s, not '%s'", table[option].name, wanted,
                     value);
}

static Status set_count(Option option, const char *value, int low, int high, int *count,
                        Error *error) {
    int64_t number;
    if (!option_integer(value, &number) || number < low || number > high)
        return error_set(error, STATUS_INPUT, "%s needs a whole number from %d to %d, not '%s'",
                         table[option].name, low, high, value);
    *count = (int)number;
    return STATUS_OK;
}

// Gives an index into `words`, which end with NULL.
static Status find_word(Option option, const char *value, const char *const *words,
                        const char *wanted, int *index, Error *error) {
    for (*index = 0; words[*index]; ++*index)
        if (strcasecmp(value, words[*index]) == 0)
            return STATUS_OK;
    return refuse(option, wanted, value, error);
}

const char *const slice_axis_names[SLICE_AXES] = {"x", "y", "z", "point"};

static Status set_slice(const char *value, Options *options, Error *error) {
    for (int axis = 0; axis < SLICE_AXES; axis++) {
        size_t length = strlen(slice_axis_names[axis]);
        if (strncmp(value, slice_axis_names[axis], length) == 0 && value[length] == '=' &&
            option_integer(value + length + 1, &options->slice[axis])) {
            options->has_slice[axis] = true;
            return STATUS_OK;
        }
    }
    return refuse(OPTION_SLICE, "an axis and an index, such as z=16", value, error);
}

static Status set_split(const char *value, cusim_options *engine, Error *error) {
    int64_t counts[AXES] = {1, 1, 1}, ranks = 1;
    int given = option_integers(value, counts, AXES);
    for (int axis = 0; axis < AXES; axis++) {
        if (given == 0 || counts[axis] < 1 || counts[axis] > MOST_RANKS / ranks)
            return refuse(OPTION_SPLIT,
                          "the ranks along each axis, such as 1,2,4, and a million at most in all",
                          value, error);
        ranks *= counts[axis];
        engine->split[axis] = axis < given ? (int)counts[axis] : 0;
    }
    return STATUS_OK;
}

static Status set_value(Option option, const char *value, Options *options, Error *error) {
    static const char *const backends[] = {"auto", "cuda", "cpu", "reference", NULL};
    static const char *const languages[] = {"c", "cuda", NULL};
    static const char *const tunings[] = {
        [CUSIM_TUNE_AUTO] = "auto", [CUSIM_TUNE_ON] = "on", [CUSIM_TUNE_OFF] = "off", NULL};
    cusim_options *engine = &options->engine;
    int word;
    switch (option) {
    case OPTION_OUTPUT:
    case OPTION_PICTURE: options->output = value; break;
    case OPTION_SET: *APPEND(options->overrides, options->override_count) = value; break;
    case OPTION_RECORD: options->record = value; break;
    case OPTION_FIELD: options->field = value; break;
    case OPTION_SERIES: options->series = value; break;
    case OPTION_BACKEND:
        TRY(find_word(option, value, backends, "auto, cuda, cpu or reference", &word, error));
        engine->backend = backends[word];
        break;
    case OPTION_TUNE:
        TRY(find_word(option, value, tunings, "auto, on or off", &word, error));
        engine->tune = (cusim_tuning)word;
        break;
    case OPTION_EMIT:
        TRY(find_word(option, value, languages, "c or cuda", &word, error));
        options->emit = languages[word];
        break;
    case OPTION_DEVICE:
        engine->has_device = true;
        return set_count(option, value, 0, MOST_DEVICE, &engine->device, error);
    case OPTION_THREADS: return set_count(option, value, 1, MOST_THREADS, &engine->threads, error);
    case OPTION_FUSE: return set_count(option, value, 1, MOST_FUSED, &engine->fuse, error);
    case OPTION_SPLIT: return set_split(value, engine, error);
    case OPTION_SLICE: return set_slice(value, options, error);
    case OPTION_MAX_WALL:
        if (!option_duration(value, &options->max_wall))
            return refuse(option, "a time such as 90s, 45m, 2h or 1:30:00", value, error);
        break;
    case OPTION_RANGE:
        options->has_range = true;
        if (!option_range(value, options->range))
            return refuse(option, "a low and a higher number, such as -1,2.5", value, error);
        break;
    default:
        options->has_frame = true;
        options->all_frames = option == OPTION_FRAMES && strcasecmp(value, "all") == 0;
        if (!options->all_frames && !option_integer(value, &options->frame))
            return refuse(option,
                          option == OPTION_FRAME ? "a whole number" : "a whole number or all",
                          value, error);
    }
    return STATUS_OK;
}

static void set_flag(Option option, Options *options) {
    options->verify |= option == OPTION_VERIFY;
    options->resume |= option == OPTION_RESUME;
    options->force |= option == OPTION_FORCE;
    options->log |= option == OPTION_LOG;
    options->csv |= option == OPTION_CSV;
    options->config |= option == OPTION_CONFIG;
    options->quiet |= option == OPTION_QUIET;
    options->help |= option == OPTION_HELP;
    options->version |= option == OPTION_VERSION;
}

// One command's rows of the table, as getopt_long takes them.
typedef struct {
    char letters[2 * OPTION_COUNT + 3];
    struct option names[OPTION_COUNT + 1];
} Accepted;

// What getopt_long returns for a word that is no option, and for the long name of option 0.
enum { GOT_WORD = 1, GOT_NAME = UCHAR_MAX + 1 };

static Accepted accepted_by(Command command) {
    Accepted accepted = {.letters = "-:"}; // keep the words in order, and print nothing
    size_t letters = 2, names = 0;
    for (Option option = 0; option < OPTION_COUNT; option++) {
        if (!applies(option, command))
            continue;
        int argument = table[option].value ? required_argument : no_argument;
        accepted.names[names++] =
            (struct option){table[option].name + 2, argument, NULL, GOT_NAME + (int)option};
        if (table[option].letter)
            accepted.letters[letters++] = table[option].letter;
        if (table[option].letter && table[option].value)
            accepted.letters[letters++] = ':';
    }
    return accepted;
}

// The option that getopt_long means by a code, or OPTION_COUNT.
static Option option_of(int code, Command command) {
    for (Option option = 0; code && option < OPTION_COUNT; option++)
        if (applies(option, command) &&
            (code == GOT_NAME + (int)option || code == table[option].letter))
            return option;
    return OPTION_COUNT;
}

static Status refuse_unknown(const char *word, Command command, Error *error) {
    Text name = {0};
    if (word[1] == '-' || optopt <= ' ' || optopt > '~')
        text_append(&name, word, strcspn(word, "="));
    else
        text_printf(&name, "-%c", optopt);
    Spelling spelling = {.word = name.bytes};
    for (Option option = 0; option < OPTION_COUNT; option++)
        if (applies(option, command))
            spelling_consider(&spelling, table[option].name);
    error_fill(error, STATUS_INPUT, (Place){0}, "%s has no option '%s'", command_names[command],
               name.bytes);
    text_free(&name);
    if (spelling.nearest)
        return error_set(error, STATUS_INPUT, "%s; did you mean %s?", error->message,
                         spelling.nearest);
    return STATUS_INPUT;
}

// `code` is what getopt_long made of the word at `words`.
static Status take_option(int code, char *const *words, Options *options, Error *error) {
    bool is_long = words[0][1] == '-';
    Option option = option_of(code == '?' || code == ':' ? optopt : code, options->command);
    // An abbreviation in a script would break as soon as a new option made it ambiguous.
    if (option == OPTION_COUNT || (is_long && strcspn(words[0], "=") != strlen(table[option].name)))
        return refuse_unknown(words[0], options->command, error);
    if (code == '?')
        return error_set(error, STATUS_INPUT, "%s takes no value", table[option].name);
    if (!table[option].value) {
        set_flag(option, options);
        return STATUS_OK;
    }
    const char *value = code == ':' ? "" : optarg;
    bool is_attached = value != words[1];
    value += is_attached && !is_long && *value == '='; // -o=a.h5
    if (!*value || (!is_attached && strncmp(value, "--", 2) == 0))
        return error_set(error, STATUS_INPUT, "%s needs a value: %s %s", table[option].name,
                         table[option].name, table[option].value);
    return set_value(option, value, options, error);
}

static Status find_command(const char *word, Command *command, Error *error) {
    for (Command known = COMMAND_RUN; known < COMMAND_COUNT; known++) {
        if (strcmp(word, command_names[known]) == 0) {
            *command = known;
            return STATUS_OK;
        }
    }
    const char *nearest = spelling_nearest(word, command_names + 1, COMMAND_COUNT - 1);
    if (nearest)
        return error_set(error, STATUS_INPUT, "'%s' is not a command; did you mean %s?", word,
                         nearest);
    return error_set(error, STATUS_INPUT,
                     "'%s' is not a command; they are run, check, show, plot and devices", word);
}

static Status take_path(const char *word, Options *options, Error *error) {
    if (options->command == COMMAND_NONE)
        return find_command(word, &options->command, error);
    if (options->command == COMMAND_DEVICES || options->path)
        return error_set(error, STATUS_INPUT, "'%s' is one word too many%s", word,
                         strchr(word, '=') ? "; each override needs its own --set" : "");
    options->path = word;
    return STATUS_OK;
}

cusim_config options_config(const Options *options) {
    return (cusim_config){
        .path = options->path,
        .settings = {.overrides = options->overrides, .override_count = options->override_count}};
}

bool options_pick_cells(const Options *options) {
    bool picks = options->record || options->field || options->has_frame;
    for (int axis = 0; axis < SLICE_AXES; axis++)
        picks |= options->has_slice[axis];
    return picks;
}

static Status check_whole(const Options *options, Error *error) {
    Command command = options->command;
    bool picks_cells = options_pick_cells(options);
    bool scales = options->has_range || options->log;
    const char *fault = NULL;
    if (command == COMMAND_NONE)
        fault = "a command is needed: run, check, show, plot or devices";
    else if (!options->path && command != COMMAND_DEVICES)
        fault = RUN & 1 << command ? "a config file is needed" : "a result file is needed";
    else if (command == COMMAND_PLOT && !options->output)
        fault = "a name for the picture is needed: -o OUT.png";
    else if (options->series && picks_cells)
        fault = "--series cannot be combined with --record, --field, --frame or --slice";
    else if (options->csv + options->config + (picks_cells || scales) > 1)
        fault = "--csv, --config and the view of a field exclude each other";
    return fault ? error_set(error, STATUS_INPUT, "%s", fault) : STATUS_OK;
}

Status options_parse(int argc, char **argv, Options *options, Error *error) {
    *options = (Options){.started = clock_seconds(), .frame = -1};
    options->help = argc > 1 && strcmp(argv[1], "help") == 0;
    argc -= options->help;
    argv += options->help;
    optind = 0; // starts afresh
    for (int at = 1;; at = optind) {
        Accepted accepted = accepted_by(options->command);
        int code = getopt_long(argc, argv, accepted.letters, accepted.names, NULL);
        if (code == -1)
            break;
        TRY(code == GOT_WORD ? take_path(argv[at], options, error)
                             : take_option(code, argv + at, options, error));
    }
    for (int at = optind; at < argc; at++) // those after --
        TRY(take_path(argv[at], options, error));
    return options->help || options->version ? STATUS_OK : check_whole(options, error);
}

void options_free(Options *options) {
    free((void *)options->overrides);
    options->overrides = NULL;
}
