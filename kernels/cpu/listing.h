// The C source of some loops and of their walls, as functions that can be dealt out to libraries.
//
// A function takes the model's numbers through Context.numbers. So other numbers need no other
// source, loops that differ only in their numbers share a function, and a library has no state.
#ifndef CUSIM_KERNELS_CPU_LISTING_H
#define CUSIM_KERNELS_CPU_LISTING_H

#include "kernels/cell.h"
#include "kernels/cpu/cpu.h"
#include "kernels/numbers.h"

typedef struct {
    Loop *loop;
    Variant variant;
} Request;

typedef struct {
    Request *items; // malloc'd by APPEND
    int count;
    bool multiplies; // some kernel is a matrix product
} Requests;

typedef struct {
    Text text;          // defines OWN(entry)
    Roots viewed;       // what it needs cell_emit_support for
    int nodes;          // in the text, by which the compiler's time goes
    bool is_seldom_run; // so optimising it would take longer than it saves
} Function;

// A place that calls a function, with numbers of its own.
typedef struct {
    int function;
    Compiled *compiled;
    Numbers numbers;
} Call;

typedef struct {
    Function *functions; // all different
    Call *calls;
    int function_count, call_count;
    Graph hashes; // of the functions, as a set
} Listing;

// Also gives each LoopCode its parts, and `cpu` the walls.
Listing listing_new(Cpu *cpu, const Requests *requests);
void listing_free(Listing *listing);

// Writes a library of these functions, whose entries are entry_0, entry_1 and so on. Its numbers
// follow a function's own in Context.numbers.
Numbers listing_write_library(const Cpu *cpu, const Listing *listing, const int *functions,
                              int count);

// Writes a library from a file of templates/, which depends on no model.
void listing_write_fixed(Text *out, Type precision, const char *template);

#endif
