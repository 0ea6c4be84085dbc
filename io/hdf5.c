#include "io/hdf5.h"

#include "base/memory.h"

#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

enum { CAUSE_LENGTH = 256, LONGEST_TEXT = 1 << 28 };

static pthread_mutex_t lock = PTHREAD_RECURSIVE_MUTEX_INITIALIZER_NP;

// A write or a close has failed. HDF5's exit handler may then crash, on a file that it could not
// close.
static atomic_bool has_failed;

// The handler of errors that a host program had on this thread.
static _Thread_local struct {
    bool is_saved;
    H5E_auto2_t function;
    void *data;
} handler;

bool hdf5_is_thread_safe(void) {
#ifdef H5_HAVE_THREADSAFE
    return true;
#else
    return false;
#endif
}

// These fail only on a bug.
void hdf5_lock(void) {
    (void)pthread_mutex_lock(&lock);
}

void hdf5_unlock(void) {
    (void)pthread_mutex_unlock(&lock);
}

void hdf5_skip_exit_handler(void) {
    (void)H5dont_atexit(); // fails only when it is repeated
    (void)H5open();        // a failure shows at the next call
}

static void close_unless_failed(void) {
    if (!has_failed)
        (void)H5close();
}

// H5dont_atexit fails once HDF5 has started. Without a handler, only unclosed files are at stake.
static void replace_exit_handler(void) {
    if (H5dont_atexit() >= 0)
        (void)atexit(close_unless_failed);
}

// A handler that was set by the calls of HDF5 1.6 cannot be read, so it stays. At worst, HDF5
// prints its stack too.
void hdf5_silence(void) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    (void)pthread_once(&once, replace_exit_handler);
    unsigned is_readable = 0;
    if (!handler.is_saved)
        handler.is_saved = H5Eauto_is_v2(H5E_DEFAULT, &is_readable) >= 0 && is_readable &&
                           H5Eget_auto2(H5E_DEFAULT, &handler.function, &handler.data) >= 0;
    if (handler.is_saved)
        (void)H5Eset_auto2(H5E_DEFAULT, NULL, NULL);
}

void hdf5_restore_handler(void) {
    if (!handler.is_saved)
        return;
    hdf5_lock();
    (void)H5Eset_auto2(H5E_DEFAULT, handler.function, handler.data);
    hdf5_unlock();
    handler.is_saved = false;
}

Hdf5Scope hdf5_begin(const char *verb, const char *path, Status kind, Error *error) {
    hdf5_silence();
    return (Hdf5Scope){.verb = verb, .path = path, .kind = kind, .error = error};
}

void hdf5_release(Hdf5Scope *scope, int keep) {
    while (scope->count > keep)
        if (H5Idec_ref(scope->held[--scope->count]) < 0)
            has_failed = true;
}

Status hdf5_close(Hdf5Scope *scope, int keep) {
    while (scope->count > keep)
        TRY(hdf5_check(scope, H5Idec_ref(scope->held[--scope->count])));
    return STATUS_OK;
}

void hdf5_end(Hdf5Scope *scope) {
    hdf5_release(scope, 0);
    free(scope->held);
    scope->held = NULL;
}

// Where the writes of closing a file can go instead, or -1. A limit on the size of files holds in
// memory too, and /dev/null cannot be lengthened.
static int open_sink(hid_t file, int descriptor) {
    struct rlimit limit;
    struct stat facts;
    hsize_t size = 0;
    if (getrlimit(RLIMIT_FSIZE, &limit) == 0 && limit.rlim_cur == RLIM_INFINITY)
        return memfd_create("cusim-abandoned", MFD_CLOEXEC);
    bool is_whole = H5Fget_filesize(file, &size) >= 0 && fstat(descriptor, &facts) == 0 &&
                    (hsize_t)facts.st_size >= size;
    return is_whole ? open("/dev/null", O_RDWR | O_CLOEXEC) : -1;
}

// Left open, a file would keep its lock and its space, HDF5 would hand its stale metadata to
// whoever opened it next in this process, and its exit handler would write to it.
static void abandon(hid_t file) {
    void *descriptor = NULL;
    if (H5Fget_obj_count(file, H5F_OBJ_FILE) != 1 ||
        H5Fget_vfd_handle(file, H5P_DEFAULT, &descriptor) < 0)
        return;
    int sink = open_sink(file, *(int *)descriptor);
    if (sink < 0)
        return;
    bool diverted = dup3(sink, *(int *)descriptor, O_CLOEXEC) >= 0;
    (void)close(sink);
    if (diverted) // the flush after a failed one fails too, and a close that fails is fatal later
        (void)H5Fflush(file, H5F_SCOPE_LOCAL);
    const unsigned parts = H5F_OBJ_ATTR | H5F_OBJ_DATASET | H5F_OBJ_GROUP | H5F_OBJ_LOCAL;
    for (hid_t part; diverted && H5Fget_obj_ids(file, parts, 1, &part) == 1;)
        diverted = H5Idec_ref(part) >= 0;
    if (diverted)
        (void)H5Fclose(file);
}

void hdf5_end_writing(Hdf5Scope *scope, Status outcome) {
    if (outcome != STATUS_OK)
        has_failed = true;
    for (; outcome != STATUS_OK && scope->count > 0; scope->count--)
        if (H5Iget_type(scope->held[scope->count - 1]) == H5I_FILE)
            abandon(scope->held[scope->count - 1]);
    hdf5_end(scope);
}

// The innermost entry has the cause. A failed system call is a long line with errno in it.
static herr_t keep_innermost(unsigned depth, const H5E_error2_t *entry, void *cause) {
    static const char marker[] = "errno = ";
    if (depth > 0 || !entry->desc)
        return 0;
    const char *found = strstr(entry->desc, marker);
    int number = found ? (int)strtol(found + strlen(marker), NULL, 10) : 0;
    bool is_open =
        strstr(entry->desc, "already open") || strstr(entry->desc, "flag values don't match");
    (void)snprintf(cause, CAUSE_LENGTH, "%s",
                   number    ? strerror(number)
                   : is_open ? "this program has it open, and must close it first"
                             : entry->desc);
    return 0;
}

static Status fail(Hdf5Scope *scope, const char *cause) {
    return error_set(scope->error, scope->kind, "cannot %s %s: %s", scope->verb, scope->path,
                     cause);
}

void hdf5_explain(Hdf5Scope *scope) {
    char cause[CAUSE_LENGTH] = "HDF5 gave no reason";
    (void)H5Ewalk2(H5E_DEFAULT, H5E_WALK_UPWARD, keep_innermost, cause);
    (void)fail(scope, cause);
}

Status hdf5_hold(Hdf5Scope *scope, hid_t opened, hid_t *id) {
    *id = opened;
    TRY(hdf5_check(scope, opened));
    *APPEND(scope->held, scope->count) = opened;
    return STATUS_OK;
}

Status hdf5_access(Hdf5Scope *scope, hid_t *properties) {
    TRY(hdf5_hold(scope, H5Pcreate(H5P_FILE_ACCESS), properties));
    TRY(hdf5_check(scope, H5Pset_fapl_sec2(*properties)));
    // HDF5 2 starts from a later format, unless it is told.
    TRY(hdf5_check(scope,
                   H5Pset_libver_bounds(*properties, H5F_LIBVER_EARLIEST, H5F_LIBVER_LATEST)));
    return hdf5_check(scope, H5Pset_file_locking(*properties, false, true));
}

Status hdf5_open(Hdf5Scope *scope, hid_t *file) {
    *file = H5I_INVALID_HID;
    struct stat facts;
    if (stat(scope->path, &facts) != 0 || access(scope->path, R_OK) != 0)
        return fail(scope, strerror(errno));
    if (!S_ISREG(facts.st_mode))
        return fail(scope, S_ISDIR(facts.st_mode) ? "it is a folder" : "it is not a plain file");
    if (H5Fis_hdf5(scope->path) == 0)
        return fail(scope, "it is not an HDF5 file");
    hid_t properties;
    TRY(hdf5_access(scope, &properties));
    // HDF5 joins a file to any that a host program has open by the same driver, and then refuses
    // other options. With nothing to log, this one is the plain driver under another name.
    TRY(hdf5_check(scope, H5Pset_fapl_log(properties, NULL, 0, 0)));
    return hdf5_hold(scope, H5Fopen(scope->path, H5F_ACC_RDONLY, properties), file);
}

static Status bad_attribute(Hdf5Scope *scope, const char *name, const char *fault) {
    char cause[CAUSE_LENGTH];
    (void)snprintf(cause, sizeof cause, "the attribute '%s' %s", name, fault);
    return fail(scope, cause);
}

static Status open_attribute(Hdf5Scope *scope, hid_t object, const char *name, int count,
                             hid_t *attribute) {
    htri_t exists = H5Aexists(object, name);
    TRY(hdf5_check(scope, exists));
    if (!exists)
        return bad_attribute(scope, name, "is missing");
    hid_t space;
    TRY(hdf5_hold(scope, H5Aopen(object, name, H5P_DEFAULT), attribute));
    TRY(hdf5_hold(scope, H5Aget_space(*attribute), &space));
    if (H5Sget_simple_extent_npoints(space) != count)
        return bad_attribute(scope, name, "has the wrong size");
    return STATUS_OK;
}

Status hdf5_read_text(Hdf5Scope *scope, hid_t object, const char *name, Text *text) {
    int mark = scope->count;
    hid_t attribute = H5I_INVALID_HID, type;
    TRY(open_attribute(scope, object, name, 1, &attribute));
    TRY(hdf5_hold(scope, H5Aget_type(attribute), &type));
    size_t size = H5Tget_size(type);
    if (H5Tget_class(type) != H5T_STRING || size > LONGEST_TEXT)
        return bad_attribute(scope, name, "is not text");
    Status status;
    if (H5Tis_variable_str(type) > 0) {
        char *string = NULL;
        status = hdf5_check(scope, H5Aread(attribute, type, (void *)&string));
        text_add(text, string ? string : "");
        (void)H5free_memory(string);
    } else {
        char *string = memory_new(size + 1, 1);
        status = hdf5_check(scope, H5Aread(attribute, type, string));
        text_add(text, string);
        free(string);
    }
    hdf5_release(scope, mark);
    return status;
}

Status hdf5_read_numbers(Hdf5Scope *scope, hid_t object, const char *name, hid_t type, void *values,
                         int count) {
    int mark = scope->count;
    hid_t attribute = H5I_INVALID_HID;
    TRY(open_attribute(scope, object, name, count, &attribute));
    if (H5Aread(attribute, type, values) < 0)
        return bad_attribute(scope, name, "is not a number");
    hdf5_release(scope, mark);
    return STATUS_OK;
}

Status hdf5_write_numbers(Hdf5Scope *scope, hid_t object, const char *name, hid_t type,
                          const void *values, int count) {
    int mark = scope->count;
    hid_t space, attribute;
    hsize_t length = (hsize_t)count;
    TRY(hdf5_hold(scope, count == 1 ? H5Screate(H5S_SCALAR) : H5Screate_simple(1, &length, NULL),
                  &space));
    TRY(hdf5_hold(scope, H5Acreate2(object, name, type, space, H5P_DEFAULT, H5P_DEFAULT),
                  &attribute));
    TRY(hdf5_check(scope, H5Awrite(attribute, type, values)));
    hdf5_release(scope, mark);
    return STATUS_OK;
}

Status hdf5_write_text(Hdf5Scope *scope, hid_t object, const char *name, const char *text,
                       H5T_cset_t encoding) {
    int mark = scope->count;
    hid_t type;
    TRY(hdf5_hold(scope, H5Tcopy(H5T_C_S1), &type));
    TRY(hdf5_check(scope, H5Tset_size(type, *text ? strlen(text) : 1)));
    TRY(hdf5_check(scope, H5Tset_strpad(type, H5T_STR_NULLPAD)));
    TRY(hdf5_check(scope, H5Tset_cset(type, encoding)));
    TRY(hdf5_write_numbers(scope, object, name, type, text, 1));
    hdf5_release(scope, mark);
    return STATUS_OK;
}

Status hdf5_change_text(Hdf5Scope *scope, hid_t object, const char *name, const char *text) {
    int mark = scope->count;
    hid_t attribute = H5I_INVALID_HID, type;
    TRY(open_attribute(scope, object, name, 1, &attribute));
    TRY(hdf5_hold(scope, H5Aget_type(attribute), &type));
    if (H5Tget_class(type) != H5T_STRING || H5Tis_variable_str(type) != 0)
        return bad_attribute(scope, name, "is not text of a fixed length");
    size_t size = H5Tget_size(type);
    char *padded = memory_new(size + 1, 1);
    memcpy(padded, text, strnlen(text, size));
    Status status = hdf5_check(scope, H5Awrite(attribute, type, padded));
    free(padded);
    hdf5_release(scope, mark);
    return status;
}

Status hdf5_change_number(Hdf5Scope *scope, hid_t object, const char *name, hid_t type,
                          const void *value) {
    int mark = scope->count;
    hid_t attribute = H5I_INVALID_HID;
    TRY(open_attribute(scope, object, name, 1, &attribute));
    TRY(hdf5_check(scope, H5Awrite(attribute, type, value)));
    hdf5_release(scope, mark);
    return STATUS_OK;
}

Status hdf5_extents(Hdf5Scope *scope, hid_t dataset, int *rank, hsize_t extents[H5S_MAX_RANK]) {
    int mark = scope->count;
    hid_t space;
    TRY(hdf5_hold(scope, H5Dget_space(dataset), &space));
    *rank = H5Sget_simple_extent_dims(space, extents, NULL);
    TRY(hdf5_check(scope, *rank));
    hdf5_release(scope, mark);
    return STATUS_OK;
}

Status hdf5_read_block(Hdf5Scope *scope, hid_t dataset, const hsize_t *start, const hsize_t *step,
                       const hsize_t *count, hid_t type, void *values) {
    int mark = scope->count;
    hid_t in_file, in_memory;
    TRY(hdf5_hold(scope, H5Dget_space(dataset), &in_file));
    int rank = H5Sget_simple_extent_ndims(in_file);
    TRY(hdf5_check(scope, rank));
    TRY(hdf5_check(scope, H5Sselect_hyperslab(in_file, H5S_SELECT_SET, start, step, count, NULL)));
    TRY(hdf5_hold(scope, H5Screate_simple(rank, count, NULL), &in_memory));
    TRY(hdf5_check(scope, H5Dread(dataset, type, in_memory, in_file, H5P_DEFAULT, values)));
    hdf5_release(scope, mark);
    return STATUS_OK;
}
