/* Kernel arguments. Each says what it is, and the launch converts it to what the kernel's signature
 * asks for, or refuses it. docs/kernels.md has the table.
 *
 * HR_ARGS(a, b, ...) tags up to 32 of: a number; a pointer to a number type, or void*; an
 * hr_buffer*; an hr_tensor*; an hr_tensor_map*; an hr_arg, such as HR_STRUCT(value). Cast any other
 * pointer to void*. For more arguments, fill in an hr_args. Names with "private" in them are not
 * for use. */
#ifndef HEADRACE_ARGUMENTS_H
#define HEADRACE_ARGUMENTS_H

#include <string.h>

#include <headrace/tensor_map.h>

HR_BEGIN_DECLS

typedef enum hr_arg_kind {
    HR_ARG_SCALAR = 1,  /* a value of `dtype`, in `bits` */
    HR_ARG_NUMBER = 2,  /* the same, from a language whose numbers have no C type */
    HR_ARG_POINTER = 3, /* `pointer`, to elements of `dtype`, or to anything if that is zero */
    HR_ARG_CONST_POINTER = 4,
    HR_ARG_BUFFER = 5,
    HR_ARG_TENSOR = 6,
    HR_ARG_BYTES = 7, /* a struct, by value */
    HR_ARG_LIST = 8,  /* the numbers of a vector, such as a float3 or a dim3 */
    HR_ARG_TENSOR_MAP = 9
} hr_arg_kind;

typedef struct hr_arg {
    hr_arg_kind kind;
    hr_dtype dtype;
    union {
        uint64_t bits[2];
        const void *pointer;
        hr_buffer *buffer;
        const hr_tensor *tensor;
        struct {
            const void *data;
            size_t size;
        } bytes;
        struct {
            const struct hr_arg *items;
            size_t count;
        } list;
        struct {
            const hr_tensor
                *tensor; /* the map's own, or one like it that the launch uses in its place */
            const hr_tensor_map *map;
        } mapped;
    } as;
} hr_arg;

typedef struct hr_args {
    const hr_arg *items;
    size_t count;
} hr_args;

/* A scalar of any dtype of up to 128 bits, such as a half, copied from `value`. */
static inline hr_arg hr_arg_scalar(hr_dtype dtype, const void *value) {
    hr_arg arg = {HR_ARG_SCALAR, dtype, {{0, 0}}};
    memcpy(arg.as.bits, value, dtype.bits <= 128 ? dtype.bits / 8u : 0);
    return arg;
}

/* A complex number of two doubles. Its 128 bits are the widest that a scalar has. */
static inline hr_arg hr_arg_complex(double real, double imaginary) {
    const double parts[2] = {real, imaginary};
    return hr_arg_scalar(HR_DTYPE(HR_COMPLEX, 128), parts);
}

static inline hr_arg hr_arg_pointer(hr_dtype dtype, const void *pointer, bool is_const) {
    hr_arg arg = {is_const ? HR_ARG_CONST_POINTER : HR_ARG_POINTER, dtype, {{0, 0}}};
    arg.as.pointer = pointer;
    return arg;
}

static inline hr_arg hr_arg_buffer(hr_buffer *buffer) {
    hr_arg arg = {HR_ARG_BUFFER, {0, 0, 0}, {{0, 0}}};
    arg.as.buffer = buffer;
    return arg;
}

static inline hr_arg hr_arg_tensor(const hr_tensor *tensor) {
    hr_arg arg = {HR_ARG_TENSOR, {0, 0, 0}, {{0, 0}}};
    arg.as.tensor = tensor;
    return arg;
}

static inline hr_arg hr_arg_tensor_map(const hr_tensor_map *map) {
    hr_arg arg = {HR_ARG_TENSOR_MAP, {0, 0, 0}, {{0, 0}}};
    arg.as.mapped.tensor = map ? &map->tensor : NULL;
    arg.as.mapped.map = map;
    return arg;
}

/* The tensor that an argument is, or is a map of; or NULL. */
static inline const hr_tensor *hr_arg_array(const hr_arg *arg) {
    return arg->kind == HR_ARG_TENSOR || arg->kind == HR_ARG_TENSOR_MAP ? arg->as.tensor : NULL;
}

static inline hr_arg hr_arg_bytes(const void *data, size_t size) {
    hr_arg arg = {HR_ARG_BYTES, {0, 0, 0}, {{0, 0}}};
    arg.as.bytes.data = data;
    arg.as.bytes.size = size;
    return arg;
}

#define HR_STRUCT(value) hr_arg_bytes(&(value), sizeof(value))

static inline hr_args hr_args_make(const hr_arg *items, size_t count) {
    hr_args args = {items, count};
    return args;
}

/* hr_arg_list(HR_ARGS(1, 2, 3)) passes for a float3. */
static inline hr_arg hr_arg_list(hr_args numbers) {
    hr_arg arg = {HR_ARG_LIST, {0, 0, 0}, {{0, 0}}};
    arg.as.list.items = numbers.items;
    arg.as.list.count = numbers.count;
    return arg;
}

#define HR_NO_ARGS hr_args_make(NULL, 0)

HR_END_DECLS

#define HR_PRIVATE_NUMBERS(X)                           \
    X(bool, boolean, HR_BOOL)                           \
    X(char, character, (char)-1 < 0 ? HR_INT : HR_UINT) \
    X(signed char, schar, HR_INT)                       \
    X(unsigned char, uchar, HR_UINT)                    \
    X(short, sshort, HR_INT)                            \
    X(unsigned short, ushort, HR_UINT)                  \
    X(int, sint, HR_INT)                                \
    X(unsigned, uint, HR_UINT)                          \
    X(long, slong, HR_INT)                              \
    X(unsigned long, ulong, HR_UINT)                    \
    X(long long, sllong, HR_INT)                        \
    X(unsigned long long, ullong, HR_UINT)              \
    X(float, float32, HR_FLOAT)                         \
    X(double, float64, HR_FLOAT)

/* C picks a tagging function by _Generic, and C++ by overloading. */
#ifdef __cplusplus
#define HR_PRIVATE_TAG(name) hr_private_tag
#else
#define HR_PRIVATE_TAG(name) hr_private_##name
#endif

// NOLINTBEGIN(bugprone-macro-parentheses): `type` is a type
#define HR_PRIVATE_DEFINE(type, name, code)                                      \
    static inline hr_arg HR_PRIVATE_TAG(name)(type value) {                      \
        return hr_arg_scalar(HR_DTYPE(code, 8 * sizeof(type)), &value);          \
    }                                                                            \
    static inline hr_arg HR_PRIVATE_TAG(name##_out)(type * pointer) {            \
        return hr_arg_pointer(HR_DTYPE(code, 8 * sizeof(type)), pointer, false); \
    }                                                                            \
    static inline hr_arg HR_PRIVATE_TAG(name##_in)(const type *pointer) {        \
        return hr_arg_pointer(HR_DTYPE(code, 8 * sizeof(type)), pointer, true);  \
    }
#define HR_PRIVATE_CASES(type, name, code) \
    type:                                  \
    hr_private_##name, type * : hr_private_##name##_out, const type * : hr_private_##name##_in,
// NOLINTEND(bugprone-macro-parentheses)

HR_PRIVATE_NUMBERS(HR_PRIVATE_DEFINE)

static inline hr_arg HR_PRIVATE_TAG(void_out)(void *pointer) {
    return hr_arg_pointer(hr_dtype_make(HR_INT, 0, 0), pointer, false);
}

static inline hr_arg HR_PRIVATE_TAG(void_in)(const void *pointer) {
    return hr_arg_pointer(hr_dtype_make(HR_INT, 0, 0), pointer, true);
}

static inline hr_arg HR_PRIVATE_TAG(arg)(hr_arg arg) {
    return arg;
}

#ifdef __cplusplus

#include <initializer_list>

static inline hr_arg hr_private_tag(hr_buffer *buffer) {
    return hr_arg_buffer(buffer);
}

static inline hr_arg hr_private_tag(const hr_tensor *tensor) {
    return hr_arg_tensor(tensor);
}

static inline hr_arg hr_private_tag(const hr_tensor_map *map) {
    return hr_arg_tensor_map(map);
}
static inline hr_arg hr_private_tag(decltype(nullptr)) {
    return hr_private_tag(static_cast<void *>(nullptr));
}

static inline hr_args hr_private_list(std::initializer_list<hr_arg> items) {
    return hr_args_make(items.begin(), items.size());
}

#define HR_ARG(value) hr_private_tag(value)
#define HR_ARGS(...) hr_private_list({HR_PRIVATE_EACH(HR_PRIVATE_COUNT(__VA_ARGS__), __VA_ARGS__)})

#else

// clang-format off
#define HR_ARG(value)                                                      \
    _Generic((value), HR_PRIVATE_NUMBERS(HR_PRIVATE_CASES)                 \
        void *: hr_private_void_out, const void *: hr_private_void_in,     \
        hr_tensor *: hr_arg_tensor, const hr_tensor *: hr_arg_tensor,      \
        hr_tensor_map *: hr_arg_tensor_map,                                \
        const hr_tensor_map *: hr_arg_tensor_map,                          \
        hr_buffer *: hr_arg_buffer, hr_arg: hr_private_arg)(value)
// clang-format on
#define HR_ARGS(...)                                                                            \
    hr_args_make((const hr_arg[]){HR_PRIVATE_EACH(HR_PRIVATE_COUNT(__VA_ARGS__), __VA_ARGS__)}, \
                 HR_PRIVATE_COUNT(__VA_ARGS__))

#endif

#define HR_PRIVATE_COUNT(...)                                                                    \
    HR_PRIVATE_PICK(__VA_ARGS__, 32, 31, 30, 29, 28, 27, 26, 25, 24, 23, 22, 21, 20, 19, 18, 17, \
                    16, 15, 14, 13, 12, 11, 10, 9, 8, 7, 6, 5, 4, 3, 2, 1, 0)
#define HR_PRIVATE_PICK(a1, a2, a3, a4, a5, a6, a7, a8, a9, a10, a11, a12, a13, a14, a15, a16,     \
                        a17, a18, a19, a20, a21, a22, a23, a24, a25, a26, a27, a28, a29, a30, a31, \
                        a32, count, ...)                                                           \
    count
#define HR_PRIVATE_EACH(count, ...) HR_PRIVATE_JOIN(HR_PRIVATE_EACH, count)(__VA_ARGS__)
#define HR_PRIVATE_JOIN(a, b) a##b
#define HR_PRIVATE_EACH1(a) HR_ARG(a)
#define HR_PRIVATE_EACH2(a, ...) HR_ARG(a), HR_PRIVATE_EACH1(__VA_ARGS__)
#define HR_PRIVATE_EACH3(a, ...) HR_ARG(a), HR_PRIVATE_EACH2(__VA_ARGS__)
#define HR_PRIVATE_EACH4(a, ...) HR_ARG(a), HR_PRIVATE_EACH3(__VA_ARGS__)
#define HR_PRIVATE_EACH5(a, ...) HR_ARG(a), HR_PRIVATE_EACH4(__VA_ARGS__)
#define HR_PRIVATE_EACH6(a, ...) HR_ARG(a), HR_PRIVATE_EACH5(__VA_ARGS__)
#define HR_PRIVATE_EACH7(a, ...) HR_ARG(a), HR_PRIVATE_EACH6(__VA_ARGS__)
#define HR_PRIVATE_EACH8(a, ...) HR_ARG(a), HR_PRIVATE_EACH7(__VA_ARGS__)
#define HR_PRIVATE_EACH9(a, ...) HR_ARG(a), HR_PRIVATE_EACH8(__VA_ARGS__)
#define HR_PRIVATE_EACH10(a, ...) HR_ARG(a), HR_PRIVATE_EACH9(__VA_ARGS__)
#define HR_PRIVATE_EACH11(a, ...) HR_ARG(a), HR_PRIVATE_EACH10(__VA_ARGS__)
#define HR_PRIVATE_EACH12(a, ...) HR_ARG(a), HR_PRIVATE_EACH11(__VA_ARGS__)
#define HR_PRIVATE_EACH13(a, ...) HR_ARG(a), HR_PRIVATE_EACH12(__VA_ARGS__)
#define HR_PRIVATE_EACH14(a, ...) HR_ARG(a), HR_PRIVATE_EACH13(__VA_ARGS__)
#define HR_PRIVATE_EACH15(a, ...) HR_ARG(a), HR_PRIVATE_EACH14(__VA_ARGS__)
#define HR_PRIVATE_EACH16(a, ...) HR_ARG(a), HR_PRIVATE_EACH15(__VA_ARGS__)
#define HR_PRIVATE_EACH17(a, ...) HR_ARG(a), HR_PRIVATE_EACH16(__VA_ARGS__)
#define HR_PRIVATE_EACH18(a, ...) HR_ARG(a), HR_PRIVATE_EACH17(__VA_ARGS__)
#define HR_PRIVATE_EACH19(a, ...) HR_ARG(a), HR_PRIVATE_EACH18(__VA_ARGS__)
#define HR_PRIVATE_EACH20(a, ...) HR_ARG(a), HR_PRIVATE_EACH19(__VA_ARGS__)
#define HR_PRIVATE_EACH21(a, ...) HR_ARG(a), HR_PRIVATE_EACH20(__VA_ARGS__)
#define HR_PRIVATE_EACH22(a, ...) HR_ARG(a), HR_PRIVATE_EACH21(__VA_ARGS__)
#define HR_PRIVATE_EACH23(a, ...) HR_ARG(a), HR_PRIVATE_EACH22(__VA_ARGS__)
#define HR_PRIVATE_EACH24(a, ...) HR_ARG(a), HR_PRIVATE_EACH23(__VA_ARGS__)
#define HR_PRIVATE_EACH25(a, ...) HR_ARG(a), HR_PRIVATE_EACH24(__VA_ARGS__)
#define HR_PRIVATE_EACH26(a, ...) HR_ARG(a), HR_PRIVATE_EACH25(__VA_ARGS__)
#define HR_PRIVATE_EACH27(a, ...) HR_ARG(a), HR_PRIVATE_EACH26(__VA_ARGS__)
#define HR_PRIVATE_EACH28(a, ...) HR_ARG(a), HR_PRIVATE_EACH27(__VA_ARGS__)
#define HR_PRIVATE_EACH29(a, ...) HR_ARG(a), HR_PRIVATE_EACH28(__VA_ARGS__)
#define HR_PRIVATE_EACH30(a, ...) HR_ARG(a), HR_PRIVATE_EACH29(__VA_ARGS__)
#define HR_PRIVATE_EACH31(a, ...) HR_ARG(a), HR_PRIVATE_EACH30(__VA_ARGS__)
#define HR_PRIVATE_EACH32(a, ...) HR_ARG(a), HR_PRIVATE_EACH31(__VA_ARGS__)

#endif
