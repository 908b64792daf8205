#pragma once

// Combines one value from each lane of a warp, and gives every lane the result.
template <class T, class Combine> __device__ T across_warp(T value, Combine combine) {
    for (int distance = 16; distance > 0; distance /= 2)
        value = combine(value, __shfl_xor_sync(0xffffffff, value, distance));
    return value;
}
