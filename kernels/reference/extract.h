// Interprets an extract stage, on one thread.
#ifndef CUSIM_KERNELS_REFERENCE_EXTRACT_H
#define CUSIM_KERNELS_REFERENCE_EXTRACT_H

#include "kernels/reference/script.h"

// `script` has the stage's values.
void reference_extract(const Host *host, const Stage *stage, const Script *script,
                       const Launch *launch);

#endif
