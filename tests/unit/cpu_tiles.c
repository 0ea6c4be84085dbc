// The planner cuts only large grids, and in few ways. Here small ones are cut in every way, and
// several iterations in one pass, in every form of the stages, must give the bits of one iteration
// at a time on a single tile, with nothing kept.
#include "io/config.h"
#include "kernels/cpu/pass.h"
#include "kernels/cpu/tile.h"
#include "model/lower.h"
#include "plan/keep.h"
#include "plan/rewrite.h"
#include "tests/support/scratch.h"

#include <stdlib.h>

enum { MOST_FIELDS = 64, MOST_STAGES = 16, FORMS = 3, DEPTH = 5, THREADS = 3 };

typedef struct {
    Program source, program;
    Cpu *cpu;
    Code code;
    Form forms[FORMS][MOST_STAGES];
    bool live[MOST_FIELDS];
    void *start[MOST_FIELDS], *got[MOST_FIELDS], *expected[MOST_FIELDS];
    void *steps[DEPTH][MOST_FIELDS];
} Rig;

static void expect_success(Status status, const Error *error) {
    if (status != STATUS_OK)
        fail_msg("%s", error->message);
}

static void lower(const char *config, Program *program) {
    Model model = {0};
    Error error;
    expect_success(config_parse("a.cfg", config, strlen(config), NULL, 0, NULL, &model, &error),
                   &error);
    expect_success(model_lower(&model, NULL, NULL, program, &error), &error);
    arena_free(&model.arena);
}

static void fill(const Rig *rig, void *buffer) {
    const Host *host = &rig->cpu->host;
    static uint64_t drawn;
    for (int64_t i = 0; i < host->layout.plane * rig->program.grid.size[2]; i++) {
        double value = cusim_uniform(1, (int64_t)drawn++, 0, 0);
        if (rig->program.precision == TYPE_F32)
            ((float *)buffer)[i] = (float)value;
        else
            ((double *)buffer)[i] = value;
    }
}

static void open_rig(Rig *rig, const char *config) {
    const Program *program = &rig->program;
    lower(config, &rig->source);
    rewrite_start(&rig->source, &rig->program);
    keep_values(&rig->program);
    assert_true(program->field_count <= MOST_FIELDS && program->step.count <= MOST_STAGES);
    Setup setup = {.program = program, .threads = THREADS, .owned = grid_box(&program->grid)};
    Device *device;
    DeviceFacts facts;
    Layout layout;
    Error error;
    if (cpu_backend.open(&setup, &device, &facts, &error) != STATUS_OK)
        exit(77);
    rig->cpu = device;
    for (int i = 0; i < FORMS * program->step.count; i++)
        rig->forms[i % FORMS][i / FORMS] =
            code_form(&rig->code, program, &program->step.stages[i / FORMS], i % FORMS);
    expect_success(compiler_find(&rig->code.compiler, &error), &error);
    for (int i = 0; i < DEPTH + 2; i++) {
        void **buffers = i < DEPTH ? rig->steps[i] : i == DEPTH ? rig->start : rig->got;
        expect_success(host_allocate(device, PLAIN_FIELD, &setup.owned, program->field_count,
                                     buffers, &layout, &error),
                       &error);
    }
    for (int field = 0; field < program->state_count; field++) {
        rig->live[field] = true;
        fill(rig, rig->start[field]);
    }
    for (int i = 0; i < DEPTH * program->clock_count; i++)
        rig->cpu->host.clock[i] = 1.0 / (i + 2);
}

static void compile(Rig *rig, const Form *forms, Variant variant) {
    Requests requests = {0};
    pass_request(&(Pass){.forms = forms, .form_count = rig->program.step.count, .variant = variant},
                 &requests);
    Error error;
    expect_success(code_compile(&rig->code, rig->cpu, &requests, &error), &error);
    free(requests.items);
}

// Sets `after` to where each field then is. Returns false if the grid cannot be cut so.
static bool advance(Rig *rig, Launch launch, int form, const int64_t count[AXES], int batch,
                    void **after) {
    const Program *program = &rig->program;
    Sweep sweep = {program->step.stages, program->step.count, SWEEP_STEPS, rig->live, DEPTH};
    Pipeline *pipeline = pipeline_new(&rig->cpu->host.setup, rig->forms[form], sweep.stage_count,
                                      launch.depth, rig->live);
    Box cells = grid_box(&program->grid);
    Tiling tiling = tiling_start(program, pipeline, &cells);
    TileShape shape = {divide_up(box_extent(&tiling.box, 0), count[0]),
                       divide_up(box_extent(&tiling.box, 1), count[1]), .batch = batch};
    tiling_cut(&tiling, program, pipeline, shape, count[2]);
    tiling.threaded = tiling.prefetches = true;
    tiling.cycles += 1e9;
    Variant variant = {program->grid.dimensions == 3 ? tiling.pitch : 0, .bypasses = true};
    Error error;
    if (isfinite(tiling.cycles)) {
        compile(rig, rig->forms[form], variant);
        expect_success(
            tile_launch(rig->cpu, pipeline, &tiling, variant, SWEEP_STEPS, &launch, &error),
            &error);
    }
    pipeline_free(pipeline);
    int sources[MOST_FIELDS];
    sweep_sources(program, &sweep, launch.depth, sources);
    for (int field = 0; field < program->state_count; field++)
        after[field] = sources[field] >= 0 ? launch.in[sources[field]] : launch.out[field];
    return isfinite(tiling.cycles);
}

static bool are_equal(const Rig *rig, const void *a, const void *b) {
    const Host *host = &rig->cpu->host;
    const int64_t *size = rig->program.grid.size;
    for (int64_t row = 0; row < size[1] * size[2]; row++)
        if (memcmp(host_cell(host, a, 0, row % size[1], row / size[1]),
                   host_cell(host, b, 0, row % size[1], row / size[1]),
                   (size_t)size[0] * host->cell_bytes) != 0)
            return false;
    return true;
}

static void every_cut_gives_the_same_bits(void **state) {
    Rig rig = {0};
    open_rig(&rig, *state);
    memcpy(rig.expected, rig.start, sizeof rig.start);
    for (int step = 0; step < DEPTH; step++) {
        void *before[MOST_FIELDS];
        memcpy(before, rig.expected, sizeof before);
        Launch one = {before, rig.steps[step], .depth = 1, .step = step, .clock_row = step};
        assert_true(advance(&rig, one, 0, (int64_t[]){1, 1, 1}, 1, rig.expected));
    }
    static const int64_t cuts[] = {1, 2, 1000};
    static const int batches[] = {1, 3, 8};
    int tried = 0;
    for (int way = 0; way < 81 * FORMS; way++) {
        const int64_t count[AXES] = {cuts[way % 3], cuts[way / 3 % 3], cuts[way / 9 % 3]};
        void *after[MOST_FIELDS];
        for (int field = 0; field < rig.program.state_count; field++)
            fill(&rig, rig.got[field]);
        if (!advance(&rig, (Launch){rig.start, rig.got, .depth = DEPTH}, way / 81, count,
                     batches[way / 27 % 3], after))
            continue;
        tried++;
        for (int field = 0; field < rig.program.state_count; field++)
            if (!are_equal(&rig, rig.expected[field], after[field]))
                fail_msg("%s differs when cut in way %d", rig.program.fields[field].name, way);
    }
    assert_true(tried >= 27 * FORMS);
    code_free(&rig.code);
    cpu_backend.close(rig.cpu);
    program_free(&rig.program);
    program_free(&rig.source);
}

#define MODEL(title, config)                                                                       \
    {                                                                                              \
        .name = (title), .test_func = every_cut_gives_the_same_bits,                               \
        .initial_state = config "time = { dt = 0.1; steps = 5; integrator = \"rk2\"; };"           \
    }

int main(void) {
    const struct CMUnitTest tests[] = {
        MODEL("a line with moving walls",
              "grid = { size = [77]; }; fields = { u = { }; };"
              "boundary = { x_min = { value = \"sin(t)\"; }; x_max = \"mirror\"; };"
              "equations = \"du/dt = laplacian(u, 4) - u[1]*u\";"),
        MODEL("a torus with positions and noise",
              "grid = { size = [53, 11]; }; precision = \"float32\"; boundary = \"periodic\";"
              "fields = { u = { }; v = { }; k = { }; };"
              "update = (\"u = k*u[-2, 1] - v[1, -1] / 2 where ix != iy\","
              "          \"v = u[0, -2] / 4 + uniform() + mod(ix + iy, 3)\");"),
        MODEL("names that swap between walls of different kinds",
              "grid = { size = [37, 13]; };"
              "fields = { u = { boundary = { x = \"reflect\"; y = { gradient = \"x*t\"; }; }; };"
              "           old = { boundary = \"nearest\"; }; older = { boundary = \"mirror\"; }; };"
              "update = \"u, old, older = u[1, 1] - old[-3, 2] / 2 + older[0, -3], u, old\";"),
        MODEL("reads past the far side",
              "grid = { size = [19, 3]; }; boundary = { x = \"periodic\"; y = \"reflect\"; };"
              "fields = { u = { }; }; update = \"u = u[3, -7] - u[-1, 4]\";"),
        MODEL(
            "a large filter",
            "grid = { size = [70, 9]; }; boundary = { x = \"mirror\"; y = { constant = 2; }; };"
            "arrays = { w = { size = [31, 13]; value = \"1 + ix + iy*iy\"; normalize = true; }; };"
            "fields = { u = { }; }; update = \"u = correlate(u, w) where interior\";"),
        MODEL("a box with every corner",
              "grid = { size = [35, 7, 6]; }; precision = \"float32\";"
              "boundary = { x = { value = \"y + z\"; }; y = \"mirror\"; z_min = \"nearest\";"
              "             z_max = { gradient = \"x - y*t\"; transfer = 2; }; };"
              "fields = { u = { }; }; update = \"u = u[-1, -2, -1] - u[1, 1, 2] + u[1, -1, 0] / "
              "2\";"),
        MODEL("values kept beyond walls of every kind",
              "grid = { size = [9, 7, 9]; }; precision = \"float32\";"
              "boundary = { x = \"periodic\"; y = { value = \"z*t\"; }; z_min = \"mirror\";"
              "             z_max = \"reflect\"; };"
              "definitions = { f = \"(u[0, 0, 1] - u[0, -1] + iz) / (2 + u*u)\";"
              "                g = \"sqrt(1 + (f[1, 0, -2] - f[0, 1])^2)\"; };"
              "fields = { u = { }; v = { }; };"
              "update = \"u, v = g[0, 0, -1] - g[-1, 1, 1] + v[0, 0, 1] / 2, g\";"),
        MODEL("values kept on a strip",
              "grid = { size = [41, 10]; }; boundary = { x = \"nearest\"; y = \"zero\"; };"
              "definitions = { f = \"(u[1] - u[0, -1] + ix) / (2 + u*u)\"; };"
              "fields = { u = { }; }; update = \"u = f[-2] - f[1, -3] + f[0, 2]\";"),
        MODEL("a periodic box", "grid = { size = [20, 5, 4]; }; boundary = \"periodic\"; fields = "
                                "{ u = { }; c = { }; };"
                                "equations = \"du/dt = c * laplacian(u) + (iy == iz)\";"),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
