/* nvcuda::wmma. Each function is one instruction of the interpreter's own, which
 * parse/translate_matrix.c describes. */
#pragma once

#include <cuda_bf16.h>
#include <cuda_fp16.h>

namespace nvcuda {
namespace wmma {

struct row_major;
struct col_major;
struct matrix_a;
struct matrix_b;
struct accumulator;
namespace precision {
struct tf32;
}

enum layout_t { mem_row_major, mem_col_major };

/* The interpreter's number for each type. */
template <class __T> struct __element;
#define __HR_ELEMENT(__T, __Stored, __n)     \
    template <> struct __element<__T> {      \
        typedef __Stored __stored;           \
        static constexpr int __number = __n; \
    };
__HR_ELEMENT(__half, __half, 0)
__HR_ELEMENT(__nv_bfloat16, __nv_bfloat16, 1)
__HR_ELEMENT(precision::tf32, float, 2)
__HR_ELEMENT(float, float, 3)
__HR_ELEMENT(double, double, 4)
__HR_ELEMENT(signed char, signed char, 7)
__HR_ELEMENT(unsigned char, unsigned char, 8)
__HR_ELEMENT(int, int, 11)

template <class __Use, int __m, int __n, int __k, class __T, class __Layout = void>
struct fragment {
    typedef __T element_type;
    typedef typename __element<__T>::__stored storage_element_type;

    static constexpr int __role = __is_same(__Use, matrix_a)   ? 0
                                  : __is_same(__Use, matrix_b) ? 1
                                                               : 2;
    static constexpr int __type = __element<__T>::__number;
    static_assert(__type == 4
                      ? __m == 8 && __n == 8 && __k == 4
                      : __m * __n == 256 && __m >= 8 && __n >= 8 &&
                            (__k == 16 ? __type != 2
                                       : __k == 8 && __m == 16 && (__type == 2 || __type == 3)),
                  "wmma has no fragment of this shape and type");
    static_assert((__role == 2) == __is_same(__Layout, void),
                  "a and b have a layout, and an accumulator has none");

    /* On a GPU, halves of a and b are repeated until a lane has 16. */
    static constexpr int num_elements = __role == 2   ? __m * __n / 32
                                        : __type == 0 ? 16
                                                      : (__role ? __n : __m) * __k / 32;
    static constexpr int num_storage_elements = num_elements;
    storage_element_type x[num_elements];
};

struct __words {
    unsigned __at[8];
};

template <class __Fragment> __HR_INLINE __words __words_of(const __Fragment &__fragment) {
    __words __all = {};
    __builtin_memcpy(&__all, __fragment.x, sizeof __fragment.x);
    return __all;
}

#define __HR_WORDS(__kind, __w)                                                         \
    __kind(__w.__at[0]), __kind(__w.__at[1]), __kind(__w.__at[2]), __kind(__w.__at[3]), \
        __kind(__w.__at[4]), __kind(__w.__at[5]), __kind(__w.__at[6]), __kind(__w.__at[7])
#define __HR_MOVE " {%0, %1, %2, %3, %4, %5, %6, %7}, [%8], %9, %10, {%11, %12, %13, %14, %15};"
#define __HR_FORM                                                                   \
    "l"(__memory), "r"(__stride), "r"(int(__layout)), "n"(__m), "n"(__n), "n"(__k), \
        "n"(__Fragment::__type), "n"(__Fragment::__role)

template <class __Use, int __m, int __n, int __k, class __T, class __Layout>
__HR_INLINE void load_matrix_sync(fragment<__Use, __m, __n, __k, __T, __Layout> &__fragment,
                                  const typename __element<__T>::__stored *__memory,
                                  unsigned __stride,
                                  layout_t __layout = layout_t(__is_same(__Layout, col_major))) {
    typedef fragment<__Use, __m, __n, __k, __T, __Layout> __Fragment;
    __words __all;
    __asm__ volatile("__hr_wmma.load" __HR_MOVE : __HR_WORDS("=r", __all) : __HR_FORM : "memory");
    __builtin_memcpy(__fragment.x, &__all, sizeof __fragment.x);
}

template <int __m, int __n, int __k, class __T>
__HR_INLINE void store_matrix_sync(__T *__memory,
                                   const fragment<accumulator, __m, __n, __k, __T> &__fragment,
                                   unsigned __stride, layout_t __layout) {
    typedef fragment<accumulator, __m, __n, __k, __T> __Fragment;
    const __words __all = __words_of(__fragment);
    __asm__ volatile("__hr_wmma.store" __HR_MOVE ::__HR_WORDS("r", __all), __HR_FORM : "memory");
}

template <class __Fragment>
__HR_INLINE void fill_fragment(__Fragment &__fragment,
                               const typename __Fragment::storage_element_type &__value) {
    for (int __i = 0; __i < __Fragment::num_elements; __i++)
        __fragment.x[__i] = __value;
}

template <int __m, int __n, int __k, class __D, class __T, class __C, class __LayoutA,
          class __LayoutB>
__HR_INLINE void mma_sync(fragment<accumulator, __m, __n, __k, __D> &__d,
                          const fragment<matrix_a, __m, __n, __k, __T, __LayoutA> &__a,
                          const fragment<matrix_b, __m, __n, __k, __T, __LayoutB> &__b,
                          const fragment<accumulator, __m, __n, __k, __C> &__c,
                          bool __saturates = false) {
    const __words __x = __words_of(__a), __y = __words_of(__b), __z = __words_of(__c);
    __words __all;
#define __HR_PRODUCT(__saturation)                                                                 \
    __asm__ volatile(                                                                              \
        "__hr_wmma.mma {%0, %1, %2, %3, %4, %5, %6, %7}, {%8, %9, %10, %11, %12, %13, %14, %15}, " \
        "{%16, %17, %18, %19, %20, %21, %22, %23}, {%24, %25, %26, %27, %28, %29, %30, %31}, "     \
        "{%32, %33, %34, %35, %36, %37, " __saturation "};"                                        \
        : __HR_WORDS("=r", __all)                                                                  \
        : __HR_WORDS("r", __x), __HR_WORDS("r", __y), __HR_WORDS("r", __z), "n"(__m), "n"(__n),    \
          "n"(__k), "n"(__element<__T>::__number), "n"(__element<__C>::__number),                  \
          "n"(__element<__D>::__number))
    if (__saturates)
        __HR_PRODUCT("1");
    else
        __HR_PRODUCT("0");
    __builtin_memcpy(__d.x, &__all, sizeof __d.x);
}

template <class __LayoutA, class __LayoutB>
__HR_INLINE void mma_sync(fragment<accumulator, 8, 8, 4, double> &__d,
                          const fragment<matrix_a, 8, 8, 4, double, __LayoutA> &__a,
                          const fragment<matrix_b, 8, 8, 4, double, __LayoutB> &__b,
                          const fragment<accumulator, 8, 8, 4, double> &__c, bool = false) {
    __asm__ volatile(
        "mma.sync.aligned.m8n8k4.row.col.f64.f64.f64.f64 {%0, %1}, {%2}, {%3}, {%4, %5};"
        : "=d"(__d.x[0]), "=d"(__d.x[1])
        : "d"(__a.x[0]), "d"(__b.x[0]), "d"(__c.x[0]), "d"(__c.x[1]));
}

__HR_INLINE float __float_to_tf32(float __value) {
    unsigned __bits;
    __asm__("cvt.rna.tf32.f32 %0, %1;" : "=r"(__bits) : "f"(__value));
    return __uint_as_float(__bits);
}

} // namespace wmma
} // namespace nvcuda
