#include "app/commands.h"
#include "app/report.h"
#include "app/selection.h"
#include "base/utf8.h"
#include "io/picture.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

// What is the same in every frame.
typedef struct {
    const Reader *reader;
    Cut cut;
    double aspect;
    Axis values;
} Film;

static Status read_frame(const Film *film, int64_t frame, Raster *raster, Error *error) {
    double aspect = film->cut.dimensions == 2 ? film->aspect : 1;
    return raster_of_cut(film->reader, &film->cut, frame, (int)(PICTURE_PIXELS / fmax(aspect, 1)),
                         (int)(PICTURE_PIXELS * fmin(aspect, 1)), raster, error);
}

static Status measure(const Film *film, int64_t first, int64_t last, Spread *spread, Error *error) {
    *spread = spread_of(NULL, 0);
    for (int64_t frame = first; frame <= last; frame++) {
        Raster raster;
        Status status = read_frame(film, frame, &raster, error);
        free(raster.pixels);
        TRY(status);
        spread_merge(spread, &raster.spread);
        if (raster.partial && frame == first)
            report_info("the field is very large, so the picture is of an even sample of it");
    }
    return STATUS_OK;
}

static Status draw_frame(const Film *film, int64_t frame, const char *path, Error *error) {
    const Cut *cut = &film->cut;
    const Grid *grid = &film->reader->grid;
    Status status = STATUS_OK;
    Text caption = {0};
    Raster raster;
    Figure figure = {.title = film->reader->title,
                     .across = {film->reader->axis_names[cut->axes[0]], cut_scale(cut, grid, 0)},
                     .up = film->values};
    TRY_OR_CLEAN(read_frame(film, frame, &raster, error));
    TRY_OR_CLEAN(selection_caption(film->reader, cut, frame, &caption, error));
    figure.caption = text_string(&caption);
    if (cut->dimensions == 1) {
        status = picture_curves(path, &figure, &(Curve){.values = &raster}, 1, error);
    } else {
        figure.up = (Axis){film->reader->axis_names[cut->axes[1]], cut_scale(cut, grid, 1)};
        status = picture_map(path, &figure, &raster, &film->values, film->aspect, error);
    }
done:
    free(raster.pixels);
    text_free(&caption);
    return status;
}

static const char *numbered(Text *name, const char *path, int64_t frame) {
    const char *extension = strrchr(path, '.');
    text_clear(name);
    text_printf(name, "%.*s_%04" PRId64 "%s", (int)(extension - path), path, frame, extension);
    return text_string(name);
}

static Status draw_every_frame(const Film *film, const char *path, Error *error) {
    Status status = STATUS_OK;
    Text name = {0}, first = {0}, shown = {0};
    int64_t count = film->reader->frame_count;
    for (int64_t frame = 0; frame < count; frame++) {
        text_clear(&shown);
        utf8_escape(&shown, numbered(&name, path, frame), "");
        report_status(text_string(&shown));
        TRY_OR_CLEAN(draw_frame(film, frame, text_string(&name), error));
    }
    report_info("wrote %s to %s", numbered(&first, path, 0), text_string(&name));
    if (access(numbered(&name, path, count), F_OK) == 0)
        report_warning("%s is left from a longer series, and ffmpeg would take it for a frame",
                       text_string(&name));
done:
    text_free(&name);
    text_free(&first);
    text_free(&shown);
    return status;
}

static Status fit_scale(const Options *options, const Spread *spread, bool for_curves, Scale *scale,
                        Error *error) {
    TRY(selection_scale(options, spread, scale, error));
    if (for_curves && spread->has_nonfinite)
        report_warning("values that are NaN or infinite are left out");
    if (for_curves && !options->has_range)
        *scale = scale_with_margin(scale);
    return STATUS_OK;
}

static Status plot_field(const Reader *reader, const Options *options, Error *error) {
    Film film = {.reader = reader};
    int64_t frame;
    Spread spread;
    TRY(selection_cut(reader, options, &film.cut, &frame, error));
    film.aspect = cut_aspect(&film.cut, reader);
    TRY(measure(&film, options->all_frames ? 0 : frame,
                options->all_frames ? reader->frame_count - 1 : frame, &spread, error));
    TRY(fit_scale(options, &spread, film.cut.dimensions == 1, &film.values.scale, error));

    const Field *field = &reader->fields[film.cut.field];
    Text label = {0};
    if (field->description)
        text_printf(&label, "%s, ", field->description);
    text_add(&label, field->name);
    if (field->units)
        text_printf(&label, " (%s)", field->units);
    film.values.label = text_string(&label);
    Status status = options->all_frames ? draw_every_frame(&film, options->output, error)
                                        : draw_frame(&film, frame, options->output, error);
    text_free(&label);
    return status;
}

static Status read_curve(const Reader *reader, const char *name, Raster *values, Curve *curve,
                         Error *error) {
    int series;
    TRY(selection_series(reader, name, &series, error));
    curve->name = reader->series[series].name;
    curve->values = values;
    return raster_of_series(reader, series, PICTURE_PIXELS, values, error);
}

static Status plot_series(const Reader *reader, const Options *options, Error *error) {
    if (reader->sample_count == 0)
        return error_set(error, STATUS_INPUT, "%s holds no sample yet", reader->path);
    Status status = STATUS_OK;
    Arena arena = {0};
    size_t length = strlen(options->series);
    char *names = arena_string(&arena, options->series, length), *rest;
    Curve *curves = arena_new(&arena, length, sizeof *curves);
    Raster times, *values = arena_new(&arena, length, sizeof *values);
    int count = 0;
    Spread spread = spread_of(NULL, 0);
    Figure figure = {.title = reader->title, .caption = "", .across.label = "t"};

    TRY_OR_CLEAN(raster_of_series(reader, READER_TIMES, PICTURE_PIXELS, &times, error));
    for (char *name; (name = strtok_r(count ? NULL : names, ", ", &rest));) {
        int i = count++;
        TRY_OR_CLEAN(read_curve(reader, name, &values[i], &curves[i], error));
        curves[i].positions = &times;
        spread_merge(&spread, &values[i].spread);
    }
    if (count == 0)
        TRY_OR_CLEAN(error_set(error, STATUS_INPUT, "--series needs a name"));
    figure.across.scale = scale_of_spread(&times.spread, false);
    figure.up.label = count == 1 ? curves[0].name : "";
    TRY_OR_CLEAN(fit_scale(options, &spread, true, &figure.up.scale, error));
    status = picture_curves(options->output, &figure, curves, count, error);
done:
    for (int i = 0; i < count; i++)
        free(values[i].pixels);
    free(times.pixels);
    arena_free(&arena);
    return status;
}

Status command_plot(const Options *options, Error *error) {
    TRY(picture_check(options->output, error));
    Reader reader;
    Status status = selection_open(options, &reader, error);
    if (status == STATUS_OK)
        status = (options->series ? plot_series : plot_field)(&reader, options, error);
    if (status == STATUS_OK && !options->all_frames)
        report_info("wrote %s", options->output);
    reader_close(&reader);
    return status;
}
