// The input is a config, and then any number of overrides, each after "\n--set ".
#include "io/config.h"
#include "tests/fuzz/fuzz.h"

#include <assert.h>
#include <string.h>

enum { MOST_OVERRIDES = 8 };

// Below a file there can be no other, so no relative include is found.
static const char PATH[] = "/dev/null/fuzz.cfg";

static bool may_include_absolute_path(const char *bytes, size_t size) {
    return memchr(bytes, '@', size) && memchr(bytes, '/', size);
}

// The config that repeats a run must be the same model.
static void check_repeat(const Model *model) {
    Text text = {0};
    Model again;
    Error error;
    Status status = config_repeat(model->text, model->overrides, "", "/result.h5", &text, &error);
    assert(status == STATUS_OK);
    status = config_parse(PATH, text_string(&text), text.length, NULL, 0, NULL, &again, &error);
    assert(status == STATUS_OK);
    assert(again.field_count == model->field_count && again.size.count == model->size.count &&
           again.time.steps.number == model->time.steps.number);
    arena_free(&again.arena);
    text_free(&text);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    static const char marker[] = "\n--set ";
    const char *bytes = (const char *)data, *end = bytes + size;
    if (may_include_absolute_path(bytes, size))
        return 0;
    Arena arena = {0};
    const char *overrides[MOST_OVERRIDES], *next = memmem(bytes, size, marker, strlen(marker));
    size_t length = next ? (size_t)(next - bytes) : size;
    int count = 0;
    while (next && count < MOST_OVERRIDES) {
        const char *begin = next + strlen(marker);
        next = memmem(begin, (size_t)(end - begin), marker, strlen(marker));
        overrides[count++] = arena_string(&arena, begin, (size_t)((next ? next : end) - begin));
    }
    Model model;
    Error error;
    Status status = config_parse(PATH, bytes, length, overrides, count, NULL, &model, &error);
    fuzz_check_refusal(status, &error);
    if (status == STATUS_OK)
        check_repeat(&model);
    else
        assert(error.place[0]);
    arena_free(&model.arena);
    arena_free(&arena);
    return 0;
}
