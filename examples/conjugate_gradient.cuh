/* One turn of conjugate gradient on a CSR matrix, in two kernels of 256 threads a block. The C and
 * the Python example share this file, and each says what KERNELS does with its text. */
// clang-format off
KERNELS(
enum { RR, BETA, PQ, NEXT_RR, TURNS, MOST_TURNS, GOAL, BLOCKS_DONE }; /* the places in `state` */

__device__ void add_up(double value, double *total) {
    __shared__ double warps[8];
    for (int step = 16; step; step /= 2) value += __shfl_down_sync(~0u, value, step);
    if (threadIdx.x % 32 == 0) warps[threadIdx.x / 32] = value;
    __syncthreads();
    if (threadIdx.x) return;
    for (int warp = 1; warp < 8; warp++) value += warps[warp];
    atomicAdd(total, value);
}

/* q = A p, for the next direction p, which is r + beta p. */
extern "C" __global__ void multiply(int n, const int *starts, const int *columns,
                                    const double *values, const double *r, const double *p,
                                    double *q, double *state) {
    const int i = blockIdx.x * blockDim.x + threadIdx.x;
    const double beta = state[BETA];
    double sum = 0;
    if (i < n) {
        for (int k = starts[i]; k < starts[i + 1]; k++)
            sum += values[k] * (r[columns[k]] + beta * p[columns[k]]);
        q[i] = sum;
        sum *= r[i] + beta * p[i];
    }
    add_up(sum, &state[PQ]);
}

/* Steps along p. The block that ends last decides whether there is another turn. */
extern "C" __global__ void advance(int n, const double *q, double *p, double *r, double *x,
                                   volatile double *state, cudaGraphConditionalHandle more) {
    const int i = blockIdx.x * blockDim.x + threadIdx.x;
    const bool is_definite = state[PQ] > 0;
    const double alpha = is_definite ? state[RR] / state[PQ] : 0;
    double rest = 0;
    if (i < n) {
        const double direction = p[i] = r[i] + state[BETA] * p[i];
        x[i] += alpha * direction;
        rest = r[i] -= alpha * q[i];
    }
    add_up(rest * rest, (double *)&state[NEXT_RR]);
    if (threadIdx.x) return;
    __threadfence();
    if (atomicAdd((double *)&state[BLOCKS_DONE], 1.0) < gridDim.x - 1) return;
    const double rr = state[NEXT_RR], turns = state[TURNS] + 1;
    const bool goes_on = is_definite && rr > state[GOAL] && turns < state[MOST_TURNS];
    state[BETA] = rr / state[RR];
    state[RR] = rr;
    state[TURNS] = turns;
    state[PQ] = 0, state[NEXT_RR] = 0, state[BLOCKS_DONE] = 0;
    cudaGraphSetConditional(more, goes_on);
}
)
