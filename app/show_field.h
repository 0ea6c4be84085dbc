#ifndef CUSIM_APP_SHOW_FIELD_H
#define CUSIM_APP_SHOW_FIELD_H

#include "app/options.h"
#include "io/reader.h"

// Appends the chosen part of a field: as numbers if it is small, and else as a picture.
MUST_CHECK Status show_field(const Reader *reader, const Options *options, Text *text,
                             Error *error);

#endif
