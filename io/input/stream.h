// Reads boxes of a file in any format, through the view that the config and the file decide.
#ifndef CUSIM_IO_INPUT_STREAM_H
#define CUSIM_IO_INPUT_STREAM_H

#include "io/input/format.h"

// These are as in DataReader. The stream takes over the mapping, also if it fails to open.
MUST_CHECK Status stream_open(const DataFile *file, const Format *format, Mapping mapping,
                              DataStream **stream, Shape *shape, Error *error);
MUST_CHECK Status stream_read(DataStream *stream, const Box *box, double *values, Error *error);
void stream_close(DataStream *stream);

#endif
