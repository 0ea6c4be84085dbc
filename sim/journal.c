#include "sim/journal.h"

#include "base/ranks.h"
#include "base/spelling.h"
#include "base/text.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

static const char *const axis_names[AXES] = {"x", "y", "z"};

typedef struct Track {
    Text identity;     // all that gives its items their meaning
    size_t item_bytes; // with all its values
    Box box;           // this rank's part of each entry
    int64_t count, room;
    int64_t *steps;
    double *times;
    char *cells;
} Track;

static double position(const Program *program, const Record *record, int axis, int64_t index) {
    return grid_coordinate(&program->grid, axis, lattice_cell(&record->lattice, axis, index));
}

static void identify(const Program *program, const Record *record, Text *text) {
    text_printf(text, "%s %d", record->name, (int)record->type);
    for (int i = 0; i < record->value_count; i++)
        text_printf(text, " %s", record->values[i].name);
    const PointSet *points = record_points(program, record);
    for (int64_t i = 0; points && i < points->count * program->grid.dimensions; i++)
        text_printf(text, " %a", points->positions[i]);
    for (int axis = 0; !points && axis < program->grid.dimensions; axis++)
        text_printf(text, " %d %d %" PRId64 " %a %a", record->keeps[axis],
                    record->lattice.averaged[axis], record->lattice.count[axis],
                    position(program, record, axis, 0), position(program, record, axis, 1));
}

static void free_track(Track *track) {
    text_free(&track->identity);
    free(track->steps);
    free(track->times);
    free(track->cells);
}

void journal_free(Journal *journal) {
    for (int i = 0; journal->tracks && i < journal->track_count; i++)
        free_track(&journal->tracks[i]);
    free(journal->tracks);
    arena_free(&journal->shown);
    *journal = (Journal){0};
}

void journal_follow(Journal *journal, const Program *program) {
    Track *tracks = memory_new((size_t)program->record_count, sizeof *tracks);
    for (int i = 0; i < program->record_count; i++) {
        const Record *record = &program->records[i];
        Track *track = &tracks[i];
        identify(program, record, &track->identity);
        track->item_bytes = (size_t)record->value_count * type_size(record->type);
        for (Track *old = journal->tracks; old && old < journal->tracks + journal->track_count;
             old++)
            if (!strcmp(text_string(&old->identity), text_string(&track->identity))) {
                free_track(track);
                *track = *old;
                *old = (Track){0};
            }
    }
    journal_free(journal);
    *journal = (Journal){.tracks = tracks, .track_count = program->record_count};
}

void journal_clear(Journal *journal) {
    for (int i = 0; i < journal->track_count; i++)
        journal->tracks[i].count = 0;
}

static Status make_room(Track *track, size_t entry_bytes, Error *error) {
    size_t room = track->room ? 2 * (size_t)track->room : 1;
    char *cells = realloc(track->cells, room * entry_bytes + 1);
    if (!cells)
        return error_set(error, STATUS_MACHINE, "cannot allocate %zu MiB for a record's entries",
                         (room * entry_bytes >> 20) + 1);
    track->cells = cells;
    track->steps = memory_resize(track->steps, room, sizeof *track->steps);
    track->times = memory_resize(track->times, room, sizeof *track->times);
    track->room = (int64_t)room;
    return STATUS_OK;
}

Status journal_add(void *journal, const RecordEntry *entry, Error *error) {
    Track *track = &((Journal *)journal)->tracks[entry->record];
    if (track->count > 0 && entry->at.step <= track->steps[track->count - 1])
        return STATUS_OK;
    size_t bytes = (size_t)box_cells(&entry->box) * track->item_bytes;
    if (track->count == track->room) {
        Status status = ranks_agree(make_room(track, bytes, error), error);
        if (status != STATUS_OK) {
            track->room = track->count; // on every rank alike
            return status;
        }
    }
    if (bytes > 0)
        memcpy(track->cells + (size_t)track->count * bytes, entry->cells, bytes);
    track->box = entry->box;
    track->steps[track->count] = entry->at.step;
    track->times[track->count++] = entry->at.time;
    return STATUS_OK;
}

static void show_lattice(const Program *program, const Record *record, const Box *box, Arena *arena,
                         cusim_record *shown) {
    for (int axis = program->grid.dimensions; axis-- > 0;) {
        if (record->lattice.averaged[axis])
            continue;
        int64_t count = record->keeps[axis] ? box_extent(box, axis) : 1;
        double *values = arena_new(arena, (size_t)count, sizeof *values);
        for (int64_t i = 0; i < count; i++)
            values[i] = position(program, record, axis, box->begin[axis] + i);
        shown->coordinates[shown->coordinate_count++] = (cusim_coordinate){
            axis_names[axis], record->keeps[axis] ? shown->dimensions : -1, values};
        if (!record->keeps[axis])
            continue;
        shown->axes[shown->dimensions] = axis_names[axis];
        shown->start[shown->dimensions] = box->begin[axis];
        shown->shape[shown->dimensions++] = count;
    }
}

static void show_points(const PointSet *points, int dimensions, const Box *box, Arena *arena,
                        cusim_record *shown) {
    shown->dimensions = 1;
    shown->axes[0] = "point";
    shown->shape[0] = box_extent(box, 0);
    for (int axis = 0; axis < dimensions; axis++) {
        double *values = arena_new(arena, (size_t)points->count, sizeof *values);
        for (int64_t i = 0; i < points->count; i++)
            values[i] = points->positions[i * dimensions + axis];
        shown->coordinates[shown->coordinate_count++] =
            (cusim_coordinate){axis_names[axis], 0, values};
    }
}

static Status find_record(const Program *program, const char *name, int *index, Error *error) {
    Spelling spelling = {.word = name};
    for (*index = 0; *index < program->record_count; ++*index) {
        if (!strcmp(program->records[*index].name, name))
            return STATUS_OK;
        spelling_consider(&spelling, program->records[*index].name);
    }
    if (spelling.nearest)
        return error_set(error, STATUS_INPUT, "there is no record '%.80s'; did you mean '%.80s'?",
                         name, spelling.nearest);
    return error_set(error, STATUS_INPUT, "there is no record '%.80s'", name);
}

Status journal_show(Journal *journal, const Program *program, const char *name,
                    cusim_record *record, Error *error) {
    int index;
    TRY(find_record(program, name ? name : "", &index, error));
    const Record *own = &program->records[index];
    const Track *track = &journal->tracks[index];
    arena_free(&journal->shown);
    cusim_label *labels = arena_new(&journal->shown, (size_t)own->value_count, sizeof *labels);
    for (int i = 0; i < own->value_count; i++)
        labels[i] =
            (cusim_label){own->values[i].name, own->values[i].units, own->values[i].description};
    *record = (cusim_record){.count = track->count,
                             .steps = track->steps,
                             .times = track->times,
                             .value_count = own->value_count,
                             .values = labels,
                             .is_float = own->type == TYPE_F32,
                             .cells = track->cells};
    Box box = track->count > 0 ? track->box : record_box(own);
    const PointSet *points = record_points(program, own);
    if (points)
        show_points(points, program->grid.dimensions, &box, &journal->shown, record);
    else
        show_lattice(program, own, &box, &journal->shown, record);
    return STATUS_OK;
}
