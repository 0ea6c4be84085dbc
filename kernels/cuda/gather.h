// Plans and writes the `Cells` of a map or reduce kernel: how one thread loads and evaluates its
// tile. See templates/gather.cu.
#ifndef CUSIM_KERNELS_CUDA_GATHER_H
#define CUSIM_KERNELS_CUDA_GATHER_H

#include "kernels/cell.h"
#include "kernels/cuda/gpu.h"

// 16 bytes of one view, at an offset from the tile.
typedef struct {
    int view, offset[AXES];
    int row;               // the first of the tile that reads it
    unsigned used, ghosts; // a bit for each cell: those read, and those that may be outside
    int source;            // the chunk that it takes over as the tile moves on, or -1
} GatherChunk;

// With a width of 1 there are no chunks, and each load goes to memory by itself.
typedef struct {
    Roots roots;
    Footprint reach;
    // The fields of its buffers: first those that it reads, and then any that it stores.
    int *fields, field_count, input_count;
    NodeId *loads;
    int load_count;
    double cost; // about the instructions in a cell; infinite with a filter's loop

    int width, rows;
    GatherChunk *chunks;
    int chunk_count;
} Gather;

// Takes over the malloc'd roots, and starts with a tile of one cell.
void gather_open(Gather *gather, const Program *program, Roots roots);
void gather_close(Gather *gather);

// Widens the tile to a chunk, by the most rows up to `rows` that registers and the size of the code
// allow. If even one row is too much, it stays one cell.
void gather_widen(Gather *gather, const Program *program, int rows);

// What the chunks take.
int gather_registers(const Gather *gather, const Program *program);

// Whether any chunk needs code for cells outside the grid, which takes registers too.
enum { GHOST_REGISTERS = 12 };
bool gather_has_ghosts(const Gather *gather);

// Finds the chunks that stay in registers as the tile moves along the slab axis.
void gather_carry(Gather *gather, const Program *program);

// Writes `namespace NAME`, in which `Cells` gives one value of type `type` for each root.
void gather_emit(const Gather *gather, const Setup *setup, const char *name, const char *type,
                 Text *source);

#endif
