// Tables of numbers in text, as people, programs and spreadsheets save them.
#ifndef CUSIM_IO_INPUT_TABLE_H
#define CUSIM_IO_INPUT_TABLE_H

#include "io/input/format.h"

extern const Format table_format;

#endif
