// Streams and events. Work is done as late as the program allows.
#include "tests/emulator/emulator.h"

#include "base/clock.h"
#include "base/memory.h"

#include <stdlib.h>
#include <string.h>

enum { QUEUE_LENGTH = 64 };

typedef struct {
    void (*perform)(void *work);
    void *work;
} Job;

struct CUstream_st {
    Job jobs[QUEUE_LENGTH];
    long submitted, finished;
    CUstream older;
};

// A place in a stream. The stream is NULL before an event is first recorded.
typedef struct {
    CUstream stream;
    long jobs;
} Point;

struct CUevent_st {
    Point point;
    bool timed;
    double seconds;
};

static CUstream newest;

static bool is_reached(Point point) {
    return !point.stream || point.stream->finished >= point.jobs;
}

static void reach(Point point) {
    while (!is_reached(point)) {
        Job job = point.stream->jobs[point.stream->finished % QUEUE_LENGTH];
        job.perform(job.work);
        free(job.work);
        point.stream->finished++;
    }
}

void stream_submit(CUstream stream, void (*perform)(void *work), const void *work, size_t bytes) {
    if (!stream)
        emulator_fail("the default stream was used");
    reach((Point){stream, stream->submitted + 1 - QUEUE_LENGTH});
    stream->jobs[stream->submitted++ % QUEUE_LENGTH] =
        (Job){perform, memcpy(memory_new(1, bytes), work, bytes)};
}

void stream_drain(CUstream stream) {
    reach((Point){stream, stream->submitted});
}

void stream_drain_all(void) {
    for (CUstream stream = newest; stream; stream = stream->older)
        stream_drain(stream);
}

CUresult cuStreamCreate(CUstream *phStream, unsigned Flags) {
    EMULATOR_CALL;
    *phStream = memory_new(1, sizeof **phStream);
    (*phStream)->older = newest;
    newest = *phStream;
    return Flags == CU_STREAM_NON_BLOCKING ? CUDA_SUCCESS : CUDA_ERROR_INVALID_VALUE;
}

CUresult cuStreamSynchronize(CUstream hStream) {
    EMULATOR_CALL;
    stream_drain(hStream);
    return CUDA_SUCCESS;
}

CUresult cuCtxSynchronize(void) {
    EMULATOR_CALL;
    stream_drain_all();
    return CUDA_SUCCESS;
}

// The stream stays, since events may still point into it.
CUresult cuStreamDestroy(CUstream hStream) {
    return cuStreamSynchronize(hStream);
}

static void perform_wait(void *point) {
    reach(*(Point *)point);
}

CUresult cuStreamWaitEvent(CUstream hStream, CUevent hEvent, unsigned Flags) {
    EMULATOR_CALL;
    stream_submit(hStream, perform_wait, &hEvent->point, sizeof hEvent->point);
    return Flags ? CUDA_ERROR_INVALID_VALUE : CUDA_SUCCESS;
}

CUresult cuEventCreate(CUevent *phEvent, unsigned Flags) {
    EMULATOR_CALL;
    *phEvent = memory_new(1, sizeof **phEvent);
    (*phEvent)->timed = !(Flags & CU_EVENT_DISABLE_TIMING);
    return CUDA_SUCCESS;
}

CUresult cuEventDestroy(CUevent hEvent) {
    EMULATOR_CALL;
    reach(hEvent->point);
    free(hEvent);
    return CUDA_SUCCESS;
}

static void perform_record(void *event) {
    (*(CUevent *)event)->seconds = clock_seconds();
}

CUresult cuEventRecord(CUevent hEvent, CUstream hStream) {
    EMULATOR_CALL;
    stream_submit(hStream, perform_record, &hEvent, sizeof hEvent);
    hEvent->point = (Point){hStream, hStream->submitted};
    if (hStream->finished + 1 == hStream->submitted)
        stream_drain(hStream);
    return CUDA_SUCCESS;
}

// Each question lets the stream do a little, so that polling ends.
CUresult cuEventQuery(CUevent hEvent) {
    EMULATOR_CALL;
    if (is_reached(hEvent->point))
        return CUDA_SUCCESS;
    reach((Point){hEvent->point.stream, hEvent->point.stream->finished + 1});
    return CUDA_ERROR_NOT_READY;
}

CUresult cuEventSynchronize(CUevent hEvent) {
    EMULATOR_CALL;
    reach(hEvent->point);
    return CUDA_SUCCESS;
}

#undef cuEventElapsedTime
CUresult cuEventElapsedTime(float *pMilliseconds, CUevent hStart, CUevent hEnd) {
    EMULATOR_CALL;
    if (!hStart->timed || !hEnd->timed || !hStart->point.stream || !hEnd->point.stream)
        return CUDA_ERROR_INVALID_HANDLE;
    *pMilliseconds = (float)(1e3 * (hEnd->seconds - hStart->seconds));
    return is_reached(hStart->point) && is_reached(hEnd->point) ? CUDA_SUCCESS
                                                                : CUDA_ERROR_NOT_READY;
}
