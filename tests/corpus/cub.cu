// CUB's warp and block algorithms.
#include <cub/block/block_discontinuity.cuh>
#include <cub/block/block_histogram.cuh>
#include <cub/block/block_load.cuh>
#include <cub/block/block_merge_sort.cuh>
#include <cub/block/block_radix_sort.cuh>
#include <cub/block/block_reduce.cuh>
#include <cub/block/block_scan.cuh>
#include <cub/block/block_store.cuh>
#include <cub/warp/warp_reduce.cuh>
#include <cub/warp/warp_scan.cuh>

constexpr int threads = 128, items = 4, tile = threads * items;

struct Larger {
    template <class T> __device__ T operator()(T a, T b) const {
        return a < b ? b : a;
    }
};

__global__ void warp_algorithms(const int *x, const double *y, int *sums, double *maxima) {
    using Reduce = cub::WarpReduce<int>;
    using Scan = cub::WarpScan<double, 16>;
    __shared__ Reduce::TempStorage reduce[threads / 32];
    __shared__ Scan::TempStorage scan[threads / 16];
    int t = threadIdx.x, sum = Reduce(reduce[t / 32]).Sum(x[t]);
    if (t % 32 == 0) sums[t / 32] = sum;
    Scan(scan[t / 16]).InclusiveScan(y[t], maxima[t], Larger());
}

__global__ void block_reduce(const float *x, int n, float *sums) {
    using Reduce = cub::BlockReduce<float, threads>;
    __shared__ Reduce::TempStorage storage;
    int first = blockIdx.x * threads, valid = min(n - first, threads);
    float sum = Reduce(storage).Sum(threadIdx.x < valid ? x[first + threadIdx.x] : 0, valid);
    if (threadIdx.x == 0) sums[blockIdx.x] = sum;
}

// One block walks the array, and carries the running total from tile to tile.
__global__ void block_scan(long long *x, int n) {
    using Load = cub::BlockLoad<long long, threads, items, cub::BLOCK_LOAD_WARP_TRANSPOSE>;
    using Scan = cub::BlockScan<long long, threads>;
    using Store = cub::BlockStore<long long, threads, items, cub::BLOCK_STORE_TRANSPOSE>;
    __shared__ union {
        Load::TempStorage load;
        Scan::TempStorage scan;
        Store::TempStorage store;
    } storage;
    long long total = 0, values[items];
    auto carry = [&](long long sum) { return (total += sum) - sum; };
    for (int first = 0; first < n; first += tile) {
        Load(storage.load).Load(x + first, values, n - first, 0);
        __syncthreads();
        Scan(storage.scan).ExclusiveSum(values, values, carry);
        __syncthreads();
        Store(storage.store).Store(x + first, values, n - first);
        __syncthreads();
    }
}

__global__ void block_radix_sort(float *keys, int *values) {
    using Sort = cub::BlockRadixSort<float, threads, items, int>;
    __shared__ Sort::TempStorage storage;
    float key[items];
    int value[items];
    cub::LoadDirectBlocked(threadIdx.x, keys, key);
    cub::LoadDirectBlocked(threadIdx.x, values, value);
    Sort(storage).SortBlockedToStriped(key, value);
    cub::StoreDirectStriped<threads>(threadIdx.x, keys, key);
    cub::StoreDirectStriped<threads>(threadIdx.x, values, value);
}

__global__ void sort_and_flag(int *keys, int *is_first) {
    using Sort = cub::BlockMergeSort<int, threads, items>;
    using Flag = cub::BlockDiscontinuity<int, threads>;
    __shared__ Sort::TempStorage sort;
    __shared__ Flag::TempStorage flag;
    int key[items], flags[items];
    cub::LoadDirectBlocked(threadIdx.x, keys, key);
    Sort(sort).Sort(key, [](int a, int b) { return a > b; });
    Flag(flag).FlagHeads(flags, key, [](int a, int b) { return a != b; });
    cub::StoreDirectBlocked(threadIdx.x, keys, key);
    cub::StoreDirectBlocked(threadIdx.x, is_first, flags);
}

__global__ void block_histogram(const unsigned char *samples, unsigned *counts) {
    using Histogram =
        cub::BlockHistogram<unsigned char, threads, items, 64, cub::BLOCK_HISTO_ATOMIC>;
    __shared__ Histogram::TempStorage storage;
    __shared__ unsigned bins[64];
    unsigned char sample[items];
    cub::LoadDirectStriped<threads>(threadIdx.x, samples, sample);
    Histogram(storage).Histogram(sample, bins);
    __syncthreads();
    if (threadIdx.x < 64) counts[threadIdx.x] = bins[threadIdx.x];
}
