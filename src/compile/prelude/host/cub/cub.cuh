/* CUB, with its device-wide algorithms only declared, for the reason in detail/thrust.h. */
#pragma once

#include "../../library/cub/cub.cuh"

#define __HR_CUB_CALL(__name) template <class... __A> static cudaError_t __name(const __A &...);

CUB_NAMESPACE_BEGIN

struct DeviceReduce {
    __HR_CUB_CALL(Reduce)
    __HR_CUB_CALL(Sum)
    __HR_CUB_CALL(Min)
    __HR_CUB_CALL(Max)
    __HR_CUB_CALL(ArgMin)
    __HR_CUB_CALL(ArgMax)
    __HR_CUB_CALL(ReduceByKey)
};

struct DeviceSegmentedReduce {
    __HR_CUB_CALL(Reduce)
    __HR_CUB_CALL(Sum)
    __HR_CUB_CALL(Min)
    __HR_CUB_CALL(Max)
};

struct DeviceScan {
    __HR_CUB_CALL(InclusiveSum)
    __HR_CUB_CALL(ExclusiveSum)
    __HR_CUB_CALL(InclusiveScan)
    __HR_CUB_CALL(ExclusiveScan)
};

struct DeviceRadixSort {
    __HR_CUB_CALL(SortKeys)
    __HR_CUB_CALL(SortPairs)
    __HR_CUB_CALL(SortKeysDescending)
    __HR_CUB_CALL(SortPairsDescending)
};

struct DeviceSegmentedRadixSort {
    __HR_CUB_CALL(SortKeys)
    __HR_CUB_CALL(SortPairs)
    __HR_CUB_CALL(SortKeysDescending)
    __HR_CUB_CALL(SortPairsDescending)
};

struct DeviceMergeSort {
    __HR_CUB_CALL(SortKeys)
    __HR_CUB_CALL(SortPairs)
};

struct DeviceSelect {
    __HR_CUB_CALL(If)
    __HR_CUB_CALL(Flagged)
    __HR_CUB_CALL(Unique)
};

struct DeviceHistogram {
    __HR_CUB_CALL(HistogramEven)
    __HR_CUB_CALL(HistogramRange)
};

CUB_NAMESPACE_END
