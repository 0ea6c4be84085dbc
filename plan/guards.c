#include "plan/guards.h"

#include "model/ops.h"
#include "plan/dependence.h"
#include "plan/ranges.h"

#include <stdlib.h>

// A branch pays for a few instructions if it is rarely taken, and for many unless it nearly always
// is.
enum { LIGHT_WORK = 5, HEAVY_WORK = 40 };
static const double rare_share = 0.3, usual_share = 0.9;

// A condition that does not pay may hide others that do, so the search is repeated.
enum { MOST_ROUNDS = 6 };

enum { EVERYWHERE = -1 }; // in place of a guard, while NO_NODE means that no user was seen yet

typedef struct {
    bool is_tried, is_refused;
    int64_t work; // under it
} Candidate;

typedef struct {
    const Program *program;
    const NodeId *needed;
    int count;
    const Dependence *known;
    Candidate *candidates; // by node
    NodeId *guards;
} Search;

static void add_use(NodeId *guard, NodeId where) {
    *guard = *guard == NO_NODE || *guard == where ? where : EVERYWHERE;
}

static int64_t work_of(const Program *program, const Node *node) {
    return node->op == OP_FILTER ? program->filters[node->slot].tap_count
                                 : op_cost(node->op, node->type);
}

static void pass_down(Search *search, NodeId id) {
    const Node *node = &search->program->graph.nodes[id];
    NodeId *guards = search->guards, condition = node->operand[0];
    if (!node->operand[0] && node->op != OP_LOAD)
        guards[id] = EVERYWHERE;
    if (guards[id] != EVERYWHERE)
        search->candidates[guards[id]].work += work_of(search->program, node);
    bool opens = node->op == OP_SELECT && guards[id] == EVERYWHERE &&
                 !search->known[condition].changes && !search->candidates[condition].is_refused;
    if (opens)
        search->candidates[condition].is_tried = true;
    for (int k = 0; k < MAX_OPERANDS && node->operand[k] && node->op != OP_FILTER; k++)
        add_use(&guards[node->operand[k]], opens && k == 1 ? condition : guards[id]);
}

static bool pays(const Program *program, NodeId condition, int64_t work) {
    return work >= LIGHT_WORK &&
           range_share(program, condition) <= (work >= HEAVY_WORK ? usual_share : rare_share);
}

// Returns whether any work lost its guard.
static bool run_round(Search *search, const NodeId *roots, int root_count) {
    const NodeId *first = search->needed, *end = first + search->count;
    for (const NodeId *id = first; id < end; id++) {
        search->guards[*id] = NO_NODE;
        search->candidates[*id] = (Candidate){.is_refused = search->candidates[*id].is_refused};
    }
    for (int i = 0; i < root_count; i++)
        if (roots[i])
            search->guards[roots[i]] = EVERYWHERE;
    for (int i = search->count - 1; i >= 0; i--)
        pass_down(search, first[i]);
    bool lost = false;
    for (const NodeId *id = first; id < end; id++) {
        Candidate *candidate = &search->candidates[*id];
        if (candidate->is_tried && !pays(search->program, *id, candidate->work)) {
            candidate->is_refused = true;
            lost |= candidate->work > 0;
        }
    }
    return lost;
}

NodeId *guards_find(const Program *program, const NodeId *roots, int count) {
    size_t nodes = (size_t)program->graph.count + 1;
    Search search = {program, .candidates = memory_new(nodes, sizeof(Candidate)),
                     .guards = memory_new(nodes, sizeof(NodeId))};
    NodeId *needed = graph_needed(&program->graph, roots, count, false, &search.count);
    Dependence *known = dependences_find(&program->graph, needed, search.count);
    search.needed = needed;
    search.known = known;
    for (int round = 1; run_round(&search, roots, count) && round < MOST_ROUNDS;)
        round++;
    for (const NodeId *id = needed; id < needed + search.count; id++)
        if (search.guards[*id] == EVERYWHERE || search.candidates[search.guards[*id]].is_refused)
            search.guards[*id] = NO_NODE;
    free(search.candidates);
    free(known);
    free(needed);
    return search.guards;
}
