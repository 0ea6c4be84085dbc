#include "kernels/engine/partition.h"

#include "kernels/backend.h"
#include "plan/stage.h"

#include <inttypes.h>

// A cell of a halo is packed, sent and unpacked, which takes about as long as this many updates.
static const double halo_weight = 4;

static void note_reach(const Program *program, const Stage *stage, void *context) {
    int *reach = context;
    Footprint reads = footprint_of_stage(program, stage);
    for (int axis = 0; axis < AXES; axis++)
        reach[axis] = (int)greatest(reach[axis], footprint_reach(&reads, axis));
}

static int64_t halo_unit(int axis) {
    return axis == 0 ? HALO_ALIGNMENT : 1;
}

static int64_t cut_unit(int axis) {
    return axis == 0 ? SUM_RUN : 1;
}

static int64_t least_thickness(const Partition *partition, int axis) {
    return round_up(round_up(partition->reach[axis], halo_unit(axis)) + 1, cut_unit(axis));
}

// Where block number `place` of an axis begins. Along x that is at the nearest whole run of a sum.
static int64_t cut_at(const Partition *partition, int axis, int64_t place) {
    int64_t size = partition->grid.size[axis], count = partition->counts[axis];
    int64_t even = place * (size / count) + least(place, size % count), unit = cut_unit(axis);
    return place == count ? size : (even + unit / 2) / unit * unit;
}

static int count_sides(const Partition *partition, int axis, int place) {
    int count = partition->counts[axis];
    if (partition->grid.periodic[axis])
        return count > 1 ? 2 : 0;
    return (place > 0) + (place < count - 1);
}

// Sets what follows from the counts. Returns an axis whose blocks are too thin, or else -1, and the
// work of the busiest rank in `cost`.
static int measure(Partition *partition, double *cost) {
    double cells = 1, held = 1;
    partition->count = 1;
    partition->busiest = 0;
    for (int axis = 0; axis < AXES; axis++) {
        int count = partition->counts[axis], busiest = 0;
        if (count > 1 && count > partition->grid.size[axis] / cut_unit(axis))
            return axis;
        int64_t thinnest = INT64_MAX, thickest = 0;
        double widest = 0;
        for (int place = 0; place < count; place++) {
            int64_t own = cut_at(partition, axis, place + 1) - cut_at(partition, axis, place);
            double wide =
                (double)own + (double)count_sides(partition, axis, place) * partition->reach[axis];
            thinnest = least(thinnest, own);
            thickest = greatest(thickest, own);
            busiest = wide > widest ? place : busiest;
            widest = fmax(widest, wide);
        }
        partition->halo_limit[axis] =
            count > 1 ? (thinnest - 1) / halo_unit(axis) * halo_unit(axis) : INT64_MAX;
        if (partition->halo_limit[axis] < partition->reach[axis])
            return axis;
        partition->busiest += busiest * partition->count;
        partition->count *= count;
        cells *= (double)thickest;
        held *= widest;
    }
    *cost = cells + halo_weight * (held - cells);
    return -1;
}

static Partition start(const Program *program, int rank, bool cuts) {
    Partition partition = {.grid = program->grid, .counts = {1, 1, 1}, .rank = rank};
    if (cuts)
        stages_visit(program, note_reach, partition.reach);
    for (int i = 0; cuts && i < program->sampling_count; i++)
        for (int axis = 0; axis < AXES; axis++)
            partition.reach[axis] = (int)greatest(
                partition.reach[axis], cones_sampling_reach(program, &program->samplings[i], axis));
    return partition;
}

static void take_block(Partition *partition) {
    partition->idle = partition->rank >= partition->count;
    partition->owned = partition_block(partition, partition->idle ? 0 : partition->rank);
}

// Of two ways that cost the same, the one that cuts the slower axes comes first, and stays.
Partition partition_choose(const Program *program, int rank, int rank_count) {
    Partition tried = start(program, rank, rank_count > 1), best = tried;
    double least_cost = INFINITY;
    int64_t most[AXES], most_in_all = 1;
    for (int axis = 0; axis < AXES; axis++) {
        most[axis] =
            greatest(1, least(rank_count, tried.grid.size[axis] / least_thickness(&tried, axis)));
        most_in_all = least(rank_count, most_in_all * most[axis]);
    }
    for (int count = (int)most_in_all; best.count == 0; count--)
        for (int x = 1; x <= most[0]; x++)
            for (int y = 1; count % x == 0 && y <= most[1]; y++) {
                if (count / x % y != 0 || count / x / y > most[2])
                    continue;
                double cost;
                memcpy(tried.counts, (int[]){x, y, count / x / y}, sizeof tried.counts);
                if (measure(&tried, &cost) < 0 && (best.count == 0 || cost < least_cost)) {
                    best = tried;
                    least_cost = cost;
                }
            }
    take_block(&best);
    return best;
}

Status partition_make(const Program *program, int rank, const int counts[AXES],
                      Partition *partition, Error *error) {
    *partition = start(program, rank, true);
    memcpy(partition->counts, counts, sizeof partition->counts);
    double cost;
    int axis = measure(partition, &cost);
    if (axis >= 0) {
        int64_t size = program->grid.size[axis];
        return error_set(error, STATUS_INPUT,
                         "--split cannot cut the %" PRId64 " cell%s along %c into %d blocks: each "
                         "needs %" PRId64 " or more",
                         size, size == 1 ? "" : "s", "xyz"[axis], counts[axis],
                         least_thickness(partition, axis));
    }
    take_block(partition);
    return STATUS_OK;
}

Box partition_block(const Partition *partition, int rank) {
    Box block = {.end = {0}};
    for (int axis = 0, rest = rank; rank < partition->count && axis < AXES; axis++) {
        block.begin[axis] = cut_at(partition, axis, rest % partition->counts[axis]);
        block.end[axis] = cut_at(partition, axis, rest % partition->counts[axis] + 1);
        rest /= partition->counts[axis];
    }
    return block;
}

int partition_owner(const Partition *partition, const int64_t cell[AXES]) {
    int rank = 0;
    for (int axis = AXES - 1; axis >= 0; axis--) {
        int low = 0, high = partition->counts[axis];
        while (high - low > 1) {
            int middle = (low + high) / 2;
            *(cut_at(partition, axis, middle) <= cell[axis] ? &low : &high) = middle;
        }
        rank = rank * partition->counts[axis] + low;
    }
    return rank;
}

unsigned partition_cut(const Partition *partition) {
    unsigned cut = 0;
    for (int axis = 0; axis < AXES; axis++)
        cut |= (unsigned)(partition->counts[axis] > 1) << axis;
    return cut;
}

Box partition_held(const Partition *partition, const int64_t halo[AXES]) {
    Box held = partition->owned;
    for (int axis = 0; axis < AXES; axis++) {
        bool wraps = partition->grid.periodic[axis] && partition->counts[axis] > 1;
        if (wraps || held.begin[axis] > 0)
            held.begin[axis] -= round_up(halo[axis], halo_unit(axis));
        if (wraps || held.end[axis] < partition->grid.size[axis])
            held.end[axis] += round_up(halo[axis], halo_unit(axis));
    }
    return held;
}

int partition_neighbour(const Partition *partition, int rank, int direction) {
    int neighbour = 0;
    for (int axis = 0, stride = 1; axis < AXES; stride *= partition->counts[axis++]) {
        int count = partition->counts[axis];
        int place = rank / stride % count + direction_step(direction, axis);
        if ((place < 0 || place >= count) && (count == 1 || !partition->grid.periodic[axis]))
            return NO_RANK;
        neighbour += (place + count) % count * stride;
    }
    return neighbour == rank ? NO_RANK : neighbour;
}

// What is sent one way is the neighbour's halo on the opposite side.
Box partition_halo(const Box *block, const HaloGrowth *growth, int direction, HaloPart part) {
    Box box = *block;
    bool is_stale = false;
    for (int axis = 0; axis < AXES; axis++) {
        int step = direction_step(direction, axis);
        if (step == 0)
            continue;
        bool is_low = (step < 0) == (part == HALO_RECEIVED);
        int offset = (is_low ? growth->wanted.low : growth->wanted.high)[axis];
        int64_t border = (step < 0 ? block->begin : block->end)[axis];
        box.begin[axis] = least(border, border + offset);
        box.end[axis] = greatest(border, border + offset);
        is_stale |= offset != (is_low ? growth->fresh.low : growth->fresh.high)[axis];
    }
    return is_stale ? box : (Box){.end = {0}};
}

double partition_halo_bytes(const Partition *partition, const Program *program, int field,
                            const HaloGrowth *growth) {
    Box block = partition_block(partition, partition->busiest);
    double cells = 0;
    for (int direction = 0; direction < DIRECTIONS; direction++) {
        if (partition_neighbour(partition, partition->busiest, direction) == NO_RANK)
            continue;
        Box halo = partition_halo(&block, growth, direction, HALO_RECEIVED);
        halo = field_stored_box(program, field, &halo);
        cells += (double)box_cells(&halo);
    }
    return cells * (double)type_size(program->precision);
}
