// The pass ahead of libconfig. It replaces each token by one that every version of the library
// reads as it was meant, and leaves the grammar to the library.
//
//     [ ]      ( )                             a list may mix types and nest, and an array may not
//     { }      ({ })                           a group is a list that starts with an empty group
//     name =   }, { key = "name"; value =      libconfig refuses names such as `_a`, and takes
//                                              quadratic time to fill one group with many settings
//
// Numbers and strings are respelled, and spare separators dropped. Token number n, from 1, is put
// on line n.
#ifndef CUSIM_IO_CONFIG_MEND_H
#define CUSIM_IO_CONFIG_MEND_H

#include "io/config/source.h"

typedef struct {
    Text text;
    int token_count;
    Place *places; // of the top level, and then of each name and value, in the order written
    size_t place_count;
    Place wrong_comma, suspect_comma; // in a list, the first that is or may be part of a number
} Mended;

// Refuses words that are no values and brackets that do not pair, leaving the tokens before them.
// The caller frees the result, also after a failure.
MUST_CHECK Status mend_config(const Source *source, Mended *mended, Error *error);
void mended_free(Mended *mended);

// Fails with the likely cause of the syntax error that libconfig found on a line of mended text.
MUST_CHECK Status mend_explain(const Source *source, int line, Error *error);

#endif
