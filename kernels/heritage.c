#include "kernels/heritage.h"

#include "base/memory.h"

#include <stdlib.h>
#include <string.h>

// Settings that keep changing the formulas would add to them for ever.
enum { MOST_CHOICES = 1024 };

struct Precedent {
    Text key, choice;
};

const char *heritage_recall(const Heritage *heritage, const char *key) {
    for (int i = 0; heritage && i < heritage->choice_count; i++)
        if (!strcmp(text_string(&heritage->choices[i].key), key))
            return text_string(&heritage->choices[i].choice);
    return NULL;
}

void heritage_remember(Heritage *heritage, const char *key, const char *choice) {
    if (!heritage || heritage->choice_count == MOST_CHOICES || heritage_recall(heritage, key))
        return;
    struct Precedent *added = APPEND(heritage->choices, heritage->choice_count);
    text_add(&added->key, key);
    text_add(&added->choice, choice);
}

void heritage_free(Heritage *heritage) {
    for (int i = 0; i < heritage->choice_count; i++) {
        text_free(&heritage->choices[i].key);
        text_free(&heritage->choices[i].choice);
    }
    free(heritage->choices);
    if (heritage->parts)
        heritage->free_parts(heritage->parts);
    *heritage = (Heritage){0};
}
