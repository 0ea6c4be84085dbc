// Binds one assignment or rate.
#ifndef CUSIM_MODEL_LOWER_STATEMENT_H
#define CUSIM_MODEL_LOWER_STATEMENT_H

#include "model/lower/lowering.h"

// The statement's condition is part of the value.
typedef struct {
    int scalar;
    Root value;
} ScalarTarget;

// All but `scalars` are of its fields, of which there may be none.
typedef struct Solve Solve;

typedef struct {
    const Source *source;
    int *fields;
    ExprId *values;             // as the program computes them
    ExprId *written, *symbolic; // before stored fields are extended, and so with dt as a variable
    int count;
    ExprId condition; // NO_NODE for every cell
    ExprId written_condition;
    ExprId *conditions; // by target, as written
    bool is_matmul;     // then there are no values
    Stage matmul;
    Solve *solve; // or NULL; see model/solve/equation.h
    ScalarTarget *scalars;
    int scalar_count;
} Statement;

// Also marks its fields as assigned, and records its setting.
MUST_CHECK Status statement_bind(Lowering *lowering, const Formula *formula, const char *setting,
                                 Form form, Statement *statement);

// One target as a statement of its own. The rates of a family must be taken apart so.
Statement statement_member(const Statement *statement, int target);

// `value` where the statement's condition holds, and `otherwise` elsewhere.
Root statement_choose(Lowering *lowering, const Statement *statement, ExprId value,
                      ExprId otherwise);

// What one target's value reads: nothing where the condition fails.
Root statement_root(Lowering *lowering, const Statement *statement, int target);

#endif
