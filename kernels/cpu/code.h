// All the code of a run: its loops, and the libraries that their functions are in.
#ifndef CUSIM_KERNELS_CPU_CODE_H
#define CUSIM_KERNELS_CPU_CODE_H

#include "kernels/cpu/compiler.h"
#include "kernels/cpu/listing.h"
#include "kernels/cpu/pipeline.h"

// A zeroed Code is empty.
typedef struct {
    Compiler compiler;
    Arena arena;
    Loop **loops;
    int loop_count;
    Graph known; // the set of the map stages that have a loop
    Loop **maps; // in that order
    int map_count;
    Library *libraries;
    int library_count;
} Code;

// A form of a stage, numbered as by stage_form. Kernels share its loops.
Form code_form(Code *code, const Program *program, const Stage *stage, int number);

// Adds a library that is no loop's to those that code_compile builds, and returns its number. It
// takes `numbers`, and points `arrays` at copies that last.
int code_add_library(Code *code, Numbers *numbers, bool is_quick,
                     const void *arrays[NUMBER_ARRAYS]);

// Sets the functions of the requested loops, of their walls, and those that `cpu` needs for them.
MUST_CHECK Status code_compile(Code *code, Cpu *cpu, const Requests *requests, Error *error);
void code_free(Code *code);

#endif
