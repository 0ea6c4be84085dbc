// What a launch of an extract stage leaves in Launch.extracted.
//
// Each value in turn has an item for each index of Extract.kept, x fastest. An item is a cell in
// the program's precision, or a mean in float64, with every NaN the one quiet NaN. If
// Launch.wants_subtotals, it is a Subtotal of the owned cells in place of a mean.
#ifndef CUSIM_KERNELS_EXTRACT_H
#define CUSIM_KERNELS_EXTRACT_H

#include "kernels/backend.h"
#include "kernels/mean.h"

typedef struct {
    const Lattice *lattice;
    Box part, kept; // of the lattice: within the owned cells, and once it is averaged
    Type precision;
    bool wants_subtotals;
    void *items;
} Extract;

static inline Extract extract_start(const Setup *setup, const Stage *stage, const Launch *launch) {
    const Lattice *lattice = stage->extract.lattice;
    Box part = lattice_within(lattice, &setup->owned);
    return (Extract){lattice,
                     part,
                     lattice_collapse(lattice, part),
                     setup->program->precision,
                     launch->wants_subtotals,
                     launch->extracted};
}

static inline size_t extract_item_bytes(const Lattice *lattice, Type precision, bool subtotals) {
    return subtotals ? sizeof(Subtotal)
                     : type_size(lattice_averages(lattice) ? TYPE_F64 : precision);
}

// The number of the item that a value at some indices of the lattice goes to.
static inline int64_t extract_item(const Extract *extract, int value, const int64_t index[AXES]) {
    int64_t item = value;
    for (int axis = AXES - 1; axis >= 0; axis--)
        if (!extract->lattice->averaged[axis])
            item =
                item * box_extent(&extract->kept, axis) + index[axis] - extract->kept.begin[axis];
    return item;
}

static inline void extract_set_cell(const Extract *extract, int64_t item, double cell) {
    cell = isnan(cell) ? partial_nan() : cell;
    if (extract->precision == TYPE_F32)
        ((float *)extract->items)[item] = (float)cell;
    else
        ((double *)extract->items)[item] = cell;
}

static inline void extract_set_mean(const Extract *extract, int64_t item, Subtotal total) {
    if (extract->wants_subtotals)
        ((Subtotal *)extract->items)[item] = total;
    else
        ((double *)extract->items)[item] =
            subtotal_mean(total, (double)lattice_terms(extract->lattice));
}

#endif
