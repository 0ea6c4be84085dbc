#include "kernels/numbers.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>
#include <xxhash.h>

typedef enum { FLOATS, DOUBLES, INTS, LONGS, KEYS, FLOAT_LISTS, DOUBLE_LISTS, ADDRESSES } Kind;
_Static_assert((int)ADDRESSES == NUMBER_ADDRESSES, "back ends find the addresses by that name");

static const NumberArray empty_arrays[NUMBER_ARRAYS] = {
    [FLOATS] = {.name = "cusim_floats", .type = "float"},
    [DOUBLES] = {.name = "cusim_doubles", .type = "double"},
    [INTS] = {.name = "cusim_ints", .type = "int"},
    [LONGS] = {.name = "cusim_longs", .type = "long long"},
    [KEYS] = {.name = "cusim_keys", .type = "unsigned long long"},
    [FLOAT_LISTS] = {.name = "cusim_float_lists", .type = "float", .is_indexed = true},
    [DOUBLE_LISTS] = {.name = "cusim_double_lists", .type = "double", .is_indexed = true},
    [ADDRESSES] = {.name = "cusim_addresses", .type = "unsigned long long", .is_indexed = true},
};

typedef struct {
    const Program *program;
    Numbers numbers;
    Graph seen[FLOAT_LISTS]; // used as sets, whose members are numbered in order
} Lifter;

static void add_value(Lifter *lifter, Kind kind, Value value) {
    NumberArray *array = &lifter->numbers.arrays[kind];
    array->count++;
    if (kind == FLOATS || kind == FLOAT_LISTS)
        text_append(&array->bytes, (const char *)&(float){(float)value.real}, sizeof(float));
    else if (kind == INTS)
        text_append(&array->bytes, (const char *)&(int){(int)value.integer}, sizeof(int));
    else
        text_append(&array->bytes, (const char *)&value, sizeof value);
}

// A literal has the type that C gives it.
static Kind read_literal(const char *literal, Value *value) {
    size_t length = strcspn(literal, " )");
    if (memchr(literal, 'p', length)) {
        value->real = strtod(literal, NULL);
        return literal[length - 1] == 'f' ? FLOATS : DOUBLES;
    }
    if (literal[length - 1] == 'L') {
        value->integer = (int64_t)strtoull(literal, NULL, 0);
        return KEYS;
    }
    value->integer = strtoll(literal, NULL, 10);
    return value->integer >= -INT32_MAX && value->integer <= INT32_MAX ? INTS : LONGS;
}

// NUMBER(literal), with maybe a comment after the literal.
static void lift_number(Lifter *lifter, const char *inside, size_t length) {
    Value value;
    Kind kind = read_literal(inside, &value);
    Node key = {.slot = (int32_t)XXH3_64bits(inside, length), .integer = value.integer};
    size_t place = (size_t)graph_add(&lifter->seen[kind], key) - 1;
    const NumberArray *array = &lifter->numbers.arrays[kind];
    if (place == array->count)
        add_value(lifter, kind, value);
    text_printf(&lifter->numbers.source, "%s[%zu]", array->name, place);
}

// Defines the name that follows a list's type as the end of its array so far. Moves past both.
static Kind begin_list(Lifter *lifter, const char **inside) {
    Kind kind = **inside == 'f' ? FLOAT_LISTS : DOUBLE_LISTS;
    const NumberArray *array = &lifter->numbers.arrays[kind];
    const char *name = strchr(*inside, ' ') + 1;
    int length = (int)strcspn(name, ",");
    text_printf(&lifter->numbers.source, "#undef %.*s\n#define %.*s (%s + %zu)", length, name,
                length, name, array->name, array->count);
    *inside = name + length;
    return kind;
}

// NUMBERS(type, name, literal, ...)
static void lift_list(Lifter *lifter, const char *inside, size_t length) {
    const char *end = inside + length;
    Kind kind = begin_list(lifter, &inside);
    while ((inside = memchr(inside, ',', (size_t)(end - inside))))
        add_value(lifter, kind, (Value){.real = strtod(++inside, NULL)});
}

static void lift_array(Lifter *lifter, long slot) {
    const Lookup *lookup = &lifter->program->lookups[slot];
    const NumberArray *array = &lifter->numbers.arrays[ADDRESSES];
    text_printf(&lifter->numbers.source, "#define lookup_%ld ARRAY_AT(%s, %s + %zu)", slot,
                lookup->singles ? "float" : "double", array->name, array->count);
    add_value(lifter, ADDRESSES, (Value){.integer = (intptr_t)lookup_cells(lookup)});
}

// LOOKUP(type, name, slot, count)
static void lift_lookup(Lifter *lifter, const char *inside, size_t length) {
    (void)length;
    long slot = strtol(strchr(strchr(inside, ',') + 1, ',') + 1, NULL, 10);
    const Lookup *lookup = &lifter->program->lookups[slot];
    if (lookup->is_array) {
        lift_array(lifter, slot);
        return;
    }
    Kind kind = begin_list(lifter, &inside);
    for (int64_t i = 0; i < lookup->count; i++)
        add_value(lifter, kind, (Value){.real = lookup->values[i]});
}

static const struct {
    const char *start;
    void (*lift)(Lifter *lifter, const char *inside, size_t length);
} marks[] = {{"NUMBER(", lift_number}, {"NUMBERS(", lift_list}, {"LOOKUP(", lift_lookup}};

// Whether a word starts here, other than the name in a macro's definition.
static bool starts_use(const char *source, const char *at) {
    static const char definition[] = "#define ";
    size_t length = strlen(definition);
    if (at > source && (isalnum((unsigned char)at[-1]) || at[-1] == '_'))
        return false;
    return (size_t)(at - source) < length || memcmp(at - length, definition, length) != 0;
}

Numbers numbers_lift(const Program *program, const Text *source) {
    Lifter lifter = {.program = program};
    memcpy(lifter.numbers.arrays, empty_arrays, sizeof empty_arrays);
    const char *first = text_string(source), *copied = first;
    for (const char *at = first; (at = strpbrk(at, "NL")); at++)
        for (size_t i = 0; i < COUNT_OF(marks); i++) {
            if (strncmp(at, marks[i].start, strlen(marks[i].start)) != 0 || !starts_use(first, at))
                continue;
            text_append(&lifter.numbers.source, copied, (size_t)(at - copied));
            const char *inside = at + strlen(marks[i].start);
            at = strchr(inside, ')');
            marks[i].lift(&lifter, inside, (size_t)(at - inside));
            copied = at + 1;
        }
    text_add(&lifter.numbers.source, copied);
    for (size_t i = 0; i < COUNT_OF(lifter.seen); i++)
        graph_free(&lifter.seen[i]);
    return lifter.numbers;
}

void numbers_free(Numbers *numbers) {
    text_free(&numbers->source);
    for (int i = 0; i < NUMBER_ARRAYS; i++)
        text_free(&numbers->arrays[i].bytes);
}
