// A matmul stage, in blocks.
#ifndef CUSIM_KERNELS_CPU_PRODUCT_H
#define CUSIM_KERNELS_CPU_PRODUCT_H

#include "kernels/cpu/cpu.h"

typedef struct {
    const Stage *stage;
    const void *matrices[2]; // each factor that is not a field, in the program's precision
} Product;

MUST_CHECK Status product_prepare(Cpu *cpu, Product *product, Error *error);
MUST_CHECK Status product_launch(Cpu *cpu, const Product *product, const Launch *launch,
                                 Error *error);

#endif
