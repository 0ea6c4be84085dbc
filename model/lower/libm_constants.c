#include "model/lower/libm_constants.h"

#include <math.h>
#include <string.h>

double libm_constants_fold(LibmConstants *libm, Op op, double a, double b, double own) {
    static double (*const unary[OP_COUNT])(double) = {
        [OP_EXP] = exp,   [OP_LOG] = log,   [OP_LOG10] = log10, [OP_SIN] = sin,   [OP_COS] = cos,
        [OP_TAN] = tan,   [OP_ASIN] = asin, [OP_ACOS] = acos,   [OP_ATAN] = atan, [OP_SINH] = sinh,
        [OP_COSH] = cosh, [OP_TANH] = tanh, [OP_ERF] = erf};
    static double (*const binary[OP_COUNT])(double, double) = {
        [OP_ATAN2] = atan2, [OP_POW] = pow, [OP_HYPOT] = hypot};
    double value = unary[op] ? unary[op](a) : binary[op] ? binary[op](a, b) : own;
    libm->differs |= value != own && !isnan(own);
    return libm->wanted ? value : own;
}

void libm_constants_record(Program *program, const Program *by_libm) {
    if (by_libm->setting_count != program->setting_count)
        return;
    Setting *settings = arena_copy(&program->arena, program->settings,
                                   (size_t)program->setting_count, sizeof *settings);
    for (int i = 0; i < program->setting_count; i++) {
        const char *value = by_libm->settings[i].value;
        settings[i].libm_value = arena_copy(&program->arena, value, strlen(value) + 1, 1);
    }
    program->settings = settings;
}
