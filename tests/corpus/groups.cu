// Cooperative groups, and the warp intrinsics under them.
#include <cooperative_groups.h>
#include <cooperative_groups/memcpy_async.h>
#include <cooperative_groups/reduce.h>
#include <cooperative_groups/scan.h>

namespace cg = cooperative_groups;

template <unsigned size> __device__ void tile_operations(const int *x, int *results) {
    cg::thread_block block = cg::this_thread_block();
    cg::thread_block_tile<size> tile = cg::tiled_partition<size>(block);
    int value = x[block.thread_rank()];
    for (int result :
         {cg::reduce(tile, value, cg::plus<int>()), cg::reduce(tile, value, cg::less<int>()),
          cg::reduce(tile, value, cg::greater<int>()), cg::reduce(tile, value, cg::bit_xor<int>()),
          cg::inclusive_scan(tile, value), cg::exclusive_scan(tile, value), tile.shfl(value, 2),
          tile.shfl_up(value, 1), tile.shfl_down(value, 3), tile.shfl_xor(value, 1),
          int(tile.ballot(value & 1)), int(tile.meta_group_rank()), int(tile.meta_group_size())}) {
        results[block.thread_rank()] = result;
        results += block.size();
    }
}

__global__ void tiles_of_4(const int *x, int *results) {
    tile_operations<4>(x, results);
}
__global__ void tiles_of_32(const int *x, int *results) {
    tile_operations<32>(x, results);
}

struct Range {
    double low, high;
};

__global__ void tile_range(const double *x, double *ranges) {
    auto warp = cg::tiled_partition<32>(cg::this_thread_block());
    auto tile = cg::tiled_partition<16>(warp);
    auto i = cg::this_grid().thread_rank();
    Range range = cg::reduce(tile, Range{x[i], x[i]}, [](Range a, Range b) {
        return Range{min(a.low, b.low), max(a.high, b.high)};
    });
    cg::invoke_one(tile,
                   [&] { ranges[i / 16 * 2] = range.low, ranges[i / 16 * 2 + 1] = range.high; });
}

// Whichever lanes arrive together reserve their places with one atomic.
__global__ void keep_positive(const int *x, int n, int *kept, int *count) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < n && x[i] > 0) {
        cg::coalesced_group active = cg::coalesced_threads();
        int first = 0;
        if (active.thread_rank() == 0) first = atomicAdd(count, active.size());
        kept[active.shfl(first, 0) + active.thread_rank()] = x[i];
    }
}

__global__ void sum_by_label(const int *labels, const int *x, int *results) {
    auto warp = cg::tiled_partition<32>(cg::this_thread_block());
    int i = threadIdx.x, n = blockDim.x;
    cg::coalesced_group same = cg::labeled_partition(warp, labels[i]);
    results[i] = cg::reduce(same, x[i], cg::plus<int>());
    results[n + i] = cg::inclusive_scan(same, x[i]);
    results[2 * n + i] = same.ballot(x[i] & 1);
    results[3 * n + i] = cg::binary_partition(warp, labels[i] == 0).size();
}

__device__ int group_sum(cg::thread_group group, int *scratch, int value) {
    int rank = group.thread_rank();
    for (int gap = group.size() / 2; gap > 0; gap /= 2) {
        scratch[rank] = value;
        group.sync();
        value += scratch[rank ^ gap];
        group.sync();
    }
    return value;
}

__global__ void any_group_sum(const int *x, int tile_size, int *block_sums, int *tile_sums) {
    __shared__ int staged[128], scratch[128];
    auto block = cg::this_thread_block();
    int i = blockIdx.x * 128 + threadIdx.x;
    cg::memcpy_async(block, staged, x + blockIdx.x * 128, sizeof staged);
    cg::wait(block);
    block_sums[i] = group_sum(block, scratch, staged[threadIdx.x]);
    cg::thread_group tile = cg::tiled_partition(block, tile_size);
    tile_sums[i] = group_sum(tile, scratch + threadIdx.x - tile.thread_rank(), staged[threadIdx.x]);
}

__global__ void grid_diffusion(unsigned *now, unsigned *next, int steps) {
    cg::grid_group grid = cg::this_grid();
    int i = grid.thread_rank(), n = grid.size();
    while (steps--) {
        next[i] = now[(i + 100) % n] + 3 * now[(i + n - 1) % n];
        grid.sync();
        unsigned *swapped = now;
        now = next, next = swapped;
    }
}

__global__ void warp_intrinsics(const int *x, int *results) {
    int value = x[threadIdx.x], is_same;
    __match_all_sync(~0u, (long long)(threadIdx.x / 48) << 32, &is_same);
    for (int result :
         {__shfl_sync(~0u, value, 11, 8), __shfl_up_sync(~0u, value, 3, 16),
          __shfl_down_sync(~0u, value, 5, 8), __reduce_min_sync(~0u, value),
          int(__reduce_max_sync(~0u, unsigned(value))),
          int(__reduce_xor_sync(~0u, unsigned(value))), int(!!__any_sync(~0u, threadIdx.x == 40)),
          int(!!__all_sync(~0u, threadIdx.x != 40)), int(!!is_same),
          int(!!__syncthreads_and(threadIdx.x < 95))}) {
        results[threadIdx.x] = result;
        results += blockDim.x;
    }
}

// The two halves of each warp take different branches, and each has a collective of its own.
__global__ void divergent_halves(int *x) {
    int value = x[threadIdx.x];
    if (threadIdx.x & 1) {
        for (int gap = 2; gap < 32; gap *= 2)
            value += __shfl_xor_sync(0xaaaaaaaa, value, gap);
    } else {
        value = __reduce_max_sync(0x55555555, value);
    }
    x[threadIdx.x] = __shfl_xor_sync(~0u, value, 1);
}
