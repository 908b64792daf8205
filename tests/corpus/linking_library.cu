// Half of a program. linking_caller.cu has the rest.
__device__ int calls;
__constant__ int weights[4] = {2, -3, 5, 7};

static __device__ __noinline__ int adjust(int x) {
    return x - 1;
}

__device__ int weighted_sum(const int *values, int (*transform)(int)) {
    atomicAdd(&calls, 1);
    int sum = 0;
    for (int i = 0; i < 4; i++)
        sum += weights[i] * transform(values[i]);
    return adjust(sum);
}
