// A small transformer's kernels. Each takes the position first, and runs in blocks of 256 threads.
constexpr int WIDTH = 128, HEADS = 8, HEAD = WIDTH / HEADS;
#define INDEX (blockIdx.x * 256 + threadIdx.x)

__device__ float warp_sum(float value) {
    for (int step = 16; step; step /= 2)
        value += __shfl_xor_sync(~0u, value, step);
    return value;
}

extern "C" {

__global__ void step(int position, const float *x, float *y) {
    y[INDEX] = x[INDEX] / 2 + position;
}

__global__ void embed(int position, float *x) {
    if (INDEX < WIDTH) x[INDEX] = __sinf(position + 0.1f * INDEX);
}

__global__ void normalize(int, const float *x, float *y) {
    float squares = 0;
    for (int i = threadIdx.x % 32; i < WIDTH; i += 32)
        squares += x[i] * x[i];
    squares = warp_sum(squares);
    if (INDEX < WIDTH) y[INDEX] = x[INDEX] * rsqrtf(squares / WIDTH + 1e-5f);
}

// One warp for each row.
__global__ void project(int, const float *matrix, const float *x, float *y) {
    float sum = 0;
    for (int i = threadIdx.x % 32; i < WIDTH; i += 32)
        sum += matrix[INDEX / 32 * WIDTH + i] * x[i];
    sum = warp_sum(sum);
    if (threadIdx.x % 32 == 0) y[INDEX / 32] = sum;
}

__global__ void remember(int position, const float *qkv, float *cache) {
    cache[position * 2 * WIDTH + INDEX] = qkv[WIDTH + INDEX];
}

// One warp for each head, and one lane for each of up to 32 positions.
__global__ void attend(int position, const float *qkv, const float *cache, float *y) {
    const int lane = threadIdx.x % 32, first = threadIdx.x / 32 * HEAD;
    const float *entry = cache + min(lane, position) * 2 * WIDTH + first;
    float score = 0;
    for (int i = 0; i < HEAD; i++)
        score += qkv[first + i] * entry[i];
    const float weight = lane <= position ? __expf(score / HEAD) : 0, total = warp_sum(weight);
    for (int i = 0; i < HEAD; i++) {
        const float sum = warp_sum(weight * entry[WIDTH + i]);
        if (lane == i) y[first + i] = sum / total;
    }
}

__global__ void activate(int, float *x) {
    if (INDEX < WIDTH) x[INDEX] /= 1 + __expf(-x[INDEX]);
}

__global__ void add(int, const float *x, float *y) {
    if (INDEX < WIDTH) y[INDEX] += x[INDEX];
}
}
