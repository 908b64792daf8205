// RMSNorm and its gradients, with one block of BLOCK threads for each row.
#include <cuda_bf16.h>

#ifndef BLOCK
#define BLOCK 256
#endif

__device__ float block_sum(float value) {
    __shared__ float parts[BLOCK / 32];
    for (int step = 16; step; step /= 2)
        value += __shfl_xor_sync(~0u, value, step);
    __syncthreads();
    if (threadIdx.x % 32 == 0) parts[threadIdx.x / 32] = value;
    __syncthreads();
    float sum = 0;
    for (float part : parts)
        sum += part;
    return sum;
}

template <class T> __device__ float row_scale(const T *x, int width, float eps) {
    float squares = 0;
    for (int i = threadIdx.x; i < width; i += BLOCK)
        squares += float(x[i]) * float(x[i]);
    return rsqrtf(block_sum(squares) / width + eps);
}

template <class T> __global__ void rms_norm(const T *x, const T *w, T *y, int width, float eps) {
    const size_t row = size_t(blockIdx.x) * width;
    const float scale = row_scale(x + row, width, eps);
    for (int i = threadIdx.x; i < width; i += BLOCK)
        y[row + i] = T(float(x[row + i]) * scale * float(w[i]));
}

// It adds to dw, which must start as zeros.
template <class T>
__global__ void rms_norm_backward(const T *x, const T *w, const T *dy, T *dx, float *dw, int width,
                                  float eps) {
    const size_t row = size_t(blockIdx.x) * width;
    const float scale = row_scale(x + row, width, eps);
    float dot = 0;
    for (int i = threadIdx.x; i < width; i += BLOCK)
        dot += float(dy[row + i]) * float(w[i]) * float(x[row + i]) * scale;
    dot = block_sum(dot) / width;
    for (int i = threadIdx.x; i < width; i += BLOCK) {
        const float slope = float(dy[row + i]), normed = float(x[row + i]) * scale;
        dx[row + i] = T(scale * (slope * float(w[i]) - normed * dot));
        atomicAdd(&dw[i], slope * normed);
    }
}
