#include "kernels/cuda/parcels.h"

#include "kernels/cuda/templates/arguments.h"

enum { THREAD_CELLS = 8, MOST_BLOCKS = 1024 };

static ParcelBox find_box(const Gpu *gpu, const Parcel *parcel) {
    const Layout layout = gpu_field_layout(gpu, parcel->field);
    const Box *box = &parcel->box;
    const int64_t strides[AXES] = {1, layout.pitch, layout.plane};
    int64_t first = 0;
    for (int axis = 0; axis < AXES; axis++)
        first += (box->begin[axis] - layout.held.begin[axis]) * strides[axis];
    return (ParcelBox){(char *)parcel->buffer +
                           first * (int64_t)type_size(gpu->setup.program->precision),
                       parcel->cells,
                       layout.pitch,
                       layout.plane,
                       box_extent(box, 0),
                       box_extent(box, 1),
                       box_cells(box)};
}

Status parcels_submit(Gpu *gpu, const GpuFunction *function, const Parcel *parcels, int count,
                      bool packs, Error *error) {
    for (int first = 0; first < count; first += LAUNCH_PARCELS) {
        ParcelMove move = {.packs = packs};
        int own = (int)least(count - first, LAUNCH_PARCELS);
        int64_t largest = 0;
        for (int i = 0; i < own; i++) {
            move.boxes[i] = find_box(gpu, &parcels[first + i]);
            largest = greatest(largest, move.boxes[i].cells);
        }
        int64_t blocks =
            least(divide_up(largest, (int64_t)THREAD_CELLS * BLOCK_THREADS), MOST_BLOCKS);
        const GpuGeometry geometry = {
            {(unsigned)blocks, (unsigned)own, 1}, {BLOCK_THREADS, 1, 1}, 0, true};
        TRY(gpu_launch(gpu, function, &geometry, &move, error));
    }
    return STATUS_OK;
}
