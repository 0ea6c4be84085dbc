#include "io/input/foreign.h"

#include "base/memory.h"

#include <ctype.h>
#include <string.h>

typedef struct {
    const char *bytes;
    size_t length;
} Signature;

typedef struct {
    const char *name;
    Signature signatures[4];    // none of which a table's heading would start with
    const char *extensions;     // these count only for a file that is not text
    const char *before, *after; // the file's name, in the command that converts it
} Foreign;

// clang-format off
#define SIGN(bytes) {bytes, sizeof(bytes) - 1}
#define BY_PYTHON(module, call) "python3 -c \"import numpy, " module "; numpy.save('data.npy', " call
#define BY_GDAL "gdal_translate -of netCDF ", " data.nc"

static const Foreign FOREIGN[] = {
    {"a MATLAB v5 file, or another before v7.3", {SIGN("MATLAB 5.0 MAT")}, ".mat",
     BY_PYTHON("scipy.io", "scipy.io.loadmat('"), "')['VARIABLE'])\""},
    {"a SEG-Y file", {SIGN("\xC3\x40\xF1\x40"), SIGN("\xC3\xF0\xF1\x40")}, ".sgy .segy",
     BY_PYTHON("segyio", "segyio.open('"), "', ignore_geometry=True).trace.raw[:].T)\""},
    {"a TIFF file", {SIGN("II*\0"), SIGN("MM\0*"), SIGN("II+\0"), SIGN("MM\0+")}, "", BY_GDAL},
    {"a GRIB file", {SIGN("GRIB\0")}, ".grb .grib .grb2 .grib2", BY_GDAL},
    {"a GRASS grid", {SIGN("north: ")}, "", BY_GDAL},
    {"a Surfer grid", {SIGN("DSAA\n"), SIGN("DSAA\r"), SIGN("DSBB"), SIGN("DSRB")}, "", BY_GDAL},
    {"a Matrix Market file", {SIGN("%%MatrixMarket")}, "",
     BY_PYTHON("scipy.io, scipy.sparse as s", "s.coo_matrix(scipy.io.mmread('"), "')).toarray())\""},
    {"an HDF4 file", {SIGN("\x0E\x03\x13\x01")}, "", "h4toh5 ", " data.h5"},
    {"a FITS file", {SIGN("SIMPLE  =")}, "", BY_PYTHON("astropy.io.fits as f", "f.getdata('"), "'))\""},
    {"a picture other than a PNG", {SIGN("\xFF\xD8\xFF"), SIGN("GIF87a"), SIGN("GIF89a")},
     ".bmp .webp .pbm .pgm .ppm",
     "python3 -c \"import PIL.Image; PIL.Image.open('", "').save('data.png')\""},
    {"a spreadsheet", {SIGN("\xD0\xCF\x11\xE0")}, ".xlsx .ods", "soffice --convert-to csv ", ""},
    {"a zip archive, such as .npz", {SIGN("PK\x03\x04")}, "", "unzip ", ""},
    {"compressed", {SIGN("\x1F\x8B")}, "", "gunzip --keep ", ""},
    {"UTF-16 text, not UTF-8", {SIGN("\xFF\xFE"), SIGN("\xFE\xFF")}, "",
     "iconv -f UTF-16 -t UTF-8 ", " > data.txt"},
};
// clang-format on

const char *foreign_argument(const char *name) {
    for (const char *at = name; *at; at++)
        if (!isalnum((unsigned char)*at) && !strchr("_./", *at) && (*at != '-' || at == name))
            return "NAME";
    return name;
}

static bool is_foreign(const Foreign *foreign, const DataFile *file, const Mapping *mapping) {
    for (size_t i = 0; i < COUNT_OF(foreign->signatures); i++) {
        Signature signature = foreign->signatures[i];
        if (signature.length && signature.length <= mapping->length &&
            !memcmp(mapping->bytes, signature.bytes, signature.length))
            return true;
    }
    return mapping_is_binary(mapping) && mapping_is_named(file, foreign->extensions);
}

Status foreign_refuse(const DataFile *file, const Mapping *mapping, Error *error) {
    for (const Foreign *foreign = FOREIGN; foreign < FOREIGN + COUNT_OF(FOREIGN); foreign++)
        if (is_foreign(foreign, file, mapping))
            return error_at(error, file->place, "%s is %s; convert it with\n  %s%s%s", file->path,
                            foreign->name, foreign->before, foreign_argument(file->path),
                            foreign->after);
    return STATUS_OK;
}
