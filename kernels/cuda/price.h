// About what an operation compiles to. Only speed depends on it.
#ifndef CUSIM_KERNELS_CUDA_PRICE_H
#define CUSIM_KERNELS_CUDA_PRICE_H

#include "model/graph.h"

typedef struct {
    double instructions;
    double arithmetic; // those for the unit of its type
    double slow_path;  // further instructions, which lie among them and rarely run
    double branches;   // past those
} Price;

Price price_of(const Graph *graph, const Node *node);

#endif
