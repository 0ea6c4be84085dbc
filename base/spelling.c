#include "base/spelling.h"

#include "base/numbers.h"

#include <ctype.h>
#include <string.h>

// A slip of case is cheaper than any other edit.
enum { LONGEST_WORD = 64, CASE_COST = 1, EDIT_COST = 4 };

static int change_cost(char a, char b) {
    if (a == b)
        return 0;
    return tolower((unsigned char)a) == tolower((unsigned char)b) ? CASE_COST : EDIT_COST;
}

// The optimal string alignment distance: insertions, deletions, changes and swaps of neighbours.
static int distance(const char *a, int a_length, const char *b, int b_length) {
    int cost[LONGEST_WORD + 1][LONGEST_WORD + 1];
    for (int i = 0; i <= a_length; i++) {
        for (int j = 0; j <= b_length; j++) {
            int64_t best = (int64_t)(i + j) * EDIT_COST;
            if (i > 0 && j > 0)
                best = least(least(cost[i - 1][j], cost[i][j - 1]) + EDIT_COST,
                             cost[i - 1][j - 1] + change_cost(a[i - 1], b[j - 1]));
            if (i > 1 && j > 1 && a[i - 1] == b[j - 2] && a[i - 2] == b[j - 1])
                best = least(best, cost[i - 2][j - 2] + EDIT_COST - 1);
            cost[i][j] = (int)best;
        }
    }
    return cost[a_length][b_length];
}

void spelling_consider(Spelling *spelling, const char *candidate) {
    int length = (int)strnlen(spelling->word, LONGEST_WORD + 1);
    int candidate_length = (int)strnlen(candidate, LONGEST_WORD + 1);
    int longer = (int)greatest(length, candidate_length);
    if (longer > LONGEST_WORD)
        return;
    int cost = distance(spelling->word, length, candidate, candidate_length);
    int allowed = longer == 1 ? CASE_COST : EDIT_COST * (int)greatest(1, (longer + 1) / 3);
    if (cost <= allowed && (!spelling->nearest || cost < spelling->cost)) {
        spelling->nearest = candidate;
        spelling->cost = cost;
    }
}

const char *spelling_nearest(const char *word, const char *const *candidates, size_t count) {
    Spelling spelling = {.word = word};
    for (size_t i = 0; i < count; i++)
        spelling_consider(&spelling, candidates[i]);
    return spelling.nearest;
}
