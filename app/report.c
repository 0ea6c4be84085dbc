#include "app/report.h"

#include "app/terminal.h"
#include "base/ranks.h"
#include "base/utf8.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

// There is one standard error, so its state is global. A message that cannot be written is
// dropped: there is nowhere left to say so.
static bool quiet, status_shown;
static int output_failure;

void report_open(void) {
    int descriptor;
    do
        descriptor = open("/dev/null", O_RDWR);
    while (descriptor >= 0 && descriptor <= STDERR_FILENO);
    if (descriptor >= 0)
        (void)close(descriptor);
}

void report_be_quiet(void) {
    quiet = true;
}

bool report_is_quiet(void) {
    return quiet;
}

static void remove_status(void) {
    if (status_shown)
        (void)fputs("\r\033[K", stderr);
    status_shown = false;
}

void report_status(const char *line) {
    if (quiet || ranks_self() != 0 || !terminal_of(STDERR_FILENO).present)
        return;
    (void)fprintf(stderr, "\r%s\033[K", line);
    status_shown = true;
}

// Laid out as compilers do, so that editors can jump to the place.
static void print_message(const char *place, const char *label, const char *colour,
                          const char *message) {
    bool coloured = terminal_of(STDERR_FILENO).colours != COLOURS_NONE;
    remove_status();
    Text line = {0};
    utf8_escape(&line, *place ? place : "cusim", "");
    text_printf(&line, ": %s%s%s", coloured ? colour : "", label,
                coloured && *colour ? "\033[0m" : "");
    utf8_escape(&line, message, "\n");
    (void)fprintf(stderr, "%s\n", text_string(&line));
    text_free(&line);
}

static void deliver(void *context, NoteLevel level, Place place, const char *message) {
    (void)context;
    if (ranks_self() != 0 || (quiet && level == NOTE_INFO))
        return;
    Error note;
    error_fill(&note, STATUS_OK, place, "%s", message);
    if (level == NOTE_WARNING)
        print_message(note.place, "warning: ", "\033[1;33m", note.message);
    else
        print_message(note.place, "", "", note.message);
}

const Notes report_notes = {.deliver = deliver};

void report_error(const Error *error) {
    if (ranks_self() == 0)
        print_message(error->place, "error: ", "\033[1;31m", error->message);
}

void report_out_of_memory(void) {
    remove_status();
    (void)fputs("cusim: error: out of memory\n", stderr);
    if (ranks_count() > 1)
        ranks_abort(STATUS_MACHINE);
    _exit(STATUS_MACHINE);
}

void report_verbatim(const Text *text) {
    if (ranks_self() != 0 || output_failure)
        return;
    remove_status();
    if (fwrite(text_string(text), 1, text->length, stdout) != text->length || fflush(stdout) != 0)
        output_failure = errno;
}

void report_result(const Text *text) {
    Text safe = {0};
    utf8_escape(&safe, text_string(text), "\n\t");
    report_verbatim(&safe);
    text_free(&safe);
}

Status report_close(Error *error) {
    remove_status();
    if (output_failure && output_failure != EPIPE)
        return error_set(error, STATUS_MACHINE, "cannot write to standard output: %s",
                         strerror(output_failure));
    return STATUS_OK;
}
