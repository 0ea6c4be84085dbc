#include "tests/conformance/models.h"

#include "base/memory.h"
#include "base/numbers.h"

typedef struct {
    int edge[3], excess[3]; // as in scaled_size; an edge of 0 with no excess ends the axes
    const char *text;
} Case;

// Where a closed form is known, `expect` checks the reference back end too.
static const Case cases[] = {
    {{256, 64},
     {1, 3},
     "precision = \"float32\";\n"
     "arrays = { w = ([0.05, 0.11, 0.07], [0.13, 0.25, 0.12], [0.08, 0.10, 0.09]); };\n"
     "fields = { u = { initial = \"uniform()\"; }; }; update = \"u = correlate(u, w)\";\n"
     "time = { steps = 41; }; diagnostics = { every = 29; };\n"},
    {{128, 32},
     {-1, 1},
     "boundary = \"periodic\"; definitions = { at_start = \"mod(ix, 7) + 10*mod(iy, 5)\"; };\n"
     "fields = { u = { initial = \"at_start\"; }; v = { initial = \"u\"; }; w = { initial = 1; }; "
     "};\n"
     "update = ( \"u = u[-1, 2]\", \"v, w = w, v\" ); time = { steps = 23; };\n"
     "diagnostics = { values = { wrong = \"sum(u != at_start[-23, 46] || w != at_start)\"; }; };\n"
     "expect = [\"wrong == 0\", \"v_max == 1\"];\n"},
    {{64, 64},
     {3, -1},
     "boundary = { x_min = { value = \"plane\"; }; x_max = { gradient = 2; };\n"
     "  y_min = { gradient = 3; }; y_max = { gradient = \"-3 + 5*plane\"; transfer = 5; }; };\n"
     "definitions = { plane = \"1 + 2*x - 3*y + t\"; }; fields = { u = { initial = \"plane\"; }; "
     "};\n"
     "equations = \"du/dt = 1 + laplacian(u, 4)\";\n"
     "time = { dt = 0.0625; steps = 7; integrator = \"rk4\"; };\n"
     "diagnostics = { values = { off = \"max(abs(u - plane))\"; }; }; expect = \"off < 1e-9\";\n"},
    {{32, 16, 16},
     {1, -1, 3},
     "precision = \"float32\"; boundary = { x_min = \"nearest\"; x_max = \"mirror\";\n"
     "  y_min = \"reflect\"; y_max = { constant = \"t / 9 + ix / nx\"; }; z = \"periodic\"; };\n"
     "fields = { u = { initial = \"uniform()\"; }; old = { initial = \"u\"; };\n"
     "  c = { initial = \"0.05 + 0.05*uniform()\"; boundary = { x = \"zero\"; y = \"zero\"; }; }; "
     "};\n"
     "update = \"u, old = 2*u - old + c*laplacian(u) + 0.01*u[1, 1, -1], u\";\n"
     "time = { steps = 13; }; diagnostics = { every = 11; };\n"},
    {{4096},
     {5},
     "boundary = { x_min = \"mirror\"; x_max = { value = \"1 / (1 + t)\"; }; };\n"
     "fields = { u = { initial = \"uniform()\"; }; };\n"
     "equations = \"du/dt = 0.1*laplacian(u, 8) + 0.01*(uniform() - u)\";\n"
     "time = { dt = 1; steps = 19; integrator = \"rk2\"; };\n"},
    {{64, 32},
     {0, 0},
     "precision = \"float32\"; definitions = { flux = \"ddx(p) * ddy(p)\"; };\n"
     "boundary = \"nearest\"; fields = { p = { initial = \"uniform()\"; }; n = { }; };\n"
     "update = ( { repeat = 7; update = (\n"
     "    \"p = (p[1] + p[-1] + p[0, 1] + p[0, -1] + uniform()) / 5 where interior\",\n"
     "    \"n = n + 1\" ); }, \"p = p / max(abs(p))\" );\n"
     "time = { steps = 3; }; output = { fields = [\"p\", \"flux\"]; };\n"
     "diagnostics = { every = 1; values = { total = \"integral(p)\"; probe = \"at(p, 3, ny - "
     "1)\";\n"
     "  spread = \"mean((p - mean(p))^2)\"; drift = \"sum(p - previous(total))\"; }; };\n"
     "expect = [\"n_min == 21\", \"p_max == 1\"];\n"},
    {{0, 0},
     {5, 3},
     "arrays = { w = { size = [13, 11]; value = \"1 + mod(ix + 3*iy, 7)\"; normalize = true; }; "
     "};\n"
     "boundary = { x = \"reflect\"; y = \"mirror\"; }; time = { steps = 3; };\n"
     "fields = { u = { initial = ([1, 2, 3, 4, 5], [6, 7, 8, 9, 10], [0, 2, 4, 6, 8]); };\n"
     "  one = { initial = 1; }; }; update = \"u, one = convolve(u*one, w), correlate(one, w)\";\n"
     "expect = \"abs(one_mean - 1) < 1e-12\";\n"},
    {{32, 32},
     {1, 1},
     "precision = \"float32\"; boundary = \"periodic\";\n"
     "fields = { u = { initial = \"0.5 + 0.1*normal()\"; }; v = { initial = \"sin(x/5)^2 / 4\"; }; "
     "};\n"
     "equations = ( \"du/dt = 0.2*laplacian(u) - u*v^2 + 0.04*(1 - u)\",\n"
     "  \"dv/dt = 0.1*laplacian(v) + tanh(u)*v^2 - 0.1*v*exp(-u)\" );\n"
     "time = { dt = 1; steps = 11; };\n"},
    {{16, 16},
     {-1, 1},
     "precision = \"float32\"; diagnostics = { allow_nonfinite = true; };\n"
     "definitions = { odd = \"ix == 3 ? 1/(iy - 2) : ix == 5 ? sqrt(1 - iy) : -0*ix\"; };\n"
     "fields = { a = { initial = \"odd\"; }; b = { initial = \"1e-38*uniform()\"; }; c = { }; };\n"
     "update = ( \"c = min(a[1], -b) + sign(a)*b\", \"b = b / 2\" ); time = { steps = 5; };\n"
     "expect = \"b_max > 0 && b_max < 1e-39\";\n"},
    {{0, 0},
     {131, 67},
     "arrays = { sum_left = { size = [131, 131]; value = \"ix >= iy\"; };\n"
     "  mix = { size = [67, 67]; value = \"1 / (1 + ix + 2*iy)\"; }; };\n"
     "fields = { u = { initial = 1; }; v = { initial = \"uniform()\"; }; }; time = { steps = 1; "
     "};\n"
     "update = ( \"u = matmul(u, sum_left)\", \"v = matmul(mix, v)\" );\n"
     "expect = [\"u_min == 1\", \"u_max == 131\"];\n"},
};

static void add_grid(const Case *item, int scale, Text *config) {
    int dimensions = 0;
    while (dimensions < 3 && (item->edge[dimensions] || item->excess[dimensions]))
        dimensions++;
    text_add(config, "grid = { size = [");
    for (int axis = 0; axis < dimensions; axis++)
        text_printf(config, "%s%ld", axis ? ", " : "",
                    scaled_size(item->edge[axis], item->excess[axis], dimensions, scale));
    text_add(config, "]; };\n");
}

// "periodic" is last: it must hold for every field, so it shares a model with no other kind.
static const char *const kinds[] = {
    "\"zero\"",
    "{ constant = \"x / nx - t / 50\"; }",
    "\"nearest\"",
    "\"reflect\"",
    "\"mirror\"",
    "{ value = \"1 / (2 + t)\"; }",
    "{ gradient = \"0.01 * x / nx\"; }",
    "{ gradient = 0.1; transfer = \"0.2 + t / 100\"; }",
    "\"periodic\"",
};

enum { KINDS = COUNT_OF(kinds), PERIODIC = KINDS - 1, VARIANTS = 3 };

// Each kind from `first` to before `end` gets a field. The variants are float32, float64, and
// float32 with a reach of 2; between them, each axis ends before, at and after a tile's edge.
static void write_boundary_case(int dimensions, int variant, int first, int end, int scale,
                                Text *config) {
    static const int edges[][3] = {{4096}, {128, 64}, {32, 16, 16}};
    static const char *const corners[] = {"[1]", "[1, -1]", "[1, -1, 1]"};
    Case item = {0};
    for (int axis = 0; axis < dimensions; axis++) {
        item.edge[axis] = edges[dimensions - 1][axis];
        item.excess[axis] = (variant + first + axis) % 3 - 1;
    }
    add_grid(&item, scale, config);
    text_printf(config, "precision = \"float%d\";\nfields = {\n", variant == 1 ? 64 : 32);
    for (int kind = first; kind < end; kind++)
        text_printf(config, "  u%d = { initial = \"uniform()\"; boundary = %s; };\n", kind,
                    kinds[kind]);
    text_add(config, "};\nupdate = \"");
    for (int kind = first; kind < end; kind++)
        text_printf(config, "u%d%s", kind, kind + 1 < end ? ", " : " =\"");
    for (int kind = first; kind < end; kind++)
        text_printf(config, "\n  \"0.9*u%d + 0.1*u%d%s + 0.05*laplacian(u%d, %d)%s", kind, kind,
                    corners[dimensions - 1], kind, variant == 2 ? 4 : 2,
                    kind + 1 < end ? ",\"" : "\";\n");
    text_add(config, "time = { steps = 37; }; diagnostics = { every = 23; };\n");
}

int case_write(int number, int pack, int scale, Text *config) {
    if (number < (int)COUNT_OF(cases)) {
        add_grid(&cases[number], scale, config);
        text_add(config, cases[number].text);
        return 1;
    }
    number -= (int)COUNT_OF(cases);
    int first = number % KINDS, dimensions = 1 + number / KINDS / VARIANTS;
    if (dimensions > 3)
        return 0;
    int end = first == PERIODIC ? KINDS : (int)least(first + pack, PERIODIC);
    write_boundary_case(dimensions, number / KINDS % VARIANTS, first, end, scale, config);
    return end - first;
}
