/* Tensors: strided arrays in any memory. <headrace/interop.h> converts from and to DLPack. */
#ifndef HEADRACE_TENSOR_H
#define HEADRACE_TENSOR_H

#include <headrace/dtype.h>
#include <headrace/types.h>

HR_BEGIN_DECLS

#define HR_MAX_RANK 64

enum {
    HR_TENSOR_READ_ONLY = 1,
    HR_TENSOR_PADDED = 2,  /* an element of less than a byte takes a whole one */
    HR_TENSOR_ORDERED = 4, /* the caller orders it (hr_tensor_borrow), so a launch does not */

    /* Memory that its owner may use as soon as a call returns, as if it were
     * pageable, so the call waits. Pinned memory with no buffer is so even without the flag. */
    HR_TENSOR_BARE = 8
};

/* Flags may also number the library that a tensor is from, from 1 to HR_MAX_LIBRARIES - 1. A graph
 * that has such a tensor is ordered with that library's current stream: see
 * hr_executable_launch_with. */
enum { HR_MAX_LIBRARIES = 8, HR_TENSOR_LIBRARY_SHIFT = 8 };
#define HR_TENSOR_LIBRARY(number) ((uint32_t)(number) << HR_TENSOR_LIBRARY_SHIFT)

/* A description, which owns nothing, and may be copied or filled in by hand: every call checks it.
 *
 * Unless it is HR_TENSOR_ORDERED, work on a tensor waits for the tensor's producer, which then
 * waits for that work. The producer is `producer_stream` or, for pageable memory, the calling
 * thread. */
typedef struct hr_tensor {
    void *data; /* the element whose indices are all zero */
    hr_dtype dtype;
    int32_t rank;
    hr_memory_kind memory;
    uint32_t flags;        /* HR_TENSOR_* */
    hr_device *device;     /* for device and managed memory */
    hr_buffer *buffer;     /* what holds the memory, which queued work keeps alive; or NULL */
    void *producer_stream; /* a native stream of `device`, or NULL if none is known */
    int64_t shape[HR_MAX_RANK];
    int64_t strides[HR_MAX_RANK]; /* in elements; zero and negative are fine */
} hr_tensor;

/* Describes the memory at `data`, and tells its kind from the address. NULL strides are C order. */
HR_API hr_status hr_tensor_init(hr_tensor *tensor, void *data, hr_dtype dtype, int rank,
                                const int64_t *shape, const int64_t *strides);

/* Describes a buffer's memory, which must be large enough. The tensor's lowest byte is the buffer's
 * first. This takes no reference. */
HR_API hr_status hr_tensor_from_buffer(hr_tensor *tensor, hr_buffer *buffer, hr_dtype dtype,
                                       int rank, const int64_t *shape, const int64_t *strides);

/* Describes all of a buffer with the dtype and shape of another tensor, in C order, for a copy
 * between the two. Their sizes must agree, and so must their dtypes if the buffer is a module's
 * variable. */
HR_API hr_status hr_tensor_from_buffer_like(hr_tensor *tensor, hr_buffer *buffer,
                                            const hr_tensor *like);

/* Allocates a tensor in C order. The caller releases `tensor->buffer`. */
HR_API hr_status hr_tensor_allocate(hr_tensor *tensor, hr_stream *stream, hr_resource *resource,
                                    hr_dtype dtype, int rank, const int64_t *shape);

/* Gives a tensor without a buffer one that wraps its memory, ready on `stream`, which may be NULL.
 * The caller releases `tensor->buffer`. */
HR_API hr_status hr_tensor_adopt(hr_tensor *tensor, hr_stream *stream, const hr_owner *owner);

typedef struct hr_extent {
    uintptr_t begin, end; /* the lowest byte, and one past the highest; equal if it is empty */
    int64_t count;        /* of elements */
    bool is_contiguous;   /* in C order. An axis of length 1 may have any stride. */
} hr_extent;

/* Checks a tensor, all of its size arithmetic included, and measures it. */
HR_API hr_status hr_tensor_measure(const hr_tensor *tensor, hr_extent *extent);

/* Whether two tensors share a byte. For very tangled strides it gives up, and says that they do. */
HR_API hr_status hr_tensor_overlaps(const hr_tensor *a, const hr_tensor *b, bool *overlaps);

/* The four calls below change a tensor in place. */

/* Keeps `count` indices of an axis: start, start + step, and so on. */
HR_API hr_status hr_tensor_slice(hr_tensor *tensor, int axis, int64_t start, int64_t count,
                                 int64_t step);

/* Fixes one index of an axis, and drops the axis. */
HR_API hr_status hr_tensor_select(hr_tensor *tensor, int axis, int64_t index);

/* New axis i is old axis `axes[i]`. NULL reverses them. */
HR_API hr_status hr_tensor_transpose(hr_tensor *tensor, const int *axes);

/* Reads the same bytes as another dtype. If its size differs, the last axis must be contiguous, and
 * changes its length. */
HR_API hr_status hr_tensor_reinterpret(hr_tensor *tensor, hr_dtype dtype);

/* Makes `stream` wait for the tensor's producer, and marks the tensor HR_TENSOR_ORDERED, so that
 * several streams can work on it side by side. */
HR_API hr_status hr_tensor_borrow(hr_tensor *tensor, hr_stream *stream);

/* Readies a tensor that has a buffer for a second user. Its producer becomes the buffer's stream,
 * if it has no other. With a `stream`, it is then borrowed, behind all pending work on the buffer.
 */
HR_API hr_status hr_tensor_lend(hr_tensor *tensor, hr_stream *stream);

/* Makes `stream`, or with NULL the calling thread, wait for the tensor's producer and for all
 * pending work on its buffer. Call it before the memory goes to another library. */
HR_API hr_status hr_tensor_hand_over(const hr_tensor *tensor, hr_stream *stream);

/* Whether work on another library's tensor can outlast its memory, unless hr_tensor_adopt keeps it.
 * Device memory is freed in its producer's order, and a call on pageable memory blocks. */
HR_API bool hr_tensor_needs_owner(const hr_tensor *tensor);

/* Makes the producer wait for `stream`, which may be NULL, and for all pending work on the tensor's
 * buffer. For pageable memory this blocks. */
HR_API hr_status hr_tensor_give_back(const hr_tensor *tensor, hr_stream *stream);

HR_END_DECLS

#endif
