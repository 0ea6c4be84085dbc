// Turns a linear sum of neighbours into one chain of multiply-adds in memory order, which a
// streaming kernel can carry as a partial sum.
#ifndef CUSIM_MODEL_LOWER_LINEAR_SUM_H
#define CUSIM_MODEL_LOWER_LINEAR_SUM_H

#include "model/lower/expression.h"
#include "model/lower/typed.h"

typedef struct {
    ExprId expression;
    int offset[AXES];
    long double weight; // wider than any field, so that it is rounded once
    long double scale;  // the weight, with each entry of an array taken as at least 1 in size
    bool derived;       // the weight is a derivative's or a merger's, not as the user wrote it
    bool alone;         // no other term has this expression
    int order[6];       // its place in the chain, most significant first
    NodeId value;       // for the caller to fill
} Term;

// The value is factor * (constant + the terms' weights * values).
typedef struct {
    Term *terms;
    int count;
    long double constant, factor;
    long double lost_weight; // of a field, if the type rounds it to 0 or infinity; else 0
} LinearSum;

// Collects the like terms of a linear expression, rounds their weights for `type`, and orders
// them. The caller frees linear->terms.
void linear_sum_collect(const Expressions *expressions, ExprId sum, Type type, LinearSum *linear);

NodeId linear_sum_emit(const LinearSum *linear, Typed *typed, Type type);

#endif
