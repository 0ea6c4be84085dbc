// cairo and its twenty libraries are opened on demand, so that a compute node needs none of them.
#include "io/picture.h"
#include "io/picture/drawing.h"

#ifdef CUSIM_HAVE_CAIRO

#include "base/file.h"

#include <cairo-pdf.h>
#include <cairo-svg.h>
#include <cairo.h>
#include <dlfcn.h>
#include <math.h>
#include <string.h>
#include <strings.h>

// clang-format off
#define CAIRO_FUNCTIONS(X)                                                                         \
    X(clip) X(create) X(destroy) X(fill) X(get_source) X(image_surface_create)                     \
    X(image_surface_create_for_data) X(line_to) X(move_to) X(paint) X(pattern_set_extend)          \
    X(pattern_set_filter) X(pdf_surface_create_for_stream) X(rectangle) X(rel_move_to) X(restore)  \
    X(rotate) X(save) X(scale) X(select_font_face) X(set_dash) X(set_font_size) X(set_line_cap)    \
    X(set_line_join) X(set_line_width) X(set_source_rgb) X(set_source_surface) X(show_text)        \
    X(status) X(status_to_string) X(stroke) X(surface_destroy) X(surface_finish)                   \
    X(surface_status) X(surface_write_to_png_stream) X(svg_surface_create_for_stream)              \
    X(text_extents) X(translate) X(font_options_create) X(font_options_destroy)                    \
    X(font_options_set_antialias) X(font_options_set_hint_metrics) X(set_font_options)
// clang-format on

typedef struct {
#define DECLARE(name) __typeof__(cairo_##name) *(name);
    CAIRO_FUNCTIONS(DECLARE)
#undef DECLARE
} Cairo;

typedef enum { FORMAT_PNG, FORMAT_PDF, FORMAT_SVG, FORMAT_COUNT } Format;

static const double RAISED_SIZE = 0.72, RAISED_BY = 0.42, DIGIT_HEIGHT = 0.73;

// The library stays open: fontconfig cannot be unloaded safely.
static Status open_cairo(Cairo *cairo, Error *error) {
    void *library = dlopen("libcairo.so.2", RTLD_NOW | RTLD_LOCAL);
    bool found = library;
#define FIND(name) found = found && (cairo->name = dlsym(library, "cairo_" #name));
    CAIRO_FUNCTIONS(FIND)
#undef FIND
    if (!found)
        return error_set(error, STATUS_MACHINE, "pictures need cairo (Debian: libcairo2): %s",
                         dlerror());
    return STATUS_OK;
}

static Status find_format(const char *path, Format *format, Error *error) {
    static const char *const extensions[FORMAT_COUNT] = {".png", ".pdf", ".svg"};
    const char *dot = strrchr(path, '.');
    for (*format = FORMAT_PNG; dot && *format < FORMAT_COUNT; ++*format)
        if (strcasecmp(dot, extensions[*format]) == 0)
            return STATUS_OK;
    return error_set(error, STATUS_INPUT, "the picture's name must end in .png, .pdf or .svg: %s",
                     path);
}

Status picture_check(const char *path, Error *error) {
    Format format;
    Cairo cairo;
    TRY(find_format(path, &format, error));
    return open_cairo(&cairo, error);
}

static void set_colour(const Cairo *cairo, cairo_t *pen, Colour colour) {
    cairo->set_source_rgb(pen, colour_channel(colour, 0) / 255.0, colour_channel(colour, 1) / 255.0,
                          colour_channel(colour, 2) / 255.0);
}

static void draw_image(const Cairo *cairo, cairo_t *pen, const ImageMark *image) {
    const Area *area = &image->area;
    cairo_surface_t *source = cairo->image_surface_create_for_data(
        (unsigned char *)image->pixels, CAIRO_FORMAT_RGB24, image->width, image->height,
        image->width * (int)sizeof(Colour));
    cairo->save(pen);
    cairo->translate(pen, area->left, area->top);
    cairo->scale(pen, (area->right - area->left) / image->width,
                 (area->bottom - area->top) / image->height);
    cairo->set_source_surface(pen, source, 0, 0);
    cairo->pattern_set_filter(cairo->get_source(pen), CAIRO_FILTER_NEAREST);
    cairo->pattern_set_extend(cairo->get_source(pen), CAIRO_EXTEND_PAD);
    cairo->rectangle(pen, 0, 0, image->width, image->height);
    cairo->fill(pen);
    cairo->restore(pen);
    cairo->surface_destroy(source);
}

static void draw_line(const Cairo *cairo, cairo_t *pen, const LineMark *line) {
    cairo->save(pen);
    const Area *clip = line->clip;
    if (clip) {
        cairo->rectangle(pen, clip->left, clip->top, clip->right - clip->left,
                         clip->bottom - clip->top);
        cairo->clip(pen);
    }
    for (int i = 0; i < line->count; i++) {
        Point point = line->points[i];
        if (isnan(point.y))
            continue;
        if (i == 0 || isnan(line->points[i - 1].y))
            cairo->move_to(pen, point.x, point.y);
        cairo->line_to(pen, point.x, point.y); // a lone point becomes a dot
    }
    set_colour(cairo, pen, line->colour);
    cairo->set_line_width(pen, line->width);
    if (line->dashed)
        cairo->set_dash(pen, (const double[]){3 * line->width}, 1, 0);
    cairo->stroke(pen);
    cairo->restore(pen);
}

static double text_length(const Cairo *cairo, cairo_t *pen, const char *text, double size) {
    cairo_text_extents_t extents;
    cairo->set_font_size(pen, size);
    cairo->text_extents(pen, text, &extents);
    return extents.x_advance;
}

static void draw_text(const Cairo *cairo, cairo_t *pen, const TextMark *mark) {
    const char *raised = mark->raised ? mark->raised : "";
    double length = text_length(cairo, pen, mark->text, mark->size) +
                    text_length(cairo, pen, raised, RAISED_SIZE * mark->size);
    double shrink = mark->room > 0 && length > mark->room ? mark->room / length : 1;
    cairo->save(pen);
    cairo->translate(pen, mark->at.x, mark->at.y);
    cairo->rotate(pen, mark->upward ? -M_PI / 2 : 0);
    cairo->scale(pen, shrink, shrink);
    cairo->move_to(pen, -mark->anchor * length, DIGIT_HEIGHT * mark->size / 2);
    cairo->set_font_size(pen, mark->size);
    cairo->show_text(pen, mark->text);
    cairo->rel_move_to(pen, 0, -RAISED_BY * mark->size);
    cairo->set_font_size(pen, RAISED_SIZE * mark->size);
    cairo->show_text(pen, raised);
    cairo->restore(pen);
}

// Whatever the desktop prefers, a figure gets no coloured fringes and evenly spaced letters.
static void choose_font(const Cairo *cairo, cairo_t *pen) {
    cairo_font_options_t *options = cairo->font_options_create();
    cairo->font_options_set_antialias(options, CAIRO_ANTIALIAS_GRAY);
    cairo->font_options_set_hint_metrics(options, CAIRO_HINT_METRICS_OFF);
    cairo->set_font_options(pen, options);
    cairo->font_options_destroy(options);
    cairo->select_font_face(pen, "sans-serif", CAIRO_FONT_SLANT_NORMAL, CAIRO_FONT_WEIGHT_NORMAL);
}

// cairo keeps the first failure of any call in the pen.
static cairo_status_t draw(const Cairo *cairo, cairo_surface_t *surface, double zoom,
                           const Drawing *drawing) {
    cairo_t *pen = cairo->create(surface);
    cairo->scale(pen, zoom, zoom);
    cairo->set_line_cap(pen, CAIRO_LINE_CAP_ROUND);
    cairo->set_line_join(pen, CAIRO_LINE_JOIN_ROUND);
    choose_font(cairo, pen);
    set_colour(cairo, pen, 0xFFFFFF);
    cairo->paint(pen);
    set_colour(cairo, pen, 0);
    for (int i = 0; i < drawing->image_count; i++)
        draw_image(cairo, pen, &drawing->images[i]);
    for (int i = 0; i < drawing->line_count; i++)
        draw_line(cairo, pen, &drawing->lines[i]);
    for (int i = 0; i < drawing->text_count; i++)
        draw_text(cairo, pen, &drawing->texts[i]);
    cairo_status_t result = cairo->status(pen);
    cairo->destroy(pen);
    return result;
}

static cairo_status_t keep_bytes(void *contents, const unsigned char *bytes, unsigned length) {
    text_append(contents, (const char *)bytes, length);
    return CAIRO_STATUS_SUCCESS;
}

static cairo_status_t encode(const Cairo *cairo, Format format, const Drawing *drawing,
                             Text *contents) {
    double width = ceil(drawing->width), height = ceil(drawing->height);
    cairo_surface_t *surface;
    if (format == FORMAT_PNG) // of even size, as video encoders need
        surface = cairo->image_surface_create(CAIRO_FORMAT_RGB24, PIXELS_PER_POINT * (int)width,
                                              PIXELS_PER_POINT * (int)height);
    else if (format == FORMAT_PDF)
        surface = cairo->pdf_surface_create_for_stream(keep_bytes, contents, width, height);
    else
        surface = cairo->svg_surface_create_for_stream(keep_bytes, contents, width, height);
    cairo_status_t result =
        draw(cairo, surface, format == FORMAT_PNG ? PIXELS_PER_POINT : 1, drawing);
    if (result == CAIRO_STATUS_SUCCESS && format == FORMAT_PNG)
        result = cairo->surface_write_to_png_stream(surface, keep_bytes, contents);
    cairo->surface_finish(surface);
    if (result == CAIRO_STATUS_SUCCESS)
        result = cairo->surface_status(surface);
    cairo->surface_destroy(surface);
    return result;
}

Status drawing_render(const Drawing *drawing, const char *path, Error *error) {
    Format format;
    Cairo cairo;
    TRY(find_format(path, &format, error));
    TRY(open_cairo(&cairo, error));
    TRY(file_make_parents(path, error));
    Text contents = {0};
    cairo_status_t result = encode(&cairo, format, drawing, &contents);
    Status status = result == CAIRO_STATUS_SUCCESS
                        ? file_replace(path, contents.bytes, contents.length, error)
                        : error_set(error, STATUS_MACHINE, "cannot draw %s: %s", path,
                                    cairo.status_to_string(result));
    text_free(&contents);
    return status;
}

#else

Status picture_check(const char *path, Error *error) {
    return error_set(error, STATUS_MACHINE,
                     "cannot draw %s: this cusim was built without cairo (Debian: libcairo2-dev)",
                     path);
}

Status drawing_render(const Drawing *drawing, const char *path, Error *error) {
    (void)drawing;
    return picture_check(path, error);
}

#endif
