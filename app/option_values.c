#include "app/option_values.h"

#include <errno.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

bool option_integer(const char *text, int64_t *value) {
    char *end;
    errno = 0;
    *value = strtoll(text, &end, 10);
    return end != text && !*end && errno == 0;
}

int option_integers(const char *text, int64_t *values, int most) {
    for (int count = 0; count < most;) {
        char *end;
        errno = 0;
        values[count++] = strtoll(text, &end, 10);
        if (end == text || errno != 0 || *end != ',')
            return end != text && errno == 0 && !*end ? count : 0;
        text = end + 1;
    }
    return 0;
}

// Reads a number made of the characters in `digits`, and moves past it.
static bool take_number(const char **text, const char *digits, double *value) {
    char *end;
    size_t length = strspn(*text, digits);
    *value = strtod(*text, &end);
    *text += length;
    return length > 0 && end == *text;
}

static bool duration_with_units(const char *text, double *seconds) {
    static const char units[] = "dhms";
    static const double worth[] = {86400, 3600, 60, 1};
    for (const char *unit = units; *text; text++, unit++) {
        double amount;
        if (!take_number(&text, "0123456789.", &amount) || !*text)
            return false;
        unit = strchr(unit, *text);
        if (!unit)
            return false;
        *seconds += amount * worth[unit - units];
    }
    return true;
}

static bool duration_with_colons(const char *text, double *seconds) {
    static const char digits[] = "0123456789";
    double days = 0;
    bool has_days = strchr(text, '-');
    if (has_days && (!take_number(&text, digits, &days) || *text++ != '-'))
        return false;
    int parts = 0;
    do {
        double part;
        if (!take_number(&text, digits, &part) || (parts > 0 && part >= 60))
            return false;
        *seconds = 60 * *seconds + part;
        parts++;
    } while (*text++ == ':');
    *seconds += 86400 * days;
    return text[-1] == '\0' && (parts == 3 || (parts == 2 && !has_days));
}

bool option_duration(const char *text, double *seconds) {
    *seconds = 0;
    bool read = strchr(text, ':') ? duration_with_colons(text, seconds)
                                  : duration_with_units(text, seconds);
    return read && *seconds > 0 && isfinite(*seconds);
}

bool option_range(const char *text, double range[2]) {
    char *end;
    range[0] = strtod(text, &end);
    if (end == text || (*end != ',' && *end != ':'))
        return false;
    text = end + 1;
    range[1] = strtod(text, &end);
    return end != text && !*end && isfinite(range[0]) && isfinite(range[1]) && range[0] < range[1];
}
