// Dense and sparse products, and solvers.
#include <cuda_pipeline_primitives.h>

#include "warp_sum.cuh"

__global__ void saxpy_by_fours(float a, const float *x, float *y, int n) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < n / 4) {
        float4 u = reinterpret_cast<const float4 *>(x)[i], v = reinterpret_cast<float4 *>(y)[i];
        reinterpret_cast<float4 *>(y)[i] =
            make_float4(a * u.x + v.x, a * u.y + v.y, a * u.z + v.z, a * u.w + v.w);
    }
    if (i < n % 4) y[n - 1 - i] += a * x[n - 1 - i];
}

__global__ void tiled_matmul(const float *a, const float *b, float *c, int m, int k, int n) {
    __shared__ float left[16][16], right[16][16];
    int x = threadIdx.x, y = threadIdx.y, row = blockIdx.y * 16 + y, column = blockIdx.x * 16 + x;
    float sum = 0;
    for (int start = 0; start < k; start += 16) {
        left[y][x] = row < m && start + x < k ? a[row * k + start + x] : 0;
        right[y][x] = column < n && start + y < k ? b[(start + y) * n + column] : 0;
        __syncthreads();
#pragma unroll
        for (int i = 0; i < 16; i++)
            sum += left[y][i] * right[i][x];
        __syncthreads();
    }
    if (row < m && column < n) c[row * n + column] = sum;
}

// 64 threads make a 32 by 32 tile, 4 by 4 each, while the next slices are on their way.
__global__ void pipelined_matmul(const double *a, const double *b, double *c, int n) {
    __shared__ double left[2][32][8], right[2][8][32];
    int t = threadIdx.x, top = blockIdx.y * 32, side = blockIdx.x * 32;
    auto fetch = [&](int slice) {
        for (int i = t; i < 256 && slice < n / 8; i += 64) {
            __pipeline_memcpy_async(&left[slice % 2][i / 8][i % 8],
                                    &a[(top + i / 8) * n + slice * 8 + i % 8], 8);
            __pipeline_memcpy_async(&right[slice % 2][i / 32][i % 32],
                                    &b[(slice * 8 + i / 32) * n + side + i % 32], 8);
        }
        __pipeline_commit();
    };
    double sums[4][4] = {};
    fetch(0);
    for (int slice = 0; slice < n / 8; slice++) {
        fetch(slice + 1);
        __pipeline_wait_prior(1);
        __syncthreads();
        for (int k = 0; k < 8; k++)
            for (int i = 0; i < 16; i++)
                sums[i / 4][i % 4] +=
                    left[slice % 2][t / 8 * 4 + i / 4][k] * right[slice % 2][k][t % 8 * 4 + i % 4];
        __syncthreads();
    }
    for (int i = 0; i < 16; i++)
        c[(top + t / 8 * 4 + i / 4) * n + side + t % 8 * 4 + i % 4] = sums[i / 4][i % 4];
}

__global__ void int8_matvec(const char4 *matrix, const char4 *x, int fours, int *y) {
    int sum = 0;
    for (int i = threadIdx.x; i < fours; i += 32)
        sum = __dp4a(matrix[blockIdx.x * fours + i], x[i], sum);
    sum = __reduce_add_sync(~0u, sum);
    if (threadIdx.x == 0) y[blockIdx.x] = sum;
}

__global__ void csr_by_thread(int rows, const int *offsets, const int *columns,
                              const double *values, const double *x, double *y) {
    int row = blockIdx.x * blockDim.x + threadIdx.x;
    if (row >= rows) return;
    double sum = 0;
    for (int i = offsets[row]; i < offsets[row + 1]; i++)
        sum += __ldcs(values + i) * __ldg(x + __ldcg(columns + i));
    __stcs(y + row, sum);
}

__global__ void csr_by_warp(int rows, const int *offsets, const int *columns, const double *values,
                            const double *x, double *y) {
    int row = (blockIdx.x * blockDim.x + threadIdx.x) / 32, lane = threadIdx.x % 32;
    if (row >= rows) return;
    double sum = 0;
    for (int i = offsets[row] + lane; i < offsets[row + 1]; i += 32)
        sum += values[i] * x[columns[i]];
    sum = warp_sum(sum);
    if (lane == 0) y[row] = sum;
}

__global__ void coo_times_dense(const int *rows, const int *columns, const float *values,
                                const float *dense, float *product) {
    int entry = blockIdx.x, width = blockDim.x;
    atomicAdd(&product[rows[entry] * width + threadIdx.x],
              values[entry] * dense[columns[entry] * width + threadIdx.x]);
}

__global__ void batched_cholesky(double *matrices) {
    int n = blockDim.x, row = threadIdx.y, column = threadIdx.x;
    double *a = matrices + blockIdx.x * n * n;
    for (int k = 0; k < n; k++) {
        double pivot = sqrt(a[k * n + k]);
        __syncthreads();
        if (column == k) a[row * n + k] = row < k ? 0 : a[row * n + k] / pivot;
        __syncthreads();
        if (column > k && row >= column) a[row * n + column] -= a[row * n + k] * a[column * n + k];
        __syncthreads();
    }
}

// A tridiagonal system, by parallel cyclic reduction. A row is (lower, diagonal, upper, right
// side).
__global__ void cyclic_reduction(const float4 *rows, float *x) {
    __shared__ float4 shared[256];
    const float4 identity = {0, 1, 0, 0};
    int i = threadIdx.x, n = blockDim.x;
    float4 row = rows[i];
    for (int gap = 1; gap < n; gap *= 2) {
        shared[i] = row;
        __syncthreads();
        float4 up = i >= gap ? shared[i - gap] : identity,
               down = i + gap < n ? shared[i + gap] : identity;
        float p = -row.x / up.y, q = -row.z / down.y;
        row = {p * up.x, row.y + p * up.z + q * down.x, q * down.z, row.w + p * up.w + q * down.w};
        __syncthreads();
    }
    x[i] = row.w / row.y;
}
