#include "base/error.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

void error_fill(Error *error, Status kind, Place place, const char *format, ...) {
    // A caller may wrap the error's own message in a new one.
    char message[sizeof error->message];
    va_list arguments;
    va_start(arguments, format);
    (void)vsnprintf(message, sizeof message, format, arguments);
    va_end(arguments);
    memcpy(error->message, message, strlen(message) + 1);
    error->kind = kind;
    if (place.file && place.line > 0)
        (void)snprintf(error->place, sizeof error->place, "%s:%d", place.file, place.line);
    else
        (void)snprintf(error->place, sizeof error->place, "%s", place.file ? place.file : "");
}

void notes_send(const Notes *notes, NoteLevel level, Place place, const char *format, ...) {
    if (!notes)
        return;
    char message[4096];
    va_list arguments;
    va_start(arguments, format);
    (void)vsnprintf(message, sizeof message, format, arguments);
    va_end(arguments);
    notes->deliver(notes->context, level, place, message);
}
