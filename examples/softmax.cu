// An ordinary CUDA program, which `nvcc softmax.cu` builds. softmax.py calls its kernel.
#include <cmath>
#include <iostream>
#include <numeric>
#include <random>
#include <vector>

#include "softmax.cuh"

// One warp works on each row.
template <class T> __global__ void softmax(const T *x, T *out, int columns) {
    x += blockIdx.x * columns;
    out += blockIdx.x * columns;
    T largest = -INFINITY, sum = 0;
    for (int i = threadIdx.x; i < columns; i += 32)
        largest = fmax(largest, x[i]);
    largest = across_warp(largest, [](T a, T b) { return fmax(a, b); });
    for (int i = threadIdx.x; i < columns; i += 32)
        sum += out[i] = exp(x[i] - largest);
    sum = across_warp(sum, [](T a, T b) { return a + b; });
    for (int i = threadIdx.x; i < columns; i += 32)
        out[i] /= sum;
}

int main() {
    const int rows = 8, columns = 100;
    std::vector<float> values(rows * columns);
    std::mt19937 random;
    for (float &value : values)
        value = std::normal_distribution<float>()(random);

    float *x, *out;
    const size_t bytes = values.size() * sizeof(float);
    cudaMalloc(&x, bytes);
    cudaMalloc(&out, bytes);
    cudaMemcpy(x, values.data(), bytes, cudaMemcpyHostToDevice);
    softmax<<<rows, 32>>>(x, out, columns);
    if (cudaError_t error = cudaMemcpy(values.data(), out, bytes, cudaMemcpyDeviceToHost)) {
        std::cerr << cudaGetErrorString(error) << "\n";
        return 1;
    }
    std::cout << "A row sums to " << std::accumulate(&values[0], &values[columns], 0.f) << "\n";
    cudaFree(x);
    cudaFree(out);
}
