/* Solves Poisson's equation in a program that already uses the CUDA runtime: the memory is
 * cudaMalloc's, the stream is its own, and the kernels are a cubin that nvcc made of poisson.cu.
 * Headrace checks and launches them, and needs no compiler. This needs a GPU.
 *
 *     nvcc -cubin -arch=native poisson.cu && ./poisson poisson.cubin */
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#include <cuda_runtime_api.h>
#include <headrace/headrace.h>

enum { N = 129, POINTS = N * N, SWEEPS_PER_TEST = 50, MOST_SWEEPS = 2000 };

static void require(bool is_true, const char *message) {
    if (!is_true) {
        fprintf(stderr, "poisson: %s\n", message);
        exit(1);
    }
}

static void check(hr_status status) {
    require(status == HR_OK, hr_error_message());
}

static void check_cuda(cudaError_t error) {
    require(error == cudaSuccess, cudaGetErrorString(error));
}

static hr_module *load(hr_device *device, const char *path) {
    static char code[1 << 20];
    FILE *file = fopen(path, "rb");
    require(file != NULL, "cannot open the cubin");
    size_t size = fread(code, 1, sizeof code, file);
    require(feof(file), "cannot read the whole cubin");
    fclose(file);

    hr_module *module;
    check(hr_module_load(device, code, size, NULL, &module));
    return module;
}

static double *allocate_zeros(size_t count, cudaStream_t stream) {
    void *address;
    check_cuda(cudaMalloc(&address, count * sizeof(double)));
    check_cuda(cudaMemsetAsync(address, 0, count * sizeof(double), stream));
    return address;
}

/* The answer is chosen first: it is zero on the edge, and has no symmetry. */
static double exact(int i) {
    int column = i % N, row = i / N;
    double x = column / (N - 1.0), y = row / (N - 1.0);
    return 16 * x * (1 - x) * y * (1 - y) * exp(x - 2 * y);
}

static void make_source(double *f) {
    for (int y = 1; y < N - 1; y++)
        for (int i = y * N + 1; i < (y + 1) * N - 1; i++)
            f[i] = 4 * exact(i) - exact(i - 1) - exact(i + 1) - exact(i - N) - exact(i + N);
}

/* Returns the number of sweeps. */
static int solve(hr_module *module, cudaStream_t own_stream, double *u, const double *f) {
    hr_stream *stream;
    hr_kernel *relax, *residual;
    check(hr_stream_wrap(NULL, own_stream, NULL, &stream));
    check(hr_module_get_kernel(module, "relax", NULL, &relax));
    check(hr_module_get_kernel(module, "residual", "const double*, const double*, int, double*",
                               &residual));
    const hr_launch_config grid = *HR_LAUNCH(.block = HR_DIM(32, 8), .threads = HR_DIM(N, N));
    const double omega = 2 / (1 + sin(acos(-1) / (N - 1)));

    /* A pointer's type is checked against the signature, and a refused launch queues nothing. */
    hr_status status = hr_launch(stream, relax, &grid, HR_ARGS((float *)u, f, N, omega, 0));
    require(status == HR_ERROR_TYPE, "a float* was not refused");
    printf("refused, as it should be: %s\n", hr_error_message());

    double *sum = allocate_zeros(1, own_stream), squares = INFINITY;
    int sweeps = 0;
    while (squares > 1e-22 && sweeps < MOST_SWEEPS) {
        for (int half = 0; half < 2 * SWEEPS_PER_TEST; half++)
            check(hr_launch(stream, relax, &grid, HR_ARGS(u, f, N, omega, half % 2)));
        sweeps += SWEEPS_PER_TEST;

        /* Both libraries queue on the one stream, so their work runs in the order written. */
        check_cuda(cudaMemsetAsync(sum, 0, sizeof *sum, own_stream));
        check(hr_launch(stream, residual, &grid, HR_ARGS(u, f, N, sum)));
        check_cuda(cudaMemcpyAsync(&squares, sum, sizeof *sum, cudaMemcpyDeviceToHost, own_stream));
        check(hr_stream_sync(stream, HR_FOREVER));
    }
    require(squares <= 1e-22, "it did not converge");

    check_cuda(cudaFree(sum));
    hr_kernel_release(residual);
    hr_kernel_release(relax);
    hr_stream_release(stream);
    return sweeps;
}

int main(int count, char **words) {
    require(count == 2, "give the path of poisson.cubin");
    hr_device *device;
    check(hr_device_open("cuda:0", &device));
    hr_module *module = load(device, words[1]);

    static double host[POINTS];
    cudaStream_t stream;
    check_cuda(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking));
    double *u = allocate_zeros(POINTS, stream), *f = allocate_zeros(POINTS, stream);
    make_source(host);
    check_cuda(cudaMemcpyAsync(f, host, sizeof host, cudaMemcpyHostToDevice, stream));

    int sweeps = solve(module, stream, u, f);
    check_cuda(cudaMemcpyAsync(host, u, sizeof host, cudaMemcpyDeviceToHost, stream));
    check_cuda(cudaStreamSynchronize(stream));
    for (int i = 0; i < POINTS; i++)
        require(fabs(host[i] - exact(i)) < 1e-8, "the solution is wrong");
    printf("poisson: %d sweeps on %s, and the solution is right\n", sweeps, hr_device_name(device));

    check_cuda(cudaFree(f));
    check_cuda(cudaFree(u));
    check_cuda(cudaStreamDestroy(stream));
    hr_module_release(module);
    hr_device_release(device);
    return 0;
}
