// Grids and images: each output depends on a neighbourhood.

__device__ int clamped(int i, int size) {
    return min(max(i, 0), size - 1);
}

__global__ void heat_step(const float *now, float *next, int height, int width) {
    __shared__ float tile[10][18];
    int top = blockIdx.y * 8, left = blockIdx.x * 16;
    for (int i = threadIdx.y * 16 + threadIdx.x; i < 10 * 18; i += 8 * 16)
        tile[i / 18][i % 18] =
            now[clamped(top + i / 18 - 1, height) * width + clamped(left + i % 18 - 1, width)];
    __syncthreads();
    int y = threadIdx.y + 1, x = threadIdx.x + 1;
    if (top + y > height || left + x > width) return;
    next[(top + y - 1) * width + left + x - 1] =
        0.25f * ((tile[y - 1][x] + tile[y + 1][x]) + (tile[y][x - 1] + tile[y][x + 1]));
}

__global__ void laplacian_3d(const double *u, double *result, int depth, int height, int width) {
    int x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y * blockDim.y + threadIdx.y,
        z = blockIdx.z * blockDim.z + threadIdx.z;
    if (x >= width || y >= height || z >= depth) return;
    auto at = [=](int dz, int dy, int dx) {
        return u[((z + dz + depth) % depth * height + (y + dy + height) % height) * width +
                 (x + dx + width) % width];
    };
    result[(z * height + y) * width + x] = at(-1, 0, 0) + at(1, 0, 0) + at(0, -1, 0) + at(0, 1, 0) +
                                           at(0, 0, -1) + at(0, 0, 1) - 6 * at(0, 0, 0);
}

__constant__ signed char sobel_weights[3][3] = {{-1, 0, 1}, {-2, 0, 2}, {-1, 0, 1}};

__global__ void sobel(const unsigned char *image, unsigned char *edges, int height, int width) {
    int x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y * blockDim.y + threadIdx.y;
    if (x >= width || y >= height) return;
    int across = 0, down = 0;
#pragma unroll 1
    for (int i = 0; i < 9; i++) {
        int pixel = image[clamped(y + i / 3 - 1, height) * width + clamped(x + i % 3 - 1, width)];
        across += sobel_weights[i / 3][i % 3] * pixel;
        down += sobel_weights[i % 3][i / 3] * pixel;
    }
    edges[y * width + x] = min((abs(across) + abs(down)) / 2, 255);
}

__global__ void median_filter(const unsigned short *image, unsigned short *filtered, int height,
                              int width) {
    int x = threadIdx.x, y = blockIdx.x;
    unsigned short window[9];
    for (int i = 0; i < 9; i++)
        window[i] = image[clamped(y + i / 3 - 1, height) * width + clamped(x + i % 3 - 1, width)];
    for (int i = 0; i < 5; i++) {
        int least = i;
        for (int j = i + 1; j < 9; j++)
            if (window[j] < window[least]) least = j;
        unsigned short value = window[least];
        window[least] = window[i], window[i] = value;
    }
    filtered[y * width + x] = window[4];
}

__global__ void game_of_life(bool *board, int generations) {
    __shared__ bool cells[24][40];
    int x = threadIdx.x, y = threadIdx.y;
    bool is_alive = board[y * 40 + x];
    while (generations--) {
        cells[y][x] = is_alive;
        __syncthreads();
        int around = 0;
        for (int dy = -1; dy <= 1; dy++)
            for (int dx = -1; dx <= 1; dx++)
                around += cells[(y + dy + 24) % 24][(x + dx + 40) % 40];
        is_alive = around == 3 || (is_alive && around == 4);
        __syncthreads();
    }
    board[y * 40 + x] = is_alive;
}

__global__ void transpose(const float *matrix, float *transposed, int height, int width) {
    __shared__ float tile[32][33];
    for (int row = threadIdx.y; row < 32; row += blockDim.y) {
        int y = blockIdx.y * 32 + row, x = blockIdx.x * 32 + threadIdx.x;
        if (y < height && x < width) tile[row][threadIdx.x] = matrix[y * width + x];
    }
    __syncthreads();
    for (int row = threadIdx.y; row < 32; row += blockDim.y) {
        int x = blockIdx.x * 32 + row, y = blockIdx.y * 32 + threadIdx.x;
        if (y < height && x < width) transposed[x * height + y] = tile[threadIdx.x][row];
    }
}

__global__ void bilinear_sample(const float *image, int width, const float2 *points, int n,
                                float *samples) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i >= n) return;
    float row, column, down = modff(points[i].x, &row), across = modff(points[i].y, &column);
    const float *corner = image + int(row) * width + int(column);
    float upper = fmaf(across, corner[1] - corner[0], corner[0]);
    float lower = fmaf(across, corner[width + 1] - corner[width], corner[width]);
    samples[i] = fmaf(down, lower - upper, upper);
}

// The table is filled one anti-diagonal at a time. Thread i has row i.
__global__ void edit_distance(const char *a, int a_size, const char *b, int b_size, int *distance) {
    __shared__ int diagonals[3][128];
    int i = threadIdx.x;
    for (int d = 0; d <= a_size + b_size; d++) {
        int *now = diagonals[d % 3], *last = diagonals[(d + 2) % 3],
            *older = diagonals[(d + 1) % 3], j = d - i;
        if (i <= a_size && j >= 0 && j <= b_size)
            now[i] = i == 0 || j == 0 ? d
                                      : __vimin3_s32(last[i] + 1, last[i - 1] + 1,
                                                     older[i - 1] + (a[i - 1] != b[j - 1]));
        __syncthreads();
    }
    if (i == a_size) *distance = diagonals[(a_size + b_size) % 3][i];
}
