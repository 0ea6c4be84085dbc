// --resume on a finished run: whether its last sample meets `expect`, which may have been edited.
#ifndef CUSIM_SIM_RECHECK_H
#define CUSIM_SIM_RECHECK_H

#include "sim/resume.h"

// Collective. Changes no file. STATUS_NUMBERS if an expectation fails, and STATUS_INPUT if edited
// ones need a state that the run did not leave.
MUST_CHECK Status recheck_expectations(Resume *resume, const Destination *destination,
                                       const Program *program, const EngineOptions *options,
                                       Error *error);

#endif
