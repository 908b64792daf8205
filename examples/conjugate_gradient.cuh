/* One turn of conjugate gradient on a CSR matrix, in two kernels of at most 256 blocks of 256
 * threads. Both examples share this file, and each says what KERNELS does with its text. */
// clang-format off
KERNELS(
/* The places in `state`. A dot product has a part for each block, which the next kernel adds up. */
enum { TURNS, MOST_TURNS, GOAL, GOES_ON, RR, LAST_RR, BETA, RR_PARTS = 8, PQ_PARTS = 8 + 256 };

__device__ double warp_sum(double value) {
    for (int step = 16; step; step /= 2) value += __shfl_xor_sync(~0u, value, step);
    return value;
}

__device__ void put_part(double value, double *parts) {
    __shared__ double warps[8];
    value = warp_sum(value);
    if (threadIdx.x % 32 == 0) warps[threadIdx.x / 32] = value;
    __syncthreads();
    if (threadIdx.x) return;
    parts[blockIdx.x] = ((warps[0] + warps[1]) + (warps[2] + warps[3])) +
                        ((warps[4] + warps[5]) + (warps[6] + warps[7]));
}

__device__ double total(const double *parts) {
    double sum = 0;
    for (int i = 0; i < 8; i++) sum += parts[32 * i + threadIdx.x % 32];
    return warp_sum(sum);
}

/* q = A p, for the next direction p, which is r + beta p. It also tests for convergence. */
extern "C" __global__ void multiply(int n, const int *starts, const int *columns,
                                    const double *values, const double *r, const double *p,
                                    double *q, double *state, cudaGraphConditionalHandle more) {
    const double last_rr = state[LAST_RR], rr = total(state + RR_PARTS);
    const double beta = last_rr > 0 ? rr / last_rr : 0;
    double pq = 0;
    for (int i = blockIdx.x * 256 + threadIdx.x; i < n; i += gridDim.x * 256) {
        double sum = 0;
        /* Eight at a time, so that their loads overlap. */
        for (int first = starts[i], end = starts[i + 1]; first < end; first += 8)
            for (int step = 0; step < 8; step++) {
                const int k = min(first + step, end - 1), j = columns[k];
                sum += (first + step < end ? values[k] : 0) * (r[j] + beta * p[j]);
            }
        pq += sum * (r[i] + beta * p[i]);
        q[i] = sum;
    }
    if (blockIdx.x == gridDim.x - 1 && threadIdx.x == 255) {
        const double turns = state[TURNS] + 1;
        const bool goes_on = rr > state[GOAL] && turns < state[MOST_TURNS];
        state[TURNS] = turns, state[GOES_ON] = goes_on, state[RR] = rr, state[BETA] = beta;
        cudaGraphSetConditional(more, goes_on);
    }
    put_part(pq, state + PQ_PARTS);
}

/* Steps along p. */
extern "C" __global__ void advance(int n, const double *q, double *p, double *r, double *x,
                                   double *state) {
    const double rr = state[RR], beta = state[BETA], pq = total(state + PQ_PARTS);
    const double alpha = pq > 0 ? rr / pq : 0;
    double next_rr = 0;
    for (int i = blockIdx.x * 256 + threadIdx.x; i < n; i += gridDim.x * 256) {
        const double direction = r[i] + beta * p[i], rest = r[i] - alpha * q[i], old = x[i];
        p[i] = direction, r[i] = rest, x[i] = old + alpha * direction;
        next_rr += rest * rest;
    }
    /* A matrix that is not positive definite ends the loop, with no convergence. */
    put_part(pq > 0 ? next_rr : 0, state + RR_PARTS);
    if (blockIdx.x == 0 && threadIdx.x == 0) state[LAST_RR] = rr;
}
)
