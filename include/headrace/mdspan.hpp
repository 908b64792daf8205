// DLPack tensors as mdspans, and back. Header-only C++17; it needs dlpack.h, and no library.
//
//     hr::host_mdspan<const float, hr::dextents<2>> a = hr::to_host_mdspan<const float, 2>(tensor);
//     auto b = hr::to_device_mdspan<float, 3, hr::layout_right>(other);
//     auto back = hr::to_dlpack_tensor(b);   // back.get() is a DLTensor, valid while `back` lives
//
// The spans are std::mdspan where the standard library has it, and cuda::std::mdspan otherwise or
// under a CUDA compiler. Define HR_MDSPAN_NAMESPACE, and include that mdspan first, to choose.
// A conversion that does not fit throws hr::dlpack_error, which says what failed.
#ifndef HEADRACE_MDSPAN_HPP
#define HEADRACE_MDSPAN_HPP

#include <array>
#include <complex>
#include <cstddef>
#include <cstdint>
#include <stdexcept>
#include <string>
#include <type_traits>

#if !__has_include(<dlpack/dlpack.h>)
#error "Put DLPack 1.2 or later on the include path, or in CMake, link headrace::dlpack."
#endif
#include <dlpack/dlpack.h>

#ifndef HR_MDSPAN_NAMESPACE
#if __has_include(<version>)
#include <version>
#endif
#if defined(__cpp_lib_mdspan) && !defined(__CUDACC__)
#include <mdspan>
#define HR_MDSPAN_NAMESPACE ::std
#else
#include <cuda/std/mdspan>
#define HR_MDSPAN_NAMESPACE ::cuda::std
#endif
#endif

#ifdef __CUDACC__
#define HR_HOST_DEVICE __host__ __device__
#else
#define HR_HOST_DEVICE
#endif

// NOLINTBEGIN(bugprone-forward-declaration-namespace): CUDA's own types, whose headers are optional
struct __half;
struct __nv_bfloat16;
struct __nv_fp8_e4m3;
struct __nv_fp8_e5m2;
// NOLINTEND(bugprone-forward-declaration-namespace)

namespace hr {

using HR_MDSPAN_NAMESPACE::layout_left;
using HR_MDSPAN_NAMESPACE::layout_right;
using HR_MDSPAN_NAMESPACE::layout_stride;

template <std::size_t Rank> using dextents = HR_MDSPAN_NAMESPACE::dextents<std::int64_t, Rank>;

// The DLPack type of T. Specialise it for another: `static constexpr DLDataType value`.
template <class T, class = void> struct dlpack_dtype;

namespace detail {
template <int Code, std::size_t Bytes> struct dtype_of {
    static constexpr DLDataType value = {Code, 8 * Bytes, 1};
};
template <class T>
constexpr int code_of = std::is_same_v<T, bool>       ? kDLBool
                        : std::is_floating_point_v<T> ? kDLFloat
                        : std::is_signed_v<T>         ? kDLInt
                                                      : kDLUInt;
} // namespace detail

template <class T>
struct dlpack_dtype<T, std::enable_if_t<std::is_arithmetic_v<T> && !std::is_same_v<T, long double>>>
    : detail::dtype_of<detail::code_of<T>, sizeof(T)> {};
template <> struct dlpack_dtype<std::complex<float>> : detail::dtype_of<kDLComplex, 8> {};
template <> struct dlpack_dtype<std::complex<double>> : detail::dtype_of<kDLComplex, 16> {};
template <> struct dlpack_dtype<__half> : detail::dtype_of<kDLFloat, 2> {};
template <> struct dlpack_dtype<__nv_bfloat16> : detail::dtype_of<kDLBfloat, 2> {};
template <> struct dlpack_dtype<__nv_fp8_e4m3> : detail::dtype_of<kDLFloat8_e4m3fn, 1> {};
template <> struct dlpack_dtype<__nv_fp8_e5m2> : detail::dtype_of<kDLFloat8_e5m2, 1> {};

enum class dlpack_check { device_type, rank, dtype, alignment, extents, strides, data };

class dlpack_error : public std::invalid_argument {
  public:
    dlpack_error(dlpack_check which, const std::string &message)
        : std::invalid_argument(message), which_(which) {}
    dlpack_check failed() const noexcept {
        return which_;
    }

  private:
    dlpack_check which_;
};

enum class memory_space { host, device, managed };

// Plain access, in a type that tells the spaces apart. It remembers what a span cannot: the DLPack
// device, and the address that byte_offset counts from. A span converts to one of const T, and to a
// plain mdspan, such as a kernel's parameter; never to one of another space.
template <class T, memory_space Space> struct space_accessor {
    using offset_policy = space_accessor;
    using element_type = T;
    using reference = T &;
    using data_handle_type = T *;

    const void *base = nullptr;
    DLDevice device = {Space == memory_space::host     ? kDLCPU
                       : Space == memory_space::device ? kDLCUDA
                                                       : kDLCUDAManaged,
                       0};

    constexpr space_accessor() noexcept = default;
    HR_HOST_DEVICE constexpr space_accessor(const void *start, DLDevice where) noexcept
        : base(start), device(where) {}

    template <class U, std::enable_if_t<std::is_same_v<const U, T> && !std::is_const_v<U>, int> = 0>
    HR_HOST_DEVICE constexpr space_accessor(const space_accessor<U, Space> &other) noexcept
        : base(other.base), device(other.device) {}

    template <class U,
              std::enable_if_t<std::is_same_v<U, T> || std::is_same_v<U, const T>, int> = 0>
    HR_HOST_DEVICE constexpr operator HR_MDSPAN_NAMESPACE::default_accessor<U>() const noexcept {
        return {};
    }

    HR_HOST_DEVICE constexpr reference access(T *data, std::size_t index) const noexcept {
        return data[index];
    }
    HR_HOST_DEVICE constexpr T *offset(T *data, std::size_t index) const noexcept {
        return data + index;
    }
};

template <class T, class Extents, class Layout, memory_space Space>
using space_mdspan = HR_MDSPAN_NAMESPACE::mdspan<T, Extents, Layout, space_accessor<T, Space>>;

template <class T, class Extents, class Layout = layout_stride>
using host_mdspan = space_mdspan<T, Extents, Layout, memory_space::host>;
template <class T, class Extents, class Layout = layout_stride>
using device_mdspan = space_mdspan<T, Extents, Layout, memory_space::device>;
template <class T, class Extents, class Layout = layout_stride>
using managed_mdspan = space_mdspan<T, Extents, Layout, memory_space::managed>;

namespace detail {

[[noreturn]] inline void refuse(dlpack_check which, const std::string &detail) {
    static const char *const names[] = {"device type", "rank",    "dtype", "alignment",
                                        "extents",     "strides", "data"};
    throw dlpack_error(which, std::string("the DLTensor does not fit the mdspan: ") +
                                  names[static_cast<int>(which)] + ": " + detail);
}

inline std::string name(DLDataType dtype) {
    return "(code " + std::to_string(dtype.code) + ", " + std::to_string(dtype.bits) + " bits, " +
           std::to_string(dtype.lanes) + " lanes)";
}

// Pinned and managed memory are within reach of the host and of a device alike.
inline void check_header(const DLTensor &tensor, memory_space space, std::size_t rank,
                         DLDataType dtype) {
    const DLDeviceType type = tensor.device.device_type;
    const bool fits =
        type == kDLCUDAManaged ||
        (space != memory_space::managed &&
         (type == kDLCUDAHost || type == (space == memory_space::host ? kDLCPU : kDLCUDA)));
    static const char *const spaces[] = {"host", "device", "managed"};
    if (!fits)
        refuse(dlpack_check::device_type,
               std::to_string(type) + " is not " + spaces[static_cast<int>(space)] + " memory");
    if (tensor.ndim != static_cast<std::int32_t>(rank))
        refuse(dlpack_check::rank,
               "it is " + std::to_string(tensor.ndim) + ", not " + std::to_string(rank));
    if (tensor.dtype.code != dtype.code || tensor.dtype.bits != dtype.bits ||
        tensor.dtype.lanes != dtype.lanes)
        refuse(dlpack_check::dtype, "it is " + name(tensor.dtype) + ", not " + name(dtype));
    if (rank && !tensor.shape) refuse(dlpack_check::extents, "the shape is NULL");
}

template <std::size_t Rank> struct axes {
    // One more, so that rank 0 needs no case of its own.
    std::int64_t shape[Rank + 1] = {}, strides[Rank + 1] = {};
    bool is_empty = false;
};

// An axis that is never stepped along may have any stride, which becomes 1 if it is not positive.
template <std::size_t Rank, class Layout>
axes<Rank> read_axes(const DLTensor &tensor, std::int64_t item_size) {
    constexpr int rank = static_cast<int>(Rank);
    axes<Rank> out;
    std::int64_t count = 1, last = 0;
    bool overflows = false;
    for (int axis = rank - 1; axis >= 0; axis--) {
        const std::int64_t length = out.shape[axis] = tensor.shape[axis];
        if (length < 0)
            refuse(dlpack_check::extents,
                   "axis " + std::to_string(axis) + " has length " + std::to_string(length));
        out.strides[axis] = tensor.strides ? tensor.strides[axis] : count;
        out.is_empty |= length == 0;
        overflows |= __builtin_mul_overflow(count, length, &count);
    }
    if (overflows && !out.is_empty)
        refuse(dlpack_check::extents, "the number of elements overflows");
    std::int64_t dense = 1;
    for (int i = 0; i < rank; i++) {
        const int axis = std::is_same_v<Layout, layout_left> ? i : rank - 1 - i;
        std::int64_t &stride = out.strides[axis], reach = 0;
        if (out.is_empty || out.shape[axis] == 1) {
            if (stride <= 0) stride = 1;
            continue;
        }
        const std::string found =
            "axis " + std::to_string(axis) + " has stride " + std::to_string(stride);
        if (!std::is_same_v<Layout, layout_stride> && stride != dense)
            refuse(dlpack_check::strides,
                   found + ", and the layout needs " + std::to_string(dense));
        if (stride <= 0)
            refuse(dlpack_check::strides, found + ", and an mdspan's must be positive");
        if (__builtin_mul_overflow(stride, out.shape[axis] - 1, &reach) ||
            __builtin_add_overflow(last, reach, &last) || last >= INT64_MAX / item_size)
            refuse(dlpack_check::strides, found + ", which overflows");
        dense *= out.shape[axis];
    }
    return out;
}

template <class Layout, std::size_t Rank, std::size_t... Axis>
auto make_mapping(const axes<Rank> &given, std::index_sequence<Axis...> /*axes*/) {
    using mapping = typename Layout::template mapping<dextents<Rank>>;
    const dextents<Rank> extents(given.shape[Axis]...);
    if constexpr (std::is_same_v<Layout, layout_stride> && Rank > 0)
        return mapping(extents,
                       HR_MDSPAN_NAMESPACE::array<std::int64_t, Rank>{given.strides[Axis]...});
    else if constexpr (Rank > 0)
        return mapping(extents);
    else
        return mapping();
}

template <class T, std::size_t Rank, class Layout, memory_space Space>
space_mdspan<T, dextents<Rank>, Layout, Space> convert(const DLTensor &tensor) {
    static_assert(std::is_same_v<Layout, layout_stride> || std::is_same_v<Layout, layout_right> ||
                      std::is_same_v<Layout, layout_left>,
                  "the layout is layout_stride, layout_right or layout_left");
    check_header(tensor, Space, Rank, dlpack_dtype<std::remove_cv_t<T>>::value);
    const axes<Rank> given = read_axes<Rank, Layout>(tensor, sizeof(T));
    std::uintptr_t address = 0;
    if (!tensor.data && !given.is_empty)
        refuse(dlpack_check::data, "it is NULL, and there are elements");
    if (tensor.data && __builtin_add_overflow(reinterpret_cast<std::uintptr_t>(tensor.data),
                                              tensor.byte_offset, &address))
        refuse(dlpack_check::data, "byte_offset overflows");
    if (address % alignof(T) && !given.is_empty)
        refuse(dlpack_check::alignment,
               "data + byte_offset is no multiple of " + std::to_string(alignof(T)));
    return {reinterpret_cast<T *>(address),
            make_mapping<Layout>(given, std::make_index_sequence<Rank>()),
            space_accessor<T, Space>(tensor.data, tensor.device)};
}

} // namespace detail

template <class T, std::size_t Rank, class Layout = layout_stride>
host_mdspan<T, dextents<Rank>, Layout> to_host_mdspan(const DLTensor &tensor) {
    return detail::convert<T, Rank, Layout, memory_space::host>(tensor);
}

template <class T, std::size_t Rank, class Layout = layout_stride>
device_mdspan<T, dextents<Rank>, Layout> to_device_mdspan(const DLTensor &tensor) {
    return detail::convert<T, Rank, Layout, memory_space::device>(tensor);
}

template <class T, std::size_t Rank, class Layout = layout_stride>
managed_mdspan<T, dextents<Rank>, Layout> to_managed_mdspan(const DLTensor &tensor) {
    return detail::convert<T, Rank, Layout, memory_space::managed>(tensor);
}

// A DLTensor, with the shape and strides that it points to. It does not own the elements.
template <std::size_t Rank> class dlpack_tensor {
  public:
    template <class Span> dlpack_tensor(const Span &span, const void *base, DLDevice device) {
        using element = typename Span::element_type;
        const auto address = reinterpret_cast<std::uintptr_t>(span.data_handle());
        const auto start = reinterpret_cast<std::uintptr_t>(base);
        const std::uintptr_t offset = start && start <= address ? address - start : 0;
        tensor_ = {reinterpret_cast<void *>(address - offset),
                   device,
                   static_cast<std::int32_t>(Rank),
                   dlpack_dtype<std::remove_cv_t<element>>::value,
                   nullptr,
                   nullptr,
                   offset};
        flags_ = std::is_const_v<element> ? DLPACK_FLAG_BITMASK_READ_ONLY : 0;
        if constexpr (Rank > 0)
            for (std::size_t axis = 0; axis < Rank; axis++) {
                axes_.shape[axis] = static_cast<std::int64_t>(span.extent(axis));
                axes_.strides[axis] = static_cast<std::int64_t>(span.stride(axis));
            }
    }

    DLTensor get() const & noexcept {
        DLTensor tensor = tensor_;
        tensor.shape = const_cast<std::int64_t *>(axes_.shape);
        tensor.strides = const_cast<std::int64_t *>(axes_.strides);
        return tensor;
    }
    DLTensor get() const && = delete; // its shape would dangle

    // DLPACK_FLAG_BITMASK_READ_ONLY for a span of const T, which a DLTensor cannot say.
    std::uint64_t flags() const noexcept {
        return flags_;
    }

  private:
    DLTensor tensor_;
    std::uint64_t flags_;
    detail::axes<Rank> axes_;
};

// With the device, `data` and `byte_offset` that the span came from, moved on by any slicing.
template <class T, class Extents, class Layout, memory_space Space>
dlpack_tensor<Extents::rank()>
to_dlpack_tensor(const space_mdspan<T, Extents, Layout, Space> &span) {
    return {span, span.accessor().base, span.accessor().device};
}

// A plain mdspan, of this library or of another, does not say where it is.
template <class Span>
dlpack_tensor<Span::rank()> to_dlpack_tensor(const Span &span, DLDevice device) {
    return {span, nullptr, device};
}

} // namespace hr

#undef HR_HOST_DEVICE

#endif
