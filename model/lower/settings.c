#include "model/lower/settings.h"

#include "base/numbers.h"
#include "model/lower/symbols.h"
#include "model/syntax/token.h"

#include <inttypes.h>
#include <string.h>
#include <xxhash.h>

enum { LONGEST_VALUE = 400 };

void settings_spell(Text *out, const char *text, double number) {
    if (text)
        token_add_canonical(out, text);
    else
        token_add_number(out, number);
}

void settings_add(Lowering *lowering, const char *path, const char *value) {
    size_t length = strlen(value);
    if (length > LONGEST_VALUE)
        value = lowering_string(lowering, "%.40s... with checksum %016" PRIx64, value,
                                (uint64_t)XXH64(value, length, 0));
    *APPEND(lowering->settings, lowering->program->setting_count) =
        (Setting){.path = lowering_keep(lowering, path), .value = lowering_keep(lowering, value)};
}

void settings_add_source(Lowering *lowering, const Source *source) {
    Text value = {0};
    settings_spell(&value, source->text, source->items[0].number);
    if (source->first_draw >= 0)
        text_printf(&value, " from draw %" PRId64, source->first_draw);
    settings_add(lowering, source->setting, text_string(&value));
    text_free(&value);
}

static void add_numbers(Lowering *lowering, const char *path, const double *numbers, int count) {
    Text value = {0};
    for (int i = 0; i < count; i++) {
        text_add(&value, i ? ", " : "");
        token_add_number(&value, numbers[i]);
    }
    settings_add(lowering, path, text_string(&value));
    text_free(&value);
}

void settings_add_number(Lowering *lowering, const char *path, double number) {
    add_numbers(lowering, path, &number, 1);
}

static void add_counts(Lowering *lowering, const char *path, const int64_t *counts) {
    double numbers[AXES] = {(double)counts[0], (double)counts[1], (double)counts[2]};
    add_numbers(lowering, path, numbers, (int)least(AXES, lowering->program->grid.dimensions));
}

static void add_fields(Lowering *lowering, const char *path, const int *fields, int count) {
    Text names = {0};
    for (int i = 0; i < count; i++)
        text_printf(&names, "%s%s", i ? ", " : "", lowering->fields[fields ? fields[i] : i].name);
    settings_add(lowering, path, text_string(&names));
    text_free(&names);
}

static void add_named(Lowering *lowering, SymbolKind kind) {
    int count = 0;
    const Symbol *symbols = symbols_of_kind(lowering, kind, &count);
    for (const Symbol *symbol = symbols; symbol < symbols + count; symbol++) {
        Node value = expression_node(&lowering->expressions, symbol->value);
        if (kind <= SYMBOL_RANGE && symbol->decides)
            add_numbers(lowering, symbol->source->setting, &value.real, 1);
        else if (symbol->source && (kind == SYMBOL_SERIES || symbol->decides))
            settings_add_source(lowering, symbol->source);
    }
}

static void add_frame(Lowering *lowering) {
    const Model *model = lowering->model;
    const Program *program = lowering->program;
    const Grid *grid = &program->grid;
    add_counts(lowering, "grid.size", grid->size);
    settings_add(lowering, "grid.centering", grid->node_centred ? "node" : "cell");
    add_numbers(lowering, "grid.spacing", grid->spacing, grid->dimensions);
    add_numbers(lowering, "grid.origin", grid->origin, grid->dimensions);
    settings_add(lowering, "precision", model->single_precision ? "float32" : "float64");
    add_numbers(lowering, "seed", &(double){(double)lowering->seed}, 1);
    add_fields(lowering, "fields", NULL, program->state_count);
    if (!schedule_varies(&program->schedule))
        add_numbers(lowering, "time.dt", &program->schedule.dt, 1);
    add_numbers(lowering, "time.start", &program->schedule.start, 1);
    if (model->equations.count > 0)
        settings_add(lowering, "time.integrator", integrators[model->time.integrator].name);
    add_fields(lowering, "output.fields", program->outputs, program->output_count);
    add_counts(lowering, "output.stride", program->stride);
}

void settings_finish(Lowering *lowering) {
    Program *program = lowering->program;
    int earlier = program->setting_count;
    symbols_spread_roles(lowering);
    add_named(lowering, SYMBOL_PARAMETER);
    add_named(lowering, SYMBOL_RANGE);
    add_named(lowering, SYMBOL_FUNCTION);
    add_named(lowering, SYMBOL_DEFINITION);
    add_frame(lowering);
    add_named(lowering, SYMBOL_SERIES);

    // Parameters go first, as a change in one is the cause of any others.
    Setting *settings =
        arena_new(&program->arena, (size_t)program->setting_count, sizeof *settings);
    for (int i = 0; i < program->setting_count; i++)
        settings[i] = lowering->settings[(i + earlier) % program->setting_count];
    program->settings = settings;
}
