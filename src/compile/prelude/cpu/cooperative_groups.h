/* Cooperative groups: the grid, the cluster, the block, tiles of a warp, and coalesced lanes. */
#pragma once

namespace cooperative_groups::__v1 {

extern "C" __device__ void __hr_grid_sync();

__HR_INLINE unsigned __lane_number() {
    return __nvvm_read_ptx_sreg_laneid();
}

template <class __T> __HR_INLINE __T __flatten(dim3 __index, dim3 __size) {
    return (__T(__index.z) * __size.y + __index.y) * __size.x + __index.x;
}

__HR_INLINE dim3 __place_in(dim3 __outer, dim3 __inner) {
    return {__outer.x * blockDim.x + __inner.x, __outer.y * blockDim.y + __inner.y,
            __outer.z * blockDim.z + __inner.z};
}

/* Any group within a block, when its kind is not known at compile time. */
class thread_group {
  public:
    unsigned __mask; /* its lanes of the warp, or 0 for the whole block */

    __HR_INLINE explicit thread_group(unsigned __lanes) : __mask(__lanes) {}
    __HR_INLINE unsigned long long num_threads() const {
        return __mask ? __popc(__mask) : blockDim.x * blockDim.y * blockDim.z;
    }
    __HR_INLINE unsigned long long size() const {
        return num_threads();
    }
    __HR_INLINE unsigned long long thread_rank() const {
        return __mask ? __popc(__mask & ((1u << __lane_number()) - 1))
                      : __flatten<unsigned>(threadIdx, blockDim);
    }
    __HR_INLINE void sync() const {
        __mask ? __syncwarp(__mask) : __syncthreads();
    }
};

class thread_block : public thread_group {
  public:
    struct arrival_token {};

    __HR_INLINE thread_block() : thread_group(0) {}
    static __HR_INLINE dim3 group_index() {
        return blockIdx;
    }
    static __HR_INLINE dim3 thread_index() {
        return threadIdx;
    }
    static __HR_INLINE dim3 dim_threads() {
        return blockDim;
    }
    static __HR_INLINE dim3 group_dim() {
        return blockDim;
    }
    static __HR_INLINE unsigned num_threads() {
        return blockDim.x * blockDim.y * blockDim.z;
    }
    static __HR_INLINE unsigned size() {
        return num_threads();
    }
    static __HR_INLINE unsigned thread_rank() {
        return __flatten<unsigned>(threadIdx, blockDim);
    }
    static __HR_INLINE void sync() {
        __syncthreads();
    }
    static __HR_INLINE arrival_token barrier_arrive() {
        return {};
    }
    static __HR_INLINE void barrier_wait(arrival_token &&) {
        sync();
    }
};

class grid_group {
  public:
    struct arrival_token {};

    static __HR_INLINE bool is_valid() {
        return true;
    }
    static __HR_INLINE dim3 block_index() {
        return blockIdx;
    }
    static __HR_INLINE dim3 dim_blocks() {
        return gridDim;
    }
    static __HR_INLINE dim3 group_dim() {
        return gridDim;
    }
    static __HR_INLINE dim3 dim_threads() {
        return __place_in(gridDim, dim3(0, 0, 0));
    }
    static __HR_INLINE dim3 thread_index() {
        return __place_in(blockIdx, threadIdx);
    }
    static __HR_INLINE dim3 cluster_index() {
        return __clusterIdx();
    }
    static __HR_INLINE dim3 dim_clusters() {
        return __clusterGridDimInClusters();
    }
    static __HR_INLINE unsigned long long num_clusters() {
        return num_blocks() / __clusterSizeInBlocks();
    }
    static __HR_INLINE unsigned long long cluster_rank() {
        return __flatten<unsigned long long>(cluster_index(), dim_clusters());
    }
    static __HR_INLINE unsigned long long num_blocks() {
        return 1ull * gridDim.x * gridDim.y * gridDim.z;
    }
    static __HR_INLINE unsigned long long block_rank() {
        return __flatten<unsigned long long>(blockIdx, gridDim);
    }
    static __HR_INLINE unsigned long long num_threads() {
        return num_blocks() * thread_block::num_threads();
    }
    static __HR_INLINE unsigned long long size() {
        return num_threads();
    }
    static __HR_INLINE unsigned long long thread_rank() {
        return block_rank() * thread_block::num_threads() + thread_block::thread_rank();
    }
    static __HR_INLINE void sync() {
        __hr_grid_sync();
    }
    static __HR_INLINE arrival_token barrier_arrive() {
        return {};
    }
    static __HR_INLINE void barrier_wait(arrival_token &&) {
        sync();
    }
};

/* What tiles and coalesced groups share. __Group says which lane has a rank (__lane_of), and turns
 * a mask of lanes into one of ranks (__ranks_of). */
template <class __Group> class __warp_group : public thread_group {
    unsigned __meta_rank, __meta_size;

    __HR_INLINE const __Group &__self() const {
        return static_cast<const __Group &>(*this);
    }

  protected:
    template <class __T> __HR_INLINE __T __from_rank(__T __value, unsigned __rank) const {
        int __words[(sizeof(__T) + 3) / 4] = {};
        __builtin_memcpy(__words, &__value, sizeof(__T));
        const int __lane = __self().__lane_of(__rank);
        for (int &__word : __words)
            __word = __shfl_sync(__mask, __word, __lane);
        __builtin_memcpy(&__value, __words, sizeof(__T));
        return __value;
    }

  public:
    __HR_INLINE __warp_group(unsigned __lanes, unsigned __rank, unsigned __size)
        : thread_group(__lanes), __meta_rank(__rank), __meta_size(__size) {}

    __HR_INLINE unsigned meta_group_rank() const {
        return __meta_rank;
    }
    __HR_INLINE unsigned meta_group_size() const {
        return __meta_size;
    }
    __HR_INLINE void sync() const {
        __syncwarp(__mask);
    }

    template <class __T> __HR_INLINE __T shfl(__T __value, unsigned __rank) const {
        return __from_rank(__value, __rank % __self().num_threads());
    }
    template <class __T> __HR_INLINE __T shfl_up(__T __value, unsigned __delta) const {
        const unsigned __rank = __self().thread_rank();
        return __from_rank(__value, __delta <= __rank ? __rank - __delta : __rank);
    }
    template <class __T> __HR_INLINE __T shfl_down(__T __value, unsigned __delta) const {
        const unsigned __rank = __self().thread_rank();
        return __from_rank(__value,
                           __delta < __self().num_threads() - __rank ? __rank + __delta : __rank);
    }

    __HR_INLINE int any(int __predicate) const {
        return __any_sync(__mask, __predicate);
    }
    __HR_INLINE int all(int __predicate) const {
        return __all_sync(__mask, __predicate);
    }
    __HR_INLINE unsigned ballot(int __predicate) const {
        return __self().__ranks_of(__ballot_sync(__mask, __predicate));
    }
    template <class __T> __HR_INLINE unsigned match_any(__T __value) const {
        return __self().__ranks_of(__match_any_sync(__mask, __value));
    }
    template <class __T> __HR_INLINE unsigned match_all(__T __value, int &__same) const {
        return __self().__ranks_of(__match_all_sync(__mask, __value, &__same));
    }
};

class coalesced_group : public __warp_group<coalesced_group> {
  public:
    __HR_INLINE coalesced_group(unsigned __lanes, unsigned __rank, unsigned __size)
        : __warp_group(__lanes, __rank, __size) {}

    __HR_INLINE unsigned num_threads() const {
        return __popc(__mask);
    }
    __HR_INLINE unsigned size() const {
        return num_threads();
    }
    __HR_INLINE unsigned thread_rank() const {
        return __popc(__mask & ((1u << __lane_number()) - 1));
    }

    __HR_INLINE unsigned __lane_of(unsigned __rank) const {
        return __fns(__mask, 0, __rank + 1);
    }
    __HR_INLINE unsigned __ranks_of(unsigned __lanes) const {
        unsigned __ranks = 0;
        for (unsigned __left = __lanes & __mask; __left; __left &= __left - 1)
            __ranks |= 1u << __popc(__mask & ((__left & -__left) - 1));
        return __ranks;
    }
};

template <unsigned __size, class __Parent = void> class thread_block_tile;

template <unsigned __size>
class thread_block_tile<__size, void> : public __warp_group<thread_block_tile<__size, void>> {
    static_assert(__size && !(__size & (__size - 1)), "a tile's size must be a power of two");
    static_assert(__size <= 32, "the CPU device has no tiles of more than 32 threads");

    static __HR_INLINE unsigned __first_lane() {
        return __lane_number() & -__size;
    }

  public:
    __HR_INLINE thread_block_tile(unsigned __rank, unsigned __count)
        : __warp_group<thread_block_tile>(~0u >> (32 - __size) << __first_lane(), __rank, __count) {
    }

    static __HR_INLINE constexpr unsigned num_threads() {
        return __size;
    }
    static __HR_INLINE constexpr unsigned size() {
        return __size;
    }
    static __HR_INLINE unsigned thread_rank() {
        return __lane_number() % __size;
    }

    template <class __T> __HR_INLINE __T shfl_xor(__T __value, unsigned __bits) const {
        return this->shfl(__value, thread_rank() ^ __bits);
    }
    __HR_INLINE operator coalesced_group() const {
        return {this->__mask, this->meta_group_rank(), this->meta_group_size()};
    }

    __HR_INLINE unsigned __lane_of(unsigned __rank) const {
        return __first_lane() + __rank;
    }
    __HR_INLINE unsigned __ranks_of(unsigned __lanes) const {
        return (__lanes & this->__mask) >> __first_lane();
    }
};

template <unsigned __size, class __Parent>
class thread_block_tile : public thread_block_tile<__size, void> {
  public:
    __HR_INLINE thread_block_tile(unsigned __rank, unsigned __count)
        : thread_block_tile<__size, void>(__rank, __count) {}
};

template <unsigned __threads = 1024> struct block_tile_memory {};

__HR_INLINE grid_group this_grid() {
    return {};
}
__HR_INLINE thread_block this_thread_block() {
    return {};
}
template <unsigned __threads>
__HR_INLINE thread_block this_thread_block(block_tile_memory<__threads> &) {
    return {};
}
__HR_INLINE coalesced_group coalesced_threads() {
    return {__activemask(), 0, 1};
}

class cluster_group {
  public:
    struct arrival_token {};

    static __HR_INLINE dim3 block_index() {
        return __clusterRelativeBlockIdx();
    }
    static __HR_INLINE dim3 dim_blocks() {
        return __clusterDim();
    }
    static __HR_INLINE unsigned block_rank() {
        return __clusterRelativeBlockRank();
    }
    static __HR_INLINE unsigned num_blocks() {
        return __clusterSizeInBlocks();
    }
    static __HR_INLINE dim3 dim_threads() {
        return __place_in(dim_blocks(), dim3(0, 0, 0));
    }
    static __HR_INLINE dim3 thread_index() {
        return __place_in(block_index(), threadIdx);
    }
    static __HR_INLINE unsigned num_threads() {
        return num_blocks() * thread_block::num_threads();
    }
    static __HR_INLINE unsigned size() {
        return num_threads();
    }
    static __HR_INLINE unsigned thread_rank() {
        return block_rank() * thread_block::num_threads() + thread_block::thread_rank();
    }
    static __HR_INLINE arrival_token barrier_arrive() {
        __cluster_barrier_arrive();
        return {};
    }
    static __HR_INLINE void barrier_wait(arrival_token && = {}) {
        __cluster_barrier_wait();
    }
    static __HR_INLINE void sync() {
        barrier_wait(barrier_arrive());
    }
    static __HR_INLINE unsigned query_shared_rank(const void *__address) {
        return __cluster_query_shared_rank(__address);
    }
    template <class __T> static __HR_INLINE __T *map_shared_rank(__T *__address, int __rank) {
        return (__T *)__cluster_map_shared_rank((const void *)__address, __rank);
    }
};

__HR_INLINE cluster_group this_cluster() {
    return {};
}

template <unsigned __size, class __Parent>
__HR_INLINE thread_block_tile<__size, __Parent> tiled_partition(const __Parent &__parent) {
    return {unsigned(__parent.thread_rank() / __size),
            unsigned((__parent.num_threads() + __size - 1) / __size)};
}

__HR_INLINE thread_block_tile<1> this_thread() {
    return tiled_partition<1>(this_thread_block());
}

__HR_INLINE coalesced_group tiled_partition(const coalesced_group &__parent, unsigned __size) {
    const unsigned __tile = __parent.thread_rank() / __size;
    return {__match_any_sync(__parent.__mask, __tile), __tile,
            (__parent.num_threads() + __size - 1) / __size};
}

__HR_INLINE thread_group tiled_partition(const thread_group &__parent, unsigned __size) {
    assert(__size && __size <= 32 && !(__size & (__size - 1)));
    if (__parent.__mask) return tiled_partition(coalesced_group(__parent.__mask, 0, 1), __size);
    return thread_group(~0u >> (32 - __size) << (__lane_number() & -__size));
}

/* The new groups are numbered in the order of their first lanes. */
template <class __Group, class __Label>
__HR_INLINE coalesced_group labeled_partition(const __Group &__parent, __Label __label) {
    const unsigned __lanes = __match_any_sync(__parent.__mask, (unsigned long long)__label);
    const unsigned __first = __lanes & -__lanes;
    const unsigned __firsts = __ballot_sync(__parent.__mask, __first == 1u << __lane_number());
    return {__lanes, unsigned(__popc(__firsts & (__first - 1))), unsigned(__popc(__firsts))};
}

template <class __Group>
__HR_INLINE coalesced_group binary_partition(const __Group &__parent, bool __predicate) {
    return {__match_any_sync(__parent.__mask, int(__predicate)), __predicate, 2};
}

template <class __Group> __HR_INLINE void sync(const __Group &__group) {
    __group.sync();
}
template <class __Group> __HR_INLINE void synchronize(const __Group &__group) {
    __group.sync();
}
template <class __Group>
__HR_INLINE auto thread_rank(const __Group &__group) -> decltype(__group.thread_rank()) {
    return __group.thread_rank();
}
template <class __Group>
__HR_INLINE auto group_size(const __Group &__group) -> decltype(__group.num_threads()) {
    return __group.num_threads();
}

template <class __Group, class __Function, class... __Arguments>
__HR_INLINE void invoke_one(const __Group &__group, __Function &&__function,
                            __Arguments &&...__arguments) {
    if (__group.thread_rank() == 0) __function(std::forward<__Arguments>(__arguments)...);
}

template <class __Group, class __Function, class... __Arguments>
__HR_INLINE auto invoke_one_broadcast(const __Group &__group, __Function &&__function,
                                      __Arguments &&...__arguments) ->
    typename std::remove_reference<
        decltype(__function(std::forward<__Arguments>(__arguments)...))>::type {
    typename std::remove_reference<decltype(__function(
        std::forward<__Arguments>(__arguments)...))>::type __result{};
    if (__group.thread_rank() == 0)
        __result = __function(std::forward<__Arguments>(__arguments)...);
    return __group.shfl(__result, 0);
}

} // namespace cooperative_groups::__v1

/* CCCL declares the block and the tile ahead of time, in an inner namespace of this name. */
namespace cooperative_groups {
using namespace __v1;
}
