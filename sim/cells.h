// An engine as the source or the sink of a file's cells.
#ifndef CUSIM_SIM_CELLS_H
#define CUSIM_SIM_CELLS_H

#include "io/result/cells.h"
#include "kernels/engine.h"

// Reads the snapshot.
CellSource cells_of_engine(Engine *engine);
CellSink cells_into_engine(Engine *engine);

#endif
