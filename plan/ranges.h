// Where conditions hold. Functions of one coordinate are evaluated along their axis, so the
// answers do not depend on how a condition is spelled.
#ifndef CUSIM_PLAN_RANGES_H
#define CUSIM_PLAN_RANGES_H

#include "model/program.h"
#include "model/spans.h"

// Along a longer axis, only comparisons of the index with a constant are understood.
enum { LONGEST_EVALUATED_AXIS = 1 << 17 };

// The indices of an axis at which a condition may hold, and those at which it may fail, whatever
// the other indices, the fields and the time. Outside one, the other is certain.
typedef struct {
    Spans holds, fails;
} Range;

// For any bool node, over the axis and `margin` indices past each of its ends.
Range range_of_condition(const Program *program, NodeId condition, int axis, int64_t margin);

typedef struct {
    Range range;
    int64_t counts[2]; // of the stretches on which it fails, and holds
} Stretches;

// For a condition of this coordinate alone, from index `begin` to before `end`.
Stretches range_stretches(const Program *program, NodeId condition, int axis, int64_t begin,
                          int64_t end);

// About what share of the grid's cells meet a condition of position alone.
double range_share(const Program *program, NodeId condition);

// The values of a function of one coordinate alone, from index `begin` to before `end`, in a
// malloc'd array. A bool is 0 or 1.
double *range_values(const Program *program, NodeId function, int axis, int64_t begin, int64_t end);

#endif
