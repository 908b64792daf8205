// The kernels of poisson.c, which nvcc compiles ahead of time. The grid has n by n points, and its
// edge stays zero.

// Half a sweep of over-relaxation for -laplacian(u) = f: the points of one colour of a chessboard,
// whose neighbours all have the other. Its mangled name tells Headrace its parameters.
__global__ void relax(double *u, const double *f, int n, double omega, int colour) {
    int x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y * blockDim.y + threadIdx.y;
    if (x < 1 || y < 1 || x >= n - 1 || y >= n - 1 || (x + y) % 2 != colour) return;
    int i = y * n + x;
    u[i] += omega * ((u[i - 1] + u[i + 1] + u[i - n] + u[i + n] + f[i]) / 4 - u[i]);
}

// Adds the squares of the residual to *sum. Its name tells nothing, so poisson.c declares it.
extern "C" __global__ void residual(const double *u, const double *f, int n, double *sum) {
    int x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y * blockDim.y + threadIdx.y;
    if (x < 1 || y < 1 || x >= n - 1 || y >= n - 1) return;
    int i = y * n + x;
    double r = u[i - 1] + u[i + 1] + u[i - n] + u[i + n] + f[i] - 4 * u[i];
    atomicAdd(sum, r * r);
}
