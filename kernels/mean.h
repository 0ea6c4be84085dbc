// A mean of a record in progress. As with a Partial, the result does not depend on who adds which
// cells, or in what order. Generated CUDA includes this text.
//
// A record may have a mean for each cell of a plane, and take them along any axis. So there are no
// runs: each cell is cut into digits of LIMB_BITS, at the fixed places of a Partial's limbs, and
// digits are added as integers. Only the MEAN_LIMBS limbs from the largest cell's first digit on
// are kept (Demmel and Nguyen, 2015), which loses at most 2^-81 of that cell in the mean.
#ifndef CUSIM_KERNELS_MEAN_H
#define CUSIM_KERNELS_MEAN_H

#ifndef CUSIM_KERNELS_PARTIAL_H
#include "kernels/partial.h"
#endif

enum { MEAN_LIMBS = 4, LEAST_EXPONENT = -1074 };

// At this place, which is above any number's, limbs count NaNs and the two infinities.
enum { PLACE_NOT_FINITE = LIMBS };

// Limb i counts units of 2^(LEAST_EXPONENT + (place + i) * LIMB_BITS). All zero is empty.
typedef struct {
    int64_t place, limb[MEAN_LIMBS];
} Subtotal;

// A subtotal that is ready for more cells. All zero is empty.
typedef struct {
    Subtotal total;
    double limit;    // a cell of a smaller size leaves the place as it is
    double scale[2]; // to units of limb 0; one factor could overflow
} Adder;

PORTABLE double mean_power_of_two(int exponent) {
    return partial_real((uint64_t)(exponent + 1023) << 52);
}

PORTABLE int subtotal_exponent(const Subtotal *total) {
    return LEAST_EXPONENT + (int)total->place * LIMB_BITS;
}

// Drops the limbs below a place.
PORTABLE void subtotal_raise(Subtotal *total, int64_t place) {
    for (int moves = 0; moves < MEAN_LIMBS; moves++)
        for (int i = 0; i < MEAN_LIMBS; i++)
            if (total->place + moves < place)
                total->limb[i] = i + 1 < MEAN_LIMBS ? total->limb[i + 1] : 0;
    total->place = place > total->place ? place : total->place;
}

PORTABLE void subtotal_merge(Subtotal *total, Subtotal other) {
    subtotal_raise(total, other.place);
    subtotal_raise(&other, total->place);
    for (int i = 0; i < MEAN_LIMBS; i++)
        total->limb[i] += other.limb[i];
}

// Raises the place until the cell is below half a unit of the first limb that is not kept, where
// its digit is then 0. Returns whether the cell has digits to add.
PORTABLE bool adder_make_room(Adder *adder, double cell) {
    enum { FIRST_LIMIT = LEAST_EXPONENT + MEAN_LIMBS * LIMB_BITS - 1 + 1023, INFINITE = 0x7FF };
    Subtotal *total = &adder->total;
    int biased = (int)(partial_bits(cell) >> 52 & INFINITE);
    subtotal_raise(total, biased == INFINITE ? (int)PLACE_NOT_FINITE
                                             : (biased + LIMB_BITS - FIRST_LIMIT) / LIMB_BITS);
    if (total->place == PLACE_NOT_FINITE) {
        total->limb[0] += cell != cell;
        total->limb[1] += biased == INFINITE && cell > 0;
        total->limb[2] += biased == INFINITE && cell < 0;
        adder->limit = 0;
        return false;
    }
    int exponent = subtotal_exponent(total), limit = FIRST_LIMIT + (int)total->place * LIMB_BITS;
    adder->limit = partial_real((uint64_t)(limit < INFINITE ? limit : (int)INFINITE) << 52);
    adder->scale[0] = mean_power_of_two(-exponent / 2);
    adder->scale[1] = mean_power_of_two(exponent / 2 - exponent);
    return true;
}

// Adding 1.5 * 2^52 units rounds to a whole number of them, and leaves that in the last bits.
PORTABLE void adder_add(Adder *adder, double cell) {
    if (!(fabs(cell) < adder->limit) && !adder_make_room(adder, cell))
        return;
    double rest = cell * adder->scale[0] * adder->scale[1];
#ifndef __CUDACC_RTC__
#pragma GCC unroll 4
#endif
    for (int i = MEAN_LIMBS - 1; i >= 0; i--) {
        double rounder = 1.5 * mean_power_of_two(52 + i * LIMB_BITS), rounded = rest + rounder;
        adder->total.limb[i] += (int64_t)(partial_bits(rounded) - partial_bits(rounder));
        rest -= rounded - rounder;
    }
}

// Only the result can overflow.
PORTABLE double subtotal_mean(Subtotal total, double cells) {
    int64_t *limb = total.limb, unit = 1 << LIMB_BITS;
    if (total.place == PLACE_NOT_FINITE)
        return limb[0] || (limb[1] && limb[2])
                   ? partial_nan()
                   : partial_real(limb[1] ? 0x7FF0000000000000ULL : 0xFFF0000000000000ULL);
    for (int i = 0; i + 1 < MEAN_LIMBS; i++) { // so that no limb cancels the next
        int64_t carry = (limb[i] + unit / 2) >> LIMB_BITS;
        limb[i] -= carry * unit;
        limb[i + 1] += carry;
    }
    double high = fma((double)limb[3], (double)unit, (double)limb[2]);
    double sum = fma(high, (double)(unit * unit), (double)(limb[1] * unit + limb[0]));
    int exponent = subtotal_exponent(&total);
    return sum / cells * mean_power_of_two(exponent / 2) *
           mean_power_of_two(exponent - exponent / 2);
}

#endif
