#include "sim/warnings.h"

#include <string.h>

void warnings_note(void *warnings, bool is_warning, const char *place, const char *message) {
    Warnings *ring = warnings;
    Text text = {0};
    text_printf(&text, "%s%s%s", place, *place ? ": " : "", message);
    bool is_new = is_warning;
    for (int i = 0; is_new && i < MOST_WARNINGS; i++)
        is_new = strcmp(text_string(&ring->texts[i]), text_string(&text)) != 0;
    if (is_new) {
        Text *slot = &ring->texts[ring->added++ % MOST_WARNINGS];
        text_clear(slot);
        text_add(slot, text_string(&text));
        ring->taken += ring->added - ring->taken > MOST_WARNINGS;
    }
    text_free(&text);
}

const char *warnings_take(Warnings *warnings) {
    if (warnings->taken == warnings->added)
        return NULL;
    return text_string(&warnings->texts[warnings->taken++ % MOST_WARNINGS]);
}

void warnings_free(Warnings *warnings) {
    for (int i = 0; i < MOST_WARNINGS; i++)
        text_free(&warnings->texts[i]);
}
