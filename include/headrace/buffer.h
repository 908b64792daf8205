/* Buffers: bytes that a device can use.
 *
 * A buffer knows which streams have queued work on it, and its memory is not freed or reused before
 * that work ends. If two operations touch the same bytes of it and one writes, they run in the
 * order of the calls, whatever their streams. */
#ifndef HEADRACE_BUFFER_H
#define HEADRACE_BUFFER_H

#include <headrace/types.h>

HR_BEGIN_DECLS

/* Allocates in the order of `stream`; any other stream waits for that by itself. A NULL resource is
 * the pool of the stream's device. The bytes are not initialised, and are aligned to 256. */
HR_API hr_status hr_buffer_allocate(hr_stream *stream, size_t size, hr_resource *resource,
                                    hr_buffer **buffer);

typedef struct hr_wrap_options {
    uint32_t size; /* sizeof(hr_wrap_options) */
    hr_memory_kind memory;
    hr_device *device; /* whose memory it is; needed if `memory` is HR_MEMORY_DEVICE */
    hr_stream *stream; /* the stream on which its contents are ready, if there is one */
    hr_owner owner;
} hr_wrap_options;

/* Makes a buffer of someone else's memory, such as cudaMalloc's. */
HR_API hr_status hr_buffer_wrap(void *address, size_t size, const hr_wrap_options *options,
                                hr_buffer **buffer);

/* A part of a buffer, which keeps the whole alive. */
HR_API hr_status hr_buffer_slice(hr_buffer *buffer, size_t offset, size_t size, hr_buffer **slice);

HR_API hr_buffer *hr_buffer_retain(hr_buffer *buffer);
HR_API void hr_buffer_release(hr_buffer *buffer);

HR_API void *hr_buffer_native(const hr_buffer *buffer); /* the address */
HR_API size_t hr_buffer_size(const hr_buffer *buffer);
HR_API hr_memory_kind hr_buffer_memory(const hr_buffer *buffer);

/* Both belong to the buffer, and may be NULL for wrapped memory. */
HR_API hr_device *hr_buffer_device(const hr_buffer *buffer);
HR_API hr_stream *hr_buffer_stream(const hr_buffer *buffer);

/* Declares a use that Headrace cannot see, such as a cuBLAS call, after it
 * has been queued on `stream`. */
HR_API hr_status hr_buffer_record_use(hr_buffer *buffer, hr_stream *stream);

/* Makes the memory outlast whatever `stream` holds when the buffer is released. */
HR_API hr_status hr_buffer_outlast(hr_buffer *buffer, hr_stream *stream);

/* Hands the buffer to code that works on `stream`: the stream waits for all pending work on the
 * buffer. Unless the stream is borrowed with no owner, later work on the buffer is ordered both
 * ways with it, and the memory outlasts whatever it holds when the buffer is released. */
HR_API hr_status hr_buffer_hand_over(hr_buffer *buffer, hr_stream *stream);

/* Blocks until all pending work on the buffer is done. */
HR_API hr_status hr_buffer_sync(hr_buffer *buffer, uint64_t timeout);

HR_END_DECLS

#endif
