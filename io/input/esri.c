#include "io/input/esri.h"

#include "base/memory.h"
#include "io/input/number.h"
#include "io/input/rows.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

enum { KEY_COLUMNS, KEY_ROWS, KEY_NO_DATA };
static const char *const KEYS[] = {"ncols",     "nrows",     "nodata_value", "xllcorner",
                                   "yllcorner", "xllcenter", "yllcenter",    "cellsize",
                                   "dx",        "dy"};

// Rows are wanted from the south, and so against the order of the file. A row need not be a line.
enum { BOOKMARK_EVERY = 1024 };

typedef struct {
    const DataFile *file;
    const Mapping *mapping;
    int64_t width;
    double no_data;
    Cells *bookmarks; // before every so many cells
    int64_t bookmark_count;
    Cells cursor;
    int64_t passed; // cells before the cursor
} Raster;

static Cells start_of(const Mapping *mapping) {
    Cells cells = cells_start(mapping->bytes, mapping->bytes + mapping->length);
    cells.separator = ' ';
    return cells;
}

static bool next_word(Cells *cells, Cell *word) {
    do {
        while (cells_next(cells, word))
            if (word->begin < word->end)
                return true;
    } while (cells_next_line(cells));
    return false;
}

// Passes a key and its number, if they come next. Returns the key's index, or -1.
static int next_key(Cells *cells, double *value) {
    Cells ahead = *cells;
    Cell key, word;
    Number number;
    if (!next_word(&ahead, &key) || !next_word(&ahead, &word) ||
        !number_parse(word.begin, word.end, 0, &number))
        return -1;
    size_t length = (size_t)(key.end - key.begin);
    for (size_t i = 0; i < COUNT_OF(KEYS); i++)
        if (strlen(KEYS[i]) == length && !strncasecmp(key.begin, KEYS[i], length)) {
            *cells = ahead;
            *value = number.value;
            return (int)i;
        }
    return -1;
}

bool esri_is_grid(const Mapping *mapping) {
    Cells cells = start_of(mapping);
    double value;
    unsigned found = 0, sizes = 1U << KEY_COLUMNS | 1U << KEY_ROWS;
    for (int key; (key = next_key(&cells, &value)) >= 0;)
        found |= 1U << key;
    return (found & sizes) && (found & ~sizes); // its sizes alone may head any table
}

static Status check_cells(Raster *raster, int64_t wanted, Error *error) {
    const DataFile *file = raster->file;
    Cells cells = raster->cursor;
    int64_t count = 0;
    for (;; count++) {
        if (count % BOOKMARK_EVERY == 0)
            *APPEND(raster->bookmarks, raster->bookmark_count) = cells;
        if ((count + 1) % RELEASE_EVERY == 0)
            mapping_release(raster->mapping);
        Cell word;
        Number number;
        if (!next_word(&cells, &word))
            break;
        if (!number_parse(word.begin, word.end, 0, &number) &&
            !number_is_missing(word.begin, word.end))
            return rows_refuse(file, (Spot){word, cells.line, cells.column}, "", error);
    }
    if (count != wanted)
        return error_at(error, file->place,
                        "%s has %lld cell(s), but its ncols and nrows make %lld", file->path,
                        (long long)count, (long long)wanted);
    return STATUS_OK;
}

static Status esri_open(void *state, const DataFile *file, const Mapping *mapping, Stored *stored,
                        Error *error) {
    Raster *raster = state;
    *raster = (Raster){.file = file, .mapping = mapping, .cursor = start_of(mapping)};
    double values[COUNT_OF(KEYS)] = {[KEY_NO_DATA] = -9999}, value; // the format's default
    for (int key; (key = next_key(&raster->cursor, &value)) >= 0;)
        values[key] = value;
    for (int key = KEY_COLUMNS; key <= KEY_ROWS; key++)
        if (!(values[key] >= 1 && values[key] <= INT32_MAX) || values[key] != floor(values[key]))
            return error_at(error, file->place, "the grid %s needs a whole, positive %s",
                            file->path, KEYS[key]);
    raster->width = (int64_t)values[KEY_COLUMNS];
    raster->no_data = values[KEY_NO_DATA];
    stored->rank = 2;
    stored->axes[0] = (StoredAxis){.size = (int64_t)values[KEY_ROWS], .trend = TREND_FALLING};
    stored->axes[1].size = raster->width;
    return check_cells(raster, raster->width * stored->axes[0].size, error);
}

// The largest float32 is a usual mark, and the header may round it to other digits than the cells.
static bool is_no_data(double value, double mark) {
    return value == mark || (fabs(mark) > 1e30 && fabs(value / mark - 1) < 1e-5);
}

static bool read_cell(Raster *raster, int64_t index, double *value) {
    if (index < raster->passed || index - raster->passed > BOOKMARK_EVERY) {
        raster->cursor = raster->bookmarks[index / BOOKMARK_EVERY];
        raster->passed = index - index % BOOKMARK_EVERY;
    }
    Cell word;
    do {
        if (!next_word(&raster->cursor, &word))
            return false;
    } while (raster->passed++ < index);
    Number number;
    bool is_number = number_parse(word.begin, word.end, 0, &number);
    *value = is_number && !is_no_data(number.value, raster->no_data) ? number.value : NAN;
    return is_number || number_is_missing(word.begin, word.end);
}

static Status esri_read(void *state, const Block *block, double *values, Error *error) {
    Raster *raster = state;
    for (int64_t y = block->start[0]; y < block->start[0] + block->count[0]; y++)
        for (int64_t x = block->start[1]; x < block->start[1] + block->count[1]; x++)
            if (!read_cell(raster, y * raster->width + x, values++))
                return error_at(error, raster->file->place, "%s changed while it was being read",
                                raster->file->path);
    mapping_release(raster->mapping);
    return STATUS_OK;
}

static void esri_close(void *state) {
    free(((Raster *)state)->bookmarks);
}

const Format esri_format = {sizeof(Raster), esri_open, NULL, esri_read, esri_close};
