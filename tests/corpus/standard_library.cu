// libcu++: the C++ library for kernels.
#include <cuda/atomic>
#include <cuda/std/array>
#include <cuda/std/bit>
#include <cuda/std/complex>
#include <cuda/std/cstdint>
#include <cuda/std/limits>
#include <cuda/std/mdspan>
#include <cuda/std/tuple>
#include <cuda/std/type_traits>

namespace cs = cuda::std;

__global__ void swap_outer_axes(const float *from, float *to, int depth) {
    cs::mdspan<const float, cs::extents<int, cs::dynamic_extent, 5, 7>> source(from, depth);
    cs::mdspan<float, cs::dextents<int, 3>, cs::layout_left> target(to, depth, 5, 7);
    for (int z = 0; z < source.extent(0); z++)
        target(z, threadIdx.y, threadIdx.x) = source(z, threadIdx.y, threadIdx.x);
}

__global__ void complex_functions(const cs::complex<double> *z, cs::complex<double> *w,
                                  cs::complex<float> *narrow) {
    int i = threadIdx.x;
    w[i] = exp(z[i]) * conj(z[i]) / (sqrt(z[i]) + 2.0) + log(z[i]);
    narrow[i] = cs::polar(abs(narrow[i]), 2 * arg(narrow[i]));
}

__global__ void scoped_atomics(const int *x, int *largest, unsigned long long *total,
                               float *halves) {
    __shared__ int sum;
    cuda::atomic_ref<int, cuda::thread_scope_block> block_sum(sum);
    if (threadIdx.x == 0) block_sum.store(0);
    __syncthreads();
    int value = x[blockIdx.x * blockDim.x + threadIdx.x];
    block_sum.fetch_add(value, cs::memory_order_relaxed);
    cuda::atomic_ref<int, cuda::thread_scope_device>(*largest).fetch_max(value);
    cuda::atomic_ref<float, cuda::thread_scope_device>(*halves).fetch_add(0.5f);
    __syncthreads();
    if (threadIdx.x != 0) return;
    cuda::atomic_ref<unsigned long long, cuda::thread_scope_device> all(*total);
    unsigned long long seen = all.load(cs::memory_order_acquire);
    while (!all.compare_exchange_weak(seen, seen + block_sum.load())) {
    }
}

template <class T, size_t n> __device__ cs::tuple<T, T> extremes(const cs::array<T, n> &values) {
    static_assert(cs::is_arithmetic_v<T> && cs::is_nothrow_destructible_v<cs::array<T, n>>);
    T low = cs::numeric_limits<T>::max(), high = cs::numeric_limits<T>::lowest();
    for (T value : values)
        low = min(low, value), high = max(high, value);
    return {low, high};
}

__global__ void spread_in_bits(const cs::uint32_t *rows, int *bits) {
    cs::array<cs::uint32_t, 3> row = {rows[3 * threadIdx.x], rows[3 * threadIdx.x + 1],
                                      rows[3 * threadIdx.x + 2]};
    cs::uint32_t low, high;
    cs::tie(low, high) = extremes(row);
    bits[threadIdx.x] = 32 - cs::countl_zero(high - low);
}
