// The values of a stage, where nodes that differ only by a shift of the whole cell are one value.
//
// Lowering writes a definition out at every offset that reads it. Here each copy becomes the same
// value at another offset. A value is anchored in the middle of the cells that it loads, so values
// that share most of their work line up.
#ifndef CUSIM_PLAN_SHIFTS_H
#define CUSIM_PLAN_SHIFTS_H

#include "model/program.h"

// A value at an offset from the cell. Value 0 is none.
typedef struct {
    int value;
    int32_t offset[AXES];
} Shifted;

typedef struct {
    Node node; // with no operands and no offset
    Shifted operands[MAX_OPERANDS];
    unsigned axes; // that it varies along, as bits. Its offset on any other is 0
    bool loads;
    int low[AXES], high[AXES]; // the offsets that it loads
    int depth;                 // of the longest chain of operands
} ShiftValue;

typedef struct {
    ShiftValue *values; // operands come before their users
    int count;
    Shifted *stores; // what each store of the stage takes
} Shifts;

// For a map stage with no filter.
Shifts shifts_find(const Program *program, const Stage *stage);
void shifts_free(Shifts *shifts);

// An operand of a value that is at `at`.
Shifted shifts_operand(const Shifts *shifts, Shifted at, int operand);

#endif
