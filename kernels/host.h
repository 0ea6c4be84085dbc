// The part of a back end that is the same for all that work in host memory. Such a back end's
// device is a struct that starts with a Host, and its work is done when it is submitted.
#ifndef CUSIM_KERNELS_HOST_H
#define CUSIM_KERNELS_HOST_H

#include "kernels/backend.h"

// Every row starts on a multiple of this many bytes, and is padded to one.
enum { HOST_ALIGNMENT = 64 };

typedef struct {
    Setup setup;
    size_t cell_bytes;
    Layout layout;   // once allocated
    double *clock;   // the table of set_clock
    double *scalars; // Program.scalar_count

    Phase phase;
    double phase_start, seconds[PHASE_COUNT];
    struct HostMapping *mappings;
    int mapping_count;
} Host;

// For Backend.open. Fills all facts; the name is the processor's.
void host_open(Host *host, const Setup *setup, DeviceFacts *facts);
void host_close(Host *host); // does not free `host` itself

void host_processor_name(char *name, size_t size);

// Ends the launch of a reduce stage, given one Partial a reduction: hands them to the engine, or
// sets the scalars.
void host_finish_reductions(Host *host, const Stage *stage, const Partial *partials,
                            const Launch *launch);

// Where a field's cells lie, once buffers are allocated. See Layout for a packed one.
Layout host_field_layout(const Host *host, int field);

// The address of a held cell in a buffer with this layout.
static inline char *host_cell_in(const Host *host, const Layout *layout, const void *buffer,
                                 int64_t x, int64_t y, int64_t z) {
    const int64_t *first = layout->held.begin;
    int64_t element =
        x - first[0] + (y - first[1]) * layout->pitch + (z - first[2]) * layout->plane;
    return (char *)buffer + element * (int64_t)host->cell_bytes;
}

// The same for a field that is not packed.
static inline char *host_cell(const Host *host, const void *buffer, int64_t x, int64_t y,
                              int64_t z) {
    return host_cell_in(host, &host->layout, buffer, x, y, z);
}

// The address of a held cell of any field, or NULL if it is packed and does not store that cell.
char *host_stored_cell(const Host *host, int field, const void *buffer, const int64_t cell[AXES]);

// The value of such a cell.
double host_cell_value(const Host *host, int field, const void *buffer, const int64_t cell[AXES]);

// Backend.move_parcels for one of them. Any thread may call it.
void host_move_parcel(const Host *host, const Parcel *parcel, bool packs);

// Members of Backend. host_allocate touches no page, so the thread that first writes one owns it.
// Before and after each buffer lie 4 KiB that may be read, and in 2D and 3D one row more.
double host_buffer_bytes(Device *device, int field, const Box *held);
Status host_allocate(Device *device, int field, const Box *held, int count, void **buffers,
                     Layout *layout, Error *error);
Status host_release(Device *device, void *const *buffers, int count, Error *error);
Status host_allocate_host(Device *device, size_t bytes, void **memory, Error *error);
Status host_write(Device *device, int field, void *buffer, const Box *box, const void *cells,
                  Error *error);
Status host_read(Device *device, int fence, int field, const void *buffer, const Box *box,
                 void *cells, Error *error);
Status host_move_parcels(Device *device, const Parcel *parcels, int count, bool packs,
                         Error *error);
Status host_reserve(Device *device, size_t bytes, const void *contents, void **memory,
                    Error *error);
Status host_fetch(Device *device, int fence, const void *memory, size_t bytes, void *to,
                  Error *error);
Status host_set_clock(Device *device, const double *rows, int row_count, Error *error);
Status host_set_scalars(Device *device, const double *scalars, Error *error);
Status host_get_scalars(Device *device, double *scalars, Error *error);
Status host_place_fence(Device *device, int fence, Error *error);
Status host_check_fence(Device *device, int fence, bool wait, bool *reached, Error *error);
Status host_enter_phase(Device *device, Phase phase, Error *error);
Status host_phase_seconds(Device *device, double seconds[PHASE_COUNT], Error *error);

// All of those but host_release and host_move_parcels, for a Backend's initializer.
#define HOST_BACKEND_MEMBERS                                                                       \
    .buffer_bytes = host_buffer_bytes, .allocate = host_allocate, .reserve = host_reserve,         \
    .fetch = host_fetch, .allocate_host = host_allocate_host, .allocate_mail = host_allocate_host, \
    .write = host_write, .read = host_read, .set_clock = host_set_clock,                           \
    .set_scalars = host_set_scalars, .get_scalars = host_get_scalars,                              \
    .place_fence = host_place_fence, .check_fence = host_check_fence,                              \
    .enter_phase = host_enter_phase, .phase_seconds = host_phase_seconds

#endif
