// The elementary functions against the C library's, in a wider type.
// `unit_elementary N` takes N samples of each; from 2^32 on, that is every float32 argument.
#include "model/elementary.h"

#include "base/memory.h"

#include <float.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdlib.h>

#include <cmocka.h>

static uint64_t samples = 20000;

typedef struct {
    const char *name;
    double ulps;
    float (*single)(float, float);
    double (*own)(double, double), (*library)(double, double);
    long double (*wide)(long double, long double);
} Function;

// clang-format off
#define EACH_FUNCTION(DO)                                                                          \
    DO(exp, 2, a) DO(log, 2, a) DO(log10, 2, a) DO(sin, 2, a) DO(cos, 2, a) DO(tan, 2, a)          \
    DO(asin, 2, a) DO(acos, 2, a) DO(atan, 2, a) DO(sinh, 2, a) DO(cosh, 2, a) DO(tanh, 2, a)      \
    DO(erf, 4, a) DO(atan2, 2, a, b) DO(pow, 2, a, b) DO(hypot, 2, a, b)
// clang-format on

#define WRAP(type, name, ...)                                                                      \
    static type call_##name(type a, type b) {                                                      \
        (void)b;                                                                                   \
        return name(__VA_ARGS__);                                                                  \
    }
#define WRAP_ALL(name, ulps, ...)                                                                  \
    WRAP(float, cusim_##name##f, __VA_ARGS__)                                                      \
    WRAP(double, cusim_##name, __VA_ARGS__)                                                        \
    WRAP(double, name, __VA_ARGS__) WRAP(long double, name##l, __VA_ARGS__)
#define LIST(name, ulps, ...)                                                                      \
    {#name, ulps, call_cusim_##name##f, call_cusim_##name, call_##name, call_##name##l},

EACH_FUNCTION(WRAP_ALL)
static const Function functions[] = {EACH_FUNCTION(LIST)};

// In units in the last place. A NaN, an infinity and the sign of a zero must be just right.
static double error_of(double got, long double want, bool single) {
    double nearest = single ? (float)want : (double)want;
    if (isnan(got) || isnan(nearest))
        return isnan(got) && isnan(nearest) ? 0 : INFINITY;
    if (!signbit(got) != !signbit(nearest) || isinf(got) || isinf(nearest) || want == 0)
        return cusim_bits(got) == cusim_bits(nearest) ? 0 : INFINITY;
    double binade = cusim_real(cusim_bits((double)want) & 0x7FF0000000000000U);
    return (double)(fabsl(got - want) / fmax(binade, single ? FLT_MIN : DBL_MIN) /
                    (single ? FLT_EPSILON : DBL_EPSILON));
}

static double check(const Function *function, double a, double b, bool single) {
    if (single)
        a = (float)a, b = (float)b;
    double got = single ? function->single((float)a, (float)b) : function->own(a, b);
    long double want = single ? function->library(a, b) : function->wide(a, b);
    double error = error_of(got, want, single);
    if (error > function->ulps)
        fail_msg("%s(%a, %a) is %a in float%d, and should be %La", function->name, a, b, got,
                 single ? 32 : 64, want);
    return error;
}

// Any bits at all, or else from a range in which some function does its work.
static double draw(uint64_t sample, int operand, bool single) {
    RandomBits bits = cusim_philox(1, sample, (uint64_t)operand);
    double centred = 2 * cusim_fraction(bits.low) - 1;
    switch (bits.high % 6) {
    case 0: return single ? cusim_realf((uint32_t)bits.low) : cusim_real(bits.low);
    case 1: return centred;
    case 2: return 4 * centred;
    case 3: return (single ? 106 : 750) * centred;
    case 4: return ldexp(centred, (int)(bits.high >> 32) % 40);
    default: return rint(ldexp(centred, (int)(bits.high >> 59))) * M_PI_2;
    }
}

static double worst_error(const Function *function, bool single) {
    bool binary = function->own == call_cusim_atan2 || function->own == call_cusim_pow ||
                  function->own == call_cusim_hypot;
    bool every = single && !binary && samples >> 32;
    uint64_t count = every ? (uint64_t)1 << 32 : samples >> 32 ? 50000000 : samples;
    double worst = 0;
    for (uint64_t i = 0; i < count; i++) {
        double a = every ? cusim_realf((uint32_t)i) : draw(i, 0, single);
        double b = binary ? draw(i, 1, single) : 0;
        if (function->own == call_cusim_pow && i % 2) // a result anywhere in the range
            a = fabs(a), b = (single ? 106 : 750) * (2 * cusim_uniform(2, i, 0, 0) - 1) / log(a);
        worst = fmax(worst, check(function, a, b, single));
    }
    return worst;
}

static void samples_are_accurate(void **state) {
    (void)state;
    if (LDBL_MANT_DIG < DBL_MANT_DIG + 8)
        skip();
    for (const Function *function = functions; function < functions + COUNT_OF(functions);
         function++)
        print_message("%-5s %.2f ulp in float32, %.2f in float64\n", function->name,
                      worst_error(function, true), worst_error(function, false));
}

static void special_arguments_are_as_in_c(void **state) {
    (void)state;
    // The last two are the float and the double that are nearest to a multiple of pi / 2.
    static const double sizes[] = {0,
                                   DBL_TRUE_MIN,
                                   DBL_MIN,
                                   FLT_TRUE_MIN,
                                   FLT_MIN,
                                   0.5,
                                   1,
                                   1.5,
                                   2,
                                   3,
                                   88.72,
                                   89.41,
                                   103.9,
                                   709.78,
                                   710.47,
                                   745.1,
                                   0x1p16,
                                   0x1p24 - 1,
                                   0x1p30,
                                   0x1p53 - 1,
                                   FLT_MAX,
                                   DBL_MAX,
                                   INFINITY,
                                   NAN,
                                   0x1.f37c8ap95,
                                   0x1.6ac5b262ca1ffp849};
    for (size_t f = 0; f < COUNT_OF(functions); f++)
        for (size_t i = 0; i < 2 * COUNT_OF(sizes); i++)
            for (size_t j = 0; j < 2 * COUNT_OF(sizes); j++) {
                double a = i % 2 ? -sizes[i / 2] : sizes[i / 2];
                double b = j % 2 ? -sizes[j / 2] : sizes[j / 2];
                (void)check(&functions[f], a, b, true);
                (void)check(&functions[f], a, b, false);
            }
}

static void exact_results_are_exact(void **state) {
    (void)state;
    for (int base = 1; base < 3000; base++) {
        uint64_t whole = 1;
        for (int n = 0; n < 60 && whole < (uint64_t)1 << 52; n++, whole *= base) {
            double power = (double)whole;
            assert_true(cusim_pow(base, n) == power);
            assert_true(power > 0x1p24 || cusim_powf(base, n) == power);
            assert_true(base != 10 || cusim_log10(power) == n);
            assert_true(base != 10 || power > 0x1p24 || cusim_log10f(power) == n);
        }
        assert_true(cusim_pow(base * base, 1.5) == (double)base * base * base);
    }
    for (int n = -1074; n < 1024; n++)
        assert_true(cusim_pow(2, n) == ldexp(1, n));
    assert_true(cusim_exp(0) == 1 && cusim_expf(0) == 1 && cusim_exp(1) == M_E);
    assert_true(cusim_cos(0) == 1 && cusim_cos(M_PI) == -1 && cusim_sin(M_PI_2) == 1);
    assert_true(cusim_acos(-1) == M_PI && cusim_asin(1) == M_PI_2 && cusim_atan(1) == M_PI_4);
    assert_true(cusim_atan2(0, -1) == M_PI && cusim_atan2f(1, -1) == (float)(3 * M_PI_4));
    assert_true(cusim_erf(INFINITY) == 1 && cusim_erff(INFINITY) == 1);
    assert_true(cusim_tanh(INFINITY) == 1 && cusim_tanhf(INFINITY) == 1 && cusim_cosh(0) == 1);
}

static void normal_is_box_and_mullers_transform(void **state) {
    (void)state;
    for (int cell = 0; cell < 20000; cell++) {
        RandomBits bits = cusim_draw(7, cell, 3, 0);
        double wide = sqrt(-2 * log(1 - cusim_fraction(bits.low))) *
                      cos(2 * M_PI * cusim_fraction(bits.high));
        double single = sqrt(-2 * log(1.0 - cusim_fractionf(bits.low))) *
                        cos(2 * M_PI * cusim_fractionf(bits.high));
        assert_true(fabs(cusim_normal(7, cell, 3, 0) - wide) < 1e-14);
        assert_true(fabs(cusim_normalf(7, cell, 3, 0) - single) < 4e-7 * fabs(single) + 1e-14);
    }
}

// Every host and compiler must arrive at this sum. A change to it belongs in CHANGELOG.md.
static void the_bits_are_the_same_on_this_host(void **state) {
    (void)state;
    uint64_t sum = 0;
    for (size_t f = 0; f < COUNT_OF(functions); f++)
        for (uint64_t i = 0; i < 2000; i++) {
            double results[] = {functions[f].single(draw(i, 0, true), draw(i, 1, true)),
                                functions[f].own(draw(i, 0, false), draw(i, 1, false))};
            for (size_t k = 0; k < COUNT_OF(results); k++)
                sum = 31 * sum + (isnan(results[k]) ? 0 : cusim_bits(results[k]));
        }
    assert_int_equal(sum, 0x5D57885B2AC132A7U);
}

int main(int argc, char **argv) {
    if (argc > 1)
        samples = strtoull(argv[1], NULL, 10);
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(samples_are_accurate),
        cmocka_unit_test(special_arguments_are_as_in_c),
        cmocka_unit_test(exact_results_are_exact),
        cmocka_unit_test(normal_is_box_and_mullers_transform),
        cmocka_unit_test(the_bits_are_the_same_on_this_host),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
