// The one-step kernel families. A stage becomes any number of parts, each one CUDA kernel, and all
// parts share one module.
#ifndef CUSIM_KERNELS_CUDA_FAMILY_H
#define CUSIM_KERNELS_CUDA_FAMILY_H

#include "kernels/cuda/gather.h"
#include "kernels/cuda/templates/arguments.h"
#include "plan/boxes.h"

// The GPU, and the memory that parts share. Each pointer is NULL until it is first needed.
typedef struct {
    Gpu gpu;
    Accumulator *accumulator; // on the device
    Partial *results;         // pinned, MOST_REDUCTIONS of them
    uint64_t *keys;           // pinned, for probes
    int key_count;
    Subtotal *subtotals; // on the device
    int64_t subtotal_count;
    void **matrices; // on the device, by Program.matrices
} Resources;

typedef struct Family Family;

typedef struct {
    const Stage *stage;
    const Family *family;
    char name[24];
    GpuFunction function;
    Gather gather; // empty for a matmul, and for scalars
    union {
        struct {
            int threads_x, threads_y; // of a block, across the slab axis
            int64_t segment;          // the longest that pays; 0 if threads do not march
        } map;
        Boxes boxes;
        struct {
            int first; // of the stage's reductions; there is one for each root
            Region region;
            int batch;
        } reduce;
        struct {
            int first; // of the stage's values
        } extract;
        struct {
            void *table; // on the device
        } probe;
        struct {
            int tile;
        } matmul;
    };
} Part;

struct Family {
    // Plans part number `index` of part->stage, or returns false if the stage has no more.
    bool (*plan)(const Gpu *gpu, int index, Part *part);
    void (*describe)(const Gpu *gpu, const Part *part, Text *line);
    void (*emit)(const Gpu *gpu, const Part *part, Text *source);
    // Reserves what launches will need. May be NULL.
    Status (*prepare)(Resources *resources, Part *part, Error *error);
    Status (*launch)(Resources *resources, const Part *part, const Launch *launch, Error *error);
};

extern const Family map_family, box_family, filter_family, reduce_family, probe_family,
    extract_family, matmul_family, scalars_family;

// Whether a map stage goes to these families.
bool box_family_suits(const Gpu *gpu, const Stage *stage);
bool filter_family_suits(const Gpu *gpu, const Stage *stage);

// A rough estimate of one launch of a map stage's part on a typical rank.
double part_map_seconds(const Gpu *gpu, const Part *part);

// Opens the Gather for what a map stage computes. Returns false if it only changes names.
bool part_open_map(const Gpu *gpu, Part *part);

// Writes the head of the part's kernel, whose parameter is `argument`, up to its opening brace.
// It leaves registers for `blocks` on each multiprocessor.
void part_emit_head(const Part *part, const char *argument_type, int blocks, Text *source);

// The same for a part with a Gather, after its Cells and `more` definitions beside them.
void part_emit_cells(const Gpu *gpu, const Part *part, const char *value_type, const char *more,
                     Text *source);

// How many of its blocks the GPU holds at once.
int64_t part_resident_blocks(const Gpu *gpu, const Part *part);

MUST_CHECK Status part_submit(Gpu *gpu, const GpuFunction *function, int64_t blocks,
                              const void *argument, Error *error);

// Submits a part with a Gather. Fills in what `work` takes from the launch, but for its range, and
// appends the inputs, the outputs of a map stage, and the bytes of any `tail`.
MUST_CHECK Status part_submit_work(Gpu *gpu, const Part *part, const Launch *launch, Work work,
                                   const void *tail, size_t tail_bytes, int64_t blocks,
                                   Error *error);

#endif
