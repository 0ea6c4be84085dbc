#include "base/ranks.h"

#include "base/launcher.h"
#include "base/memory.h"

#include <assert.h>
#include <sched.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static struct World {
    int count, self, local_count, local_self, sharing_cores, host;
} world = {.count = 1, .local_count = 1, .sharing_cores = 1};

int ranks_count(void) {
    return world.count;
}

int ranks_self(void) {
    return world.self;
}

int ranks_local_count(void) {
    return world.local_count;
}

int ranks_local_self(void) {
    return world.local_self;
}

int ranks_host(void) {
    return world.host;
}

int ranks_sharing_cores(void) {
    return world.sharing_cores;
}

#ifdef CUSIM_HAVE_MPI

#include <mpi.h>
#ifdef OPEN_MPI
#include <mpi-ext.h>
#define SLURM_PLUGIN "pmix"
#else
#define SLURM_PLUGIN "pmi2" // MPICH and its kin
#endif

// MPI counts in ints, so longer transfers go in pieces.
enum { PIECE_BYTES = 1 << 30 };

static bool started, takes_gpu_memory;
static MPI_Comm everyone;
static MPI_Request *requests;
static int request_count;

static int piece_at(size_t done, size_t length) {
    return length - done < PIECE_BYTES ? (int)(length - done) : PIECE_BYTES;
}

static Status check_contact(int code, Error *error) {
    if (code == MPI_SUCCESS)
        return STATUS_OK;
    char cause[MPI_MAX_ERROR_STRING];
    int length;
    bool known = MPI_Error_string(code, cause, &length) == MPI_SUCCESS;
    return error_set(error, STATUS_MACHINE, "cannot reach the other ranks: %s",
                     known ? cause : "MPI failed");
}

static Status count_sharers(MPI_Comm host, Error *error) {
    cpu_set_t mine, *all = memory_new((size_t)world.local_count, sizeof *all);
    if (sched_getaffinity(0, sizeof mine, &mine) != 0)
        memset(&mine, 0xFF, sizeof mine);
    int code = MPI_Allgather(&mine, sizeof mine, MPI_BYTE, all, sizeof mine, MPI_BYTE, host);
    for (int rank = 0; rank < world.local_count; rank++) {
        CPU_AND(&all[rank], &all[rank], &mine);
        world.sharing_cores += rank != world.local_self && CPU_COUNT(&all[rank]) > 0;
    }
    free(all);
    return check_contact(code, error);
}

// Before version 5, Open MPI tells only how it was built, not whether the transport in use can.
static bool knows_gpu_memory(void) {
#if defined(OPEN_MPI) && OMPI_MAJOR_VERSION >= 5 && defined(OMPI_HAVE_MPI_EXT_CUDA)
    return MPIX_Query_cuda_support();
#elif defined(MPIX_GPU_SUPPORT_CUDA)
    int supported;
    return MPIX_GPU_query_support(MPIX_GPU_SUPPORT_CUDA, &supported) == MPI_SUCCESS && supported;
#else
    return false;
#endif
}

static Status choose_gpu_transfers(Error *error) {
    const char *wish = getenv("CUSIM_GPU_AWARE_MPI");
    if (!wish || !*wish)
        takes_gpu_memory = knows_gpu_memory();
    else if (strcmp(wish, "0") == 0 || strcmp(wish, "1") == 0)
        takes_gpu_memory = *wish == '1';
    else
        return error_set(error, STATUS_INPUT, "CUSIM_GPU_AWARE_MPI must be 0 or 1");
    return STATUS_OK;
}

const char *ranks_slurm_plugin(void) {
    return SLURM_PLUGIN;
}

static Status join(MPI_Comm communicator, Error *error) {
    everyone = communicator;
    started = true;
    TRY(check_contact(MPI_Comm_set_errhandler(everyone, MPI_ERRORS_RETURN), error));
    TRY(check_contact(MPI_Comm_size(everyone, &world.count), error));
    TRY(check_contact(MPI_Comm_rank(everyone, &world.self), error));
    MPI_Comm host;
    TRY(check_contact(MPI_Comm_split_type(everyone, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &host),
                      error));
    TRY(check_contact(MPI_Comm_size(host, &world.local_count), error));
    TRY(check_contact(MPI_Comm_rank(host, &world.local_self), error));
    TRY(check_contact(MPI_Allreduce(&world.self, &world.host, 1, MPI_INT, MPI_MIN, host), error));
    TRY(count_sharers(host, error));
    TRY(check_contact(MPI_Comm_free(&host), error));
    return ranks_agree(choose_gpu_transfers(error), error);
}

Status ranks_start(Error *error) {
    launcher_undo_default_binding();
    Launched launched = launcher_read();
    if (!launched.may_have_peers)
        return STATUS_OK;
    int provided;
    if (MPI_Init_thread(NULL, NULL, MPI_THREAD_FUNNELED, &provided) != MPI_SUCCESS)
        return error_set(error, STATUS_MACHINE, "cannot start MPI");
    TRY(join(MPI_COMM_WORLD, error));
    if (world.count == 1 && launched.least_ranks > 1)
        return error_set(
            error, STATUS_MACHINE,
            "several tasks were started, but MPI did not join them: use the mpirun that "
            "belongs to this build's MPI, or srun --mpi=" SLURM_PLUGIN);
    return STATUS_OK;
}

// A copy keeps the host's messages and error handler apart from these.
Status ranks_attach(int communicator, Error *error) {
    int has_begun = 0, has_ended = 0;
    if (MPI_Initialized(&has_begun) != MPI_SUCCESS || MPI_Finalized(&has_ended) != MPI_SUCCESS ||
        !has_begun || has_ended)
        return error_set(error, STATUS_INPUT, "the caller must start MPI first");
    MPI_Comm given = MPI_Comm_f2c((MPI_Fint)communicator), copy;
    if (!given || given == MPI_COMM_NULL)
        return error_set(error, STATUS_INPUT, "%d is not a communicator", communicator);
    TRY(ranks_detach(error));
    TRY(check_contact(MPI_Comm_dup(given, &copy), error));
    return join(copy, error);
}

Status ranks_detach(Error *error) {
    if (!started)
        return STATUS_OK;
    started = false;
    world = (struct World){.count = 1, .local_count = 1, .sharing_cores = 1};
    free(requests);
    requests = NULL;
    return check_contact(MPI_Comm_free(&everyone), error);
}

void ranks_finish(void) {
    if (started)
        (void)MPI_Finalize(); // the run's outcome is settled by now
    started = false;
    free(requests);
    requests = NULL;
}

void ranks_abort(int exit_code) {
    if (started)
        (void)MPI_Abort(everyone, exit_code);
    _exit(exit_code);
}

static Status broadcast_from(int root, void *bytes, size_t length, Error *error) {
    for (size_t done = 0; started && done < length; done += PIECE_BYTES)
        TRY(check_contact(
            MPI_Bcast((char *)bytes + done, piece_at(done, length), MPI_BYTE, root, everyone),
            error));
    return STATUS_OK;
}

Status ranks_broadcast(void *bytes, size_t length, Error *error) {
    return broadcast_from(0, bytes, length, error);
}

Status ranks_agree(Status mine, Error *error) {
    if (!started)
        return mine;
    int failed = mine == STATUS_OK ? world.count : world.self;
    TRY(check_contact(MPI_Allreduce(MPI_IN_PLACE, &failed, 1, MPI_INT, MPI_MIN, everyone), error));
    if (failed == world.count)
        return STATUS_OK;
    error->kind = mine;
    TRY(broadcast_from(failed, error, sizeof *error, error));
    return error->kind;
}

static Status combine(void *values, int count, MPI_Datatype type, MPI_Op op, Error *error) {
    if (!started)
        return STATUS_OK;
    return check_contact(MPI_Allreduce(MPI_IN_PLACE, values, count, type, op, everyone), error);
}

Status ranks_add(uint64_t *values, int count, Error *error) {
    return combine(values, count, MPI_UINT64_T, MPI_SUM, error);
}

static void flip_top_bits(uint64_t *values, int count) {
    for (int i = 0; i < count; i++)
        values[i] ^= 1ULL << 63;
}

// Some MPI libraries compare unsigned numbers as signed ones, so these are made signed.
Status ranks_maximum(uint64_t *values, int count, Error *error) {
    flip_top_bits(values, count);
    Status status = combine(values, count, MPI_INT64_T, MPI_MAX, error);
    flip_top_bits(values, count);
    return status;
}

static MPI_Request *new_request(void) {
    requests = memory_grow(requests, (size_t)request_count, sizeof(MPI_Request));
    return &requests[request_count++];
}

Status ranks_send(int to, int tag, const void *bytes, size_t length, Error *error) {
    assert(started);
    for (size_t done = 0; done < length; done += PIECE_BYTES)
        TRY(check_contact(MPI_Isend((const char *)bytes + done, piece_at(done, length), MPI_BYTE,
                                    to, tag, everyone, new_request()),
                          error));
    return STATUS_OK;
}

Status ranks_receive(int from, int tag, void *bytes, size_t length, Error *error) {
    assert(started);
    for (size_t done = 0; done < length; done += PIECE_BYTES)
        TRY(check_contact(MPI_Irecv((char *)bytes + done, piece_at(done, length), MPI_BYTE, from,
                                    tag, everyone, new_request()),
                          error));
    return STATUS_OK;
}

Status ranks_wait(Error *error) {
    int count = request_count;
    request_count = 0;
    for (int i = 0; i < count; i++)
        TRY(check_contact(MPI_Wait(&requests[i], MPI_STATUS_IGNORE), error));
    return STATUS_OK;
}

bool ranks_take_gpu_memory(void) {
    return started && takes_gpu_memory;
}

#else

static Status refuse(Error *error) {
    return error_set(error, STATUS_INPUT,
                     "this cusim was built without MPI, so it cannot run as several ranks");
}

const char *ranks_slurm_plugin(void) {
    return "none";
}

Status ranks_start(Error *error) {
    launcher_undo_default_binding();
    return launcher_read().least_ranks > 1 ? refuse(error) : STATUS_OK;
}

Status ranks_attach(int communicator, Error *error) {
    (void)communicator;
    return refuse(error);
}

Status ranks_detach(Error *error) {
    (void)error;
    return STATUS_OK;
}

void ranks_finish(void) {
}

void ranks_abort(int exit_code) {
    _exit(exit_code);
}

// NOLINTBEGIN(readability-non-const-parameter): one rank changes nothing
Status ranks_agree(Status mine, Error *error) {
    (void)error;
    return mine;
}

Status ranks_broadcast(void *bytes, size_t length, Error *error) {
    (void)bytes, (void)length, (void)error;
    return STATUS_OK;
}

Status ranks_add(uint64_t *values, int count, Error *error) {
    return ranks_broadcast(values, (size_t)count * sizeof *values, error);
}

Status ranks_maximum(uint64_t *values, int count, Error *error) {
    return ranks_add(values, count, error);
}
// NOLINTEND(readability-non-const-parameter)

Status ranks_send(int to, int tag, const void *bytes, size_t length, Error *error) {
    (void)to, (void)tag, (void)bytes, (void)length;
    return refuse(error);
}

Status ranks_receive(int from, int tag, void *bytes, size_t length, Error *error) {
    return ranks_send(from, tag, bytes, length, error);
}

Status ranks_wait(Error *error) {
    return refuse(error);
}

bool ranks_take_gpu_memory(void) {
    return false;
}

#endif
