#include "io/input/numpy.h"

#include "base/text.h"
#include "io/input/binary.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

static Status damaged(const DataFile *file, Error *error) {
    return error_at(error, file->place, "%s is not a NumPy file, or its header is damaged",
                    file->path);
}

// The header is a Python dict: {'descr': '<f8', 'fortran_order': False, 'shape': (2, 3), }
static const char *find_value(const char *header, const char *key) {
    const char *at = strstr(header, key);
    if (!at)
        return "";
    at += strlen(key);
    at += strspn(at, "'\" ");
    return *at == ':' ? at + 1 + strspn(at + 1, " ") : "";
}

static Status parse_type(const DataFile *file, const char *at, CellType *type, Error *error) {
    if (*at == '[')
        return error_at(error, file->place, "%s holds records: save one of their fields instead",
                        file->path);
    char quote = *at++;
    if ((quote != '\'' && quote != '"') || !*at || !strchr("<>|=", *at) || !at[1])
        return damaged(file, error);
    const char *end = binary_parse_type(at, type);
    if (end && *end == quote)
        return STATUS_OK;
    const char *what = at[1] == 'c'          ? "complex numbers"
                       : at[1] == 'O'        ? "Python objects"
                       : strchr("SU", at[1]) ? "text"
                       : strchr("mM", at[1]) ? "dates or durations"
                                             : "items of an unknown type";
    return error_at(error, file->place, "%s holds %s, not real numbers", file->path, what);
}

static Status parse_shape(const DataFile *file, const char *at, Stored *stored, Error *error) {
    if (*at++ != '(')
        return damaged(file, error);
    int64_t extents[MOST_STORED_AXES] = {1}; // of a single number, too
    int count = 0;
    for (char *end; *(at += strspn(at, " ,L")) != ')'; at = end) { // Python 2 wrote 3L
        errno = 0;
        long long extent = strtoll(at, &end, 10);
        if (end == at || extent < 0 || errno || count == MOST_STORED_AXES)
            return damaged(file, error);
        extents[count++] = extent;
    }
    stored->rank = count ? count : 1;
    for (int i = 0; i < stored->rank; i++)
        stored->axes[i].size = extents[stored->is_reversed ? stored->rank - 1 - i : i];
    return STATUS_OK;
}

static Status parse_header(const DataFile *file, const char *header, Binary *binary, Stored *stored,
                           Error *error) {
    TRY(parse_type(file, find_value(header, "descr"), &binary->type, error));
    const char *order = find_value(header, "fortran_order");
    stored->is_reversed = !strncmp(order, "True", 4);
    if (!stored->is_reversed && strncmp(order, "False", 5) != 0)
        return damaged(file, error);
    TRY(parse_shape(file, find_value(header, "shape"), stored, error));
    int64_t bytes = binary_length(binary),
            present = (int64_t)(binary->mapping->length - binary->start);
    if (bytes < 0)
        return damaged(file, error);
    if (bytes > present)
        return error_at(error, file->place,
                        "%s is cut short: it has %lld bytes of data, but its shape needs %lld",
                        file->path, (long long)present, (long long)bytes);
    return STATUS_OK;
}

static Status numpy_open(void *state, const DataFile *file, const Mapping *mapping, Stored *stored,
                         Error *error) {
    Binary *binary = state;
    enum { VERSION_AT = 6, LENGTH_AT = 8 };
    if (mapping->length < LENGTH_AT + 4 || !mapping_has(mapping, 0, NUMPY_MAGIC))
        return damaged(file, error);
    int version = (unsigned char)mapping->bytes[VERSION_AT], width = version == 1 ? 2 : 4;
    if (version < 1 || version > 3)
        return error_at(error, file->place, "%s has the unknown NumPy format version %d",
                        file->path, version);
    size_t length = binary_bits(mapping->bytes + LENGTH_AT, width, false);
    *binary =
        (Binary){.mapping = mapping, .stored = stored, .start = LENGTH_AT + (size_t)width + length};
    if (binary->start > mapping->length)
        return damaged(file, error);
    Text header = {0};
    text_append(&header, mapping->bytes + binary->start - length, length);
    Status status = parse_header(file, header.bytes, binary, stored, error);
    text_free(&header);
    return status;
}

const Format numpy_format = {.state_size = sizeof(Binary), .open = numpy_open, .read = binary_read};
