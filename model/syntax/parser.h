#ifndef CUSIM_MODEL_SYNTAX_PARSER_H
#define CUSIM_MODEL_SYNTAX_PARSER_H

#include "model/syntax/source.h"

typedef enum {
    FORM_EXPRESSION,
    FORM_ASSIGNMENT, // u, v = e1, e2 where c
    FORM_EQUATION,   // e1 = e2 where c, which is read as e1 - e2
    FORM_RATE,       // du/dt = e where c
    FORM_FUNCTION,   // f(a, b) = e
} Form;

// The source points into the formula's text, into `setting` and into the arena.
MUST_CHECK Status parser_read(const Formula *formula, const char *setting, Form form, Arena *arena,
                              Source *source, Error *error);

#endif
