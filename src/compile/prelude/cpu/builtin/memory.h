/* Loads and stores with cache hints, and address spaces. */
#pragma once

template <size_t __size> struct __hr_word {
    typedef unsigned long __type __attribute__((__vector_size__(__size), __aligned__(16)));
};
template <> struct __hr_word<1> {
    typedef unsigned char __type;
};
template <> struct __hr_word<2> {
    typedef unsigned short __type;
};
template <> struct __hr_word<4> {
    typedef unsigned __type;
};
template <> struct __hr_word<8> {
    typedef unsigned long __type;
};

template <class __T> struct __hr_same {
    typedef __T __type;
};

template <class __T> __HR_INLINE __T __ldg(const __T *__address) {
    return *__address;
}

/* A hint means nothing here, but kernels poll with these, so each must really touch memory. */
#define __HR_HINTED_LOAD(__name)                                                               \
    template <class __T> __HR_INLINE __T __name(const __T *__address) {                        \
        typedef typename __hr_word<sizeof(__T)>::__type __attribute__((__may_alias__)) __Word; \
        __Word __word = *(const volatile __Word *)__address;                                   \
        return __builtin_bit_cast(__T, __word);                                                \
    }
#define __HR_HINTED_STORE(__name)                                                              \
    template <class __T>                                                                       \
    __HR_INLINE void __name(__T *__address, typename __hr_same<__T>::__type __value) {         \
        typedef typename __hr_word<sizeof(__T)>::__type __attribute__((__may_alias__)) __Word; \
        *(volatile __Word *)__address = __builtin_bit_cast(__Word, __value);                   \
    }

__HR_HINTED_LOAD(__ldca)
__HR_HINTED_LOAD(__ldcg)
__HR_HINTED_LOAD(__ldcs)
__HR_HINTED_LOAD(__ldlu)
__HR_HINTED_LOAD(__ldcv)
__HR_HINTED_STORE(__stwb)
__HR_HINTED_STORE(__stcg)
__HR_HINTED_STORE(__stcs)
__HR_HINTED_STORE(__stwt)

#define __HR_ADDRESS_SPACE(__test, __space, __ptx, __number)                                 \
    __HR_INLINE unsigned __test(const void *__address) {                                     \
        return __nvvm_isspacep_##__ptx(__address);                                           \
    }                                                                                        \
    __HR_INLINE size_t __cvta_generic_to_##__space(const void *__address) {                  \
        return (size_t)(const void __attribute__((__address_space__(__number))) *)__address; \
    }                                                                                        \
    __HR_INLINE void *__cvta_##__space##_to_generic(size_t __offset) {                       \
        return (void *)(void __attribute__((__address_space__(__number))) *)__offset;        \
    }

__HR_ADDRESS_SPACE(__isGlobal, global, global, 1)
__HR_ADDRESS_SPACE(__isShared, shared, shared, 3)
__HR_ADDRESS_SPACE(__isConstant, constant, const, 4)
__HR_ADDRESS_SPACE(__isLocal, local, local, 5)

extern "C" __HR_INLINE unsigned __nvvm_get_smem_pointer(void *__address) {
    return __cvta_generic_to_shared(__address);
}

/* A kernel here works on its own copy of a __grid_constant__ parameter. */
__HR_INLINE unsigned __isGridConstant(const void *) {
    return 0;
}
