#include "io/input/conventions.h"

#include "base/memory.h"
#include "base/utf8.h"

#include <ctype.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

// Text that spells a number counts as that number, too.
static Status fetch(const Attributes *attributes, const char *name, Attribute *attribute,
                    Error *error) {
    *attribute = (Attribute){0};
    TRY(attributes->read(attributes->variable, name, attribute, error));
    char *end;
    double number = strtod(attribute->text, &end);
    if (end != attribute->text && !*end)
        attribute->numbers[attribute->count++] = number;
    return STATUS_OK;
}

static double to_single(double value) {
    return fabs(value) < 0x1.ffffffp127 ? (float)value : value * INFINITY;
}

static bool type_holds(const CellType *type, double value) {
    if (type->kind == 'f')
        return type->size != 4 || to_single(value) == value;
    double span = ldexp(1, 8 * type->size), lowest = type->kind == 'i' ? -span / 2 : 0;
    return value == floor(value) && value >= lowest && value < lowest + span;
}

static double unwrapped(const Packing *packing, double value) {
    return value < 0 ? value + packing->wrap : value;
}

// A mark is often written as a double for cells of float32.
static void add_marks(const Attribute *marks, const CellType *type, Packing *packing) {
    for (int i = 0; i < marks->count; i++)
        packing->marks[packing->mark_count++] = type->kind == 'f' && type->size == 4
                                                    ? to_single(marks->numbers[i])
                                                    : unwrapped(packing, marks->numbers[i]);
}

// A limit that the stored type cannot hold is meant for the unpacked values, and is left alone.
static Status read_limits(const Attributes *attributes, const CellType *type, Packing *packing,
                          Error *error) {
    Attribute range, low, high;
    TRY(fetch(attributes, "valid_range", &range, error));
    TRY(fetch(attributes, "valid_min", &low, error));
    TRY(fetch(attributes, "valid_max", &high, error));
    if (range.count == 2 && type_holds(type, range.numbers[0]) &&
        type_holds(type, range.numbers[1])) {
        low = (Attribute){.count = 1, .numbers = {range.numbers[0]}};
        high = (Attribute){.count = 1, .numbers = {range.numbers[1]}};
    }
    if (low.count == 1 && type_holds(type, low.numbers[0]))
        packing->low = unwrapped(packing, low.numbers[0]);
    if (high.count == 1 && type_holds(type, high.numbers[0]))
        packing->high = unwrapped(packing, high.numbers[0]);
    return STATUS_OK;
}

// The precision is NumPy's: float32 if that holds both operands.
static Status read_scaling(const DataFile *file, const Attributes *attributes, const CellType *type,
                           Packing *packing, Error *error) {
    Attribute scale, offset;
    TRY(fetch(attributes, "scale_factor", &scale, error));
    TRY(fetch(attributes, "add_offset", &offset, error));
    if (scale.exists != scale.count || offset.exists != offset.count)
        return error_at(error, file->place, "the %s of `%s` in %s is not one number",
                        scale.exists != scale.count ? "scale_factor" : "add_offset", file->dataset,
                        file->path);
    bool fits_single = type->size <= (type->kind == 'f' ? 4 : 2);
    if (scale.exists)
        packing->scale = scale.numbers[0];
    if (offset.exists)
        packing->offset = offset.numbers[0];
    packing->is_scaled = scale.exists || offset.exists;
    packing->is_single_product = fits_single && (!scale.exists || scale.is_single);
    packing->is_single_sum = packing->is_single_product && offset.is_single;
    return STATUS_OK;
}

Status conventions_read_packing(const DataFile *file, const Attributes *attributes,
                                const CellType *type, double default_fill, Packing *packing,
                                Error *error) {
    // These leave every value as it is, even -0.
    *packing = (Packing){.low = -INFINITY, .high = INFINITY, .scale = 1, .offset = -0.0};
    Attribute attribute;
    TRY(fetch(attributes, "_Unsigned", &attribute, error));
    if (type->kind == 'i' && !strcasecmp(attribute.text, "true"))
        packing->wrap = ldexp(1, 8 * type->size);
    TRY(fetch(attributes, "missing_value", &attribute, error));
    add_marks(&attribute, type, packing);
    TRY(fetch(attributes, "_FillValue", &attribute, error));
    add_marks(&attribute, type, packing);
    if (attribute.count == 0 && !isnan(default_fill))
        packing->marks[packing->mark_count++] = default_fill;
    TRY(read_limits(attributes, type, packing, error));
    return read_scaling(file, attributes, type, packing, error);
}

void conventions_unpack(const Packing *packing, double *values, int64_t count) {
    for (int64_t i = 0; packing->wrap && i < count; i++)
        values[i] = unwrapped(packing, values[i]);
    for (int mark = 0; mark < packing->mark_count; mark++)
        for (int64_t i = 0; i < count; i++)
            if (values[i] == packing->marks[mark])
                values[i] = NAN;
    for (int64_t i = 0; (packing->low > -INFINITY || packing->high < INFINITY) && i < count; i++)
        if (values[i] < packing->low || values[i] > packing->high)
            values[i] = NAN;
    for (int64_t i = 0; packing->is_scaled && i < count; i++) {
        double value = values[i] * packing->scale;
        value = (packing->is_single_product ? to_single(value) : value) + packing->offset;
        values[i] = packing->is_single_sum ? to_single(value) : value;
    }
}

// Goes by the first word that tells, as in "lat_bnds", "ocean_time" or "projection_x_coordinate".
static AxisRole role_of(const char *name) {
    static const char *const words[] = {
        [ROLE_X] =
            " x nx xc xh xq xt xu xi xdim lon long longitude nlon rlon lons east easting width ",
        [ROLE_Y] = " y ny yc yh yq yt yu eta ydim lat latitude nlat rlat lats north northing ",
        [ROLE_Z] =
            (" z nz zc zl zt zw zdim depth deptht depthu depthv depthw height altitude alt lev "
             "level levels nlev plev layer pressure isobaric sigma top "),
        [ROLE_TIME] = " t nt time times ntime mt date datetime step steps frame frames "};
    while (*name) {
        char word[16] = " ";
        size_t length = 1;
        for (; isalpha((unsigned char)*name); name++)
            if (length < sizeof word - 2)
                word[length++] = (char)tolower((unsigned char)*name);
        word[length] = ' ';
        for (AxisRole role = ROLE_X; role <= ROLE_TIME; role++)
            if (strstr(words[role], word))
                return role;
        name += *name != '\0';
    }
    return ROLE_UNKNOWN;
}

void conventions_name_axis(StoredAxis *axis, const char *name) {
    // The netCDF library and xarray make such names up.
    if (!strncmp(name, "phony_dim_", 10) || !strncmp(name, "dim_", 4))
        name = isdigit((unsigned char)strrchr(name, '_')[1]) ? "" : name;
    (void)snprintf(axis->name, sizeof axis->name, "%.*s", utf8_excerpt(name, strlen(name)), name);
    axis->role = role_of(name);
}

static Status read_role(const Attributes *attributes, AxisRole *role, Error *error) {
    Attribute axis, standard_name, units, positive;
    TRY(fetch(attributes, "axis", &axis, error));
    TRY(fetch(attributes, "standard_name", &standard_name, error));
    TRY(fetch(attributes, "units", &units, error));
    TRY(fetch(attributes, "positive", &positive, error));
    const AxisRole clues[] = {
        role_of(axis.text),
        strstr(units.text, " since ") ? ROLE_TIME : ROLE_UNKNOWN,
        strncmp(units.text, "degree", 6) ? ROLE_UNKNOWN : role_of(units.text),
        *role,
        role_of(standard_name.text),
        positive.exists ? ROLE_Z : ROLE_UNKNOWN,
    };
    *role = ROLE_UNKNOWN;
    for (size_t i = 0; *role == ROLE_UNKNOWN && i < COUNT_OF(clues); i++)
        *role = clues[i];
    return STATUS_OK;
}

// A longitude may jump by a full turn once, as from 359 to 0.
static Trend find_trend(const double *values, int64_t count, AxisRole role) {
    int64_t steps[2] = {0}, turns[2] = {0}; // up and down
    for (int64_t i = 1; i < count; i++) {
        double step = values[i] - values[i - 1];
        steps[step < 0] += fabs(step) > 0;
        turns[step < 0] += role == ROLE_X && fabs(step) > 180 && fabs(step) <= 360;
    }
    if (steps[1] == 0 || steps[0] == 0)
        return steps[1] == 0 ? TREND_RISING : TREND_FALLING;
    if (steps[1] == 1 && turns[1] == 1 && turns[0] == 0)
        return TREND_RISING;
    return steps[0] == 1 && turns[0] == 1 && turns[1] == 0 ? TREND_FALLING : TREND_MIXED;
}

Status conventions_read_coordinate(const Attributes *attributes, const double *values,
                                   int64_t count, StoredAxis *axis, Error *error) {
    TRY(read_role(attributes, &axis->role, error));
    axis->trend = find_trend(values, count, axis->role);
    return STATUS_OK;
}
