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

static void add_rate_and_time(Text *line, const Progress *progress) {
    const cusim_progress *now = &progress->shown;
    wording_rate(line, progress->steps / progress->seconds * now->cells);
    text_add(line, now->may_end_sooner ? ", up to " : ", ");
    wording_duration(line, ceil((1 - now->fraction) * progress->seconds / progress->fraction));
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

void progress_update(Progress *progress, const cusim_progress *now) {
    double clock = clock_seconds(), elapsed = clock - progress->shown_at;
    if (!progress->has_begun)
        *progress = (Progress){.has_begun = true,
                               .on_terminal = terminal_of(STDERR_FILENO).present,
                               .shown = *now,
                               .shown_at = clock};
    if (now->fraction <= progress->shown.fraction ||
        elapsed < (progress->on_terminal ? BAR_INTERVAL : LOG_INTERVAL))
        return;
    double kept = exp(-elapsed / FADE_SECONDS);
    progress->steps = kept * progress->steps + (double)(now->step - progress->shown.step);
    progress->fraction = kept * progress->fraction + (now->fraction - progress->shown.fraction);
    progress->seconds = kept * progress->seconds + elapsed;
    progress->shown = *now;
    progress->shown_at = clock;

    int digits = snprintf(NULL, 0, "%" PRId64, now->steps);
    Text words = {0};
    text_printf(&words, "%3.0f%%, step %*" PRId64, floor(100 * now->fraction), digits, now->step);
    if (now->steps > 0)
        text_printf(&words, " of %" PRId64, now->steps);
    text_add(&words, ", ");
    int steady_width = (int)words.length + ROOM_FOR_RATE_AND_TIME;
    add_rate_and_time(&words, progress);
    if (progress->on_terminal)
        show_bar(&words, steady_width, now->fraction);
    else
        report_info("%s", text_string(&words));
    text_free(&words);
}
