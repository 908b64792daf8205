// hr::tensor<T, rank>: a kernel parameter that Headrace fills from any array of that element type
// and rank, whatever its strides.
//
//     #include <headrace/tensor.cuh>
//
//     __global__ void transpose(hr::tensor<const float, 2> in, hr::tensor<float, 2> out) {
//         int i = blockIdx.x, j = threadIdx.x;
//         if (i < in.extent(0) && j < in.extent(1)) out(j, i) = in(i, j);
//     }
//
// It needs C++11 and no other header, and works with NVRTC, clang, nvcc and host compilers. Names
// that are not part of the interface are reserved ones, out of the way of a program's macros.
#ifndef HEADRACE_TENSOR_CUH
#define HEADRACE_TENSOR_CUH

#ifdef __CUDACC__
#define HR_HOST_DEVICE __host__ __device__
#else
#define HR_HOST_DEVICE
#endif

namespace hr {

// An aggregate with a fixed layout: the address of element (0, 0, ...), the extents, the strides.
// A tensor of rank 0 has one unused extent and stride.
template <class _Element, int _Rank> struct tensor {
    static_assert(_Rank >= 0 && _Rank <= 16, "the rank of an hr::tensor is from 0 to 16");

    typedef _Element element_type;
    typedef long long index_type;

    _Element *__data;
    index_type __extents[_Rank ? _Rank : 1];
    index_type __strides[_Rank ? _Rank : 1];

    HR_HOST_DEVICE static constexpr int rank() {
        return _Rank;
    }

    // The address of element (0, 0, ...), which is not the lowest if a stride is negative.
    HR_HOST_DEVICE _Element *data() const {
        return __data;
    }

    HR_HOST_DEVICE index_type extent(int __axis) const {
        return __extents[__axis];
    }

    // In elements. It may be zero or negative.
    HR_HOST_DEVICE index_type stride(int __axis) const {
        return __strides[__axis];
    }

    // The number of elements.
    HR_HOST_DEVICE index_type size() const {
        index_type __size = 1;
        for (int __axis = 0; __axis != _Rank; __axis++)
            __size *= __extents[__axis];
        return __size;
    }

    // Indices are checked against the extents only while Headrace's check is on.
    template <class... _Index>
#if defined(__HR_CHECKS) && defined(__HR_INLINE)
    __attribute__((__nodebug__)) // so that the CPU device reports the caller's line
#endif
    HR_HOST_DEVICE _Element &operator()(_Index... __indices) const {
        static_assert(sizeof...(_Index) == _Rank, "an hr::tensor takes one index for each axis");
        const index_type __at[] = {static_cast<index_type>(__indices)..., 0};
        index_type __offset = 0;
        for (int __axis = 0; __axis != _Rank; __axis++) {
#if defined(__HR_CHECKS) && defined(__CUDA_ARCH__)
            asm volatile(
                "{ .reg .b64 __hr_index; mad.lo.s64 __hr_index, %0, %1, %2; }" ::"l"(__at[__axis]),
                "l"(__extents[__axis]), "l"(index_type(__axis)));
#endif
            __offset += __at[__axis] * __strides[__axis];
        }
        return __data[__offset];
    }
};

} // namespace hr

#undef HR_HOST_DEVICE

#endif
