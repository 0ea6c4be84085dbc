// Colour maps.
#ifndef CUSIM_IO_COLOURS_H
#define CUSIM_IO_COLOURS_H

#include "io/scale.h"

typedef uint32_t Colour; // 0xRRGGBB

enum { CHANNELS = 3, COLOUR_OF_NAN = 0xFF00FF }; // in neither map

// Red, green or blue, from 0 to 255.
static inline int colour_channel(Colour colour, int channel) {
    return (int)(colour >> (16 - 8 * channel) & 0xFF);
}

// From a perceptually uniform map, or on a scale of both signs, from a diverging one that is
// neutral at zero. Values past an end of the scale take its colour.
Colour colour_of_value(const Scale *scale, double value);

// Its like among the 256 colours of xterm.
int colour_index_of_value(const Scale *scale, double value);

#endif
