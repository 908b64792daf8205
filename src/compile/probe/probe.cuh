// Follows the user's source. The lowered name of __name<decltype(__describe(&kernel))> spells each
// parameter's type, with what a name alone does not tell. __name adds no code.
// The user's macros are still defined, so every name is a reserved one or is tested for.
// A block comment here would close one that the user left open.
namespace __hr_probe {

typedef unsigned long long __word;
template <__word...> struct __words {};
template <class...> struct __list {};
template <class...> struct __valid {
    typedef void __type;
};
template <class __t> __device__ __t &&__value();

template <__word __n, __word... __i> struct __count : __count<__n - 1, __n - 1, __i...> {};
template <__word... __i> struct __count<0, __i...> {
    typedef __words<__i...> __type;
};

// A constant expression cannot make a pointer out of bytes, so a type that it can make holds none.
template <class __t> struct __bytes {
    unsigned char __at[sizeof(__t)];
};
template <class __t, bool = __is_trivially_copyable(__t) && sizeof(__t) <= 4096, class = void>
struct __plain {
    enum { __is = 0 };
};
template <class __t>
struct __plain<__t, true,
               typename __valid<__words<(static_cast<void>(__builtin_bit_cast(__t, __bytes<__t>{})),
                                         1)>>::__type> {
    enum { __is = 1 };
};

// Facts are a size, an alignment, whether it is plain, and an enum's underlying type or void.
template <class __t, bool = __is_enum(__t)> struct __underlying {
    typedef void __type;
};
template <class __t> struct __underlying<__t, true> {
    typedef __underlying_type(__t) __type;
};

struct __no_facts {
    typedef __list<__words<0, 0, 0>, void> __type;
};
template <class __t, class = void> struct __facts : __no_facts {};
template <> struct __facts<void, void> : __no_facts {};
template <class __t> struct __facts<__t, typename __valid<__t[1], char[sizeof(__t)]>::__type> {
    typedef __list<__words<sizeof(__t), alignof(__t), __plain<__t>::__is>,
                   typename __underlying<__t>::__type>
        __type;
};

template <class __t> struct __bare : __facts<__t> {};
template <class __t> struct __bare<const volatile __t> : __facts<__t> {};
template <class __t, decltype(sizeof 0) __n>
struct __bare<const volatile __t[__n]> : __bare<const volatile __t> {};

template <class __t, class = void> struct __element : __no_facts {};
template <class __t> struct __element<__t *, void> : __bare<const volatile __t> {};
template <class __t> struct __element<__t &, void> : __bare<const volatile __t> {};

template <class __t, class = void> struct __layout {
    typedef void __type;
};

#if !defined(element_type) && !defined(data_handle_type) && !defined(mapping_type) && \
    !defined(strides)
template <class __t>
struct __element<__t, typename __valid<typename __t::element_type>::__type>
    : __bare<const volatile typename __t::element_type> {};

// An mdspan's layout differs between versions of CCCL, so the probe reports the bytes of a sample:
// the handle is all 0x7f, dynamic extent i is 1 + i, and stride i is 33 + i. A constant expression
// cannot see the bytes of a pointer, so the sample's accessor has an integer for its handle.
template <class __a> struct __accessor : __a {
    typedef __word data_handle_type;
};

template <class __m, class __index, class __e, __word... __i,
          class __s = decltype(__value<__m>().strides())>
__device__ constexpr auto __mapping(__e __extents, __words<__i...>, void *)
    -> decltype(__m(__extents, __value<__s>())) {
    return __m(__extents, __s{{__index(33 + __i)...}});
}

template <class __m, class __index, class __e, class __axes>
__device__ constexpr auto __mapping(__e __extents, __axes, const void *)
    -> decltype(__m(__extents)) {
    return __m(__extents);
}

template <class __m, class __e, class __axes> struct __sample;
template <class __m, template <class, decltype(sizeof 0)...> class __e, class __index,
          decltype(sizeof 0)... __n, __word... __i>
struct __sample<__m, __e<__index, __n...>, __words<__i...>> {
    template <class __s> __device__ static constexpr unsigned char __byte(__word __at) {
        // An NVRTC before 12.9 does not complete the type for the cast by itself.
        static_assert(sizeof(__bytes<__s>) == sizeof(__s), "");
        return __builtin_bit_cast(
                   __bytes<__s>,
                   __s(0x7f7f7f7f7f7f7f7full,
                       __mapping<__m, __index>(
                           __e<__index, __n...>(__index(__n == ~0ull ? 1 + __i : __n)...),
                           __words<__i...>(), static_cast<void *>(nullptr))))
            .__at[__at];
    }
};

// Padding is no constant, and reads as zero.
template <class __x, class __s, __word __at, class = void> struct __byte {
    enum { __is = 0 };
};
template <class __x, class __s, __word __at>
struct __byte<__x, __s, __at, typename __valid<__words<__x::template __byte<__s>(__at)>>::__type> {
    enum { __is = __x::template __byte<__s>(__at) };
};
template <class __x, class __s, __word... __at>
__device__ __words<__byte<__x, __s, __at>::__is...> __dump(__words<__at...>);

template <template <class, class, class, class> class __span, class __t,
          template <class, decltype(sizeof 0)...> class __e, class __index,
          decltype(sizeof 0)... __n, class __l, class __a>
struct __layout<
    __span<__t, __e<__index, __n...>, __l, __a>,
    typename __valid<
        char[sizeof...(__n) <= 16 && __is_empty(__a) && !__is_final(__a) ? 1 : -1],
        decltype(__mapping<typename __span<__t, __e<__index, __n...>, __l, __a>::mapping_type,
                           __index>(__e<__index, __n...>(),
                                    typename __count<sizeof...(__n)>::__type(),
                                    static_cast<void *>(nullptr)))>::__type> {
    typedef __span<__t, __e<__index, __n...>, __l, __accessor<__a>> __twin;
    typedef __sample<typename __twin::mapping_type, __e<__index, __n...>,
                     typename __count<sizeof...(__n)>::__type>
        __maker;
    typedef decltype(__dump<__maker, __twin>(typename __count<sizeof(__twin)>::__type())) __type;
};
#endif

// Deduction picks the kernel out of an overload set, as for one called `norm` or `max`.
template <class... __a> __device__ auto __pointer(void (*)(__a...)) -> void (*)(__a...);

template <class... __a>
__device__ __list<__list<__a, typename __facts<__a>::__type, typename __element<__a>::__type,
                         typename __layout<__a>::__type>...>
__describe(void (*)(__a...));
template <class...> struct __variable {};
template <class __t>
__device__ __variable<
    __list<__t *, typename __facts<__t *>::__type, typename __element<__t *>::__type, void>>
__describe(__t *);

#if defined(__CUDA__) && defined(__clang_major__)
template <class> __device__ void __name();
#elif defined(__CUDACC_RTC__)
template <class> __global__ void __name();
#else // nvcc wants a definition, which is then taken out of its PTX
template <class> __device__ char __name;
#endif

} // namespace __hr_probe
