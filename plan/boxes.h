// Finds the stages that change only a small part of the grid, such as a statement for one wall.
#ifndef CUSIM_PLAN_BOXES_H
#define CUSIM_PLAN_BOXES_H

#include "model/program.h"

enum { MOST_BOXES = 12 };

typedef struct {
    Box items[MOST_BOXES]; // they do not overlap
    int count;
} Boxes;

// Whether a map stage can be made by computing only the cells of some small boxes, in place and in
// any order. Then each field that it computes keeps its value outside them, and a cell inside reads
// such a field only at itself or outside them.
bool boxes_find(const Program *program, const Stage *stage, Boxes *boxes);

#endif
