// What a back end provides. The engine decides what runs when, and on which buffers.
// Work is submitted in order and may finish later; fences tell when. No call is collective.
#ifndef CUSIM_KERNELS_BACKEND_H
#define CUSIM_KERNELS_BACKEND_H

#include "base/text.h"
#include "kernels/cones/cones.h"
#include "kernels/heritage.h"
#include "kernels/multigrid/templates/multigrid_calls.h"
#include "kernels/partial.h"
#include "kernels/strided.h"
#include "plan/sweep.h"
#include "plan/tables.h"

// Each back end defines these, in its own terms, behind the pointers.
typedef void Device;
typedef void Kernel;

typedef struct {
    const Program *program;
    const Notes *notes;
    int device;      // -1 for this rank's own
    int threads;     // 0 for this rank's share of the cores
    bool plan_only;  // nothing will run, so a typical device may stand in for a missing one
    Box owned;       // this rank's block
    Box typical;     // the busiest rank's, for estimates on which all ranks should agree
    unsigned cut;    // a bit for each axis along which other ranks hold parts of the grid
    int reach[AXES]; // the farthest that any one stage reads along those axes
    const PointSpread *spreads; // by set of points. They are filled before any launch
    Heritage *heritage;         // or NULL
} Setup;

static inline bool setup_cuts(const Setup *setup, int axis) {
    return setup->cut >> axis & 1;
}

typedef struct {
    char name[256];
    double free_bytes;
    bool host_memory; // buffers can be read directly, and work is done when it is submitted
    int number;       // of a GPU
} DeviceFacts;

// Where cells lie in each buffer: cell (x, y, z) is element
// (x - held.begin[0]) + (y - held.begin[1]) * pitch + (z - held.begin[2]) * plane.
//
// `held` is the owned block, and its halos on the axes that are cut. Halos stop at a wall, but go
// past the ends of a periodic axis: there the engine fills them with the cells that wrap, and
// kernels do not wrap their loads. held.begin[0] is a multiple of HALO_ALIGNMENT, and x is cut at
// multiples of SUM_RUN. A block is thicker than any halo. A pass of depth d finds halos of d times
// sweep_reach held, but only the cells of sweep_footprints are fresh.
//
// A packed field has a layout of its own, in the coordinates of field_stored_box.
typedef struct {
    Box held;
    int64_t pitch, plane;
} Layout;

enum { HALO_ALIGNMENT = 32 };

typedef struct {
    // By field; NULL for one that has no buffer, or whose value is not needed. An output is no
    // input, but that out[f] may be in[f] for a stage that reads f only in place, for a sweep
    // whose reach is 0, and as Offer.writes_in_place allows.
    void *const *in, *const *out;
    // The owned cells to compute; never empty, and for a reduction all of them. It spans each axis
    // that is not cut, but for the slowest. Along x it starts at a multiple of HALO_ALIGNMENT, and
    // ends at one or at the end of the grid.
    Box box;
    int depth;          // iterations of a fused kernel
    int64_t step, pass; // of the first iteration
    int clock_row;      // of the first iteration, in the table of set_clock
    // For a reduction on several ranks: gets one Partial a reduction before the call returns.
    // If it is NULL, the device sets the scalars itself.
    Partial *partials;
    // For an extract stage: memory from allocate_host, which is filled as kernels/extract.h says.
    // Its one launch has all owned cells.
    void *extracted;
    bool wants_subtotals;
    const bool *spared; // by field, or NULL: outputs that nothing will read, and may stay unwritten
    bool leads_cones;   // their launch comes next, and may start as soon as this one has
    const ConeWork *cones; // for a kernel of plan_cones, which has no use for the box
} Launch;

// One way to make a stage, or up to `depth` iterations of a sweep, in one pass over memory.
typedef struct {
    Kernel *kernel;
    int depth;
    // A rough estimate for one iteration on a typical rank, with short passes and exchanges. It
    // decides the plan without tuning, and what the tuner tries first.
    double seconds;
    double exchange_seconds; // set by the engine: what halos add to a pass, which is not timed
    int rows;                // of a tile in 3D, if a launch with fewer takes as long; else 0
    // At depth 1, a field that sweep_footprints reads only in place may be written in place. For
    // one stage: boxes_find accepts it, and all that it computes may be.
    bool writes_in_place;
    int form;          // as in stage_form. A table that this form does not read may have no buffer
    char name[64];     // tells it from the other offers for these stages, in any run
    bool is_tentative; // `fit` may replace the kernel once it is compiled, unless it is named
} Offer;

// What the exchange of halos adds to a pass of depth 1, 2 and 3.
typedef struct {
    double seconds[3];
} Exchange;

static inline double exchange_seconds(const Exchange *exchange, int depth) {
    const double *seconds = exchange->seconds;
    return depth <= 3 ? seconds[depth - 1] : seconds[2] + (depth - 3) * (seconds[2] - seconds[1]);
}

typedef struct {
    int limit;         // the most iterations in a pass
    int count;         // the most offers
    const char *name;  // or NULL. If there is an offer of this name, it is the only one wanted
    Exchange exchange; // for the estimates
} Wish;

typedef struct {
    Offer *items; // malloc'd by APPEND
    int count;
    Text why_not; // why none makes several iterations, if that is known
} Offers;

// A box of a buffer's held cells, and where they lie, dense, in memory from allocate_mail.
typedef struct {
    int field;
    void *buffer;
    Box box;
    void *cells;
} Parcel;

// Stands for such memory in another process.
typedef struct {
    char bytes[64];
} MailKey;

typedef enum { PHASE_IDLE, PHASE_COMPILE, PHASE_UPDATE, PHASE_REDUCE, PHASE_COUNT } Phase;

enum { FENCES = 128, CLOCK_ROWS = 1024 };

typedef struct {
    const char *name;
    // Describes what this back end can run on, a line each, or fails with the reason.
    Status (*list)(Text *lines, Error *error);
    // Optional. Whether its hardware seems to be there, even if it cannot be used.
    bool (*is_installed)(void);
    Status (*open)(const Setup *setup, Device **device, DeviceFacts *facts, Error *error);
    void (*close)(Device *device); // releases its kernels and memory too

    // Planning. Stages and sweeps outlive the device. Most offers are never taken, so they should
    // be cheap to make.

    Weigh *weigh; // NULL for no tables
    // The general kernel for one map, reduce, extract or matmul stage. A map kernel skips stores
    // that only change a name: those of a bare OP_LOAD at offset 0. Only a map stage needs an
    // estimate, to which the engine adds the exchange. Without DeviceFacts.host_memory, it is asked
    // for scalars stages too.
    Offer (*plan_stage)(Device *device, const Stage *stage);
    // Adds offers, the likeliest first, for kernels that make iterations of a sweep in one pass,
    // and store the fields that sweep_sources calls written. They use no cell beyond
    // sweep_footprints, and touch none that is not held. May be NULL.
    void (*plan_fused)(Device *device, const Sweep *sweep, const Wish *wish, Offers *offers);
    // The kernel for some cones. Without traits it gets only those of one sampling, has no use for
    // windows, and evaluates OP_INJECT itself.
    const ConeTraits *cone_traits;
    Kernel *(*plan_cones)(Device *device, const Cones *cones);
    // The deepest halo that buffers can hold along an axis that is cut. May be NULL, for any.
    int64_t (*halo_room)(Device *device, int axis);
    void (*describe)(Device *device, const Kernel *kernel, Text *line);
    void (*emit)(Device *device, Kernel *const *kernels, int count, Text *source); // may be NULL
    // Makes kernels ready to launch, on all cores. Some may be so already.
    Status (*compile)(Device *device, Kernel *const *kernels, int count, Error *error);
    // How many of the `remaining` iterations a fused kernel's next launch makes. May compile, and
    // charges that to PHASE_COMPILE. If ranks differ, it is asked again with the least answer.
    Status (*fit)(Device *device, Kernel *kernel, int64_t remaining, int *depth, Error *error);

    // Memory. `field` gives the shape of a buffer, and may be PLAIN_FIELD. `held` is in the grid's
    // coordinates, but the boxes of copies are in those of field_stored_box, and not empty.

    double (*buffer_bytes)(Device *device, int field, const Box *held);
    // A buffer is the address of its first held cell. Earlier buffers of another `held` must have
    // been released.
    Status (*allocate)(Device *device, int field, const Box *held, int count, void **buffers,
                       Layout *layout, Error *error);
    // Frees the buffers of one `allocate`, which no work uses. NULL if there is nothing to tune.
    Status (*release)(Device *device, void *const *buffers, int count, Error *error);
    // Host memory that the device copies to and from quickly.
    Status (*allocate_host)(Device *device, size_t bytes, void **memory, Error *error);
    // Submits a copy of a box of held cells from dense `cells`, which must stay as they are until
    // a later fence is reached.
    Status (*write)(Device *device, int field, void *buffer, const Box *box, const void *cells,
                    Error *error);
    // Copies a box of held cells into dense `cells`, as soon as `fence` is reached, and returns
    // when it has. Work submitted after the fence goes on. A second thread may call this.
    Status (*read)(Device *device, int fence, int field, const void *buffer, const Box *box,
                   void *cells, Error *error);

    // Halos.

    // Device memory for messages.
    Status (*allocate_mail)(Device *device, size_t bytes, void **memory, Error *error);
    // Submits copies of parcels from their buffers, or else into them. There may be none, and the
    // list is copied.
    Status (*move_parcels)(Device *device, const Parcel *parcels, int count, bool packs,
                           Error *error);
    // Copies between such memory and that of allocate_host, beside the work that was submitted, and
    // returns when it has. NULL with DeviceFacts.host_memory.
    Status (*copy_mail)(Device *device, void *mail, void *host, size_t bytes, bool to_host,
                        Error *error);
    // Let other processes on this host pack into such memory. They give false or NULL where that
    // cannot be done, and may both be NULL. All ranks must have closed the same earlier devices.
    bool (*share_mail)(Device *device, void *mail, MailKey *key);
    void *(*open_mail)(Device *device, const MailKey *key);

    // Device memory that lasts as long as the device: a copy of `contents`, or zeros for NULL.
    Status (*reserve)(Device *device, size_t bytes, const void *contents, void **memory,
                      Error *error);
    // Copies from such memory, as `read` does from a buffer.
    Status (*fetch)(Device *device, int fence, const void *memory, size_t bytes, void *to,
                    Error *error);

    // Submits multigrid tasks, in order, on levels in such memory. Cells outside them are in
    // buffers, or from allocate_host. Their code is fixed, and `compile` builds it if the program
    // has any.
    Status (*run_levels)(Device *device, const LevelScene *scene, const LevelTask *tasks, int count,
                         Error *error);

    // Running.

    // Up to CLOCK_ROWS rows of Program.clock_count values, for later launches. They are copied.
    Status (*set_clock)(Device *device, const double *rows, int row_count, Error *error);
    Status (*set_scalars)(Device *device, const double *scalars, Error *error); // all; copied
    // Submits a copy of all scalars to memory from allocate_host.
    Status (*get_scalars)(Device *device, double *scalars, Error *error);
    Status (*launch)(Device *device, Kernel *kernel, const Launch *launch, Error *error);
    // Puts fence number 0 <= `fence` < FENCES after all that was submitted.
    Status (*place_fence)(Device *device, int fence, Error *error);
    Status (*check_fence)(Device *device, int fence, bool wait, bool *reached, Error *error);
    // Charges the work submitted from now on to `phase`.
    Status (*enter_phase)(Device *device, Phase phase, Error *error);
    // Waits for all work, and gives the totals.
    Status (*phase_seconds)(Device *device, double seconds[PHASE_COUNT], Error *error);

    // Sharing the device with a host program. All are NULL with DeviceFacts.host_memory.

    // As engine_enter and engine_leave. A failure shows in the next call.
    void (*enter)(Device *device);
    void (*leave)(Device *device);
    void (*bequeath)(Device *device); // to Setup.heritage; only `close` may follow
    Status (*wait_for_all)(Device *device, Error *error); // other libraries' work too
    Status (*copy_strided)(Device *device, const StridedCopy *copy, Error *error); // submits it
} Backend;

extern const Backend reference_backend, cpu_backend, cuda_backend;

#endif
