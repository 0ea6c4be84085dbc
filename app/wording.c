#include "app/wording.h"

#include "base/memory.h"
#include "base/utf8.h"

#include <inttypes.h>
#include <math.h>

void wording_label(Text *text, const char *label) {
    text_printf(text, "%-12s", label);
}

void wording_setting(Text *text, const char *label, const char *value) {
    if (!value || !*value)
        return;
    wording_label(text, label);
    utf8_escape(text, value, "");
    text_add(text, "\n");
}

void wording_parameters(Text *text, const Parameter *parameters, int count) {
    Text list = {0};
    for (int i = 0; i < count; i++)
        text_printf(&list, "%s%s = %.10g", i ? ", " : "", parameters[i].name, parameters[i].value);
    wording_setting(text, "Parameters", text_string(&list));
    text_free(&list);
}

void wording_field(Text *text, const Field *field) {
    Text line = {0};
    text_printf(&line, "  %s", field->name);
    if (field->description)
        text_printf(&line, ": %s", field->description);
    if (field->units)
        text_printf(&line, " (%s)", field->units);
    utf8_escape(text, text_string(&line), "");
    text_free(&line);
}

void wording_count(Text *text, int64_t count, const char *noun) {
    text_printf(text, "%" PRId64 " %s%s", count, noun, count == 1 ? "" : "s");
}

void wording_size(Text *text, const int64_t size[AXES], int dimensions) {
    for (int axis = 0; axis < dimensions; axis++)
        text_printf(text, "%s%" PRId64, axis ? " x " : "", size[axis]);
}

void wording_duration(Text *text, double seconds) {
    double whole = round(seconds);
    if (whole >= 100)
        text_printf(text, "%.0f:%02.0f:%02.0f", floor(whole / 3600), fmod(floor(whole / 60), 60),
                    fmod(whole, 60));
    else if (seconds >= 0.1 || seconds == 0)
        text_printf(text, "%.3g s", seconds);
    else
        text_printf(text, "%.2g ms", fmin(1000 * seconds, 99));
}

void wording_rate(Text *text, double cells_per_second) {
    static const char *const prefixes[] = {"", "k", "M", "G"};
    size_t prefix = 0;
    double rate = cells_per_second;
    for (; rate >= 1000 && prefix + 1 < COUNT_OF(prefixes); prefix++)
        rate /= 1000;
    text_printf(text, "%.*f %scell/s", (rate < 10) + (rate < 100), rate, prefixes[prefix]);
}
