// Lowers a small model whose expressions come from the input, one a line. A line's first character
// says where the rest of it goes.
#include "io/input.h"
#include "model/lower.h"
#include "tests/fuzz/fuzz.h"

#include <string.h>

enum { MOST_ITEMS = 4 };

typedef struct {
    Model model;
    ModelField fields[3];
    Formula functions[MOST_ITEMS], over[2];
    NamedFormula indices[2];
    ModelBoundary own_walls;
    const ModelBoundary *definition_walls[MOST_ITEMS];
    ModelArray array;
    Formula size[AXES], equations[MOST_ITEMS], expect;
    NamedFormula parameter, definitions[MOST_ITEMS], series[MOST_ITEMS];
    ModelRecord record;
    ModelPoints points;
    Formula positions[2 * AXES];
    Formula record_lists[4][MOST_ITEMS];
    ModelStatement update[MOST_ITEMS], repeated[MOST_ITEMS], each_stage;
    NamedFormula scalars[MOST_ITEMS];
    ModelSolve solve;
} Parts;

static const Place PLACE = {"fuzz", 1};

static Formula number(double value) {
    return (Formula){.number = value, .place = PLACE};
}

static void set_walls(ModelBoundary *boundary, Wall wall) {
    wall.place = PLACE;
    for (int axis = 0; axis < AXES; axis++)
        boundary->walls[axis][0] = boundary->walls[axis][1] = wall;
}

static void start(Parts *parts) {
    *parts = (Parts){.fields = {{.name = "u", .place = PLACE}, {.name = "v", .place = PLACE}},
                     .array = {.name = "w", .value = {"1 + ix", 0, PLACE}, .place = PLACE},
                     .size = {number(5), number(5), number(3)},
                     .over = {{"i", 0, PLACE}, {"j", 0, PLACE}},
                     .indices = {{"i", number(2)}, {"j", number(3)}},
                     .parameter = {"k", number(2)}};
    parts->array.size = (Formulas){parts->size, 1, PLACE};
    parts->model = (Model){.path = PLACE.file,
                           .text = "",
                           .overrides = "",
                           .inputs = "",
                           .size = {parts->size, 2, PLACE},
                           .parameters = {&parts->parameter, 1},
                           .definitions.items = parts->definitions,
                           .definition_walls = parts->definition_walls,
                           .functions.items = parts->functions,
                           .indices = {parts->indices, 2},
                           .scalars.items = parts->scalars,
                           .arrays = &parts->array,
                           .array_count = 1,
                           .fields = parts->fields,
                           .field_count = 2,
                           .update = parts->update,
                           .time = {.steps = number(3), .dt = number(0.25)},
                           .output.file = "fuzz.h5",
                           .diagnostics = {.every = number(1), .values.items = parts->series}};
}

static void add_named(NamedFormula *items, int *count, const char *const *names, Formula value) {
    if (*count < MOST_ITEMS) {
        items[*count] = (NamedFormula){names[*count], value};
        ++*count;
    }
}

static void add_statement(Parts *parts, Formula text, bool is_repeated) {
    int count = parts->model.update_count;
    if (count == MOST_ITEMS)
        return;
    parts->repeated[count].text = text;
    parts->update[count] =
        is_repeated ? (ModelStatement){.repeat = number(2), .body = &parts->repeated[count], 1}
                    : parts->repeated[count];
    parts->model.update_count++;
}

// It is for u. If there is no room, it replaces the last statement.
static void add_solve(Parts *parts, Formula equation) {
    parts->solve.equation = equation;
    parts->solve.unknown = (Formula){"u", 0, PLACE};
    add_statement(parts, equation, false);
    parts->update[parts->model.update_count - 1] =
        (ModelStatement){.text = equation, .solve = &parts->solve};
}

// The family is f, over i or over i and j.
static void add_family(Parts *parts, int rank, Formula initial) {
    parts->fields[2] = (ModelField){
        .name = "f", .over = {parts->over, rank, PLACE}, .initial = initial, .place = PLACE};
    parts->model.field_count = 3;
}

// They go to the definition that comes next.
static void add_own_walls(Parts *parts, Wall wall) {
    set_walls(&parts->own_walls, wall);
    parts->definition_walls[parts->model.definitions.count % MOST_ITEMS] = &parts->own_walls;
}

// The set is `pts`. The text's first character names a key, and by default adds to `at`.
static void add_to_points(Parts *parts, Formula text) {
    ModelPoints *points = &parts->points;
    ModelData *data = &points->at.data;
    points->name = "pts";
    points->place = points->at.place = data->place = PLACE;
    parts->model.points = points;
    parts->model.point_set_count = 1;
    char key = *text.text;
    text.text += key != '\0';
    if (key == 'i') {
        points->image = text;
    } else if (key == 's') {
        points->interpolation = INTERPOLATION_SINC;
    } else if (key == 'v') {
        points->at.size = (Formulas){parts->size, 1, PLACE};
        points->at.value = text;
    } else if (data->shape.size[0] < (int64_t)COUNT_OF(parts->positions)) {
        parts->positions[data->shape.size[0]] = text;
        data->cells = parts->positions;
        data->shape = (Shape){1, {data->shape.size[0] + 1, 1, 1}};
    }
}

// The text's first character names a key of the one record.
static void add_to_record(Parts *parts, Formula text) {
    static const char keys[] = "vxsm";
    ModelRecord *record = &parts->record;
    Formulas *lists[] = {&record->fields, &record->region[0], &record->stride, &record->mean};
    record->name = "seen";
    record->place = PLACE;
    parts->model.records = record;
    parts->model.record_count = 1;
    char key = *text.text;
    text.text += key != '\0';
    const char *found = key ? strchr(keys, key) : NULL;
    if (!found) {
        *(key == 'f'   ? &record->from
          : key == 'p' ? &record->points
          : key == 'i' ? &record->interval
                       : &record->every) = text;
        return;
    }
    Formulas *list = lists[found - keys];
    Formula *items = parts->record_lists[found - keys];
    if (list->count < MOST_ITEMS) {
        items[list->count] = text;
        *list = (Formulas){items, list->count + 1, PLACE};
    }
}

static void add_line(Parts *parts, char role, Formula text) {
    static const char *const definitions[] = {"a", "b", "c", "d"};
    static const char *const series[] = {"p", "q", "r", "s"};
    static const char *const scalars[] = {"g", "h", "m", "n"};
    Model *model = &parts->model;
    switch (role) {
    case '1':
    case '3': model->size.count = role - '0'; break;
    case 'W': parts->array.size.count = 2; break;
    case 'f': model->single_precision = true; break;
    case 'n': model->node_centred = true; break;
    case 'P': set_walls(&model->boundary, (Wall){.kind = WALL_PERIODIC}); break;
    case 'V': set_walls(&model->boundary, (Wall){.kind = WALL_VALUE, .g = text}); break;
    case 'G':
        set_walls(&model->boundary, (Wall){.kind = WALL_GRADIENT, .g = text, .transfer = text});
        break;
    case 'B': add_own_walls(parts, (Wall){.kind = WALL_VALUE, .g = text}); break;
    case 'C': add_own_walls(parts, (Wall){.kind = WALL_GRADIENT, .g = text}); break;
    case 'm':
    case 'M': add_family(parts, role == 'm' ? 1 : 2, text); break;
    case 'I': parts->indices[0].value = text; break;
    case 'F':
        if (model->functions.count < MOST_ITEMS)
            parts->functions[model->functions.count++] = text;
        break;
    case 'R':
        model->time.integrator = (model->time.integrator + INTEGRATOR_COUNT - 1) % INTEGRATOR_COUNT;
        break;
    case 'S': add_named(parts->scalars, &model->scalars.count, scalars, text); break;
    case 'T': model->time.dt_every = text; break;
    case 'E': model->time.end = text; break;
    case 'Z': model->output.interval = text; break;
    case 'L': parts->update[0].until = text; break;
    case 'Y': parts->update[0].every = text; break;
    case 'H':
        parts->each_stage.text = text;
        model->time.each_stage = &parts->each_stage;
        model->time.each_stage_count = 1;
        break;
    case '=': add_solve(parts, text); break;
    case '0': parts->solve.mean = text; break;
    case 'k': parts->parameter.value = text; break;
    case 'w': parts->array.value = text; break;
    case 'i': parts->fields[1].initial = text; break;
    case 't': model->time.dt = text; break;
    case 'N': model->time.steps = text; break;
    case 'U': model->time.until = text; break;
    case 'd': add_named(parts->definitions, &model->definitions.count, definitions, text); break;
    case 's': add_named(parts->series, &model->diagnostics.values.count, series, text); break;
    case 'A': add_to_points(parts, text); break;
    case 'O': add_to_record(parts, text); break;
    case 'x':
        parts->expect = text;
        model->expect = (Formulas){&parts->expect, 1, PLACE};
        break;
    case 'e':
        if (model->equations.count < MOST_ITEMS) {
            parts->equations[model->equations.count] = text;
            model->equations = (Formulas){parts->equations, model->equations.count + 1, PLACE};
        }
        break;
    default: add_statement(parts, text, role == 'r');
    }
}

static void ignore_note(void *context, NoteLevel level, Place place, const char *message) {
    (void)context, (void)level, (void)place, (void)message;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    Parts parts;
    start(&parts);
    Arena *arena = &parts.model.arena;
    char *rest = arena_string(arena, (const char *)data, size);
    for (const char *line; (line = strsep(&rest, "\n"));)
        if (*line)
            add_line(&parts, *line,
                     (Formula){arena_string(arena, line + 1, strlen(line + 1)), 0, PLACE});
    Program program;
    Error error;
    Notes notes = {.deliver = ignore_note};
    fuzz_check_refusal(model_lower(&parts.model, &input_reader, &notes, &program, &error), &error);
    program_free(&program);
    arena_free(arena);
    return 0;
}
