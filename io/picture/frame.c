#include "io/picture/frame.h"

#include "base/text.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { TICK_LENGTH = 5, GAP = 5, TITLE_SIZE = 16, LINE_HEIGHT = 24, LONGEST_NOTE = 220 };
enum { POINTS_PER_TICK = 56, NARROWEST_DRAWING = 360 };
static const double LETTER_WIDTH = 0.64 * TEXT_SIZE; // of the widest common fonts

static void add_line(Drawing *drawing, const Point *points, int count) {
    *APPEND(drawing->lines, drawing->line_count) =
        (LineMark){.points = arena_copy(&drawing->arena, points, (size_t)count, sizeof *points),
                   .count = count,
                   .width = 1};
}

static void add_text(Drawing *drawing, TextMark mark) {
    *APPEND(drawing->texts, drawing->text_count) = mark;
}

void frame_outline(Drawing *drawing, const Area *area) {
    const Point corners[] = {{area->left, area->top},
                             {area->right, area->top},
                             {area->right, area->bottom},
                             {area->left, area->bottom},
                             {area->left, area->top}};
    add_line(drawing, corners, COUNT_OF(corners));
}

// With a true minus sign.
static const char *typeset(Drawing *drawing, Text *number) {
    Text text = {0};
    text_printf(&text, "%s%s", number->bytes[0] == '-' ? "−" : "",
                number->bytes + (number->bytes[0] == '-'));
    const char *copy = arena_string(&drawing->arena, text.bytes, text.length);
    text_free(&text);
    text_free(number);
    return copy;
}

static void add_tick(Drawing *drawing, const Tick *tick, Point from, Point to, Point label,
                     double anchor) {
    add_line(drawing, (Point[]){from, to}, 2);
    TextMark mark = {.at = label, .anchor = anchor, .size = TEXT_SIZE};
    Text number = {0};
    text_printf(&number, "%s%s%s", tick->digits, tick->has_exponent && *tick->digits ? "×" : "",
                tick->has_exponent ? "10" : "");
    mark.text = typeset(drawing, &number);
    if (tick->has_exponent) {
        text_printf(&number, "%d", tick->exponent);
        mark.raised = typeset(drawing, &number);
    }
    add_text(drawing, mark);
}

static double widest_label(const Ticks *ticks) {
    double letters = 0;
    for (int i = 0; i < ticks->count; i++) {
        const Tick *tick = &ticks->items[i];
        double length = (double)strlen(tick->digits);
        if (tick->has_exponent) {
            int raised =
                (tick->exponent < 0) + 1 + (abs(tick->exponent) > 9) + (abs(tick->exponent) > 99);
            length += (length > 0 ? 3.3 : 2) + 0.8 * raised;
        }
        letters = fmax(letters, length);
    }
    return letters * LETTER_WIDTH;
}

static Ticks ticks_along(const Scale *scale, double length, double spacing) {
    return scale_ticks(scale, (int)fmin(fmax(length / spacing, 2), 8));
}

// From the frame to the far side of an upright axis's label.
static double upright_room(const Ticks *ticks) {
    return ceil(TICK_LENGTH + 3 * GAP + widest_label(ticks) + TEXT_SIZE);
}

// `side` is -1 for the left of the area, and 1 for its right.
static void add_upright_axis(Drawing *drawing, const Area *area, const Axis *axis,
                             const Ticks *ticks, double side) {
    double x = side < 0 ? area->left : area->right, height = area->bottom - area->top;
    for (int i = 0; i < ticks->count; i++) {
        double y = area->bottom - height * scale_fraction(&axis->scale, ticks->items[i].value);
        add_tick(drawing, &ticks->items[i], (Point){x, y}, (Point){x + side * TICK_LENGTH, y},
                 (Point){x + side * (TICK_LENGTH + GAP), y}, side < 0);
    }
    add_text(drawing, (TextMark){.text = axis->label,
                                 .at = {x + side * (upright_room(ticks) - TEXT_SIZE / 2.0),
                                        area->top + height / 2},
                                 .anchor = 0.5,
                                 .size = TEXT_SIZE,
                                 .room = height + 2 * LINE_HEIGHT,
                                 .upward = true});
}

static void add_bottom_axis(Drawing *drawing, const Area *area, const Axis *axis) {
    double width = area->right - area->left, y = area->bottom;
    double label_y = y + TICK_LENGTH + GAP + TEXT_SIZE / 2.0;
    Ticks ticks = ticks_along(&axis->scale, width, POINTS_PER_TICK);
    ticks = ticks_along(&axis->scale, width, fmax(POINTS_PER_TICK, widest_label(&ticks) + 3 * GAP));
    for (int i = 0; i < ticks.count; i++) {
        double x = area->left + width * scale_fraction(&axis->scale, ticks.items[i].value);
        add_tick(drawing, &ticks.items[i], (Point){x, y}, (Point){x, y + TICK_LENGTH},
                 (Point){x, label_y}, 0.5);
    }
    add_text(drawing, (TextMark){.text = axis->label,
                                 .at = {area->left + width / 2, label_y + LINE_HEIGHT},
                                 .anchor = 0.5,
                                 .size = TEXT_SIZE});
    drawing->width = area->right + widest_label(&ticks) / 2 + EDGE;
    drawing->height = label_y + LINE_HEIGHT + TEXT_SIZE / 2.0 + EDGE;
}

Area frame_begin(Drawing *drawing, const Figure *figure, double width, double height) {
    Ticks ticks = ticks_along(&figure->up.scale, height, POINTS_PER_TICK);
    int headings = (*figure->title != '\0') + (*figure->caption != '\0');
    Area area = {.left = EDGE + upright_room(&ticks), .top = EDGE + GAP + LINE_HEIGHT * headings};
    area.right = area.left + round(width);
    area.bottom = area.top + round(height);
    add_upright_axis(drawing, &area, &figure->up, &ticks, -1);
    add_bottom_axis(drawing, &area, &figure->across);
    return area;
}

void frame_right_axis(Drawing *drawing, const Area *area, const Axis *axis) {
    Ticks ticks = ticks_along(&axis->scale, area->bottom - area->top, 0.7 * POINTS_PER_TICK);
    add_upright_axis(drawing, area, axis, &ticks, 1);
    drawing->width = fmax(drawing->width, area->right + upright_room(&ticks) + EDGE);
}

void frame_note(Drawing *drawing, Point at, const char *text) {
    double room = fmin(LONGEST_NOTE, (double)(strlen(text) + 1) * LETTER_WIDTH);
    add_text(drawing, (TextMark){.text = text, .at = at, .size = TEXT_SIZE, .room = room});
    drawing->width = fmax(drawing->width, at.x + room + EDGE);
}

// Over the middle of the frame where it fits, and else over that of the drawing.
static void add_heading(Drawing *drawing, const Area *frame, const char *text, double size,
                        double y) {
    double middle = (frame->left + frame->right) / 2;
    if ((double)strlen(text) * 0.55 * size > 2 * fmin(middle, drawing->width - middle))
        middle = drawing->width / 2;
    add_text(drawing, (TextMark){.text = text,
                                 .at = {middle, y},
                                 .anchor = 0.5,
                                 .size = size,
                                 .room = 2 * (fmin(middle, drawing->width - middle) - GAP)});
}

Status frame_finish(Drawing *drawing, const Figure *figure, const Area *frame, const char *path,
                    Error *error) {
    drawing->width = fmax(drawing->width, NARROWEST_DRAWING);
    frame_outline(drawing, frame);
    add_heading(drawing, frame, figure->title, TITLE_SIZE, EDGE + TITLE_SIZE / 2.0);
    add_heading(drawing, frame, figure->caption, TEXT_SIZE, frame->top - LINE_HEIGHT + 2 * GAP);
    Status status = drawing_render(drawing, path, error);
    free(drawing->images);
    free(drawing->lines);
    free(drawing->texts);
    arena_free(&drawing->arena);
    return status;
}
