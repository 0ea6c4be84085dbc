// Packs halos into messages, and unpacks them.
extern "C" __global__ void move_parcels(const __grid_constant__ ParcelMove move) {
    const ParcelBox &box = move.boxes[blockIdx.y];
    const uint64_t width = box.width, height = box.height;
    await_previous_kernel();
#pragma unroll 4
    for (uint64_t cell = blockIdx.x * BLOCK_THREADS + threadIdx.x; cell < (uint64_t)box.cells;
         cell += gridDim.x * BLOCK_THREADS) {
        const uint64_t row = cell / width;
        real *spread =
            (real *)box.spread + cell % width + row % height * box.pitch + row / height * box.plane;
        real *dense = (real *)box.dense + cell;
        *(move.packs ? dense : spread) = *(move.packs ? spread : dense);
    }
}
