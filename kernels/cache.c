// An entry is a file named by the hash of its key. It holds a checksum, then the binary.
#include "kernels/cache.h"

#include "base/file.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <xxhash.h>

static const size_t largest_entry = (size_t)1 << 30;

static bool add_folder(Text *path) {
    const char *own = getenv("CUSIM_CACHE_DIR"), *shared = getenv("XDG_CACHE_HOME");
    const char *home = getenv("HOME");
    if (own && *own)
        text_add(path, own);
    else if (shared && *shared)
        text_printf(path, "%s/cusim", shared);
    else if (home && *home)
        text_printf(path, "%s/.cache/cusim", home);
    return path->length > 0;
}

static bool find_path(const Text *key, Text *path) {
    if (!add_folder(path))
        return false;
    XXH128_hash_t hash = XXH3_128bits(text_string(key), key->length);
    text_printf(path, "/%016" PRIx64 "%016" PRIx64 ".kernel", hash.high64, hash.low64);
    return true;
}

// Seeded by the key, so that a whole entry under the wrong name is damaged too.
static XXH128_hash_t checksum(const Text *key, const char *binary, size_t length) {
    return XXH3_128bits_withSeed(binary, length, XXH3_64bits(text_string(key), key->length));
}

bool cache_find(const Text *key, Text *binary) {
    Text path = {0}, entry = {0};
    Error ignored;
    XXH128_hash_t sum;
    bool whole =
        find_path(key, &path) &&
        file_read_protected(text_string(&path), largest_entry, &entry, &ignored) == STATUS_OK &&
        entry.length >= sizeof sum;
    if (whole) {
        sum = checksum(key, entry.bytes + sizeof sum, entry.length - sizeof sum);
        whole = memcmp(&sum, entry.bytes, sizeof sum) == 0;
    }
    if (whole)
        text_append(binary, entry.bytes + sizeof sum, entry.length - sizeof sum);
    text_free(&entry);
    text_free(&path);
    return whole;
}

void cache_store(const Text *key, const Text *binary) {
    Text path = {0}, entry = {0};
    XXH128_hash_t sum = checksum(key, text_string(binary), binary->length);
    text_append(&entry, (const char *)&sum, sizeof sum);
    text_append(&entry, text_string(binary), binary->length);
    Error ignored;
    if (find_path(key, &path) && file_make_parents(text_string(&path), &ignored) == STATUS_OK)
        ignored.kind =
            file_replace_protected(text_string(&path), entry.bytes, entry.length, &ignored);
    text_free(&entry);
    text_free(&path);
}
