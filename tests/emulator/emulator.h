// A stand-in for libcuda that runs kernels on the CPU. See README.md.
#ifndef CUSIM_TESTS_EMULATOR_EMULATOR_H
#define CUSIM_TESTS_EMULATOR_EMULATOR_H

#include "base/error.h"
#include "tests/emulator/machine.h"

#include <cuda.h>
#include <stdbool.h>

// Reports a fault of the program under test, and aborts.
_Noreturn void emulator_fail(const char *format, ...) PRINTF_LIKE(1);

// A number from the environment.
long emulator_setting(const char *name, long otherwise);

// Starts a call that needs a context: takes the one lock, until the scope ends.
#define EMULATOR_CALL __attribute__((cleanup(emulator_leave), unused)) int call = emulator_enter()
int emulator_enter(void);
void emulator_leave(const int *call);

int emulator_attribute(CUdevice_attribute attribute);
size_t emulator_total_bytes(void);

// A module's variable counts as device memory while the module is loaded.
void memory_adopt(void *start, size_t bytes);
void memory_disown(const void *start);

// Work waits in its stream until something needs its result, so that a missing wait shows.
// `perform` gets a copy of the `bytes` at `work`.
void stream_submit(CUstream stream, void (*perform)(void *work), const void *work, size_t bytes);
void stream_drain(CUstream stream);
void stream_drain_all(void);

// Runs every thread of the block that `machine` names.
void block_run(const EmulatedKernel *kernel, Machine *machine, const void *argument);

#endif
