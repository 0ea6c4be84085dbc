#include "sim/difference.h"

#include "base/ranks.h"
#include "kernels/partial.h"

#include <math.h>
#include <string.h>

static double cell_at(const void *cells, Type type, int64_t index) {
    return type == TYPE_F32 ? ((const float *)cells)[index] : ((const double *)cells)[index];
}

static void compare_piece(const Box *box, Type type, const void *values, const void *references,
                          Difference *worst) {
    for (int64_t i = 0; i < box_cells(box); i++) {
        double value = cell_at(values, type, i), reference = cell_at(references, type, i);
        if (isfinite(reference) && fabs(reference) > worst->largest)
            worst->largest = fabs(reference);
        if (partial_bits(value) == partial_bits(reference))
            continue;
        double size = isnan(value - reference) ? INFINITY : fabs(value - reference);
        if (worst->found && size <= worst->size)
            continue;
        *worst = (Difference){true, size, {0}, value, reference, worst->largest};
        int64_t rest = i;
        for (int axis = 0; axis < AXES; rest /= box_extent(box, axis++))
            worst->cell[axis] = box->begin[axis] + rest % box_extent(box, axis);
    }
}

static Status compare_owned(Type type, int field, const CellSource *values,
                            const CellSource *reference, Difference *worst, Error *error) {
    Pieces ours = pieces_start(&values->owned, type), theirs = pieces_start(&values->owned, type);
    Status status = STATUS_OK;
    while (pieces_next(&ours)) {
        TRY_OR_CLEAN(values->read(values->context, field, &ours.piece, ours.cells, error));
        TRY_OR_CLEAN(reference->read(reference->context, field, &ours.piece, theirs.cells, error));
        compare_piece(&ours.piece, type, ours.cells, theirs.cells, worst);
    }
done:
    pieces_free(&ours);
    pieces_free(&theirs);
    return status;
}

// Gives every rank the worst of all, from the lowest rank that has it. Doubles that are not
// negative order like their bits.
static Status combine(Difference *worst, Error *error) {
    uint64_t mine = worst->found ? partial_bits(worst->size) + 1 : 0;
    uint64_t most[] = {mine, partial_bits(worst->largest)};
    TRY(ranks_maximum(most, 2, error));
    uint64_t claim = (uint64_t)(ranks_count() - ranks_self()), winner = mine == most[0] ? claim : 0;
    TRY(ranks_maximum(&winner, 1, error));
    uint64_t facts[] = {(uint64_t)worst->cell[0],   (uint64_t)worst->cell[1],
                        (uint64_t)worst->cell[2],   partial_bits(worst->size),
                        partial_bits(worst->value), partial_bits(worst->reference)};
    if (winner != claim)
        memset(facts, 0, sizeof facts);
    TRY(ranks_add(facts, (int)(sizeof facts / sizeof *facts), error));
    *worst = (Difference){.found = most[0] != 0,
                          .cell = {(int64_t)facts[0], (int64_t)facts[1], (int64_t)facts[2]},
                          .size = partial_real(facts[3]),
                          .value = partial_real(facts[4]),
                          .reference = partial_real(facts[5]),
                          .largest = partial_real(most[1])};
    return STATUS_OK;
}

Status difference_find(Type type, int field, const CellSource *values, const CellSource *reference,
                       Difference *difference, Error *error) {
    *difference = (Difference){0};
    TRY(ranks_agree(compare_owned(type, field, values, reference, difference, error), error));
    return combine(difference, error);
}

double difference_share(const Difference *difference) {
    return difference->size == 0 ? 0 : difference->size / difference->largest;
}
