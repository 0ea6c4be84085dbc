// All the code of a run: its source, and the functions that come of it.
#ifndef CUSIM_KERNELS_CPU_CODE_H
#define CUSIM_KERNELS_CPU_CODE_H

#include "kernels/cpu/compiler.h"
#include "kernels/cpu/cpu.h"

// Only the first two depend on the model, so the others are compiled once for a machine.
enum {
    LIBRARY_LOOPS,
    LIBRARY_BULK,
    LIBRARY_FOLD_FLOAT,
    LIBRARY_FOLD_DOUBLE,
    LIBRARY_PRODUCT,
    LIBRARY_TEAM,
    LIBRARY_COUNT
};

// A zeroed Code is empty.
typedef struct {
    Compiler compiler;
    Loop **loops;
    int loop_count;
    bool folds, multiplies; // whether some kernel needs these
    Library libraries[LIBRARY_COUNT];
} Code;

// The loop of a stage, which kernels share.
Loop *code_loop(Code *code, const Program *program, const Stage *stage);

// The source that depends on the model.
void code_emit(const Code *code, Cpu *cpu, Text *source);

// Sets the functions of the loops, the walls and `cpu`.
MUST_CHECK Status code_compile(Code *code, Cpu *cpu, Error *error);
void code_free(Code *code);

#endif
