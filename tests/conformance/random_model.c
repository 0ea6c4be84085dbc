// Draws valid configs. Their values stay finite and rough, so that a wrong cell shows.
#include "tests/conformance/models.h"

#include "base/memory.h"
#include "model/arithmetic.h"

enum { WIDE_REACH = 6, MOST_DEFINITIONS = 6 };

typedef struct {
    Text *out;
    uint64_t seed, draws;
    int dimensions, field_count, reach;
    int layer_count;  // fields that live in a box: g0 and on
    int member_count; // of the family m, over the index k; maybe 0
    int definition_count, definition_reach[MOST_DEFINITIONS]; // q0 and on, as written so far
    bool periodic[3], node_centred, roomy;                    // roomy: no read passes the far side
    bool transcendental;
    bool has_own_walls; // some definition has
    int point_sets;     // p0 and on
    bool has_scalars;   // s0 and s1, with conditional loops and maybe a varying step
} Draw;

static int below(Draw *draw, int bound) {
    return (int)(cusim_philox(draw->seed, draw->draws++, 0).low % (uint64_t)bound);
}

static bool one_in(Draw *draw, int odds) {
    return below(draw, odds) == 0;
}

#define PICK(draw, items) ((items)[below(draw, (int)COUNT_OF(items))])

static char some_axis(Draw *draw) {
    return "xyz"[below(draw, draw->dimensions)];
}

// Writes a form, in which each $ with a letter stands for something that is drawn:
//   $f a field   $a an axis   $A the same axis again   $c a small number   $o offsets
//   $w a few cells   $b a condition that holds on a box   $p a function of one coordinate
//   $d the number of an axis
//   $e an expression   $n one that reaches a cell less   $0 one that reads in place
static void add_form(Draw *draw, const char *form, int reach, int depth);

static void add_offsets(Draw *draw, int reach) {
    for (int axis = 0; axis < draw->dimensions; axis++)
        text_printf(draw->out, "%c%d", axis ? ',' : '[',
                    one_in(draw, 3) ? 0 : below(draw, 2 * reach + 1) - reach);
    text_add(draw->out, "]");
}

// A definition, shifted or differentiated as far as `reach` allows. Returns false if none fits.
static bool add_definition_use(Draw *draw, int reach) {
    static const char *const around[][2] = {
        {"(", ")$o"}, {"dd$a(", ")"}, {"0.25*d2d$a2(", ")"}, {"dd$a($f * ", ")"}};
    int which = below(draw, draw->definition_count), left = reach - draw->definition_reach[which];
    if (left < 0)
        return false;
    const char *const *form = left > 0 ? PICK(draw, around) : around[0];
    add_form(draw, form[0], left, 0);
    text_printf(draw->out, "q%d", which);
    add_form(draw, form[1], left, 0);
    return true;
}

// No larger than the fields, roughly, and free of noise.
static void add_expression(Draw *draw, int reach, int depth) {
    static const char *const leaves[] = {
        "$f$o",
        "$f$o",
        "$f$o",
        "$f$o",
        "$f",
        "$f",
        "mod(i$a, 5) / 5",
        "$c * $a / n$A",
        "t / (9 + t)",
        "$p",
        "hypot(ix - 3, i$a) / (nx + n$A)",
        "series{mod(step, 5)} * series{mod(i$a, 7)}",
        "sheet{mod(step + i$a, 3), min(abs(ix), 4)}",
        "(isnan(series{i$a - 1}) ? $c : series{i$A - 1})",
    };
    static const char *const pointwise[] = {
        "(0.6*$e + 0.4*$e)",
        "(0.5*$e - 0.5*$e)",
        "$e * clamp($e, -1, 1)",
        "$e / (1 + abs($e))",
        "($e + $e) / 6",
        "$e / (1 + $c)",
        "(mod(ix * i$a, 7) < mod(ix + i$A, 5) ? $e : $c)",
        "min($e, $e)",
        "max($e, $c)",
        "($e > $c ? $e : $e)",
        "(mod(i$a + step, 3) == 0 ? $e : $c)",
        "sqrt(abs($e))",
        "mod($e, 0.7)",
        "(round(8*$e) - floor(4*$e)) / 4",
        "series{clamp(3 + 3*$e, 0, 6)}",
        "interp(sheet, 2*$f, 2 + 4*$e)",
        "(isnan(sheet{$f > 0, 9*$f}) ? $e : $c)",
        "blend($e, $e)",
        "sum{j}(series{j} * j * $e) / 2",
    };
    static const char *const neighbourly[] = {
        "0.1*laplacian($n)",    "dd$a($n)",    "0.25*d2d$a2($n)",
        "correlate($n, near)",  "($n)[1]",     "0.5*forward($n, $d)",
        "0.5*backward($n, $d)", "mid($n, $d)",
    };
    static const char *const far[] = {
        [2] = "0.1*laplacian($0, 4)", "0.5*dd$a($0, 6)", "0.05*laplacian($0, 8)"};
    static const char *const staggered[] = {
        [2] = "0.3*forward($0, $d, 4)", "0.3*backward($0, $d, 6)", "0.3*forward($0, $d, 8)"};
    static const char *const functions[] = {
        "sin($e)",
        "cos(1e9 * $e)",
        "0.1*tan(min(abs($e), 1))",
        "tanh($e)",
        "exp(-abs($e))",
        "log(1 + abs($e))",
        "log10(0.1 + abs($e))",
        "0.3*atan2($e, $e)",
        "0.6*atan($e)",
        "erf($e)",
        "abs($e)^$c",
        "0.5*hypot($e, $e)",
        "0.6*asin(clamp($e, -1, 1))",
        "0.3*acos(clamp($e, -1, 1))",
        "sinh($e) / cosh(2*$f)",
        "$f * sin($a - t)",
    };
    if (draw->definition_count > 0 && one_in(draw, 2) && add_definition_use(draw, reach))
        return;
    static const char *const scalars[] = {"s0", "s1", "$f * s0", "dt * $f / (1 + s1^2)"};
    const char *form;
    if (draw->has_scalars && one_in(draw, 6))
        form = PICK(draw, scalars);
    else if (depth == 0 || one_in(draw, 4))
        form = PICK(draw, leaves);
    else if (draw->transcendental && one_in(draw, 4))
        form = PICK(draw, functions);
    else if (reach >= WIDE_REACH && one_in(draw, 2))
        form = "convolve($0, wide)";
    else if (reach >= 2 && reach <= 4 && one_in(draw, 3))
        form = one_in(draw, 3) ? staggered[reach] : far[reach];
    else
        form = reach > 0 && one_in(draw, 2) ? PICK(draw, neighbourly) : PICK(draw, pointwise);
    text_add(draw->out, "(");
    add_form(draw, form, reach, depth > 0 ? depth - 1 : 0);
    text_add(draw->out, ")");
}

static void add_box(Draw *draw) {
    static const char *const slabs[] = {
        "i$a < $w",
        "i$a >= n$A - $w",
        "(i$a < $w || i$A > n$A - 1 - $w)",
        "max(0, max($w - i$a - 0.5, i$A + 0.5 - (n$A - 1 - $w))) / 5 > 0",
        "i$a > 0 && i$A < n$A - 1",
        "$a > $c * n$A",
        "i$a == $w",
    };
    for (int left = one_in(draw, 3) ? 2 : 1; left > 0; left--) {
        add_form(draw, PICK(draw, slabs), 0, 0);
        text_add(draw->out, left > 1 ? " && " : "");
    }
}

static void add_profile(Draw *draw) {
    static const char *const forms[] = {
        "(max(0, max($w - i$a, i$A - (n$A - 1 - $w))) / 6)^3",
        "1 / (1 + $c * i$a)",
        "sqrt(abs($a) / n$A)",
    };
    add_form(draw, draw->transcendental ? "exp(-$c * abs($w - i$a))" : PICK(draw, forms), 0, 0);
}

static void add_form(Draw *draw, const char *form, int reach, int depth) {
    char axis = 'x';
    for (; *form; form++) {
        if (*form != '$') {
            text_append(draw->out, form, 1);
            continue;
        }
        switch (*++form) {
        case 'f': text_printf(draw->out, "f%d", below(draw, draw->field_count)); break;
        case 'a': text_printf(draw->out, "%c", axis = some_axis(draw)); break;
        case 'd': text_printf(draw->out, "%d", below(draw, draw->dimensions)); break;
        case 'A': text_printf(draw->out, "%c", axis); break;
        case 'c': text_printf(draw->out, "0.%02d", 1 + below(draw, 60)); break;
        case 'w': text_printf(draw->out, "%d", 1 + below(draw, 5)); break;
        case 'b': add_box(draw); break;
        case 'p': add_profile(draw); break;
        case 'o': add_offsets(draw, reach); break;
        case 'e': add_expression(draw, reach, depth); break;
        case 'n': add_expression(draw, reach - 1, depth); break;
        default: add_expression(draw, 0, 0);
        }
    }
}

static void add_grid(Draw *draw, int scale) {
    static const int edges[3][3] = {{2048}, {64, 32}, {16, 8, 8}};
    bool tiny = one_in(draw, 8);
    draw->roomy = true;
    text_add(draw->out, "grid = { size = [");
    for (int axis = 0; axis < draw->dimensions; axis++) {
        int edge = edges[draw->dimensions - 1][axis];
        int excess = one_in(draw, 2) ? below(draw, 3) - 1 : below(draw, edge) - edge / 2;
        long size = scaled_size(edge * (1 + below(draw, 3)), excess, draw->dimensions, scale);
        if (tiny && one_in(draw, 2))
            size = 1 + below(draw, 5);
        draw->roomy &= size > WIDE_REACH;
        draw->periodic[axis] = one_in(draw, 4);
        text_printf(draw->out, "%s%ld", axis ? ", " : "", size);
    }
    draw->node_centred = draw->roomy && one_in(draw, 5);
    text_printf(draw->out, "]; centering = \"%s\"; };\n", draw->node_centred ? "node" : "cell");
}

static void add_wall(Draw *draw) {
    static const char *const anywhere[] = {
        "\"zero\"",   "\"nearest\"",        "\"reflect\"",
        "\"mirror\"", "{ constant = $c; }", "{ constant = \"$a / n$A - t / (5 + t)\"; }",
    };
    static const char *const near[] = {
        "\"no_flux\"",
        "{ gradient = \"0.1 * $c / (1 + t)\"; }",
        "{ gradient = \"0.1 * $a / n$A\"; transfer = $c; }",
        "{ gradient = 0.05; transfer = \"$c + $a / n$A / (2 + t)\"; }",
    };
    static const char *const valued[] = {"{ value = $c; }", "{ value = \"$a / n$A / (1 + t)\"; }"};
    if (!draw->roomy || one_in(draw, 2))
        add_form(draw, PICK(draw, anywhere), 0, 0);
    else
        add_form(draw, below(draw, 3) ? PICK(draw, near) : PICK(draw, valued), 0, 0);
}

static void add_boundary(Draw *draw) {
    bool plain = one_in(draw, 4);
    text_add(draw->out, "boundary = {");
    for (int side = 0; side < 2 * draw->dimensions; side++) {
        text_printf(draw->out, " %c_%s = ", "xyz"[side / 2], side % 2 ? "max" : "min");
        if (draw->periodic[side / 2] || plain)
            text_add(draw->out, draw->periodic[side / 2] ? "\"periodic\"" : "\"zero\"");
        else
            add_wall(draw);
        text_add(draw->out, ";");
    }
    text_add(draw->out, " };");
}

static void add_arrays(Draw *draw) {
    static const char *const near[] = {"3", "3, 3", "3, 2, 3"};
    static const char *const wide[] = {"13", "13, 12", "13, 4, 5"};
    const char *weights = "value = \"1 + mod(3*ix, 4)\"; normalize = true;";
    text_printf(draw->out, "arrays = { near = { size = [%s]; %s };\n", near[draw->dimensions - 1],
                weights);
    text_add(draw->out, "  series = [0.3, -0.2, 0.9, 0.5, -0.7, 0.1, 0.6];\n"
                        "  sheet = { size = [5, 3]; value = \"mod(7*ix + 3*iy, 5) / 5\"; };\n");
    text_printf(draw->out, "  wide = { size = [%s]; %s }; };\n", wide[draw->dimensions - 1],
                weights);
}

static void add_functions(Draw *draw) {
    text_printf(draw->out, "indices = { j = 3; k = %d; };\n",
                draw->member_count + !draw->member_count);
    text_add(draw->out, "functions = ( \"blend(a, b) = (a + a*b / (1 + abs(b))) / 2\",\n"
                        "  \"mid(e, a) = (e + shift(e, a, 1)) / 2\" );\n");
}

static void add_fields(Draw *draw) {
    text_add(draw->out, "fields = {\n");
    for (int field = 0; field < draw->field_count; field++) {
        text_printf(draw->out, "  f%d = { initial = \"%s\"; ", field,
                    field > 0 && one_in(draw, 4) ? "f0" : "uniform() - 0.3");
        add_boundary(draw);
        text_add(draw->out, " };\n");
    }
    for (int layer = 0; layer < draw->layer_count; layer++) {
        text_printf(draw->out, "  g%d = { ", layer);
        add_boundary(draw);
        text_add(draw->out, " };\n");
    }
    if (draw->member_count > 0) {
        text_add(draw->out, "  m = { over = \"k\"; initial = \"uniform() / (1 + k)\"; ");
        add_boundary(draw);
        text_add(draw->out, " };\n");
    }
    text_add(draw->out, "};\n");
}

// Each may use those before it, as a flow's velocities, stresses and fluxes do. `shown` is for
// frames.
static void add_definitions(Draw *draw, int count) {
    static const char *const in_place[] = {"$e / (1 + $f^2)", "$e * $f / (2 + abs($e))", "$p * $e"};
    static const char *const fluxes[] = {
        "dd$a($n) / (1 + abs($f))",
        "dd$a($n) + 0.5*dd$a($n)",
        "$f * (($n)[1] - $f)",
        "($f > 0 ? $n : ($n)[-1])",
    };
    text_add(draw->out, "definitions = {\n");
    for (int i = 0; i < count; i++) {
        int reach = draw->definition_reach[i] = i * draw->reach / count;
        text_printf(draw->out, "  q%d = { value = \"", i);
        add_form(draw, reach > 0 ? PICK(draw, fluxes) : PICK(draw, in_place), reach,
                 below(draw, 2));
        text_add(draw->out, "\"; ");
        if (draw->reach < WIDE_REACH && one_in(draw, 3)) { // a large filter cannot read past them
            add_boundary(draw);
            draw->has_own_walls = true;
        }
        text_add(draw->out, " };\n");
        draw->definition_count++;
    }
    add_form(draw, "  shown = \"$e\"; };\n", draw->reach, 1);
}

// Some lie on a cell or a wall, and some beside the point before.
static void add_position(Draw *draw, int axis, int *last) {
    static const int ends[] = {0, 1000};
    int share = one_in(draw, 5) ? PICK(draw, ends) : one_in(draw, 2) ? *last : below(draw, 1001);
    const char *length = draw->node_centred ? " - 1" : "";
    *last = share;
    if (draw->periodic[axis] && one_in(draw, 4))
        text_printf(draw->out, "\"%d.3\"", below(draw, 200) - 100);
    else if (one_in(draw, 4))
        text_printf(draw->out, "\"floor(%d * (n%c - 1) / 1000) + %g\"", share, "xyz"[axis],
                    draw -> node_centred ? 0 : 0.5);
    else
        text_printf(draw->out, "\"%d * (n%c%s) / 1000\"", share, "xyz"[axis], length);
}

static void add_points(Draw *draw) {
    static const int counts[] = {1, 1, 2, 5, 24};
    text_add(draw->out, "points = {\n");
    for (int set = 0; set < draw->point_sets; set++) {
        int last[3] = {500, 500, 500};
        text_printf(draw->out, "  p%d = { interpolation = \"%s\"; image = %d; at = (", set,
                    draw->roomy && one_in(draw, 2) ? "sinc" : "linear", below(draw, 3) - 1);
        for (int left = PICK(draw, counts); left > 0; left--) {
            for (int axis = 0; axis < draw->dimensions; axis++) {
                text_add(draw->out, axis ? ", " : "[");
                add_position(draw, axis, &last[axis]);
            }
            text_add(draw->out, left > 1 ? "], " : "]); };\n");
        }
    }
    text_add(draw->out, "};\n");
}

static void add_source(Draw *draw) {
    static const char *const amounts[] = {"$c", "$c / (1 + t)", "mod(ip + step, 3) / 9",
                                          "$c * (ip - 1) / (2 + t + ip)"};
    if (draw->point_sets == 0 || one_in(draw, 2))
        return;
    add_form(draw, one_in(draw, 3) ? " - 0.1*$f * " : " + 0.2*", 0, 0);
    text_printf(draw->out, "inject(p%d, ", below(draw, draw->point_sets));
    add_form(draw, PICK(draw, amounts), 0, 0);
    text_add(draw->out, ")");
}

// Keeps some of the old value, so that an early error lasts.
static void add_value(Draw *draw, int field) {
    static const char *const forms[] = {"0.4*$e", "0.2*$e + 0.2*$e", "0.3*$f$o + 0.1*$e"};
    text_printf(draw->out, "0.6*f%d + ", field);
    add_form(draw, PICK(draw, forms), draw->reach, below(draw, 3));
    add_source(draw);
    if (one_in(draw, 6))
        text_add(draw->out, draw->transcendental ? " + 0.01*normal()" : " + 0.1*uniform()");
}

static void add_where(Draw *draw) {
    static const char *const forms[] = {" where interior", " where $0 < $c", " where $b",
                                        " where $b", " where mod(i$a + step, 2) == 0"};
    if (one_in(draw, 4))
        add_form(draw, PICK(draw, forms), 0, 0);
}

static void add_assignment(Draw *draw) {
    int field = below(draw, draw->field_count);
    int other = (field + 1 + below(draw, 2)) % draw->field_count;
    int shape = other == field ? 0 : below(draw, 7);
    if (one_in(draw, 25)) {
        text_printf(draw->out, "\"f%d = f%d / (0.5 + max(abs(f%d))) - 0.1*mean(f%d)\"", field,
                    field, other, other);
    } else if (shape <= 2) {
        text_printf(draw->out, "\"f%d = ", field);
        add_value(draw, field);
        add_where(draw);
        text_add(draw->out, "\"");
    } else if (shape <= 4) {
        text_printf(draw->out, "\"f%d, f%d = ", field, other);
        add_value(draw, field);
        text_add(draw->out, ", ");
        if (shape == 3)
            add_value(draw, other);
        else
            text_printf(draw->out, "f%d", field);
        text_add(draw->out, "\"");
    } else if (shape == 5) {
        text_printf(draw->out, "\"f%d, f%d = f%d, f%d\"", field, other, other, field);
    } else {
        text_printf(draw->out, "\"f%d = f%d\"", field, other);
    }
}

// As in an absorbing layer, a field that starts at 0 is assigned on a box, and read everywhere.
static void add_layers(Draw *draw) {
    for (int layer = 0; layer < draw->layer_count; layer++) {
        text_printf(draw->out, "\n  \"g%d = 0.5*g%d", layer, layer);
        add_form(draw, " * $p + 0.4 * $p * ($f$o - $f)", draw->reach, 0);
        add_source(draw);
        add_form(draw, " where $b\",", draw->reach, 0);
    }
    for (int layer = 0; layer < draw->layer_count; layer++) {
        int field = below(draw, draw->field_count);
        text_printf(draw->out, "\n  \"f%d = ", field);
        add_value(draw, field);
        text_printf(draw->out, " + 0.2*g%d", layer);
        add_form(draw, one_in(draw, 4) ? "$o" : "", draw->reach, 0);
        add_where(draw);
        text_add(draw->out, "\",");
    }
}

// The members trade places, each under a condition of its own.
static void add_family(Draw *draw) {
    if (draw->member_count == 0)
        return;
    text_printf(draw->out, "\n  \"m{k}, f0 = 0.5*m{%d - k}", draw->member_count - 1);
    add_form(draw, "$o + 0.3*$e + 0.1*uniform(), 0.6*f0 + 0.1*sum{k}(m{k}$o)\",", draw->reach, 1);
    add_form(draw, "\n  \"m{k} = series{k} * m{k} where i$a > k\",", 0, 0);
}

// Some depend on the fields, and others are known ahead.
static void add_scalar_statement(Draw *draw) {
    static const char *const forms[] = {
        "\"s0 = mod(s0 + $c, 1)\"",
        "\"s0 = 0.5*s0 + $c / (1 + t) where mod(step, 3) > 0\"",
        "\"s0, s1 = s1, s0\"",
        "\"s1 = s1 < 0.4 ? sqrt(abs(s1)) : $c * s0\"",
        "\"s1 = 0.5*s1 + 0.5*mean($e)\"",
        "\"f0, s0 = 0.7*f0 + 0.3*s0*$f, 1 - 0.9*s0\"",
    };
    add_form(draw, PICK(draw, forms), draw->reach, 0);
}

static void add_conditions(Draw *draw) {
    static const char *const forms[] = {
        "every = 1; ",           "every = \"1 + $w\"; ",
        "every = \"3 + $w\"; ",  "until = \"max($f) < 0.3 + $c\"; ",
        "until = \"s0 > $c\"; ", "every = 2; until = \"mod(step, 3) == 1\"; "};
    if (draw->has_scalars)
        add_form(draw, PICK(draw, forms), 0, 0);
}

static void add_update(Draw *draw, int nesting) {
    text_add(draw->out, "update = (");
    int count = one_in(draw, 2) ? 1 : 2 + below(draw, 2);
    if (nesting == 0) {
        add_layers(draw);
        add_family(draw);
        count += draw->field_count > 4 ? below(draw, draw->field_count) : 0;
    }
    for (int left = count; left > 0; left--) {
        text_add(draw->out, "\n  ");
        if (draw->has_scalars && one_in(draw, 2)) {
            add_scalar_statement(draw);
            text_add(draw->out, ", ");
        }
        if (nesting < 2 && one_in(draw, draw->has_scalars ? 3 : 7)) {
            text_printf(draw->out, "{ repeat = %d; ", 1 + below(draw, nesting ? 3 : 7));
            add_conditions(draw);
            add_update(draw, nesting + 1);
            text_add(draw->out, " }");
        } else {
            add_assignment(draw);
        }
        text_add(draw->out, left > 1 ? "," : "");
    }
    text_add(draw->out, " );\n");
}

static void add_equations(Draw *draw) {
    text_add(draw->out, "equations = (");
    if (draw->has_scalars && one_in(draw, 2))
        add_form(draw,
                 one_in(draw, 2) ? "\"ds0/dt = $c / (1 + t) - s0\","
                                 : "\"ds1/dt = mean($f) - s1\",",
                 0, 0);
    for (int field = below(draw, draw->field_count); field >= 0; field--) {
        text_printf(draw->out, "\n  \"df%d/dt = ", field);
        add_value(draw, field);
        text_printf(draw->out, " - f%d", field);
        add_where(draw);
        text_add(draw->out, field > 0 ? "\"," : "\"");
    }
    text_add(draw->out, " );\n");
}

static void add_time(Draw *draw, int steps, bool has_equations) {
    static const char *const integrators[] = {"euler", "euler", "rk2", "rk3", "rk4"};
    static const char *const dts[] = {
        "dt = 0.375; ",
        "dt = 0.375; ",
        "dt = \"0.5 / (1 + max(abs($f)))\"; ",
        "dt = \"0.5 / (1 + abs(s0) + mean($f^2))\"; dt_every = \"1 + $w\"; ",
        "dt = \"0.2 + 0.1*mod(step, 3) + $c / (3 + t)\"; ",
        "dt = \"0.4 / (1 + s0^2)\"; dt_every = 4; end = \"2.5 + $w\"; ",
    };
    text_printf(draw->out, "time = { steps = %d; ", steps);
    add_form(draw, draw->has_scalars ? PICK(draw, dts) : dts[0], 0, 0);
    if (has_equations)
        text_printf(draw->out, "integrator = \"%s\"; ", PICK(draw, integrators));
    if (has_equations && draw->has_scalars && one_in(draw, 2)) {
        text_add(draw->out, "\n  each_stage = (");
        add_scalar_statement(draw);
        text_add(draw->out, ", ");
        add_assignment(draw);
        text_add(draw->out, "); ");
    }
    text_add(draw->out, "};\n");
}

// The harness takes it at each sample. A region that fits any grid starts or ends at a wall.
static void add_record(Draw *draw) {
    static const char *const ranges[] = {"[0, -1]", "[0, -1]", "-1", "\"floor(n$A / 2)\"",
                                         "[\"floor(n$A / 3)\", -1]"};
    static const int strides[] = {1, 1, 1, 2, 3, 13};
    text_add(draw->out, "records = { r = { every = 1000; ");
    text_add(draw->out,
             one_in(draw, 2) ? "fields = [\"shown\", \"f0\"]; region = { " : "region = { ");
    for (int axis = 0; axis < draw->dimensions; axis++) {
        text_printf(draw->out, "i%c = ", "xyz"[axis]);
        for (const char *at = PICK(draw, ranges); *at; at += 1 + (*at == '$'))
            text_append(draw->out, *at == '$' ? &"xyz"[axis] : at, 1);
        text_add(draw->out, "; ");
    }
    text_printf(draw->out, "}; stride = %d; mean = [", PICK(draw, strides));
    for (int axis = 0; axis < draw->dimensions; axis++)
        if (one_in(draw, 3))
            text_printf(draw->out, "\"%c\", ", "xyz"[axis]);
    text_add(draw->out, "]; }; };\n");
}

static void add_outputs(Draw *draw, int steps) {
    static const char *const values[] = {
        "sum($e)",
        "integral($e)",
        "diag_max($e)",
        "min($e)",
        "mean(($f - mean($f))^2)",
        "max($f - previous(f0_mean))",
        "f0_max - previous(f0_min)",
    };
    text_printf(draw->out, "diagnostics = { every = %d; allow_nonfinite = true; values = { s = \"",
                one_in(draw, 8) ? 1 : 1 + steps / 2 + below(draw, steps));
    add_form(draw, PICK(draw, values), draw->reach, 1);
    text_add(draw->out, "\"; }; };\n");
    if (!one_in(draw, 4))
        return;
    text_add(draw->out, "output = { fields = [\"shown\"");
    for (int field = 0; field < draw->field_count; field++)
        text_printf(draw->out, ", \"f%d\"", field);
    text_add(draw->out, "]; };\n");
}

static void add_receivers(Draw *draw) {
    static const char *const schedules[] = {"1", "1", "1", "2", "3; from = 2", "7"};
    text_add(draw->out, "records = {\n");
    for (int left = 1 + below(draw, 2); left > 0; left--) {
        text_printf(draw->out, "  r%d = { points = \"p%d\"; ", left, below(draw, draw->point_sets));
        text_printf(draw->out, "every = %s; fields = [", PICK(draw, schedules));
        add_form(draw, one_in(draw, 2) && !draw->has_own_walls ? "\"$f\", \"shown\"" : "\"$f\"", 0,
                 0);
        text_add(draw->out, draw->layer_count > 0 ? ", \"g0\"]; };\n" : "]; };\n");
    }
    text_add(draw->out, "};\n");
}

void random_model_write(int seed, int scale, Text *config) {
    static const int dimensions[] = {1, 2, 2, 2, 3, 3},
                     field_counts[] = {1, 1, 1, 2, 2, 2, 3, 4, 6, 9, 16};
    static const int reaches[] = {0, 1, 1, 1, 1, 1, 1, 2, 2, 3, 4, WIDE_REACH};
    Draw *draw = &(Draw){.out = config, .seed = (uint64_t)seed};
    draw->dimensions = PICK(draw, dimensions);
    draw->field_count = PICK(draw, field_counts);
    draw->reach = PICK(draw, reaches);
    draw->transcendental = one_in(draw, 3);
    draw->layer_count = one_in(draw, 4) ? 1 + below(draw, 4) : 0;
    int definition_count = one_in(draw, 3) ? 1 + below(draw, MOST_DEFINITIONS) : 0;
    if (definition_count > 0 && draw->reach < 2)
        draw->reach += 2; // room for a derivative of a derivative
    draw->member_count = one_in(draw, 6) ? 1 + below(draw, 3) : 0;
    draw->has_scalars = seed % 3 == 1 || seed % 6 == 5;
    add_grid(draw, scale);
    text_printf(config, "seed = %d; precision = \"float%d\";\n", seed, one_in(draw, 2) ? 32 : 64);
    add_arrays(draw);
    add_functions(draw);
    draw->point_sets = seed % 3 == 2 ? 1 + below(draw, 3) : 0;
    if (draw->point_sets > 0)
        add_points(draw);
    add_fields(draw);
    if (draw->has_scalars)
        text_add(config, "scalars = { s0 = 0.25; s1 = \"s0 + mean(f0)\"; };\n");
    add_definitions(draw, definition_count);
    bool has_equations = one_in(draw, 3);
    if (has_equations)
        add_equations(draw);
    if (!has_equations || draw->layer_count + draw->member_count > 0 || one_in(draw, 3))
        add_update(draw, 0);
    int steps = 3 + below(draw, draw->field_count + definition_count > 4 ? 6 : 24);
    add_time(draw, steps, has_equations);
    add_outputs(draw, steps);
    if (draw->point_sets > 0)
        add_receivers(draw);
    else if (seed % 4 == 1)
        add_record(draw);
}
