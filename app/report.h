// All that the program prints: results on standard output, messages on standard error. Only rank 0
// prints, and only from the main thread. Control characters are shown escaped, unless a function
// says otherwise.
#ifndef CUSIM_APP_REPORT_H
#define CUSIM_APP_REPORT_H

#include "base/text.h"

#include <stdbool.h>

// Call first. A standard stream that was closed gets /dev/null, lest a result take its number.
void report_open(void);

// Drops all but warnings and errors from now on.
void report_be_quiet(void);
bool report_is_quiet(void);

// Prints what library code sends to it.
extern const Notes report_notes;

// One message each, with no final newline.
#define report_info(...) notes_send(&report_notes, NOTE_INFO, (Place){0}, __VA_ARGS__)
#define report_warning(...) notes_send(&report_notes, NOTE_WARNING, (Place){0}, __VA_ARGS__)
void report_error(const Error *error);

// Says so from any rank, without allocating, and ends every rank.
_Noreturn void report_out_of_memory(void);

// Shows a line on the terminal in place of the last one, until any other output. A log gets none.
// Nothing is escaped.
void report_status(const char *line);

// Writes to standard output. report_close tells whether any was lost that a reader wanted.
void report_result(const Text *text);
void report_verbatim(const Text *text); // nothing is escaped
MUST_CHECK Status report_close(Error *error);

#endif
