#include "app/summary.h"

#include "app/report.h"
#include "app/wording.h"
#include "base/numbers.h"
#include "base/utf8.h"

#include <inttypes.h>
#include <string.h>

static const char *const suffixes[SERIES_PER_FIELD] = {[SERIES_MIN] = "_min",
                                                       [SERIES_MAX] = "_max",
                                                       [SERIES_MEAN] = "_mean",
                                                       [SERIES_DIAG_MIN] = "_diag_min"};

// The length of a field's name if its standard series start at `first`, or else 0.
static int field_name_length(const Summary *summary, int first) {
    if (first + SERIES_PER_FIELD > summary->series_count)
        return 0;
    const char *name = summary->series[first].name, *suffix = strrchr(name, '_');
    size_t length = suffix ? (size_t)(suffix - name) : 0;
    for (int i = 0; i < SERIES_PER_FIELD; i++) {
        const char *other = summary->series[first + i].name;
        if (strncmp(other, name, length) != 0 || strcmp(other + length, suffixes[i]) != 0)
            return 0;
    }
    return (int)length;
}

static void add_diagnostics(Text *text, const Summary *summary) {
    wording_label(text, "Diagnostics");
    text_printf(text, "at step %" PRId64 ", t = %.10g\n", summary->step, summary->time);
    int fields_end = 0, width = 8;
    for (int length; (length = field_name_length(summary, fields_end)) > 0;) {
        width = (int)greatest(width, length);
        fields_end += SERIES_PER_FIELD;
    }
    for (int i = fields_end; i < summary->series_count; i++)
        width = (int)greatest(width, (int64_t)strlen(summary->series[i].name));
    if (fields_end > 0)
        text_printf(text, "  %*s %16s %16s %16s %16s\n", width, "", "min", "max", "mean",
                    "diagonal min");
    for (int first = 0; first < fields_end; first += SERIES_PER_FIELD) {
        text_printf(text, "  %-*.*s", width, field_name_length(summary, first),
                    summary->series[first].name);
        for (int i = 0; i < SERIES_PER_FIELD; i++)
            text_printf(text, " %16.9g", summary->values[first + i]);
        text_add(text, "\n");
    }
    for (int i = fields_end; i < summary->series_count; i++)
        text_printf(text, "  %-*s = %.12g\n", width, summary->series[i].name, summary->values[i]);
}

static void add_timing(Text *text, const Timing *timing) {
    static const char *const phases[] = {[TIMING_COMPILE] = " (compile ",
                                         [TIMING_UPDATE] = ", update ",
                                         [TIMING_REDUCE] = ", reduce ",
                                         [TIMING_OUTPUT] = ", output "};
    wording_label(text, "Time");
    wording_duration(text, timing->of[TIMING_WALL]);
    for (size_t i = 0; i < COUNT_OF(phases); i++) {
        text_add(text, phases[i]);
        wording_duration(text, timing->of[i]);
    }
    text_add(text, ")\n");
    if (timing->of[TIMING_RATE] > 0) {
        wording_label(text, "Speed");
        wording_rate(text, timing->of[TIMING_RATE]);
        text_printf(text, " (%.3g cell updates per second)\n", timing->of[TIMING_RATE]);
    }
}

void summary_print(const Summary *summary) {
    if (report_is_quiet())
        return;
    Text text = {0};
    wording_label(&text, "Result");
    utf8_escape(&text, summary->output, "");
    text_printf(&text, ": %s, ", summary->status);
    wording_count(&text, summary->frames, "frame");
    text_add(&text, "\n");
    wording_setting(&text, "Failure", summary->failure);
    wording_label(&text, "Back end");
    text_printf(&text, "%s, on %s", summary->backend, summary->device);
    if (summary->ranks > 1)
        text_printf(&text, ", %d ranks", summary->ranks);
    text_add(&text, "\n");
    if (summary->values)
        add_diagnostics(&text, summary);
    if (summary->timing.of[TIMING_WALL] > 0)
        add_timing(&text, &summary->timing);
    report_result(&text);
    text_free(&text);
}
