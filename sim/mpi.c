// A host program's own communicator.
#include "base/ranks.h"
#include "sim/simulation.h"

static Status check_idle(Error *error) {
    if (simulation_count() > 0)
        return error_set(error, STATUS_INPUT, "the ranks cannot change while a simulation is open");
    return STATUS_OK;
}

cusim_status cusim_attach_mpi(int communicator, cusim_error *error) {
    Caller caller;
    caller_enter(&caller, NULL);
    Status status = check_idle(&caller.error);
    if (status == STATUS_OK)
        status = ranks_attach(communicator, &caller.error);
    return caller_leave(&caller, status, error);
}

cusim_status cusim_detach_mpi(cusim_error *error) {
    Caller caller;
    caller_enter(&caller, NULL);
    Status status = check_idle(&caller.error);
    if (status == STATUS_OK)
        status = ranks_detach(&caller.error);
    return caller_leave(&caller, status, error);
}
