// Half of a program. linking_library.cu has the rest.
extern __device__ int calls;
extern __constant__ int weights[4];
__device__ int weighted_sum(const int *values, int (*transform)(int));

// The library has a private function of this name too.
static __device__ __noinline__ int adjust(int x) {
    return x * x;
}

__global__ void weigh_rows(const int *rows, int *sums) {
    sums[threadIdx.x] = weighted_sum(rows + 4 * threadIdx.x, adjust) + weights[threadIdx.x % 4];
}

__global__ void count_calls(int *count) {
    *count = calls;
}
