// Checked calls into the netCDF library. It is opened on demand: loading it would add a seventh to
// the time of a small run, and a machine without it can still run all other models.
#ifndef CUSIM_IO_INPUT_NETCDF_LIBRARY_H
#define CUSIM_IO_INPUT_NETCDF_LIBRARY_H

#include "model/data.h"

#include <netcdf.h>

// clang-format off
#define NETCDF_FUNCTIONS(X)                                                                        \
    X(close) X(free_string) X(get_att_double) X(get_att_string) X(get_att_text) X(get_vara)        \
    X(get_vars) X(inq) X(inq_att) X(inq_attname) X(inq_dim) X(inq_format) X(inq_grp_ncid)          \
    X(inq_grp_parent) X(inq_grpname) X(inq_grps) X(inq_type) X(inq_user_type) X(inq_var)           \
    X(inq_var_chunking) X(inq_var_fill) X(inq_varid) X(open) X(set_var_chunk_cache) X(strerror)
// clang-format on

// The library's functions, without their `nc_`, and the file that failures are about.
typedef struct {
    const DataFile *file;
#define DECLARE(name) __typeof__(nc_##name) *(name);
    NETCDF_FUNCTIONS(DECLARE)
#undef DECLARE
} Netcdf;

MUST_CHECK Status netcdf_load(Netcdf *nc, const DataFile *file, Error *error);

// Fills the error for the code that a call returned.
void netcdf_explain(const Netcdf *nc, int code, Error *error);

MUST_CHECK static inline Status netcdf_check(const Netcdf *nc, int code, Error *error) {
    if (code == NC_NOERR)
        return STATUS_OK;
    netcdf_explain(nc, code, error);
    return STATUS_INPUT;
}

#define NETCDF_TRY(nc, call) TRY(netcdf_check(nc, call, error))

// Opens the local file for reading, whatever its name looks like.
MUST_CHECK Status netcdf_open_file(const Netcdf *nc, int *root, Error *error);

// Fails if a classic file of that length is cut short. The library would read the rest as zeros.
MUST_CHECK Status netcdf_check_length(const Netcdf *nc, int root, size_t length, Error *error);

#endif
