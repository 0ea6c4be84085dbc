// Results of version 0.1.0 record parameters, dt and inline data as the C library's exp, pow and
// so on gave them. To resume those, a model must be known by these values too.
#ifndef CUSIM_MODEL_LOWER_LIBM_CONSTANTS_H
#define CUSIM_MODEL_LOWER_LIBM_CONSTANTS_H

#include "model/program.h"

typedef struct {
    bool wanted;  // fold by the C library
    bool differs; // that gives some constant other bits than cusim's own functions do
} LibmConstants;

// Given cusim's own value of an operation on constants, returns the one that is wanted.
double libm_constants_fold(LibmConstants *libm, Op op, double a, double b, double own);

// Sets Setting.libm_value, from the same model as lowered with LibmConstants.wanted.
void libm_constants_record(Program *program, const Program *by_libm);

#endif
