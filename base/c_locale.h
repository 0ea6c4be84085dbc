// Numbers are read and written with a decimal point, whatever locale a host program has chosen.
#ifndef CUSIM_BASE_C_LOCALE_H
#define CUSIM_BASE_C_LOCALE_H

#include <locale.h>

// Puts this thread in the "C" locale, and returns the one that it had, for uselocale. The C library
// has that locale ready, so nothing is allocated.
static inline locale_t c_locale_use(void) {
    return uselocale(newlocale(LC_ALL_MASK, "C", (locale_t)0));
}

#endif
