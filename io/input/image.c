// libpng is opened on demand, so that a machine without it can run all other models.
#include "io/input/image.h"

#ifdef CUSIM_PNG_LIBRARY

#include "io/input/binary.h"

#include <dlfcn.h>
#include <math.h>
#include <png.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

// clang-format off
#define PNG_FUNCTIONS(X)                                                                           \
    X(create_info_struct) X(create_read_struct) X(destroy_read_struct) X(get_bit_depth)            \
    X(get_channels) X(get_error_ptr) X(get_image_height) X(get_image_width) X(get_io_ptr)          \
    X(get_rowbytes) X(read_info) X(read_row) X(read_update_info) X(set_expand)                     \
    X(set_interlace_handling) X(set_read_fn)
// clang-format on

// libpng's callbacks need these before they can find their image.
static struct {
#define DECLARE(name) __typeof__(png_##name) *(name);
    PNG_FUNCTIONS(DECLARE)
#undef DECLARE
} png;

typedef struct {
    const DataFile *file;
    const Mapping *mapping;
    size_t passed; // bytes of the file
    png_structp reader;
    png_infop info;
    jmp_buf on_error;
    char cause[128];
    int passes, channels, sample_size;
    size_t row_size, height;
    char *pixels; // all of them, from the first read on: rows cannot be unpacked out of order
} Image;

static Status open_library(const DataFile *file, Error *error) {
    void *library = dlopen(CUSIM_PNG_LIBRARY, RTLD_NOW | RTLD_LOCAL);
    bool found = library;
#define FIND(name) found = found && (png.name = dlsym(library, "png_" #name));
    PNG_FUNCTIONS(FIND)
#undef FIND
    if (!found)
        return error_set(error, STATUS_MACHINE, "reading %s needs libpng (Debian: libpng-dev): %s",
                         file->path, dlerror());
    return STATUS_OK;
}

static void give_up(png_structp reader, const char *cause) {
    Image *image = png.get_error_ptr(reader);
    (void)snprintf(image->cause, sizeof image->cause, "%s", cause);
    longjmp(image->on_error, 1);
}

// Warnings are about colour profiles and the like.
static void ignore(png_structp reader, const char *warning) {
    (void)reader;
    (void)warning;
}

static void supply(png_structp reader, png_bytep bytes, size_t count) {
    Image *image = png.get_io_ptr(reader);
    if (count > image->mapping->length - image->passed)
        give_up(reader, "it is cut short");
    memcpy(bytes, image->mapping->bytes + image->passed, count);
    image->passed += count;
}

static Status damaged(const Image *image, Error *error) {
    return error_at(error, image->file->place, "cannot read the picture %s: %s", image->file->path,
                    image->cause);
}

static Status image_open(void *state, const DataFile *file, const Mapping *mapping, Stored *stored,
                         Error *error) {
    Image *image = state;
    *image = (Image){.file = file, .mapping = mapping};
    TRY(open_library(file, error));
    if (setjmp(image->on_error))
        return damaged(image, error);
    image->reader = png.create_read_struct(PNG_LIBPNG_VER_STRING, image, give_up, ignore);
    image->info = png.create_info_struct(image->reader);
    if (!image->info)
        return error_set(error, STATUS_MACHINE, "libpng cannot start to read %s", file->path);
    png.set_read_fn(image->reader, image, supply);
    png.read_info(image->reader, image->info);
    png.set_expand(image->reader); // to samples of 8 or 16 bits, with no palette
    image->passes = png.set_interlace_handling(image->reader);
    png.read_update_info(image->reader, image->info);
    image->channels = png.get_channels(image->reader, image->info);
    image->sample_size = png.get_bit_depth(image->reader, image->info) / 8;
    image->row_size = png.get_rowbytes(image->reader, image->info);
    image->height = png.get_image_height(image->reader, image->info);
    stored->rank = 2;
    stored->axes[0] = (StoredAxis){.size = (int64_t)image->height, .trend = TREND_FALLING};
    stored->axes[1].size = png.get_image_width(image->reader, image->info);
    return STATUS_OK;
}

static Status unpack(Image *image, Error *error) {
    image->pixels = calloc(image->height, image->row_size);
    if (!image->pixels)
        return error_set(error, STATUS_MACHINE, "no memory for the picture %s", image->file->path);
    if (setjmp(image->on_error))
        return damaged(image, error);
    for (int pass = 0; pass < image->passes; pass++)
        for (size_t y = 0; y < image->height; y++)
            png.read_row(image->reader, (png_bytep)image->pixels + y * image->row_size, NULL);
    mapping_release(image->mapping);
    return STATUS_OK;
}

// Colours are weighed as in ITU-R BT.601, in whole numbers so that a grey stays exact.
static double grey_level(const Image *image, const char *pixel) {
    uint64_t samples[4] = {0};
    int size = image->sample_size, channels = image->channels;
    for (int i = 0; i < channels; i++)
        samples[i] = binary_bits(pixel + i * size, size, true);
    if (channels % 2 == 0 && samples[channels - 1] == 0)
        return NAN;
    uint64_t level =
        channels < 3 ? 1000 * samples[0] : 299 * samples[0] + 587 * samples[1] + 114 * samples[2];
    return (double)level / (size == 1 ? 255000 : 65535000);
}

static Status image_read(void *state, const Block *block, double *values, Error *error) {
    Image *image = state;
    if (!image->pixels)
        TRY(unpack(image, error));
    int pixel_size = image->channels * image->sample_size;
    for (int64_t y = block->start[0]; y < block->start[0] + block->count[0]; y++)
        for (int64_t x = block->start[1]; x < block->start[1] + block->count[1]; x++)
            *values++ =
                grey_level(image, image->pixels + (size_t)y * image->row_size + x * pixel_size);
    return STATUS_OK;
}

static void image_close(void *state) {
    Image *image = state;
    if (image->reader)
        png.destroy_read_struct(&image->reader, &image->info, NULL);
    free(image->pixels);
}

const Format image_format = {sizeof(Image), image_open, NULL, image_read, image_close};

#else

static Status image_open(void *state, const DataFile *file, const Mapping *mapping, Stored *stored,
                         Error *error) {
    (void)state;
    (void)mapping;
    (void)stored;
    return error_set(error, STATUS_MACHINE,
                     "reading %s needs a cusim that was built with libpng (Debian: libpng-dev)",
                     file->path);
}

const Format image_format = {.open = image_open};

#endif
