// Device and pinned memory, poisoned and between guard pages, and the copies between them.
#include "tests/emulator/emulator.h"

#include "base/memory.h"
#include "base/numbers.h"

#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

enum { GUARD_BYTES = 1 << 20, PAGE_BYTES = 4096, ALIGNMENT = 256, PITCH_ALIGNMENT = 512 };

typedef enum { ORDINARY, PINNED, DEVICE, PEER } Space;

typedef struct {
    char *start, *mapping;
    size_t bytes, mapped_bytes;
    Space space;
    int descriptor; // if it is shared
} Allocation;

static Allocation *allocations;
static size_t allocation_count, device_bytes;

// The memory ends at a guard. Any slack before its start holds NaN too.
static CUresult allocate(Space space, size_t bytes, void *result) {
    if (bytes == 0)
        return CUDA_ERROR_INVALID_VALUE;
    if (space == DEVICE && device_bytes + bytes > emulator_total_bytes())
        return CUDA_ERROR_OUT_OF_MEMORY;
    size_t open = (size_t)round_up((int64_t)bytes, PAGE_BYTES), mapped = open + 2 * GUARD_BYTES;
    char *mapping = mmap(NULL, mapped, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (mapping == MAP_FAILED || mprotect(mapping + GUARD_BYTES, open, PROT_READ | PROT_WRITE))
        return CUDA_ERROR_OUT_OF_MEMORY;
    memset(mapping + GUARD_BYTES, 0xFF, open);
    char *start = mapping + GUARD_BYTES + open - round_up((int64_t)bytes, ALIGNMENT);
    *APPEND(allocations, allocation_count) = (Allocation){start, mapping, bytes, mapped, space, 0};
    device_bytes += space == DEVICE ? bytes : 0;
    memcpy(result, &start, sizeof start);
    return CUDA_SUCCESS;
}

static CUresult release(Space space, const void *start) {
    stream_drain_all();
    for (size_t i = 0; i < allocation_count; i++) {
        Allocation found = allocations[i];
        if (found.start != start || found.space != space)
            continue;
        allocations[i] = allocations[--allocation_count];
        device_bytes -= space == DEVICE ? found.bytes : 0;
        if (found.descriptor && close(found.descriptor) != 0)
            return CUDA_ERROR_UNKNOWN;
        return munmap(found.mapping, found.mapped_bytes) ? CUDA_ERROR_UNKNOWN : CUDA_SUCCESS;
    }
    emulator_fail("%p was freed, but is not allocated", start);
}

void memory_adopt(void *start, size_t bytes) {
    *APPEND(allocations, allocation_count) = (Allocation){start, .bytes = bytes, .space = DEVICE};
}

void memory_disown(const void *start) {
    for (size_t i = allocation_count; i-- > 0;)
        if (allocations[i].start == start)
            allocations[i] = allocations[--allocation_count];
}

static Space space_of(const char *start, size_t bytes) {
    for (const Allocation *at = allocations; at < allocations + allocation_count; at++) {
        size_t offset = (uintptr_t)start - (uintptr_t)at->start;
        if (offset < at->bytes && offset + bytes > at->bytes)
            emulator_fail("a copy runs past the end of an allocation");
        if (offset < at->bytes)
            return at->space;
    }
    return ORDINARY;
}

CUresult cuMemGetInfo(size_t *free, size_t *total) {
    EMULATOR_CALL;
    *total = emulator_total_bytes();
    *free = *total - device_bytes;
    return CUDA_SUCCESS;
}

CUresult cuMemAlloc(CUdeviceptr *dptr, size_t bytesize) {
    EMULATOR_CALL;
    return allocate(DEVICE, bytesize, dptr);
}

static bool is_too_long(size_t pitch) {
    return pitch > (size_t)emulator_attribute(CU_DEVICE_ATTRIBUTE_MAX_PITCH);
}

CUresult cuMemAllocPitch(CUdeviceptr *dptr, size_t *pPitch, size_t WidthInBytes, size_t Height,
                         unsigned ElementSizeBytes) {
    *pPitch = (size_t)round_up((int64_t)WidthInBytes, PITCH_ALIGNMENT);
    if (is_too_long(*pPitch) || ElementSizeBytes % 4 || ElementSizeBytes > 16)
        return CUDA_ERROR_INVALID_VALUE;
    return cuMemAlloc(dptr, *pPitch * Height);
}

CUresult cuMemFree(CUdeviceptr dptr) {
    EMULATOR_CALL;
    return release(DEVICE, (void *)dptr);
}

// What an interprocess handle holds: a file in memory, which the allocation now maps.
typedef struct {
    int process, descriptor;
    size_t bytes;
} Shared;

CUresult cuIpcGetMemHandle(CUipcMemHandle *pHandle, CUdeviceptr dptr) {
    EMULATOR_CALL;
    for (Allocation *at = allocations; at < allocations + allocation_count; at++) {
        if (at->start != (char *)dptr || dptr % PAGE_BYTES != 0)
            continue;
        Shared shared = {getpid(), memfd_create("shared", MFD_CLOEXEC), at->bytes};
        if (write(shared.descriptor, at->start, at->bytes) != (ssize_t)at->bytes ||
            mmap(at->start, at->bytes, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_FIXED,
                 shared.descriptor, 0) == MAP_FAILED)
            emulator_fail("cannot share memory");
        at->descriptor = shared.descriptor;
        *pHandle = (CUipcMemHandle){0};
        memcpy(pHandle, &shared, sizeof shared);
        return CUDA_SUCCESS;
    }
    return CUDA_ERROR_INVALID_VALUE;
}

CUresult cuIpcOpenMemHandle(CUdeviceptr *pdptr, CUipcMemHandle handle, unsigned Flags) {
    EMULATOR_CALL;
    Shared shared;
    memcpy(&shared, &handle, sizeof shared);
    char path[64];
    (void)snprintf(path, sizeof path, "/proc/%d/fd/%d", shared.process, shared.descriptor);
    int descriptor = open(path, O_RDWR | O_CLOEXEC);
    if (descriptor < 0)
        return CUDA_ERROR_MAP_FAILED;
    char *start = mmap(NULL, shared.bytes, PROT_READ | PROT_WRITE, MAP_SHARED, descriptor, 0);
    if (close(descriptor) != 0 || start == MAP_FAILED ||
        Flags != CU_IPC_MEM_LAZY_ENABLE_PEER_ACCESS)
        emulator_fail("cannot open shared memory");
    *APPEND(allocations, allocation_count) =
        (Allocation){start, start, shared.bytes, shared.bytes, .space = PEER};
    *pdptr = (CUdeviceptr)start;
    return CUDA_SUCCESS;
}

CUresult cuIpcCloseMemHandle(CUdeviceptr dptr) {
    EMULATOR_CALL;
    return release(PEER, (void *)dptr);
}

CUresult cuMemHostAlloc(void **pp, size_t bytesize, unsigned Flags) {
    EMULATOR_CALL;
    return Flags & ~CU_MEMHOSTALLOC_DEVICEMAP ? CUDA_ERROR_INVALID_VALUE
                                              : allocate(PINNED, bytesize, pp);
}

CUresult cuMemFreeHost(void *p) {
    EMULATOR_CALL;
    return release(PINNED, p);
}

typedef struct {
    char *to;
    const char *from;
    size_t to_pitch, from_pitch, width, rows;
    char *taken; // the driver's own copy of the source, or NULL
} Copy;

static void perform_copy(void *work) {
    const Copy *copy = work;
    for (size_t row = 0; row < copy->rows; row++)
        memcpy(copy->to + row * copy->to_pitch, copy->from + row * copy->from_pitch, copy->width);
    free(copy->taken);
}

// As with the real driver, ordinary memory has been read or written by the time this returns.
static CUresult submit_copy(Copy copy, bool to_device, CUstream stream) {
    size_t from_bytes = (copy.rows - 1) * copy.from_pitch + copy.width;
    Space from = space_of(copy.from, from_bytes);
    Space to = space_of(copy.to, (copy.rows - 1) * copy.to_pitch + copy.width);
    if (!copy.rows || !copy.width || (to == DEVICE) != to_device || (from == DEVICE) == to_device)
        return CUDA_ERROR_INVALID_VALUE;
    if (from == ORDINARY)
        copy.from = copy.taken = memcpy(memory_new(1, from_bytes), copy.from, from_bytes);
    stream_submit(stream, perform_copy, &copy, sizeof copy);
    if (to == ORDINARY)
        stream_drain(stream);
    return CUDA_SUCCESS;
}

CUresult cuMemcpyHtoDAsync(CUdeviceptr dstDevice, const void *srcHost, size_t ByteCount,
                           CUstream hStream) {
    EMULATOR_CALL;
    return submit_copy((Copy){(char *)dstDevice, srcHost, .width = ByteCount, .rows = 1}, true,
                       hStream);
}

CUresult cuMemcpyDtoHAsync(void *dstHost, CUdeviceptr srcDevice, size_t ByteCount,
                           CUstream hStream) {
    EMULATOR_CALL;
    return submit_copy((Copy){dstHost, (char *)srcDevice, .width = ByteCount, .rows = 1}, false,
                       hStream);
}

CUresult cuMemcpy2DAsync(const CUDA_MEMCPY2D *pCopy, CUstream hStream) {
    EMULATOR_CALL;
    bool to_device = pCopy->dstMemoryType == CU_MEMORYTYPE_DEVICE;
    const Copy copy = {to_device ? (char *)pCopy->dstDevice : pCopy->dstHost,
                       to_device ? pCopy->srcHost : (char *)pCopy->srcDevice,
                       pCopy->dstPitch,
                       pCopy->srcPitch,
                       pCopy->WidthInBytes,
                       pCopy->Height,
                       NULL};
    if (pCopy->srcXInBytes || pCopy->srcY || pCopy->dstXInBytes || pCopy->dstY ||
        (pCopy->srcMemoryType == CU_MEMORYTYPE_HOST) != to_device || copy.width > copy.to_pitch ||
        copy.width > copy.from_pitch || is_too_long(copy.to_pitch) || is_too_long(copy.from_pitch))
        return CUDA_ERROR_INVALID_VALUE;
    return submit_copy(copy, to_device, hStream);
}

CUresult cuMemsetD8Async(CUdeviceptr dstDevice, unsigned char uc, size_t N, CUstream hStream) {
    void *bytes = memset(memory_new(1, N), uc, N);
    CUresult result = cuMemcpyHtoDAsync(dstDevice, bytes, N, hStream);
    free(bytes);
    return result;
}
