#include "app/terminal.h"

#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <unistd.h>

static const char *variable(const char *name) {
    const char *value = getenv(name);
    return value ? value : "";
}

// By name: over SSH, the user's locale is often not installed on this host.
static bool locale_is_unicode(void) {
    const char *locale = variable("LC_ALL");
    locale = *locale ? locale : variable("LC_CTYPE");
    locale = *locale ? locale : variable("LANG");
    return strcasestr(locale, "utf-8") || strcasestr(locale, "utf8");
}

Terminal terminal_of(int descriptor) {
    Terminal terminal = {.unicode = locale_is_unicode(), .columns = 80, .rows = 40};
    terminal.present = isatty(descriptor) && strcmp(variable("TERM"), "dumb") != 0;
    if (!terminal.present)
        return terminal;
    struct winsize size;
    if (ioctl(descriptor, TIOCGWINSZ, &size) == 0 && size.ws_col > 0 && size.ws_row > 0) {
        terminal.columns = size.ws_col;
        terminal.rows = size.ws_row;
    }
    const char *depth = variable("COLORTERM");
    bool true_colour = strcmp(depth, "truecolor") == 0 || strcmp(depth, "24bit") == 0;
    if (!*variable("NO_COLOR"))
        terminal.colours = true_colour ? COLOURS_TRUE : COLOURS_256;
    return terminal;
}
