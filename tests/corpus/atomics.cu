// Histograms, tables, locks and graph searches: threads that meet in memory.

__global__ void byte_histogram(const uchar4 *bytes, int n, unsigned *counts) {
    __shared__ unsigned local[256];
    for (int i = threadIdx.x; i < 256; i += blockDim.x)
        local[i] = 0;
    __syncthreads();
    for (int i = blockIdx.x * blockDim.x + threadIdx.x; i < n; i += gridDim.x * blockDim.x) {
        uchar4 four = bytes[i];
        for (int byte : {four.x, four.y, four.z, four.w})
            atomicAdd_block(&local[byte], 1);
    }
    __syncthreads();
    for (int i = threadIdx.x; i < 256; i += blockDim.x)
        atomicAdd(&counts[i], local[i]);
}

__global__ void weighted_histogram(const float2 *points, const double *weights, int n,
                                   double *bins) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i >= n) return;
    int row = floorf(points[i].x * 4) + 8, column = floorf(points[i].y * 4) + 8;
    if (unsigned(row) < 16 && unsigned(column) < 16)
        atomicAdd_system(&bins[row * 16 + column], weights[i]);
}

// Lanes with the same key send one atomic between them.
__global__ void matched_histogram(const int *keys, int n, int *counts) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    unsigned present = __ballot_sync(~0u, i < n);
    if (i >= n) return;
    unsigned peers = __match_any_sync(present, keys[i]);
    if (threadIdx.x % 32 == __ffs(peers) - 1) atomicAdd(&counts[keys[i]], __popc(peers));
}

__global__ void hash_count(const unsigned long long *keys, int n, unsigned long long *slots,
                           int *counts, unsigned capacity) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i >= n) return;
    for (unsigned slot = keys[i] * 0x9e3779b97f4a7c15 >> 40;; slot++) {
        unsigned long long owner = atomicCAS(&slots[slot % capacity], 0, keys[i]);
        if (owner == 0 || owner == keys[i]) {
            atomicAdd(&counts[slot % capacity], 1);
            return;
        }
    }
}

template <class T> __device__ void fold(T *results, T value) {
    atomicMin(&results[0], value);
    atomicMax(&results[1], value);
    atomicAnd(&results[2], value | ~T(0xff00));
    atomicOr(&results[3], value & T(0x10101010));
    atomicXor(&results[4], value);
}

// One block folds its values in shared memory and in global memory at once.
template <class T> __device__ void fold_in_both(const T *values, T *results) {
    __shared__ T local[5];
    if (threadIdx.x < 5) local[threadIdx.x] = results[5 + threadIdx.x];
    __syncthreads();
    fold(results, values[threadIdx.x]);
    fold(local, values[threadIdx.x]);
    __syncthreads();
    if (threadIdx.x < 5) results[5 + threadIdx.x] = local[threadIdx.x];
}

__global__ void fold_int32(const int *x, int *results) {
    fold_in_both(x, results);
}
__global__ void fold_uint32(const unsigned *x, unsigned *results) {
    fold_in_both(x, results);
}
__global__ void fold_int64(const long long *x, long long *results) {
    fold_in_both(x, results);
}
__global__ void fold_uint64(const unsigned long long *x, unsigned long long *results) {
    fold_in_both(x, results);
}

__global__ void counters(unsigned *counts, unsigned short *narrow, float *slot, float *taken) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    atomicInc(&counts[0], 16);
    atomicDec(&counts[1], 16);
    atomicSub(&counts[2], 3);
    taken[i] = atomicExch(slot, float(i));
    unsigned short seen = 0, expected;
    do {
        expected = seen;
        seen = atomicCAS(&narrow[i % 3], expected, (unsigned short)(expected + 1));
    } while (seen != expected);
}

// Every thread takes the lock, so lanes of one warp wait on each other.
__global__ void locked_append(int *lock, volatile int *size, volatile int *list) {
    while (atomicCAS(lock, 0, 1) != 0)
        __nanosleep(50);
    __threadfence();
    int place = *size;
    list[place] = blockIdx.x * blockDim.x + threadIdx.x;
    *size = place + 1;
    __threadfence();
    atomicExch(lock, 0);
}

__global__ void expand_frontier(const int *offsets, const int *targets, const int *frontier,
                                int size, int depth, int *depths, int *next, int *next_size) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i >= size) return;
    for (int edge = offsets[frontier[i]]; edge < offsets[frontier[i] + 1]; edge++)
        if (atomicCAS(&depths[targets[edge]], -1, depth) == -1)
            next[atomicAdd(next_size, 1)] = targets[edge];
}

// A root is always linked under a smaller one, so each set ends under its least member.
__global__ void union_find(const int2 *edges, int n, int *parents) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i >= n) return;
    for (int a = edges[i].x, b = edges[i].y; a != b;) {
        int high = max(a, b), low = min(a, b), parent = atomicCAS(&parents[high], high, low);
        if (parent == high) return;
        a = parent, b = low;
    }
}
