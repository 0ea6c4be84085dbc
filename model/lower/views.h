// Numbers the views that loads need. Their sides are filled in once all reads are known.
#ifndef CUSIM_MODEL_LOWER_VIEWS_H
#define CUSIM_MODEL_LOWER_VIEWS_H

#include "model/lower/lowering.h"

enum { NO_OWNER = -1 };

// When a new value, or a wall, holds.
typedef struct {
    double time_offset; // from the start of the step, in steps
    bool ends_step;     // then `step` counts that step too
} Reached;

struct ViewUse {
    int field;
    int owner; // NO_OWNER while only the cell itself is read
    Reached reached;
    bool is_homogeneous; // every beta is 0
};

// The view for reads of a field at the cell itself.
int views_inner(Lowering *lowering, int field);
// The view for other reads of a field that has the walls of state field `owner`.
int views_outer(Lowering *lowering, int field, int owner, Reached reached);
// The same for a field that has them with g = 0, in all of its views.
int views_homogeneous(Lowering *lowering, int field, int owner, Reached reached);

#endif
