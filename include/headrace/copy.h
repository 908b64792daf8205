/* Copies and fills, queued on a stream.
 *
 * A copy to or from pageable host memory first waits for the work that the stream holds, and is
 * over when the call returns, on both devices. It cannot be captured in a graph; every other copy
 * can. */
#ifndef HEADRACE_COPY_H
#define HEADRACE_COPY_H

#include <headrace/arguments.h>
#include <headrace/tensor.h>

HR_BEGIN_DECLS

/* Copies between buffers of one size, which must not overlap. */
HR_API hr_status hr_buffer_copy(hr_stream *stream, hr_buffer *target, hr_buffer *source);

/* When a copy's call returns. A copy with pageable memory is always over by then. */
typedef enum hr_copy_end {
    HR_COPY_FREES_HOST = 0, /* when the host can use its side; in a capture, at once */
    HR_COPY_QUEUES = 1,     /* at once */
    HR_COPY_FINISHES = 2    /* when the stream is done */
} hr_copy_end;

/* As hr_tensor_copy. A NULL stream is the one that hr_stream_for_copy picks. */
HR_API hr_status hr_tensor_copy_until(hr_stream *stream, const hr_tensor *target,
                                      const hr_tensor *source, hr_copy_end end);

/* Sets each element, with any strides, to a number, which is converted as a kernel's argument would
 * be, or to an element's bytes. A NULL stream is the one that hr_stream_for picks. */
HR_API hr_status hr_tensor_fill(hr_stream *stream, const hr_tensor *target, hr_arg value);

/* Copy `size` bytes between the start of a buffer and the host, and block until that is done. */
HR_API hr_status hr_buffer_write(hr_stream *stream, hr_buffer *target, const void *source,
                                 size_t size);
HR_API hr_status hr_buffer_read(hr_stream *stream, void *target, hr_buffer *source, size_t size);

/* Repeats a pattern of 1, 2 or 4 bytes, whose size must divide the buffer's size and address. */
HR_API hr_status hr_buffer_fill(hr_stream *stream, hr_buffer *target, const void *pattern,
                                size_t pattern_size);

/* Copies between tensors of one shape and dtype, in any layouts and any kinds of memory, ordered
 * with their producers as a launch is. They must not overlap, nor the target with itself. A layout
 * that the driver cannot copy takes a kernel, which is compiled on first use. */
HR_API hr_status hr_tensor_copy(hr_stream *stream, const hr_tensor *target,
                                const hr_tensor *source);

HR_END_DECLS

#endif
