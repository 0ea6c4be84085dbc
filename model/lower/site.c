#include "model/lower/site.h"

#include <inttypes.h>
#include <math.h>

bool site_nearly_whole(double value) {
    return fabs(value - round(value)) <= 1e-9 * fmax(1, fabs(value));
}

Status site_check_whole(Lowering *lowering, const Source *source, int at, const char *what,
                        double value, int64_t low, int64_t high, int64_t *whole) {
    if (!site_nearly_whole(value))
        return source_error(source, at, lowering->error, "%s must be a whole number, but is %.12g",
                            what, value);
    if (round(value) < (double)low && high == LARGEST_WHOLE)
        return source_error(source, at, lowering->error,
                            "%s must be at least %" PRId64 ", but is %.16g", what, low, value);
    if (round(value) < (double)low || round(value) > (double)high)
        return source_error(source, at, lowering->error,
                            "%s must be from %" PRId64 " to %" PRId64 ", but is %.16g", what, low,
                            high, value);
    *whole = (int64_t)round(value);
    return STATUS_OK;
}

Status site_check_positive(Lowering *lowering, const Source *source, double value) {
    if (value > 0)
        return STATUS_OK;
    return source_error(source, NOWHERE, lowering->error, "the value must be positive, but is %g",
                        value);
}

Status site_missing_axis(Lowering *lowering, const Source *source, const Item *item, int axis) {
    return source_error(
        source, item->at, lowering->error, "'%.*s' needs the %c axis, which this %dD grid lacks",
        SPELLING(source, item), axis_letter(axis), lowering->program->grid.dimensions);
}

Status site_needs_constant(Lowering *lowering, const Source *source, const Item *item) {
    return source_error(source, item->at, lowering->error,
                        "'%.*s' is not a constant, and a constant is needed",
                        SPELLING(source, item));
}

Status site_whole(const Site *site, int operand, const char *what, int64_t low, int64_t high,
                  int64_t *value) {
    Node node = expression_node(&site->lowering->expressions, site->operands[operand]);
    int at = source_start(site->source, site->items[operand]);
    if (node.op != OP_CONSTANT)
        return source_error(site->source, at, site->lowering->error, "%s must be a constant", what);
    return site_check_whole(site->lowering, site->source, at, what, node.real, low, high, value);
}

Status site_index(const Site *site, int operand, const char *name, int64_t size, int64_t *value) {
    Node node = expression_node(&site->lowering->expressions, site->operands[operand]);
    // Most calls end here, and need no words.
    if (node.op == OP_CONSTANT && node.real == round(node.real) && node.real >= 0 &&
        node.real < (double)size) {
        *value = (int64_t)node.real;
        return STATUS_OK;
    }
    return site_whole(site, operand, lowering_string(site->lowering, "an index of '%.80s'", name),
                      0, size - 1, value);
}

Status site_check_movable(const Site *site) {
    if (!expression_uses(&site->lowering->expressions, site->operands[0], USES_NOISE))
        return STATUS_OK;
    bool injects = expression_uses(&site->lowering->expressions, site->operands[0], USES_INJECT);
    return site_error(site,
                      "%s cannot be shifted, filtered or differentiated: store it in a field first",
                      injects ? "inject" : "noise");
}

Status site_shift(const Site *site, const int32_t offset[AXES], ExprId *value) {
    Expressions *expressions = &site->lowering->expressions;
    *value = site->operands[0];
    if (!(offset[0] || offset[1] || offset[2]) || !expression_uses(expressions, *value, USES_CELL))
        return STATUS_OK;
    TRY(site_check_movable(site));
    *value = expression_add(expressions, (Node){.op = (Op)EXPR_SHIFT,
                                                .operand = {*value},
                                                .offset = {offset[0], offset[1], offset[2]}});
    return STATUS_OK;
}
