// A flow is the work of one thread on one slice, over all its levels, as a graph of scalars.
//
// A node has a value at every slice, and reads each operand at its own slice plus a shift, which
// Node.offset holds. Nodes that differ only by a common shift are one node, so what a neighbouring
// slice has computed is never computed again. A node's lag says when it runs: with the march at
// slice s, it computes slice s - lag. A value that is used later than that waits in a register.
#ifndef CUSIM_KERNELS_CUDA_STREAM_FLOW_H
#define CUSIM_KERNELS_CUDA_STREAM_FLOW_H

#include "kernels/cuda/stream/shape.h"

// Ops beyond a program's. In a flow, the `integer` of OP_CLOCK, OP_STEP and OP_PASS is the level,
// and that of OP_INDEX is the cell's place in the patch.
#define FLOW_INPUT ((Op)(OP_COUNT + 0))   // cell `integer` of the patch of input `slot`
#define FLOW_RESULT ((Op)(OP_COUNT + 1))  // its operand, as cell `integer` of result `slot`
#define FLOW_ORIGIN ((Op)(OP_COUNT + 2))  // the patch's first index on axis `slot`, never wrapped
#define FLOW_SHUFFLE ((Op)(OP_COUNT + 3)) // its operand, in the thread `slot` patches on along x
// Patches meet along y at halo rows: chunks in shared memory, which can be read one slice later.
#define FLOW_PUBLISH ((Op)(OP_COUNT + 4))  // its operand, as cell `integer` of halo row `slot`
#define FLOW_HALO_ROW ((Op)(OP_COUNT + 5)) // what was published `slot` patches on along y
// Its operand over the divisor `real`, which divisor_invert accepts.
#define FLOW_SCALE ((Op)(OP_COUNT + 6))

// A node's value, `shift` slices on.
typedef struct {
    NodeId id;
    int shift;
} FlowValue;

typedef struct {
    double low, high; // bounds of an int or a bool, in cells that matter
    bool varies;      // from slice to slice
    bool is_slice;    // the slice's own index, which is known at any lag
    NodeId
        leader; // nodes with one leader share one lag; a halo row's reader comes halo_row_lag later
    bool live;
    int lag;
    int wait; // the most slices that the value is kept for
} FlowFacts;

typedef struct {
    Graph graph;
    FlowFacts *facts; // by node
    int fact_count;
    NodeId *stage_ends; // where the nodes of each stage of each level end
    int stage_end_count;
    int halo_row_count;
    int halo_row_lag; // 1, or 0 in a flat shape, where a barrier in each stage stands for the slice
} Flow;

void flow_free(Flow *flow);

// Adds a node with no operands. `facts` gives the bounds, `varies` and `is_slice`.
FlowValue flow_leaf(Flow *flow, Node node, FlowFacts facts);
FlowValue flow_integer(Flow *flow, Type type, int64_t value);

// Applies a node's op to other operands. Tests that the bounds decide become constants.
FlowValue flow_apply(Flow *flow, Node node, const FlowValue operands[MAX_OPERANDS]);

// Adds a node that takes its operand at a fixed shift, and runs with `leader`, or leads.
NodeId flow_pin(Flow *flow, Node node, FlowValue operand, NodeId leader);

FlowValue flow_shifted(const Flow *flow, FlowValue value, int shift);

// How many slices ago a node's operand was computed; 0 if it is always at hand.
int flow_wait(const Flow *flow, NodeId user, int operand);

// The registers that a node's value takes.
int flow_width(const Flow *flow, NodeId id);

// Builds the flow of a shape, for tiles that may meet the walls of the axes in `walls`, as bits.
// Other tiles must hold no outermost cell of a non-periodic axis.
void flow_trace(Flow *flow, const StreamJob *job, const StreamShape *shape,
                const StreamResults *results, unsigned walls);

// Finds the live nodes, and the lags with which the fewest registers wait.
void flow_schedule(Flow *flow);

#endif
