#ifndef CUSIM_MODEL_LOWER_H
#define CUSIM_MODEL_LOWER_H

#include "model/model.h"
#include "model/program.h"

// Checks the meaning of a model and turns it into a program, which does not point into the model.
// The caller frees the program, also after a failure.
MUST_CHECK Status model_lower(const Model *model, const DataReader *reader, const Notes *notes,
                              Program *program, Error *error);

#endif
