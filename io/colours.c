#include "io/colours.h"

#include "base/memory.h"

#include <math.h>

enum { STOPS = 33, INDEX_OF_NAN = 201 };

// Both tables are evenly spaced samples of the maps as Matplotlib ships them.

// Viridis, by Nathaniel J. Smith, Stéfan van der Walt and Eric Firing (CC0).
static const Colour viridis[STOPS] = {
    0x440154, 0x470D60, 0x48186A, 0x482374, 0x472D7B, 0x453681, 0x424086, 0x3F4989, 0x3B528B,
    0x375A8D, 0x33638D, 0x2F6A8E, 0x2C728E, 0x297A8E, 0x26818E, 0x23898E, 0x21908C, 0x1F988B,
    0x1F9F88, 0x21A685, 0x28AE80, 0x31B57B, 0x3EBC74, 0x4CC26C, 0x5DC963, 0x6ECE58, 0x82D34C,
    0x96D83F, 0xABDC32, 0xC0DF24, 0xD5E21A, 0xEAE51A, 0xFDE725};

// Cool to warm, by Kenneth Moreland.
static const Colour cool_warm[STOPS] = {
    0x3B4CC0, 0x445ACC, 0x4D68D7, 0x5775E1, 0x6282EA, 0x6C8EF1, 0x779AF7, 0x82A5FB, 0x8DB0FE,
    0x98B9FF, 0xA3C2FE, 0xAEC9FC, 0xB8D0F9, 0xC2D5F4, 0xCCD9EE, 0xD5DBE6, 0xDDDDDD, 0xE5D8D1,
    0xECD3C5, 0xF1CCB9, 0xF4C4AD, 0xF7BBA0, 0xF7B194, 0xF7A687, 0xF49A7B, 0xF18D6F, 0xEC7F63,
    0xE57058, 0xDE604D, 0xD55042, 0xCB3E38, 0xC0282F, 0xB40426};

// Even steps in lightness. The nearest colours would merge a fifth of viridis into one grey.
static const int viridis_indices[] = {53, 54, 55, 25, 31, 36, 71, 77, 113, 149, 184, 226};
static const int cool_warm_indices[] = {19,  26,  69,  75,  111, 153, 253,
                                        223, 216, 209, 203, 160, 124};

// Rounding errors below zero do not make data signed.
static bool is_signed(const Scale *scale) {
    return fmin(-scale->low, scale->high) > 0.05 * fmax(-scale->low, scale->high);
}

static Colour interpolate(const Colour stops[STOPS], double fraction) {
    double place = fraction * (STOPS - 1);
    int below = (int)fmin(place, STOPS - 2);
    Colour colour = 0;
    for (int channel = 0; channel < CHANNELS; channel++) {
        int low = colour_channel(stops[below], channel);
        int high = colour_channel(stops[below + 1], channel);
        colour = colour << 8 | (Colour)lround(low + (place - below) * (high - low));
    }
    return colour;
}

// From 0 to 1 along the scale's map, for a value that has a place on the scale.
static double place_in_map(const Scale *scale, double value) {
    double clamped = fmin(fmax(value, scale->low), scale->high);
    return is_signed(scale) ? 0.5 + clamped / fmax(-scale->low, scale->high) / 2
                            : scale_fraction(scale, clamped);
}

Colour colour_of_value(const Scale *scale, double value) {
    if (isnan(scale_fraction(scale, value)))
        return COLOUR_OF_NAN;
    return interpolate(is_signed(scale) ? cool_warm : viridis, place_in_map(scale, value));
}

int colour_index_of_value(const Scale *scale, double value) {
    if (isnan(scale_fraction(scale, value)))
        return INDEX_OF_NAN;
    const int *indices = is_signed(scale) ? cool_warm_indices : viridis_indices;
    double count = is_signed(scale) ? COUNT_OF(cool_warm_indices) : COUNT_OF(viridis_indices);
    return indices[(int)fmin(place_in_map(scale, value) * count, count - 1)];
}
