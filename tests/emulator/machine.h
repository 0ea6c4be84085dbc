// What an emulated kernel sees of the emulator. Kernels include no headers, so neither does this.
#ifndef CUSIM_TESTS_EMULATOR_MACHINE_H
#define CUSIM_TESTS_EMULATOR_MACHINE_H

enum { WARP_LANES = 32, MOST_SHARED_BYTES = 227 << 10, SHARED_GUARD_BYTES = 4096 };

typedef struct {
    unsigned x, y, z;
} Triple;

typedef struct {
    Triple thread, block, block_size, grid_size;
    int lane;
    // Waits for the lanes of `mask`, and returns what each offered. Other lanes show all ones, and
    // `*present` says which did take part.
    const unsigned long long *(*meet_warp)(unsigned mask, unsigned long long offer,
                                           unsigned *present);
    // Waits for the block, and returns how many threads voted.
    int (*meet_block)(int vote);
} Machine;

// A module exports one as emulated_NAME for each kernel.
typedef struct {
    void (*run)(Machine *machine, const void *argument);
    unsigned long argument_bytes;
    char *(*dynamic_shared)(void);
} EmulatedKernel;

#endif
