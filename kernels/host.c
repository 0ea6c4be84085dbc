#include "kernels/host.h"

#include "base/clock.h"
#include "base/ranks.h"
#include "kernels/free_memory.h"
#include "kernels/reduction.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>

enum { PAGE_BYTES = 4096, HUGE_PAGE_BYTES = 2 << 20 };

struct HostMapping {
    void *start;
    size_t bytes;
};

// Mapped by the open devices. The system counts a page only once it is touched, so without this a
// second device, such as that of --verify, would find the first one's buffers free.
static _Atomic int64_t promised_bytes;

void host_processor_name(char *name, size_t size) {
    (void)snprintf(name, size, "CPU");
    FILE *file = fopen("/proc/cpuinfo", "re");
    if (!file)
        return;
    char line[256], found[256];
    while (fgets(line, sizeof line, file))
        if (sscanf(line, "model name : %255[^\n]", found) == 1) {
            (void)snprintf(name, size, "%s", found);
            break;
        }
    (void)fclose(file); // only read
}

void host_open(Host *host, const Setup *setup, DeviceFacts *facts) {
    const Program *program = setup->program;
    *host = (Host){
        .setup = *setup,
        .cell_bytes = type_size(program->precision),
        .clock = memory_new((size_t)program->clock_count * CLOCK_ROWS, sizeof(double)),
        .scalars = memory_new((size_t)program->scalar_count, sizeof(double)),
        .phase_start = clock_seconds(),
    };
    *facts = (DeviceFacts){
        .free_bytes = fmax(0, free_memory_bytes("") / ranks_local_count() - (double)promised_bytes),
        .host_memory = true};
    host_processor_name(facts->name, sizeof facts->name);
}

void host_close(Host *host) {
    for (int i = 0; i < host->mapping_count; i++) {
        (void)munmap(host->mappings[i].start, host->mappings[i].bytes); // fails only on a bug
        promised_bytes -= (int64_t)host->mappings[i].bytes;
    }
    free(host->mappings);
    free(host->scalars);
    free(host->clock);
}

void host_finish_reductions(Host *host, const Stage *stage, const Partial *partials,
                            const Launch *launch) {
    for (int i = 0; i < stage->reduce.count; i++) {
        const Reduction *reduction = &stage->reduce.reductions[i];
        if (launch->partials)
            launch->partials[i] = partials[i];
        else
            host->scalars[reduction->scalar] = reduction_value(reduction, partials[i]);
    }
}

// Rows or planes that lie a multiple of a page apart would compete for the same cache sets.
// This works in doubles, because a grid that is refused may overflow any integer.
static double padded_bytes(double bytes) {
    bytes = ceil(bytes / HOST_ALIGNMENT) * HOST_ALIGNMENT;
    return fmod(bytes, PAGE_BYTES) == 0 ? bytes + 2 * HOST_ALIGNMENT : bytes;
}

static double row_bytes(const Host *host, const Box *held) {
    return padded_bytes((double)box_extent(held, 0) * (double)host->cell_bytes);
}

static double plane_bytes(const Host *host, const Box *held) {
    return padded_bytes(row_bytes(host, held) * (double)box_extent(held, 1));
}

double host_buffer_bytes(Device *device, int field, const Box *held) {
    const Host *host = device;
    Box stored = field_stored_box(host->setup.program, field, held);
    return plane_bytes(host, &stored) * (double)box_extent(&stored, 2);
}

static Layout layout_of(const Host *host, const Box *stored) {
    return (Layout){.held = *stored,
                    .pitch = (int64_t)(row_bytes(host, stored) / (double)host->cell_bytes),
                    .plane = (int64_t)(plane_bytes(host, stored) / (double)host->cell_bytes)};
}

Layout host_field_layout(const Host *host, int field) {
    if (!field_is_packed(host->setup.program, field))
        return host->layout;
    Box stored = field_stored_box(host->setup.program, field, &host->layout.held);
    return layout_of(host, &stored);
}

char *host_stored_cell(const Host *host, int field, const void *buffer, const int64_t cell[AXES]) {
    if (!field_is_packed(host->setup.program, field))
        return host_cell(host, buffer, cell[0], cell[1], cell[2]);
    Box one = {{cell[0], cell[1], cell[2]}, {cell[0] + 1, cell[1] + 1, cell[2] + 1}};
    one = field_stored_box(host->setup.program, field, &one);
    if (box_cells(&one) == 0)
        return NULL;
    Layout layout = host_field_layout(host, field);
    return host_cell_in(host, &layout, buffer, one.begin[0], one.begin[1], one.begin[2]);
}

double host_cell_value(const Host *host, int field, const void *buffer, const int64_t cell[AXES]) {
    const void *value = host_stored_cell(host, field, buffer, cell);
    if (!value)
        return 0;
    return host->cell_bytes == sizeof(float) ? *(const float *)value : *(const double *)value;
}

Status host_allocate_host(Device *device, size_t bytes, void **memory, Error *error) {
    Host *host = device;
    bytes = bytes ? bytes : 1;
    *memory = mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (*memory == MAP_FAILED)
        return error_set(error, STATUS_MACHINE, "cannot allocate %zu MiB of memory: %s",
                         (bytes >> 20) + 1, strerror(errno));
    *APPEND(host->mappings, host->mapping_count) = (struct HostMapping){*memory, bytes};
    promised_bytes += (int64_t)bytes;
    return STATUS_OK;
}

Status host_allocate(Device *device, int field, const Box *held, int count, void **buffers,
                     Layout *layout, Error *error) {
    Host *host = device;
    host->layout = layout_of(host, held);
    *layout = host_field_layout(host, field);
    size_t row = (size_t)layout->pitch * host->cell_bytes;
    size_t slack = PAGE_BYTES + (host->setup.program->grid.dimensions > 1 ? row : 0);
    for (int i = 0; i < count; i++) {
        // Each buffer starts in other cache sets.
        size_t lead = slack + (size_t)(i % 64) * 17 * HOST_ALIGNMENT;
        size_t bytes = lead + (size_t)host_buffer_bytes(host, field, held) + slack;
        void *start;
        TRY(host_allocate_host(host, bytes, &start, error));
        if (bytes >= HUGE_PAGE_BYTES)
            (void)madvise(start, bytes, MADV_HUGEPAGE); // only advice
        buffers[i] = (char *)start + lead;
    }
    return STATUS_OK;
}

Status host_release(Device *device, void *const *buffers, int count, Error *error) {
    Host *host = device;
    for (int i = 0; i < count; i++)
        for (struct HostMapping *at = host->mappings; at < host->mappings + host->mapping_count;
             at++) {
            if ((uintptr_t)buffers[i] - (uintptr_t)at->start >= at->bytes)
                continue;
            if (munmap(at->start, at->bytes) != 0)
                return error_set(error, STATUS_MACHINE, "cannot free memory: %s", strerror(errno));
            promised_bytes -= (int64_t)at->bytes;
            *at = host->mappings[--host->mapping_count];
            break;
        }
    return STATUS_OK;
}

static void copy_box(const Host *host, int field, const void *buffer, const Box *box, char *cells,
                     bool to_buffer) {
    Layout layout = host_field_layout(host, field);
    size_t bytes = (size_t)box_extent(box, 0) * host->cell_bytes;
    for (int64_t z = box->begin[2]; z < box->end[2]; z++)
        for (int64_t y = box->begin[1]; y < box->end[1]; y++, cells += bytes) {
            char *row = host_cell_in(host, &layout, buffer, box->begin[0], y, z);
            memcpy(to_buffer ? row : cells, to_buffer ? cells : row, bytes);
        }
}

Status host_write(Device *device, int field, void *buffer, const Box *box, const void *cells,
                  Error *error) {
    (void)error;
    copy_box(device, field, buffer, box, (char *)cells, true);
    return STATUS_OK;
}

Status host_read(Device *device, int fence, int field, const void *buffer, const Box *box,
                 void *cells, Error *error) {
    (void)fence, (void)error;
    copy_box(device, field, buffer, box, cells, false);
    return STATUS_OK;
}

void host_move_parcel(const Host *host, const Parcel *parcel, bool packs) {
    copy_box(host, parcel->field, parcel->buffer, &parcel->box, parcel->cells, !packs);
}

Status host_move_parcels(Device *device, const Parcel *parcels, int count, bool packs,
                         Error *error) {
    (void)error;
    for (const Parcel *parcel = parcels; parcel < parcels + count; parcel++)
        host_move_parcel(device, parcel, packs);
    return STATUS_OK;
}

Status host_reserve(Device *device, size_t bytes, const void *contents, void **memory,
                    Error *error) {
    TRY(host_allocate_host(device, bytes, memory, error));
    if (bytes >= HUGE_PAGE_BYTES)
        (void)madvise(*memory, bytes, MADV_HUGEPAGE); // only advice
    if (contents)
        memcpy(*memory, contents, bytes);
    return STATUS_OK;
}

Status host_fetch(Device *device, int fence, const void *memory, size_t bytes, void *to,
                  Error *error) {
    (void)device, (void)fence, (void)error;
    memcpy(to, memory, bytes);
    return STATUS_OK;
}

Status host_set_clock(Device *device, const double *rows, int row_count, Error *error) {
    (void)error;
    Host *host = device;
    size_t count = (size_t)row_count * (size_t)host->setup.program->clock_count;
    memcpy(host->clock, rows, count * sizeof *rows);
    return STATUS_OK;
}

Status host_set_scalars(Device *device, const double *scalars, Error *error) {
    (void)error;
    Host *host = device;
    memcpy(host->scalars, scalars, (size_t)host->setup.program->scalar_count * sizeof *scalars);
    return STATUS_OK;
}

Status host_get_scalars(Device *device, double *scalars, Error *error) {
    (void)error;
    Host *host = device;
    memcpy(scalars, host->scalars, (size_t)host->setup.program->scalar_count * sizeof *scalars);
    return STATUS_OK;
}

Status host_place_fence(Device *device, int fence, Error *error) {
    (void)device, (void)fence, (void)error;
    return STATUS_OK;
}

Status host_check_fence(Device *device, int fence, bool wait, bool *reached, Error *error) {
    (void)device, (void)fence, (void)wait, (void)error;
    *reached = true;
    return STATUS_OK;
}

Status host_enter_phase(Device *device, Phase phase, Error *error) {
    (void)error;
    Host *host = device;
    double now = clock_seconds();
    host->seconds[host->phase] += now - host->phase_start;
    host->phase = phase;
    host->phase_start = now;
    return STATUS_OK;
}

Status host_phase_seconds(Device *device, double seconds[PHASE_COUNT], Error *error) {
    Host *host = device;
    TRY(host_enter_phase(host, host->phase, error));
    memcpy(seconds, host->seconds, sizeof host->seconds);
    return STATUS_OK;
}
