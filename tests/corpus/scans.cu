// Reductions, prefix sums and what is built on them.
#include "warp_sum.cuh"

__global__ void tree_sum(const int *x, int n, long long *sums) {
    extern __shared__ long long partial[];
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    partial[threadIdx.x] = i < n ? x[i] : 0;
    for (int gap = blockDim.x / 2; gap > 0; gap /= 2) {
        __syncthreads();
        if (threadIdx.x < gap) partial[threadIdx.x] += partial[threadIdx.x + gap];
    }
    if (threadIdx.x == 0) sums[blockIdx.x] = partial[0];
}

__global__ void __launch_bounds__(256, 2)
    dot_product(const float *__restrict__ x, const float *__restrict__ y, int n, float *total) {
    float sum = 0;
    for (int i = blockIdx.x * blockDim.x + threadIdx.x; i < n; i += gridDim.x * blockDim.x)
        sum += x[i] * y[i];
    sum = block_sum(sum);
    if (threadIdx.x == 0) atomicAdd(total, sum);
}

__device__ unsigned finished_blocks;

// The last block to finish adds up the others' sums, and leaves the counter ready for reuse.
__global__ void single_pass_sum(const double *x, volatile double *partial, double *total) {
    __shared__ bool is_last;
    double sum = block_sum(x[blockIdx.x * blockDim.x + threadIdx.x]);
    if (threadIdx.x == 0) {
        partial[blockIdx.x] = sum;
        __threadfence();
        is_last = atomicInc(&finished_blocks, gridDim.x - 1) == gridDim.x - 1;
        __threadfence();
    }
    __syncthreads();
    if (!is_last) return;
    sum = block_sum(threadIdx.x < gridDim.x ? partial[threadIdx.x] : 0.0);
    if (threadIdx.x == 0) *total = sum;
}

__global__ void row_argmax(const float *rows, int width, int *places) {
    int row = blockIdx.x * blockDim.y + threadIdx.y, place = 0;
    float best = rows[row * width];
    for (int i = threadIdx.x; i < width; i += 32)
        if (rows[row * width + i] > best) best = rows[row * width + i], place = i;
    for (int gap = 16; gap > 0; gap /= 2) {
        float other = __shfl_down_sync(~0u, best, gap);
        int other_place = __shfl_down_sync(~0u, place, gap);
        if (other > best || (other == best && other_place < place))
            best = other, place = other_place;
    }
    if (threadIdx.x == 0) places[row] = place;
}

__global__ void kahan_column_sum(const float *x, int height, int width, float *sums) {
    int column = blockIdx.x * blockDim.x + threadIdx.x;
    if (column >= width) return;
    float sum = 0, lost = 0;
    for (int row = 0; row < height; row++) {
        float term = x[row * width + column] - lost, next = sum + term;
        lost = (next - sum) - term;
        sum = next;
    }
    sums[column] = sum;
}

__global__ void blelloch_scan(int *x) {
    extern __shared__ int tree[];
    int n = 2 * blockDim.x, t = threadIdx.x;
    x += blockIdx.x * n;
    tree[2 * t] = x[2 * t], tree[2 * t + 1] = x[2 * t + 1];
    for (int gap = 1; gap < n; gap *= 2) {
        __syncthreads();
        int i = (2 * t + 2) * gap - 1;
        if (i < n) tree[i] += tree[i - gap];
    }
    if (t == 0) tree[n - 1] = 0;
    for (int gap = n / 2; gap > 0; gap /= 2) {
        __syncthreads();
        int i = (2 * t + 2) * gap - 1;
        if (i < n) {
            int left = tree[i - gap];
            tree[i - gap] = tree[i];
            tree[i] += left;
        }
    }
    __syncthreads();
    x[2 * t] = tree[2 * t], x[2 * t + 1] = tree[2 * t + 1];
}

__device__ unsigned block_inclusive_scan(unsigned value) {
    __shared__ unsigned totals[32];
    int lane = threadIdx.x % 32, warp = threadIdx.x / 32;
    for (int gap = 1; gap < 32; gap *= 2) {
        unsigned before = __shfl_up_sync(~0u, value, gap);
        if (lane >= gap) value += before;
    }
    if (lane == 31) totals[warp] = value;
    __syncthreads();
    for (int w = 0; w < warp; w++)
        value += totals[w];
    return value;
}

// Blocks take tiles in the order in which they start, so each waits only on one that is running.
__global__ void chained_scan(unsigned *x, unsigned *next_tile, unsigned long long *prefixes) {
    __shared__ unsigned tile, carried;
    if (threadIdx.x == 0) tile = atomicAdd(next_tile, 1);
    __syncthreads();
    unsigned i = tile * blockDim.x + threadIdx.x, sum = block_inclusive_scan(x[i]);
    if (threadIdx.x == blockDim.x - 1) {
        const unsigned long long ready = 1ull << 32;
        unsigned long long before = ready;
        while (tile > 0 && !((before = atomicAdd(&prefixes[tile - 1], 0)) & ready))
            __nanosleep(20);
        carried = unsigned(before);
        atomicExch(&prefixes[tile], ready | (unsigned(before) + sum));
    }
    __syncthreads();
    x[i] = carried + sum;
}

__global__ void segmented_scan(int *x, const bool *starts) {
    __shared__ int sums[2][512];
    __shared__ bool closed[2][512];
    int t = threadIdx.x, now = 0;
    sums[0][t] = x[t], closed[0][t] = starts[t];
    for (int gap = 1; gap < blockDim.x; gap *= 2, now ^= 1) {
        __syncthreads();
        bool reaches = t >= gap && !closed[now][t];
        sums[now ^ 1][t] = sums[now][t] + (reaches ? sums[now][t - gap] : 0);
        closed[now ^ 1][t] = reaches ? closed[now][t - gap] : closed[now][t];
    }
    x[t] = sums[now][t];
}

__global__ void run_length_encode(const unsigned char *text, int n, unsigned char *symbols,
                                  int *starts, int *count) {
    int i = threadIdx.x;
    bool is_start = i < n && (i == 0 || text[i] != text[i - 1]);
    int runs = block_inclusive_scan(is_start);
    if (is_start) symbols[runs - 1] = text[i], starts[runs - 1] = i;
    if (i == n - 1) *count = runs;
}
