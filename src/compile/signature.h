/* A kernel's parameters, as the compiler sees them. */
#ifndef HRI_COMPILE_SIGNATURE_H
#define HRI_COMPILE_SIGNATURE_H

#include <headrace/dtype.h>

#include "base/alloc.h"
#include "base/limits.h"
#include "base/object.h"

enum { HRI_MAX_SPAN_RANK = 16, HRI_MAX_FIELDS = 1024, HRI_MAX_RECORD_SIZE = 65535 };

typedef enum hri_parameter_kind {
    HRI_PARAMETER_SCALAR,  /* integer, bool, enum, floating or complex: `dtype`, with one lane */
    HRI_PARAMETER_POINTER, /* to `dtype` */
    HRI_PARAMETER_SPAN,    /* hr::tensor, mdspan or span of `dtype`: see `span` */
    HRI_PARAMETER_STRUCT,  /* anything else, vector types too */
    HRI_PARAMETER_UNTYPED  /* someone else's code, of which only `size` is known */
} hri_parameter_kind;

typedef enum hri_span_order {
    HRI_SPAN_RIGHT,
    HRI_SPAN_LEFT,
    HRI_SPAN_STRIDED,
    HRI_SPAN_FLAT /* cuda::std::span: one axis, which covers an array of any rank */
} hri_span_order;

/* Where the parts of a span lie, in bytes from the start of the parameter. */
typedef struct hri_span_layout {
    hri_span_order order;
    uint8_t rank;
    uint8_t index_size; /* of one extent or stride */
    bool index_is_signed;
    bool any_stride; /* hr::tensor: zero and negative strides are fine */
    uint16_t pointer_offset;
    struct {
        int64_t fixed_extent;   /* -1 if the extent is dynamic */
        uint16_t extent_offset; /* if the extent is dynamic */
        uint16_t stride_offset; /* if the order is HRI_SPAN_STRIDED; strides count elements */
    } axes[HRI_MAX_SPAN_RANK];
} hri_span_layout;

/* A number within a struct, or an array of them. */
typedef struct hri_field {
    char *name;
    uint32_t offset, count;
    hr_dtype dtype;    /* all zeros if anything may fill it */
    bool has_any_sign; /* a pointer, an enum or a plain char */
} hri_field;

typedef struct hri_parameter {
    hri_parameter_kind kind;
    uint32_t size, alignment; /* of the parameter itself */

    /* Of a scalar, or of the elements behind a pointer or span. A float4 is float32 with 4 lanes,
     * an enum its underlying integer, a pointer element uint64, and a char scalar int8. All zeros
     * for elements of void, plain char, std::byte, structs and incomplete types. A vector passed by
     * value keeps its dtype, and a function pointer is a uint64 scalar. */
    hr_dtype dtype;
    uint32_t element_size, element_alignment; /* 0 and 1 where unknown, as for void */
    bool element_is_const;
    bool element_is_volatile;
    bool defies_declaration; /* it is const and proven written, or not and proven unwritten */
    bool element_may_point;  /* it is a pointer, or a struct that may hold one, to other memory */

    hri_span_layout *span;
    HRI_VECTOR(hri_field) fields; /* of the struct or of the elements, where they are known */
    char *type_name;              /* for messages: "const float*", "half", "struct of 16 bytes" */
    char *name;                   /* NULL if it has none, or none is known */
} hri_parameter;

static inline bool hri_is_written(const hri_parameter *parameter) {
    return parameter->element_is_const == parameter->defies_declaration;
}

/* Programs often declare a struct of their own for a CUtensorMap, so its layout decides. For such a
 * parameter hri_is_written speaks of the array behind the map, and `element_is_const` says that a
 * store to that is proven. */
static inline bool hri_takes_tensor_map(const hri_parameter *parameter) {
    return parameter->kind >= HRI_PARAMETER_STRUCT && parameter->size == 128 &&
           (parameter->alignment >= 64 || !parameter->fields.count);
}

/* Sets `element_is_volatile` from the kind and the type's name. */
void hri_parameter_note_volatile(hri_parameter *parameter);

/* Copies the name, unless it is empty. Only for a signature that is still being made. */
hr_status hri_parameter_set_name(hri_parameter *parameter, const char *name, size_t length);

/* The same, for a field and its name. */
hr_status hri_parameter_add_field(hri_parameter *parameter, hri_field field, const char *name);

/* The size of the struct that a parameter is, or of its elements. */
static inline size_t hri_record_size(const hri_parameter *parameter) {
    return parameter->kind == HRI_PARAMETER_STRUCT ? parameter->size : parameter->element_size;
}

/* A variable of the module that a kernel may touch. */
typedef struct hri_reached {
    char *lowered_name;
    bool is_written, is_volatile; /* the second, if all of the kernel's accesses to it are */
} hri_reached;

/* Counted (hri_retain, hri_release) and immutable. */
typedef struct hri_signature {
    hri_object object;

    /* What the kernel's code reaches besides its arguments' own memory, if `is_traced`. */
    bool is_traced;
    bool follows_addresses; /* that it loads, or that it is given as integers */
    bool may_assert;
    bool may_sample; /* it uses textures or surfaces */
    HRI_VECTOR(hri_reached) variables;

    bool may_overlap; /* its code has been patched, as image/overlap.h describes */

    size_t count;
    hri_parameter parameters[];
} hri_signature;

/* From a user's C declaration: "float a, const float *x, int n", with or without names, outer
 * parentheses and a function name. Unknown types are refused unless written `struct name`; such a
 * parameter passed by value has size 0, for the caller to take from the loaded code. */
hr_status hri_signature_parse(const char *declaration, hri_signature **signature);

/* From an Itanium-mangled kernel name. `sizes` are the loaded code's parameter sizes, which give
 * what a name cannot: the size of a struct or an enum. A name that is not mangled, or a parameter
 * that it does not settle, gives HRI_PARAMETER_UNTYPED. */
hr_status hri_signature_infer(const char *lowered_name, const uint32_t *sizes, size_t count,
                              hri_signature **signature);

/* The same, where the name alone settles every parameter. Otherwise it gives NULL. */
hr_status hri_signature_from_name(const char *lowered_name, hri_signature **signature);

#endif
