// One lowering of a simulation's config, with its engine and the views of its fields. A simulation
// goes through many, and each lasts until its last view is released.
#ifndef CUSIM_SIM_INSTANCE_H
#define CUSIM_SIM_INSTANCE_H

#include "sim/load.h"

#include <pthread.h>

typedef struct {
    Loaded loaded;
    Engine *engine; // NULL until it is needed

    // Views are released on any thread.
    pthread_mutex_t lock;
    struct Lease *_Atomic released; // and not yet back in the engine
    int view_count;                 // those included
    bool is_retired;
} Instance;

Instance *instance_new(void);

// The simulation has no more use for it. Accepts NULL.
// A GPU's parts go to the simulation's heritage, unless a view still needs them.
void instance_retire(Instance *instance);

// These need the engine to have been entered.

// Collective. The field must not be packed.
MUST_CHECK Status instance_lend(Instance *instance, int field, bool compact, cusim_view **view,
                                Error *error);
// Gives the engine back the buffers of released views.
MUST_CHECK Status instance_reclaim(Instance *instance, Error *error);

#endif
