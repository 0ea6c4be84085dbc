// What users have added to a result, which a copy of it must keep.
#ifndef CUSIM_IO_RESULT_EXTRAS_H
#define CUSIM_IO_RESULT_EXTRAS_H

#include "io/hdf5.h"

// Gives the new file `to` every group, dataset, link and attribute of `from` that it lacks.
// References, and so dimension scales, lead to the same paths afterwards.
MUST_CHECK Status extras_copy(Hdf5Scope *scope, hid_t from, hid_t to, hid_t group_creation);

#endif
