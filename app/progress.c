#include "app/progress.h"

#include "app/report.h"
#include "app/terminal.h"
#include "app/wording.h"
#include "base/clock.h"
#include "base/numbers.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <unistd.h>

static const double BAR_INTERVAL = 0.2, LOG_INTERVAL = 10, FADE_SECONDS = 10;
enum { WIDEST_BAR = 40, NARROWEST_BAR = 8, ROOM_FOR_RATE_AND_TIME = 32 };

Progress progress_start(const Program *program, int64_t step) {
    return (Progress){.program = program,
                      .on_terminal = terminal_of(STDERR_FILENO).present,
                      .shown_step = step,
                      .shown_at = clock_seconds()};
}

static void add_rate_and_time(Text *line, const Progress *progress) {
    const Program *program = progress->program;
    Box grid = grid_box(&program->grid);
    double steps_per_second = progress->steps / progress->seconds;
    wording_rate(line, steps_per_second * (double)box_cells(&grid));
    text_add(line, program->until.holds == NO_NODE ? ", " : ", up to ");
    double steps_left = (double)(program->schedule.steps - progress->shown_step);
    wording_duration(line, ceil(steps_left / steps_per_second));
    text_add(line, " left");
}

static void add_bar(Text *line, const Terminal *terminal, int width, double fraction) {
    bool coloured = terminal->colours != COLOURS_NONE;
    const char *done = terminal->unicode ? "━" : "#";
    const char *to_do = !terminal->unicode ? "-" : coloured ? "━" : "─";
    int filled = (int)(fraction * width);
    text_add(line, coloured ? "\033[36m" : "");
    for (int i = 0; i < width; i++) {
        text_add(line, coloured && i == filled ? "\033[90m" : "");
        text_add(line, i < filled ? done : to_do);
    }
    text_add(line, coloured ? "\033[0m " : " ");
}

// A line that wraps cannot be redrawn, so the bar gives way first, and then the words are cut.
static void show_bar(const Text *words, int steady_width, double fraction) {
    Terminal terminal = terminal_of(STDERR_FILENO);
    int room = terminal.columns - 1;
    int width = (int)least(WIDEST_BAR, room - 1 - steady_width);
    Text line = {0};
    if (width >= NARROWEST_BAR) {
        add_bar(&line, &terminal, width, fraction);
        room -= width + 1;
    }
    text_printf(&line, "%.*s", room, text_string(words));
    report_status(text_string(&line));
    text_free(&line);
}

void progress_update(Progress *progress, int64_t step) {
    double now = clock_seconds(), elapsed = now - progress->shown_at;
    if (step <= progress->shown_step ||
        elapsed < (progress->on_terminal ? BAR_INTERVAL : LOG_INTERVAL))
        return;
    double kept = exp(-elapsed / FADE_SECONDS);
    progress->steps = kept * progress->steps + (double)(step - progress->shown_step);
    progress->seconds = kept * progress->seconds + elapsed;
    progress->shown_step = step;
    progress->shown_at = now;

    int64_t steps = progress->program->schedule.steps;
    double fraction = (double)step / (double)steps;
    int digits = snprintf(NULL, 0, "%" PRId64, steps);
    Text words = {0};
    text_printf(&words, "%3.0f%%, step %*" PRId64 " of %" PRId64 ", ", floor(100 * fraction),
                digits, step, steps);
    int steady_width = (int)words.length + ROOM_FOR_RATE_AND_TIME;
    add_rate_and_time(&words, progress);
    if (progress->on_terminal)
        show_bar(&words, steady_width, fraction);
    else
        report_info("%s", text_string(&words));
    text_free(&words);
}
