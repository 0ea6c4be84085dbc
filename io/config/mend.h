// The pass ahead of libconfig. It names the cause of each syntax error, where libconfig would say
// "syntax error" or nothing, and rewrites the config in a form that every version reads alike:
//
//     top = VALUE;
//
// Brackets of either kind become a list, which may mix types and nest. A group becomes
// `{ m = ("name", VALUE, "name", VALUE, ...); }`, because libconfig takes quadratic time to fill a
// group of its own, and refuses names such as `_a`.
#ifndef CUSIM_IO_CONFIG_MEND_H
#define CUSIM_IO_CONFIG_MEND_H

#include "io/config/source.h"

typedef struct {
    Text text;
    Place *places; // of each name and value, in the order written
    size_t place_count;
} Mended;

// The caller frees the result, also after a failure.
MUST_CHECK Status mend_config(const Source *source, const Notes *notes, Mended *mended,
                              Error *error);
void mended_free(Mended *mended);

// Only checks the syntax.
MUST_CHECK Status mend_check(const Source *source, Error *error);

#endif
