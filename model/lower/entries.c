#include "model/lower/entries.h"

#include "model/lower/arrays.h"

#include <math.h>

// Kernels count entries in 32 bits.
static const double most_entries = INT32_MAX;

typedef struct {
    Lowering *lowering;
    int array, count;
    ExprId indices[AXES];
} Entry;

static Status begin(const Site *site, int number, Entry *entry) {
    Lowering *lowering = site->lowering;
    const ModelArray *written = &lowering->model->arrays[number];
    const Array *array = &lowering->arrays[number];
    const Shape *shape = &array->shape;
    int count = site->item->operand_count - 1;
    bool is_line = written->data.path && shape_squeeze(shape).dimensions <= 1;
    if (count != shape->dimensions && !(count == 1 && is_line))
        return site_error(site,
                          "'%.80s' needs one index for each of its axes, not %d: its shape is %s%s",
                          written->name, count, array->shape_words,
                          written->data.path && count > shape->dimensions
                              ? ". If the file has more axes than the grid, give the array's `size`"
                              : "");
    if ((double)shape->size[0] * (double)shape->size[1] * (double)shape->size[2] > most_entries)
        return site_error(site, "'%.80s' is past the limit of %.0f entries for a look-up",
                          written->name, most_entries);
    TRY(arrays_need_values(lowering, number));
    Entries *entries = &lowering->expressions.arrays[number];
    if (!entries->values)
        *entries = (Entries){lowering_keep(lowering, written->name), *shape, array->values,
                             .uses_dt = array->uses_dt};
    *entry = (Entry){.lowering = lowering, .array = number, .count = count};
    for (int i = 0; i < count; i++)
        entry->indices[i] = site->operands[1 + i];
    return STATUS_OK;
}

static int64_t extent_of(const Entry *entry, int index) {
    return entries_extent(&entry->lowering->expressions.arrays[entry->array], entry->count, index);
}

// Constant indices are whole and in range by now, or NaN.
static ExprId build(const Entry *entry) {
    Lowering *lowering = entry->lowering;
    Expressions *expressions = &lowering->expressions;
    const Array *array = &lowering->arrays[entry->array];
    Node node = {.op = (Op)EXPR_ENTRY, .slot = entry->array};
    bool is_constant = true;
    double number = 0;
    for (int i = 0; i < entry->count; i++) {
        node.operand[i] = entry->indices[i];
        is_constant &= expression_is_constant(expressions, entry->indices[i]);
        number = number * (double)extent_of(entry, i) +
                 round(expression_node(expressions, entry->indices[i]).real);
    }
    bool follows_dt = lowering->symbolic && array->uses_dt;
    if (is_constant && isnan(number))
        return expression_number(expressions, NAN);
    if (is_constant && follows_dt && array->symbolic)
        return array->symbolic[(int64_t)number];
    ExprId value = is_constant ? expression_number(expressions, array->values[(int64_t)number])
                               : expression_add(expressions, node);
    return follows_dt ? expression_mark(expressions, value, USES_DT) : value;
}

Status entries_look_up(const Site *site, int array, ExprId *value) {
    Entry entry;
    TRY(begin(site, array, &entry));
    const Expressions *expressions = &site->lowering->expressions;
    const char *name = expressions->arrays[array].name;
    for (int i = 0; i < entry.count; i++)
        if (expression_is_constant(expressions, entry.indices[i]))
            TRY(site_index(site, 1 + i, name, extent_of(&entry, i), &(int64_t){0}));
        else if (expression_uses(expressions, entry.indices[i], ~(unsigned)(USES_TIME | USES_DT)))
            site->lowering->program->indexed_array = name;
    *value = build(&entry);
    return STATUS_OK;
}

// Interpolates along the indices from `index` on. A whole index gives its entry exactly.
static ExprId blend(Entry entry, int index) {
    if (index == entry.count)
        return build(&entry);
    Expressions *expressions = &entry.lowering->expressions;
    ExprId last = expression_number(expressions, (double)extent_of(&entry, index) - 1);
    ExprId place = expression_binary(expressions, OP_MAX, entry.indices[index],
                                     expression_number(expressions, 0));
    place = expression_binary(expressions, OP_MIN, place, last);
    ExprId below = entry.indices[index] = expression_binary(expressions, OP_FLOOR, place, NO_NODE);
    ExprId low = blend(entry, index + 1);
    entry.indices[index] = expression_binary(expressions, OP_CEIL, place, NO_NODE);
    if (entry.indices[index] == below)
        return low;
    ExprId rise = expression_binary(expressions, OP_SUBTRACT, blend(entry, index + 1), low);
    ExprId fraction = expression_binary(expressions, OP_SUBTRACT, place, below);
    return expression_binary(expressions, OP_ADD, low,
                             expression_binary(expressions, OP_MULTIPLY, fraction, rise));
}

Status entries_interpolate(const Site *site, int array, ExprId *value) {
    Entry entry;
    TRY(begin(site, array, &entry));
    *value = blend(entry, 0);
    return STATUS_OK;
}
