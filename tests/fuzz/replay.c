// Stands in for libFuzzer: runs a target once on each file named.
#include "base/file.h"
#include "base/memory.h"
#include "tests/fuzz/fuzz.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

int main(int count, char **paths) {
    for (int i = 1; i < count; i++) {
        Text text = {0};
        Error error;
        if (file_read(paths[i], 1 << 20, &text, &error) != STATUS_OK) {
            (void)fprintf(stderr, "%s\n", error.message);
            return EXIT_FAILURE;
        }
        (void)fprintf(stderr, "%s\n", paths[i]);
        // An exact copy, so that a sanitizer sees a read past the end.
        uint8_t *bytes = memcpy(memory_new(text.length, 1), text_string(&text), text.length);
        LLVMFuzzerTestOneInput(bytes, text.length);
        free(bytes);
        text_free(&text);
    }
    return count > 1 ? EXIT_SUCCESS : EXIT_FAILURE;
}
