#pragma once

template <class T> __device__ T warp_sum(T value) {
    for (int gap = 16; gap > 0; gap /= 2)
        value += __shfl_xor_sync(~0u, value, gap);
    return value;
}

// Every thread gets the sum. The block must be whole warps.
template <class T> __device__ T block_sum(T value) {
    __shared__ T sums[32];
    int lane = threadIdx.x % 32;
    value = warp_sum(value);
    __syncthreads();
    if (lane == 0) sums[threadIdx.x / 32] = value;
    __syncthreads();
    return warp_sum(lane < blockDim.x / 32 ? sums[lane] : T(0));
}
