// Times the offers of a menu, and takes the quickest.
#ifndef CUSIM_KERNELS_ENGINE_SEARCH_H
#define CUSIM_KERNELS_ENGINE_SEARCH_H

#include "kernels/engine/stopwatch.h"

enum { MOST_OFFERS = 48 }; // for one group

// A search takes neither more than these seconds, nor longer than so many iterations of the run
// would. Either may be infinite.
typedef struct {
    double seconds, iterations;
} Allowance;

// It is pointless with one candidate, or too little memory, and then leaves the menu as it is.
typedef enum { SEARCH_POINTLESS, SEARCH_CUT_SHORT, SEARCH_FINISHED } SearchOutcome;

MUST_CHECK Status search_menu(Menu *menu, Stopwatch *watch, Allowance allowance,
                              SearchOutcome *outcome, Error *error);

#endif
