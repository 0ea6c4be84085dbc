// A host program's own communicator.
#include "base/ranks.h"
#include "sim/caller.h"

cusim_status cusim_attach_mpi(int communicator, cusim_error *error) {
    Caller caller;
    caller_enter(&caller, NULL);
    return caller_leave(&caller, ranks_attach(communicator, &caller.error), error);
}

cusim_status cusim_detach_mpi(cusim_error *error) {
    Caller caller;
    caller_enter(&caller, NULL);
    return caller_leave(&caller, ranks_detach(&caller.error), error);
}
