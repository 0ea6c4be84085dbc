// The product of an NY by INNER matrix and an INNER by NX one. A block computes a square tile from
// slices of both, which pass through shared memory while the next are loaded. Each of its 16 by 16
// threads keeps GROUPS by GROUPS squares of the tile in registers, and adds in rising order.

PORTABLE float fused(float a, float b, float c) {
    return fmaf(a, b, c);
}

PORTABLE double fused(double a, double b, double c) {
    return fma(a, b, c);
}

template <int64_t INNER, int64_t LEFT_PITCH, int GROUPS> struct Matmul {
    static constexpr int V = VECTOR_CELLS, SIDE = 16, OWN = GROUPS * V, TILE = SIDE * OWN;
    static constexpr int DEPTH = 4 * V; // of a slice
    static constexpr int LOADS = TILE * DEPTH / V / BLOCK_THREADS;

    // The left slice is transposed, and padded to spread that over the banks.
    struct Slices {
        Chunk left[DEPTH][TILE / V + 1], right[DEPTH][TILE / V];
    };

    // Which chunk of each slice a thread moves in its trip.
    struct Share {
        int left_row, left_k, right_k, right_chunk;
    };

    METHOD Share share_of(int trip) {
        unsigned number = threadIdx.x + trip * BLOCK_THREADS;
        return {(int)(number / 4), (int)(number % 4 * V), (int)(number / (TILE / V)),
                (int)(number % (TILE / V))};
    }

    // Rows and columns past the edge repeat the last, and are not stored. Past INNER, the factors
    // are -0 and +0: their product changes no sum, not even -0.
    METHOD void fetch(const Factors &factors, Index x, Index y, Index k, Chunk *left,
                      Chunk *right) {
#pragma unroll
        for (int trip = 0; trip < LOADS; trip++) {
            const Share share = share_of(trip);
            Index row = min(y + share.left_row, NY - 1);
            Index column = min(x + share.right_chunk * V, (NX - 1) / V * V);
            left[trip] =
                *(const Chunk *)((const real *)factors.left + row * LEFT_PITCH + k + share.left_k);
            right[trip] = {};
            if (INNER % DEPTH == 0 || k + share.right_k < INNER)
                right[trip] = *(const Chunk *)((const real *)factors.right +
                                               (k + share.right_k) * PITCH + column);
        }
    }

    METHOD void deposit(Slices &slices, Index k, const Chunk *left, const Chunk *right) {
#pragma unroll
        for (int trip = 0; trip < LOADS; trip++) {
            const Share share = share_of(trip);
#pragma unroll
            for (int i = 0; i < V; i++)
                ((real *)slices.left[share.left_k + i])[share.left_row] =
                    INNER % DEPTH == 0 || k + share.left_k + i < INNER ? left[trip].cells[i]
                                                                       : (real)-0.0;
            slices.right[share.right_k][share.right_chunk] = right[trip];
        }
    }

    METHOD void multiply(const Slices &slices, int across, int down, Chunk (*sums)[GROUPS]) {
#pragma unroll
        for (int k = 0; k < DEPTH; k++) {
            Chunk left[GROUPS], right[GROUPS];
#pragma unroll
            for (int group = 0; group < GROUPS; group++) {
                left[group] = slices.left[k][group * SIDE + down];
                right[group] = slices.right[k][group * SIDE + across];
            }
#pragma unroll
            for (int row = 0; row < OWN; row++)
#pragma unroll
                for (int column = 0; column < OWN; column++) {
                    real &sum = sums[row][column / V].cells[column % V];
                    sum = fused(left[row / V].cells[row % V], right[column / V].cells[column % V],
                                sum);
                }
        }
    }

    METHOD void run(const Factors &factors) {
        __shared__ Slices slices[2];
        constexpr unsigned BLOCKS_X = (NX - 1) / TILE + 1;
        const Index x = (Index)(blockIdx.x % BLOCKS_X) * TILE,
                    y = (Index)(blockIdx.x / BLOCKS_X) * TILE;
        // A warp covers 8 by 4 threads, so each of its reads of a slice is one transaction.
        const int across = threadIdx.x % 8 + threadIdx.x / 32 % 2 * 8;
        const int down = threadIdx.x / 8 % 4 + threadIdx.x / 64 * 4;
        Chunk sums[OWN][GROUPS] = {}, left[LOADS], right[LOADS];

        await_previous_kernel();
        fetch(factors, x, y, 0, left, right);
#pragma unroll 1
        for (Index k = 0; k < INNER; k += DEPTH) {
            Slices &current = slices[k / DEPTH % 2];
            deposit(current, k, left, right);
            // Ahead of the barrier and on every trip, or the compiler moves it past the arithmetic.
            fetch(factors, x, y, k + DEPTH < INNER ? k + DEPTH : k, left, right);
            __syncthreads();
            multiply(current, across, down, sums);
        }
#pragma unroll
        for (int own = 0; own < OWN; own++)
#pragma unroll
            for (int group = 0; group < GROUPS; group++) {
                Index row = y + (own / V * SIDE + down) * V + own % V;
                Index column = x + (group * SIDE + across) * V;
                if (row < NY && column < NX)
                    *(Chunk *)((real *)factors.product + row * PITCH + column) = sums[own][group];
            }
    }
};
