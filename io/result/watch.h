// Keeps other programs from writing a live result, and notices if one has done so anyway, or has
// taken its name away. For the rank that has the file open.
#ifndef CUSIM_IO_RESULT_WATCH_H
#define CUSIM_IO_RESULT_WATCH_H

#include "io/result/raw.h"

#include <sys/stat.h>

// The last is the gravest: the other two leave the open file intact.
typedef enum { HARM_NONE, HARM_REMOVED, HARM_REPLACED, HARM_CHANGED } Harm;

typedef struct {
    uint64_t begin, end;
} Span;

// A zeroed Watch may be freed.
typedef struct {
    RawFile file;
    Span *cells; // what is written between commits
    int span_count;
    bool exact_times; // the file system dates each write at once
    struct stat facts;
    uint64_t metadata; // a hash
} Watch;

// Takes the lock that HDF5's readers share, for as long as the file is open. It fails only if a
// writer holds the file: where there are no locks, the run goes on without.
MUST_CHECK Status watch_lock(const RawFile *file, Error *error);

// Add every span of cells, then start.
void watch_add_span(Watch *watch, Span cells);
void watch_start(Watch *watch, const RawFile *file);
void watch_free(Watch *watch);

// After this run's own writes: of cells, and of metadata.
void watch_note_cells(Watch *watch);
void watch_note_commit(Watch *watch);

// Whether the path still leads to the open file.
Harm watch_check_name(const Watch *watch);
// Cheap enough for every frame, but blind on a network file system.
Harm watch_check_time(const Watch *watch);
// Both of these, and the size and the metadata.
Harm watch_check_all(const Watch *watch);

#endif
