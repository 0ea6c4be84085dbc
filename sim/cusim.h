// libcusim: runs a config to a result file, or keeps a simulation in memory. See docs/c.md.
//
// The library prints nothing, and leaves the environment, signal handlers, the locale, the
// floating-point modes, the current CUDA context and HDF5's error handler as it found them.
// Threads may work at once, each on its own simulation or run.
//
// Zero is the default of every member of a struct that the caller fills. Shapes are in NumPy's
// order, with x last and fastest.
#ifndef CUSIM_H
#define CUSIM_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

// Such as "0.2.0".
const char *cusim_version(void);

// Has NVRTC sought in these folders, parted by colons, right after LD_LIBRARY_PATH. The text is not
// copied. Call it before any run or simulation starts.
void cusim_seek_nvrtc_in(const char *folders);

// The values are the program's exit codes.
typedef enum {
    CUSIM_OK = 0,
    CUSIM_MACHINE_ERROR = 1, // I/O, allocation, device or compiler
    CUSIM_CONFIG_ERROR = 2,  // the config, its data or an argument
    CUSIM_DIVERGED = 3,      // NaN, a blow-up, a failed `expect` or a failed verification
    CUSIM_STOPPED = 75,      // at the caller's wish, with nothing lost
} cusim_status;

// Filled by a call that fails. NULL may be passed for it.
typedef struct {
    char place[512];    // "file:line", "file" or empty
    char message[4096]; // UTF-8 but for file names, with no final newline; may span lines
} cusim_error;

// Data in the host's memory. A config or a setting reads it as { file = "<NAME>"; }.
typedef struct {
    const char *name;  // of letters, digits and _
    const void *cells; // dense doubles, or floats
    bool is_float;
    int dimensions; // 1 to 3
    int64_t shape[3];
} cusim_array;

// Changes to a config.
typedef struct {
    const char *const *overrides; // each PATH=VALUE, as for --set
    int override_count;
    const cusim_array *arrays;
    int array_count;
} cusim_settings;

typedef struct {
    const char *path; // of the config. With `text`, it only names that, and anchors its paths
    const char *text;
    cusim_settings settings;
} cusim_config;

typedef enum { CUSIM_TUNE_AUTO, CUSIM_TUNE_ON, CUSIM_TUNE_OFF } cusim_tuning;

// As the command line's options. None changes a bit of the results.
typedef struct {
    const char *backend; // "auto", "cuda", "cpu" or "reference"
    bool has_device;     // tells device 0 from the default, which is this rank's own
    int device;
    int threads, fuse;
    cusim_tuning tune;
    int split[3]; // MPI ranks along each axis. The first alone is the number of them all
} cusim_options;

// ---- Runs

typedef struct {
    int64_t step;
    int64_t steps;       // at which the run ends, or 0 if that is not known
    double fraction;     // of the run that is done
    bool may_end_sooner; // by time.until
    double cells;        // of the grid
} cusim_progress;

typedef struct {
    const char *output; // the result's path
    // "finished", "interrupted" or "diverged". NULL if there was nothing left to resume, and then
    // the rest is zero.
    const char *status;
    const char *backend, *device;
    int ranks;
    int64_t frames;
    int64_t step; // of the last sample
    double time;
    int series_count;
    const char *const *series_names;
    const double *series; // NULL if nothing was sampled
    double compile_seconds, update_seconds, reduce_seconds, output_seconds, wall_seconds;
    double cell_updates_per_second;
} cusim_summary;

typedef struct {
    const char *output; // in place of output.file
    bool resume, force, verify;
    double max_wall;      // seconds
    double spent_seconds; // before the call; they count towards `max_wall` and the wall time

    // These are called on the calling thread, in the "C" locale. What they get lasts for the call.
    void *context;
    void (*on_note)(void *context, bool is_warning, const char *place, const char *message);
    // Before the first step, and then about ten times a second.
    void (*on_progress)(void *context, const cusim_progress *progress);
    // When the result is complete, before the verdict on its numbers.
    void (*on_end)(void *context, const cusim_summary *summary);
    // Returns the number of a signal to stop the run with a checkpoint, or else 0.
    int (*wants_stop)(void *context);
    // The caller will end with _exit after CUSIM_STOPPED, so NVRTC may be left at work.
    bool exits_on_stop;
} cusim_run_options;

// Does what `cusim run` does, and stores the config's arrays in the result. Either set of options
// may be NULL.
cusim_status cusim_run(const cusim_config *config, const cusim_options *options,
                       const cusim_run_options *run, cusim_error *error);

// ---- Simulations

// A model in memory. It writes no result and needs no end. One thread at a time may use it.
typedef struct cusim_sim cusim_sim;

// Opens a simulation at step 0, or gives NULL. It copies the config and its arrays.
cusim_status cusim_open(const cusim_config *config, const cusim_options *options, cusim_sim **sim,
                        cusim_error *error);
void cusim_close(cusim_sim *sim); // accepts NULL

// The oldest warning that has not been taken, or NULL. It lasts until the next call.
const char *cusim_take_warning(cusim_sim *sim);

// "cuda", "cpu" or "reference", and the number of the GPU or -1.
const char *cusim_backend(const cusim_sim *sim);
int cusim_gpu(const cusim_sim *sim);

// Makes steps, fused as in a run. A GPU may still be at work on the last of them, which any call
// that reads the state waits for. CUSIM_DIVERGED means that the model cannot make the next one.
cusim_status cusim_step(cusim_sim *sim, int64_t steps, cusim_error *error);
// Makes as many of the `steps` as take about a tenth of a second, and subtracts them.
cusim_status cusim_step_briefly(cusim_sim *sim, int64_t *steps, cusim_error *error);
cusim_status cusim_wait(cusim_sim *sim, cusim_error *error);

int64_t cusim_steps(const cusim_sim *sim);
double cusim_time(const cusim_sim *sim);

// Changes the config, and keeps the state and the time. After a failure nothing has changed.
cusim_status cusim_set(cusim_sim *sim, const cusim_settings *settings, cusim_error *error);
// Starts again from the initial values of the config as it is now.
cusim_status cusim_reset(cusim_sim *sim, cusim_error *error);

// Lasts until the next call.
typedef struct {
    int count;
    const char *const *names;
    const double *values;
} cusim_series;

// Gives the series now, and also with CUSIM_DIVERGED, which comes where a run would stop.
cusim_status cusim_sample(cusim_sim *sim, cusim_series *series, cusim_error *error);

typedef struct {
    const char *name;
    const char *units, *description; // or NULL
} cusim_label;

typedef struct {
    const char *name;
    int axis; // along which it has its values, or -1 if it has just one
    const double *values;
} cusim_coordinate;

// Lasts until the next call. With MPI, it has this rank's part of each entry.
typedef struct {
    int64_t count; // of entries
    const int64_t *steps;
    const double *times;
    int value_count;
    const cusim_label *values;
    int dimensions; // of one value in one entry
    const char *axes[3];
    int64_t shape[3], start[3];
    int coordinate_count;
    cusim_coordinate coordinates[3];
    bool is_float;
    const void *cells; // by entry, then by value
} cusim_record;

// Gives a record's entries since the last reset, or since a setting changed its items.
cusim_status cusim_read_record(cusim_sim *sim, const char *name, cusim_record *record,
                               cusim_error *error);

typedef enum {
    CUSIM_FIELD,
    CUSIM_FAMILY,     // its indices are the leading axes
    CUSIM_DEFINITION, // can only be read
    CUSIM_SCALAR,
    CUSIM_ARRAY,     // can only be written
    CUSIM_PARAMETER, // can only be read
} cusim_kind;

enum { CUSIM_MOST_AXES = 8 };

// With MPI, the shape is that of this rank's block of the grid, which begins at `start`.
typedef struct {
    cusim_kind kind;
    bool is_float; // or else its cells are doubles
    int dimensions;
    int64_t shape[CUSIM_MOST_AXES], start[CUSIM_MOST_AXES];
    size_t bytes;
} cusim_info;

cusim_status cusim_describe(cusim_sim *sim, const char *name, cusim_info *info, cusim_error *error);

// Copy dense cells in the host's memory, of the type and the bytes that cusim_describe gives.
cusim_status cusim_read(cusim_sim *sim, const char *name, void *cells, size_t bytes,
                        cusim_error *error);
cusim_status cusim_write(cusim_sim *sim, const char *name, const void *cells, size_t bytes,
                         cusim_error *error);

enum { CUSIM_HOST_MEMORY = 1, CUSIM_CUDA_MEMORY = 2 };
enum { CUSIM_SIGNED = 0, CUSIM_UNSIGNED = 1, CUSIM_FLOAT = 2, CUSIM_BOOL = 6 };

// This is DLPack's DLTensor, so a pointer to one may be cast to the other.
typedef struct {
    void *data;
    int32_t memory, device;
    int32_t dimensions;
    uint8_t type, bits;
    uint16_t lanes;
    int64_t *shape;
    int64_t *strides; // in cells; NULL if dense
    uint64_t byte_offset;
} cusim_tensor;

// Sets a field or a family from memory on the simulation's GPU, of any strides and real type but
// for half precision. It waits for all work on that GPU first, and for the copy.
cusim_status cusim_write_tensor(cusim_sim *sim, const char *name, const cusim_tensor *tensor,
                                cusim_error *error);

// Likewise, this is a DLManagedTensor. Any thread may call `release`.
typedef struct cusim_view {
    cusim_tensor tensor;
    void *owner;
    void (*release)(struct cusim_view *view);
} cusim_view;

// Lends the cells of a field where they lie, to be read. They stay valid and unchanged until they
// are released, whatever becomes of the simulation. `compact` copies them if their rows are padded.
cusim_status cusim_lend(cusim_sim *sim, const char *name, bool compact, cusim_view **view,
                        cusim_error *error);
// The view then needs one more release.
void cusim_share(cusim_view *view);

// ---- MPI

// Splits later runs and simulations over a communicator, given as MPI_Comm_c2f(comm). Every call is
// then collective, and one thread makes them all. The caller has started MPI, with
// MPI_THREAD_FUNNELED or more. No simulation may be open at either call.
cusim_status cusim_attach_mpi(int communicator, cusim_error *error);
cusim_status cusim_detach_mpi(cusim_error *error); // before MPI_Finalize

#ifdef __cplusplus
}
#endif

#endif
