// Sets of the user's fields.
#ifndef CUSIM_MODEL_FIELD_SET_H
#define CUSIM_MODEL_FIELD_SET_H

#include <stdbool.h>
#include <stdint.h>

enum { MOST_STATE_FIELDS = 256, FIELD_SET_WORDS = MOST_STATE_FIELDS / 64 };

// A zeroed set is empty. A temporary past the limit is in no set.
typedef struct {
    uint64_t words[FIELD_SET_WORDS];
} FieldSet;

static inline bool fields_have(FieldSet set, int field) {
    return field < MOST_STATE_FIELDS && set.words[field / 64] >> field % 64 & 1;
}

static inline void fields_add(FieldSet *set, int field) {
    if (field < MOST_STATE_FIELDS)
        set->words[field / 64] |= UINT64_C(1) << field % 64;
}

static inline FieldSet fields_only(int field) {
    FieldSet set = {0};
    fields_add(&set, field);
    return set;
}

static inline void fields_join(FieldSet *set, FieldSet more) {
    for (int i = 0; i < FIELD_SET_WORDS; i++)
        set->words[i] |= more.words[i];
}

static inline FieldSet fields_common(FieldSet set, FieldSet other) {
    for (int i = 0; i < FIELD_SET_WORDS; i++)
        set.words[i] &= other.words[i];
    return set;
}

static inline FieldSet fields_without(FieldSet set, FieldSet other) {
    for (int i = 0; i < FIELD_SET_WORDS; i++)
        set.words[i] &= ~other.words[i];
    return set;
}

static inline int fields_count(FieldSet set) {
    int count = 0;
    for (int i = 0; i < FIELD_SET_WORDS; i++)
        count += __builtin_popcountll(set.words[i]);
    return count;
}

static inline bool fields_any(FieldSet set) {
    uint64_t bits = 0;
    for (int i = 0; i < FIELD_SET_WORDS; i++)
        bits |= set.words[i];
    return bits != 0;
}

static inline bool fields_meet(FieldSet set, FieldSet other) {
    return fields_any(fields_common(set, other));
}

static inline bool fields_within(FieldSet set, FieldSet other) {
    return !fields_any(fields_without(set, other));
}

#endif
