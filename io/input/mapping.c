#include "io/input/mapping.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <strings.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

static Status map_open_file(const DataFile *file, int descriptor, Mapping *mapping, Error *error) {
    struct stat facts;
    if (descriptor < 0 || fstat(descriptor, &facts) != 0)
        return error_at(error, file->place, "cannot read %s: %s", file->path, strerror(errno));
    if (!S_ISREG(facts.st_mode))
        return error_at(error, file->place, "cannot read %s: it is %s", file->path,
                        S_ISDIR(facts.st_mode) ? "a folder" : "not a plain file");
    if (facts.st_size == 0)
        return error_at(error, file->place, "%s is empty", file->path);
    const char *bytes = mmap(NULL, (size_t)facts.st_size, PROT_READ, MAP_PRIVATE, descriptor, 0);
    if (bytes == MAP_FAILED)
        return error_set(error, STATUS_MACHINE, "cannot map %s into memory: %s", file->path,
                         strerror(errno));
    *mapping = (Mapping){bytes, (size_t)facts.st_size, true};
    return STATUS_OK;
}

Status mapping_open(const DataFile *file, Mapping *mapping, Error *error) {
    *mapping = (Mapping){0};
    int descriptor = open(file->path, O_RDONLY | O_CLOEXEC | O_NONBLOCK); // a pipe would wait
    Status status = map_open_file(file, descriptor, mapping, error);
    if (descriptor >= 0)
        (void)close(descriptor); // nothing was written, so nothing can be lost
    return status;
}

void mapping_release(const Mapping *mapping) {
    if (mapping->is_mapped)
        (void)madvise((void *)mapping->bytes, mapping->length, MADV_DONTNEED); // only advice
}

void mapping_close(Mapping *mapping) {
    if (mapping->is_mapped)
        (void)munmap((void *)mapping->bytes, mapping->length); // fails only for a wrong address
    *mapping = (Mapping){0};
}

bool mapping_has(const Mapping *mapping, size_t offset, const char *bytes) {
    size_t length = strlen(bytes);
    return offset + length <= mapping->length && !memcmp(mapping->bytes + offset, bytes, length);
}

bool mapping_is_binary(const Mapping *mapping) {
    enum { SNIFFED = 4096 };
    return memchr(mapping->bytes, 0, mapping->length < SNIFFED ? mapping->length : SNIFFED);
}

bool mapping_is_named(const DataFile *file, const char *extensions) {
    const char *dot = strrchr(file->path, '.');
    for (size_t length; dot && *extensions; extensions += length + (extensions[length] == ' ')) {
        length = strcspn(extensions, " ");
        if (strlen(dot) == length && !strncasecmp(dot, extensions, length))
            return true;
    }
    return false;
}
