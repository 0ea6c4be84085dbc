// The one wrapper of MPI. In a plain run there is one rank and MPI is never started.
// Calls are collective unless they say otherwise, and come from the main thread.
#ifndef CUSIM_BASE_RANKS_H
#define CUSIM_BASE_RANKS_H

#include "base/error.h"

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

// Starts MPI if a launcher started several ranks. A build without MPI then refuses.
MUST_CHECK Status ranks_start(Error *error);
void ranks_finish(void);

// Or takes the ranks of a host program's communicator, given as a Fortran handle.
MUST_CHECK Status ranks_attach(int communicator, Error *error);
MUST_CHECK Status ranks_detach(Error *error);

// Not collective. Valid without ranks_start, as one rank.
const char *ranks_slurm_plugin(void); // what `srun --mpi=` takes for this build's MPI
int ranks_count(void);
int ranks_self(void);
int ranks_local_count(void); // on this host
int ranks_local_self(void);
int ranks_host(void);          // the first rank on this host
int ranks_sharing_cores(void); // those that may run on one of this rank's cores, itself included

// Gives every rank the failure of the lowest rank that has one, so that it is printed once.
MUST_CHECK Status ranks_agree(Status mine, Error *error);

// Not collective: ends every rank, for a failure that the others cannot be told of in time.
_Noreturn void ranks_abort(int exit_code);

MUST_CHECK Status ranks_broadcast(void *bytes, size_t length, Error *error); // from rank 0
MUST_CHECK Status ranks_add(uint64_t *values, int count, Error *error);
MUST_CHECK Status ranks_maximum(uint64_t *values, int count, Error *error);

// Messages between two ranks; not collective. Those from one rank with one tag arrive in order.
// The bytes belong to MPI until ranks_wait returns.
MUST_CHECK Status ranks_send(int to, int tag, const void *bytes, size_t length, Error *error);
MUST_CHECK Status ranks_receive(int from, int tag, void *bytes, size_t length, Error *error);
MUST_CHECK Status ranks_wait(Error *error); // for all that were begun
// Whether MPI is known to be CUDA-aware in this run, or CUSIM_GPU_AWARE_MPI says so.
bool ranks_take_gpu_memory(void);

#endif
