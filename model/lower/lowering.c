#include "model/lower/lowering.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

enum { MOST_WORK = 100 * MOST_OPERATIONS };

const char *lowering_string(Lowering *lowering, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    size_t size = (size_t)vsnprintf(NULL, 0, format, arguments) + 1;
    va_end(arguments);
    char *string = arena_new(&lowering->scratch, size, 1);
    va_start(arguments, format);
    (void)vsnprintf(string, size, format, arguments);
    va_end(arguments);
    return string;
}

const char *lowering_keep(Lowering *lowering, const char *string) {
    return string ? arena_string(&lowering->program->arena, string, strlen(string)) : NULL;
}

Place lowering_keep_place(Lowering *lowering, Place place) {
    return (Place){lowering_keep(lowering, place.file), place.line};
}

Status lowering_parse(Lowering *lowering, const Formula *formula, const char *setting, Form form,
                      const Source **source) {
    Source *parsed = arena_new(&lowering->scratch, 1, sizeof *parsed);
    *source = parsed;
    TRY(parser_read(formula, setting, form, &lowering->scratch, parsed, lowering->error));
    int64_t first = lowering->draws;
    for (Item *item = parsed->items; item < parsed->items + parsed->count; item++)
        if (item->kind == ITEM_CALL &&
            (source_spells(parsed, item, "uniform") || source_spells(parsed, item, "normal")))
            item->draw = lowering->draws++;
    parsed->first_draw = lowering->draws > first ? first : -1;
    return STATUS_OK;
}

int lowering_add_field(Lowering *lowering, const char *name) {
    APPEND(lowering->fields, lowering->program->field_count)->name = lowering_keep(lowering, name);
    return lowering->program->field_count - 1;
}

void lowering_save_scalar(Lowering *lowering, const char *name, int scalar) {
    *APPEND(lowering->saved, lowering->program->saved_count) =
        (SavedScalar){lowering_keep(lowering, name), scalar};
}

int lowering_add_saved_scalar(Lowering *lowering, const char *name) {
    lowering_save_scalar(lowering, name, lowering->program->scalar_count);
    return lowering->program->scalar_count++;
}

int lowering_find_saved_scalar(Lowering *lowering, const char *name) {
    for (int i = 0; i < lowering->program->saved_count; i++)
        if (strcmp(lowering->saved[i].name, name) == 0)
            return lowering->saved[i].scalar;
    return lowering_add_saved_scalar(lowering, name);
}

void lowering_add_root(Lowering *lowering, Root root) {
    *APPEND(lowering->roots, lowering->root_count) = root;
}

Status lowering_too_many_operations(Lowering *lowering, const Source *source) {
    return source_error(source, NOWHERE, lowering->error,
                        "this passes the limit of %d operations a cell, once definitions are "
                        "expanded: store a shared part in a field",
                        MOST_OPERATIONS);
}

Status lowering_spend(Lowering *lowering, const Source *source, int64_t work) {
    lowering->work += work;
    return lowering->work > MOST_WORK ? lowering_too_many_operations(lowering, source) : STATUS_OK;
}

Status lowering_check_reach(Lowering *lowering, const Source *source, int at, ExprId id) {
    const Facts *facts = &lowering->expressions.facts[id];
    for (int axis = 0; axis < AXES; axis++)
        if (facts->low[axis] < -LONGEST_REACH || facts->high[axis] > LONGEST_REACH)
            return source_error(source, at, lowering->error,
                                "this reads past the limit, a reach of %d cells", LONGEST_REACH);
    return STATUS_OK;
}

Status lowering_check_memory(Lowering *lowering, Place place, const char *what, double bytes) {
    double page = (double)sysconf(_SC_PAGESIZE);
    if (bytes <= page * (double)sysconf(_SC_PHYS_PAGES))
        return STATUS_OK;
    Text sizes = {0};
    text_add_size(&sizes, bytes);
    text_add(&sizes, " of memory, but ");
    text_add_size(&sizes, page * (double)sysconf(_SC_AVPHYS_PAGES));
    Status status =
        error_at(lowering->error, place, "%.200s needs %s is free", what, text_string(&sizes));
    text_free(&sizes);
    return status;
}
