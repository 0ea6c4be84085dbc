// Finds the values of a stage that are worth computing once and keeping, such as a flux that two
// cells read, or a velocity that is differentiated.
//
// The stage gets a few *forms*, those that keep most first. A form is a routine whose last stage
// makes the same stores, bit for bit, from *kept fields* that its earlier stages fill. Only a fused
// kernel can run one, since kept fields have no buffers.
//
// Beyond a wall a kept field is still its formula's value. So the stages that fill them also run on
// cells outside the grid, as far as they are read. There every load goes through its view, even at
// offset 0, and OP_INDEX is outside the grid too. On a periodic axis all wraps as usual.
#ifndef CUSIM_PLAN_KEEP_H
#define CUSIM_PLAN_KEEP_H

#include "model/program.h"

// Gives forms to the map stages of the step.
void keep_values(Program *program);

// Form 0 is the stage alone, with nothing kept. A number past the last form means the last.
static inline Routine stage_form(const Stage *stage, int form) {
    int own = form < stage->map.form_count ? form : stage->map.form_count;
    return own == 0 ? (Routine){stage, 1} : stage->map.forms[own - 1];
}

#endif
