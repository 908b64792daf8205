// Sorts, merges and searches.

// Each block sorts 512 keys, and carries their positions along.
__global__ void bitonic_sort(float *keys, int *positions) {
    constexpr int size = 512;
    __shared__ float key[size];
    __shared__ int position[size];
    keys += blockIdx.x * size;
    for (int i = threadIdx.x; i < size; i += blockDim.x) {
        key[i] = keys[i];
        position[i] = i;
    }
    for (int run = 2; run <= size; run *= 2) {
        for (int gap = run / 2; gap > 0; gap /= 2) {
            __syncthreads();
            int a = 2 * threadIdx.x - (threadIdx.x & (gap - 1)), b = a + gap;
            if ((key[a] > key[b]) == !(a & run)) {
                float k = key[a];
                key[a] = key[b], key[b] = k;
                int p = position[a];
                position[a] = position[b], position[b] = p;
            }
        }
    }
    __syncthreads();
    for (int i = threadIdx.x; i < size; i += blockDim.x) {
        keys[i] = key[i];
        positions[blockIdx.x * size + i] = position[i];
    }
}

__global__ void odd_even_sort(short *keys, int n) {
    bool swapped;
    do {
        swapped = false;
        for (int phase = 0; phase < 2; phase++) {
            int i = 2 * threadIdx.x + phase;
            if (i + 1 < n && keys[i] > keys[i + 1]) {
                short larger = keys[i];
                keys[i] = keys[i + 1], keys[i + 1] = larger;
                swapped = true;
            }
            __syncthreads();
        }
    } while (__syncthreads_or(swapped));
}

// One bit at a time, with a key in each of 256 threads.
__global__ void radix_sort(unsigned *keys) {
    __shared__ unsigned exchange[256], ones_of_warp[8];
    int lane = threadIdx.x % 32, warp = threadIdx.x / 32;
    unsigned key = keys[blockIdx.x * 256 + threadIdx.x];
    for (int bit = 0; bit < 32; bit++) {
        bool one = key >> bit & 1;
        unsigned votes = __ballot_sync(~0u, one);
        if (lane == 0) ones_of_warp[warp] = __popc(votes);
        int ones = __syncthreads_count(one), before = __popc(votes & ((1u << lane) - 1));
        for (int w = 0; w < warp; w++)
            before += ones_of_warp[w];
        exchange[one ? 256 - ones + before : threadIdx.x - before] = key;
        __syncthreads();
        key = exchange[threadIdx.x];
    }
    keys[blockIdx.x * 256 + threadIdx.x] = key;
}

__global__ void warp_sort(double *keys) {
    int i = blockIdx.x * blockDim.x + threadIdx.x, lane = threadIdx.x % warpSize;
    double key = keys[i];
    for (int run = 2; run <= 32; run *= 2) {
        for (int gap = run / 2; gap > 0; gap /= 2) {
            double other = __shfl_xor_sync(~0u, key, gap);
            key = !(lane & run) == !(lane & gap) ? min(key, other) : max(key, other);
        }
    }
    keys[i] = key;
}

// Each thread finds where its 7 outputs start, and merges them.
__global__ void merge_path(const long long *a, int a_size, const long long *b, int b_size,
                           long long *merged) {
    int first = 7 * (blockIdx.x * blockDim.x + threadIdx.x);
    if (first >= a_size + b_size) return;
    int low = max(0, first - b_size), high = min(first, a_size);
    while (low < high) {
        int middle = (low + high) / 2;
        if (a[middle] <= b[first - 1 - middle])
            low = middle + 1;
        else
            high = middle;
    }
    int i = low, j = first - low;
    for (int k = first; k < min(first + 7, a_size + b_size); k++)
        merged[k] = j == b_size || (i < a_size && a[i] <= b[j]) ? a[i++] : b[j++];
}

__global__ void top_five(const float *rows, int row_count, int width, float *largest) {
    int row = blockIdx.x * blockDim.x + threadIdx.x;
    if (row >= row_count) return;
    float best[6];
    int kept = 0;
    for (int column = 0; column < width; column++) {
        float x = rows[row * width + column];
        int place = kept;
        for (; place > 0 && best[place - 1] < x; place--)
            best[place] = best[place - 1];
        best[place] = x;
        kept = min(kept + 1, 5);
    }
    memcpy(largest + 5 * row, best, 5 * sizeof(float));
}

__global__ void lower_bound(const int *sorted, size_t size, const int *wanted, size_t count,
                            size_t *places) {
    for (size_t i = blockIdx.x * blockDim.x + threadIdx.x; i < count; i += gridDim.x * blockDim.x) {
        const int *first = sorted;
        for (size_t left = size; left > 0;) {
            size_t half = left / 2;
            bool is_after = __ldg(first + half) < wanted[i];
            first += is_after ? half + 1 : 0;
            left = is_after ? left - half - 1 : half;
        }
        places[i] = first - sorted;
    }
}
