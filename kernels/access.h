// Which fields a stage reads, and how far away.
#ifndef CUSIM_KERNELS_ACCESS_H
#define CUSIM_KERNELS_ACCESS_H

#include "model/program.h"

typedef struct {
    bool read;       // to compute something; a change of name is no read
    int reach[AXES]; // the largest |offset|, filters included
} Access;

// One for each field, in a malloc'd array, for any stage but a repeat.
Access *access_find(const Program *program, const Stage *stage);

// The field that a store only gives another name, or -1 if the store computes.
int access_renamed(const Program *program, const Store *store);

// The values that a map or reduce stage computes, in a malloc'd array: one for each store or
// reduction, and NO_NODE for a change of name.
NodeId *access_roots(const Program *program, const Stage *stage, int *count);

// Calls `visit` for each stage of every routine, with repeats replaced by their bodies.
typedef void StageVisitor(const Program *program, const Stage *stage, void *context);
void access_visit(const Program *program, StageVisitor *visit, void *context);

#endif
