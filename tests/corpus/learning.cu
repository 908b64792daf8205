// The layers of neural networks, and clustering.
#include <cuda_bf16.h>
#include <cuda_fp16.h>
#include <math_constants.h>

#include "warp_sum.cuh"

// A warp takes a row in one pass, rescaling its sum whenever the maximum grows.
__global__ void online_softmax(float *rows, int width) {
    float *row = rows + blockIdx.x * width, largest = -1e30f, sum = 0;
    for (int i = threadIdx.x; i < width; i += 32) {
        float next = fmaxf(largest, row[i]);
        sum = sum * __expf(largest - next) + __expf(row[i] - next);
        largest = next;
    }
    float overall = largest;
    for (int gap = 16; gap > 0; gap /= 2)
        overall = fmaxf(overall, __shfl_xor_sync(~0u, overall, gap));
    sum = warp_sum(sum * __expf(largest - overall));
    for (int i = threadIdx.x; i < width; i += 32)
        row[i] = __fdividef(__expf(row[i] - overall), sum);
}

__global__ void layer_norm(float *rows, const float *scale, const float *shift, int width) {
    float *row = rows + blockIdx.x * width, sum = 0, squares = 0;
    for (int i = threadIdx.x; i < width; i += blockDim.x)
        sum += row[i];
    float mean = block_sum(sum) / width;
    for (int i = threadIdx.x; i < width; i += blockDim.x)
        squares += (row[i] - mean) * (row[i] - mean);
    float inverse = rsqrtf(block_sum(squares) / width + 1e-5f);
    for (int i = threadIdx.x; i < width; i += blockDim.x)
        row[i] = (row[i] - mean) * inverse * scale[i] + shift[i];
}

__global__ void rms_norm(__nv_bfloat162 *rows) {
    __nv_bfloat162 &pair = rows[blockIdx.x * blockDim.x + threadIdx.x];
    float2 x = __bfloat1622float2(pair);
    float inverse = rsqrtf(block_sum(x.x * x.x + x.y * x.y) / (2 * blockDim.x));
    pair = __floats2bfloat162_rn(x.x * inverse, x.y * inverse);
}

// Causal attention over heads of 16 features, with a query in each thread and keys in tiles.
__global__ void flash_attention(const half *queries, const half *keys, const half *values,
                                int length, float *output) {
    __shared__ half key[32][16], value[32][16];
    int head = blockIdx.y * length * 16, row = blockIdx.x * 32 + threadIdx.x;
    float query[16], sums[16] = {}, largest = -CUDART_INF_F, total = 0;
    for (int f = 0; f < 16; f++)
        query[f] = __half2float(queries[head + row * 16 + f]) / 4;
    for (int start = 0; start <= blockIdx.x * 32; start += 32) {
        for (int i = threadIdx.x; i < 32 * 16; i += 32) {
            key[i / 16][i % 16] = keys[head + start * 16 + i];
            value[i / 16][i % 16] = values[head + start * 16 + i];
        }
        __syncwarp();
        for (int j = 0; j < 32 && start + j <= row; j++) {
            float score = 0;
            for (int f = 0; f < 16; f++)
                score += query[f] * float(key[j][f]);
            float next = max(largest, score), fade = expf(largest - next),
                  weight = expf(score - next);
            for (int f = 0; f < 16; f++)
                sums[f] = sums[f] * fade + weight * float(value[j][f]);
            total = total * fade + weight, largest = next;
        }
        __syncwarp();
    }
    for (int f = 0; f < 16; f++)
        output[head + row * 16 + f] = sums[f] / total;
}

__global__ void rotary_embedding(float2 *pairs) {
    float sine, cosine;
    sincosf(blockIdx.x * powf(10000, -float(threadIdx.x) / blockDim.x), &sine, &cosine);
    float2 &x = pairs[blockIdx.x * blockDim.x + threadIdx.x];
    x = {x.x * cosine - x.y * sine, x.x * sine + x.y * cosine};
}

__global__ void bias_gelu(half2 *rows, const half2 *bias) {
    half2 &pair = rows[blockIdx.x * blockDim.x + threadIdx.x];
    float2 x = __half22float2(pair + bias[threadIdx.x]);
    auto gelu = [](float v) { return v / 2 * (1 + erff(v * CUDART_SQRT_HALF_F)); };
    pair = __float22half2_rn({gelu(x.x), gelu(x.y)});
}

// Weights are four bits each, eight to a word, with a scale for each row.
__global__ void int4_matvec(const unsigned *weights, const half *scales, const half *x, int words,
                            float *y) {
    float sum = 0;
    for (int i = threadIdx.x; i < words; i += 32)
        for (int k = 0; k < 8; k++)
            sum += float(__int2half_rn(int(weights[blockIdx.x * words + i] << (28 - 4 * k)) >> 28) *
                         x[8 * i + k]);
    sum = warp_sum(sum);
    if (threadIdx.x == 0) y[blockIdx.x] = sum * float(scales[blockIdx.x]);
}

__global__ void kmeans_step(const short2 *points, int n, const short2 *centres, int k, int *labels,
                            int *sums) {
    int i = blockIdx.x * blockDim.x + threadIdx.x, nearest = 0, least = 1 << 30;
    if (i >= n) return;
    for (int c = 0; c < k; c++) {
        int dx = points[i].x - centres[c].x, dy = points[i].y - centres[c].y;
        if (dx * dx + dy * dy < least) least = dx * dx + dy * dy, nearest = c;
    }
    labels[i] = nearest;
    atomicAdd(&sums[2 * nearest], points[i].x);
    atomicAdd(&sums[2 * nearest + 1], points[i].y);
}

__global__ void embedding_gradient(const int *tokens, const half *gradients, half *table,
                                   nv_bfloat162 *pairs) {
    int feature = threadIdx.x, width = blockDim.x;
    half gradient = gradients[blockIdx.x * width + feature];
    half neighbour = __shfl_down_sync(~0u, gradient, 1);
    atomicAdd(&table[tokens[blockIdx.x] * width + feature], gradient);
    if (feature % 2 == 0)
        atomicAdd(&pairs[(tokens[blockIdx.x] * width + feature) / 2],
                  __floats2bfloat162_rn(gradient, neighbour));
}
