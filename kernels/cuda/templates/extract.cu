// The cells and means of a record, written straight to pinned memory. Threads are laid over the
// lattice, x fastest. An axis that is kept has one for each index. On one that is averaged, they
// take the indices in turns, so each has a share of one mean.

template <int BUFFERS> struct ExtractArgument : Argument<BUFFERS> { Extraction extraction; };

// Returns false for a thread that is left over.
PORTABLE bool find_indices(const Extraction &plan, int64_t number, Index index[3]) {
#pragma unroll
    for (int axis = 0; axis < 3; axis++) {
        index[axis] = axis < DIMENSIONS ? (Index)(number % plan.threads[axis]) : 0;
        number /= axis < DIMENSIONS ? plan.threads[axis] : 1;
    }
    return number == 0;
}

template <class Cells, class Value>
PORTABLE void evaluate_at(const Context *at, const Extraction &plan, const Index index[3],
                          Value (*values)[1][Cells::VALUES]) {
    Index cell[3];
#pragma unroll
    for (int axis = 0; axis < 3; axis++)
        cell[axis] = axis < DIMENSIONS
                         ? (Index)plan.first[axis] + index[axis] * (Index)plan.stride[axis]
                         : 0;
    Cells::evaluate(at, cell[0], cell[1], cell[2], nullptr, values);
}

template <class Cells, int BUFFERS>
PORTABLE void extract_cells(const ExtractArgument<BUFFERS> &argument) {
    const Extraction &plan = argument.extraction;
    const Context at = context_of(argument);
    const int64_t number = (int64_t)blockIdx.x * BLOCK_THREADS + threadIdx.x;
    Index index[3];
    await_previous_kernel();
    if (!find_indices(plan, number, index))
        return;
    real values[1][1][Cells::VALUES];
    evaluate_at<Cells>(&at, plan, index, values);
#pragma unroll
    for (int value = 0; value < Cells::VALUES; value++) {
        const real cell = values[0][0][value];
        ((real *)plan.items)[value * plan.kept + number] =
            cell != cell ? (real)partial_nan() : cell;
    }
}

// `width` items make one share.
PORTABLE void hand_on(const Extraction &plan, int64_t width, int64_t share, int64_t item,
                      Subtotal total) {
    if (plan.shares > 1)
        plan.subtotals[share * width + item] = total;
    else if (plan.wants_subtotals)
        ((Subtotal *)plan.items)[item] = total;
    else
        ((double *)plan.items)[item] = subtotal_mean(total, plan.terms);
}

// Leaves fewer shares than the launch before. A thread reads no share that another writes.
PORTABLE void merge_shares(const Extraction &plan, int64_t width, int64_t number) {
    const int64_t share = number / width, item = number % width;
    if (share >= plan.shares)
        return;
    Subtotal total = {};
#pragma unroll 4
    for (int64_t other = share; other < plan.earlier_shares; other += plan.shares)
        subtotal_merge(&total, plan.subtotals[other * width + item]);
    hand_on(plan, width, share, item, total);
}

// The innermost loop is along axis INNER, and evaluates BATCH cells before it adds any.
template <class Cells, int INNER, int BATCH>
PORTABLE void add_share(const Context *at, const Extraction &plan, const Index first[3],
                        Adder *adders) {
    constexpr int MIDDLE = INNER == 0 ? 1 : 0, OUTER = INNER == 2 ? 1 : 2;
    const Index count = (Index)plan.count[INNER], turn = (Index)plan.threads[INNER];
    Index index[3];
    for (index[OUTER] = first[OUTER]; index[OUTER] < plan.count[OUTER];
         index[OUTER] += (Index)plan.threads[OUTER])
        for (index[MIDDLE] = first[MIDDLE]; index[MIDDLE] < plan.count[MIDDLE];
             index[MIDDLE] += (Index)plan.threads[MIDDLE])
#pragma unroll 1
            for (Index done = first[INNER]; done < count; done += BATCH * turn) {
                double values[BATCH][1][Cells::VALUES];
#pragma unroll
                for (int i = 0; i < BATCH; i++) {
                    index[INNER] = min(done + i * turn, count - 1);
                    evaluate_at<Cells>(at, plan, index, &values[i]);
                }
#pragma unroll
                for (int i = 0; i < BATCH; i++)
#pragma unroll
                    for (int value = 0; value < Cells::VALUES; value++)
                        adder_add(&adders[value],
                                  done + i * turn < count ? values[i][0][value] : 0);
            }
}

PORTABLE Subtotal merge_lanes(Subtotal total, int lanes) {
    for (int bit = 1; bit < lanes; bit *= 2) {
        Subtotal other;
        other.place = __shfl_xor_sync(ALL_LANES, (int)total.place, bit);
#pragma unroll
        for (int i = 0; i < MEAN_LIMBS; i++)
            other.limb[i] = __shfl_xor_sync(ALL_LANES, total.limb[i], bit);
        subtotal_merge(&total, other);
    }
    return total;
}

// AVERAGED has a bit for each axis.
template <class Cells, unsigned AVERAGED, int BATCH, int BUFFERS>
PORTABLE void extract_means(const ExtractArgument<BUFFERS> &argument) {
    const Extraction &plan = argument.extraction;
    const Context at = context_of(argument);
    const int64_t number = (int64_t)blockIdx.x * BLOCK_THREADS + threadIdx.x;
    const int64_t width = Cells::VALUES * plan.kept;
    await_previous_kernel();
    if (plan.earlier_shares)
        return merge_shares(plan, width, number);
    Index index[3];
    Adder adders[Cells::VALUES] = {};
    const bool has_cells = find_indices(plan, number, index);
    if (has_cells)
        add_share<Cells, AVERAGED & 1 ? 0 : AVERAGED & 2 ? 1 : 2, BATCH>(&at, plan, index, adders);
    int64_t share = 0, item = 0;
#pragma unroll
    for (int axis = 2; axis >= 0; axis--) {
        const int lanes = axis == 0 ? plan.lanes : 1;
        if (AVERAGED >> axis & 1)
            share = share * (plan.threads[axis] / lanes) + index[axis] / lanes;
        else
            item = item * plan.threads[axis] + index[axis];
    }
#pragma unroll
    for (int value = 0; value < Cells::VALUES; value++) {
        const Subtotal total = merge_lanes(adders[value].total, AVERAGED & 1 ? plan.lanes : 1);
        if (has_cells && index[0] % plan.lanes == 0)
            hand_on(plan, width, share, value * plan.kept + item, total);
    }
}
