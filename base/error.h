// Errors are values: a fallible function returns a Status and fills an Error.
#ifndef CUSIM_BASE_ERROR_H
#define CUSIM_BASE_ERROR_H

#define MUST_CHECK __attribute__((warn_unused_result))
#define PRINTF_LIKE(format_at) __attribute__((format(printf, format_at, (format_at) + 1)))

// The values are the program's exit codes.
typedef enum {
    STATUS_OK = 0,
    STATUS_MACHINE = 1,  // I/O, allocation, device or compiler
    STATUS_INPUT = 2,    // command line, config or input file
    STATUS_NUMBERS = 3,  // NaN, a failed expectation or a failed verification
    STATUS_STOPPED = 75, // at the user's wish, with nothing lost; see stop.h
} Status;

// Where a user wrote something. `file` is NULL for nowhere, and `line` is 0 for a whole file.
typedef struct {
    const char *file;
    int line;
} Place;

typedef struct {
    Status kind;
    char place[512];    // "file:line", "file" or empty
    char message[4096]; // no final newline; may span lines
} Error;

void error_fill(Error *error, Status kind, Place place, const char *format, ...) PRINTF_LIKE(4);

// These fill the error and evaluate to its kind. They are macros so that analysers see the value.
#define error_set(error, kind, ...) (error_fill(error, kind, (Place){0}, __VA_ARGS__), (kind))
#define error_at(error, place, ...)                                                                \
    (error_fill(error, STATUS_INPUT, place, __VA_ARGS__), STATUS_INPUT)

// Returns a failure to the caller.
#define TRY(call)                                                                                  \
    do {                                                                                           \
        Status tried = (call);                                                                     \
        if (tried != STATUS_OK)                                                                    \
            return tried;                                                                          \
    } while (0)

// Keeps a failure in `status` and jumps to the function's one cleanup label, `done`.
#define TRY_OR_CLEAN(call)                                                                         \
    do {                                                                                           \
        status = (call);                                                                           \
        if (status != STATUS_OK)                                                                   \
            goto done;                                                                             \
    } while (0)

typedef enum { NOTE_INFO, NOTE_WARNING } NoteLevel;

// Where library code sends what the user should hear. A NULL `Notes *` drops it.
typedef struct {
    void (*deliver)(void *context, NoteLevel level, Place place, const char *message);
    void *context;
} Notes;

void notes_send(const Notes *notes, NoteLevel level, Place place, const char *format, ...)
    PRINTF_LIKE(4);

#endif
