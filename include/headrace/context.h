/* Green contexts. Each has its own share of a GPU's multiprocessors, or SMs, and the kernels on its
 * streams run only on those. It shares all memory and code with its device. On the CPU device the
 * calls work, and the shares change nothing. docs/contexts.md has an example. */
#ifndef HEADRACE_CONTEXT_H
#define HEADRACE_CONTEXT_H

#include <headrace/stream.h>

HR_BEGIN_DECLS

/* Some of a device's SMs. A plain value. */
typedef struct hr_sms {
    hr_device *device;
    uint32_t count;
    uint32_t least_count,
        alignment;       /* a group has at least the first, and a multiple of the second */
    uint64_t native[32]; /* starts with the CUdevResource */
} hr_sms;

HR_API hr_status hr_device_get_sms(hr_device *device, hr_sms *sms);

/* Splits off `group_count` groups, each of `count` SMs rounded up as the device needs, or fails if
 * there are too few. A group cannot be split again. `rest` may be NULL. */
HR_API hr_status hr_sms_split(const hr_sms *sms, uint32_t count, hr_sms *groups,
                              uint32_t group_count, hr_sms *rest);

/* Counted. Its streams hold it. */
typedef struct hr_context hr_context;

typedef struct hr_context_options {
    uint32_t size; /* sizeof(hr_context_options) */
    /* Hints on the GPU's work queues, which drivers before CUDA 13.1 do without: how many streams
     * are busy at once, or 0; and whether to avoid the queues of other green contexts. */
    uint32_t busy_streams;
    bool has_own_queues;
} hr_context_options;

/* Blocks. On a GPU it needs a driver for CUDA 12.5. */
HR_API hr_status hr_context_create(const hr_sms *sms, const hr_context_options *options,
                                   hr_context **context);
HR_API hr_context *hr_context_retain(hr_context *context);
HR_API void hr_context_release(hr_context *context);

HR_API const hr_sms *hr_context_sms(const hr_context *context);
HR_API void *hr_context_native(const hr_context *context); /* a CUcontext */

/* The stream cannot be a blocking one. */
HR_API hr_status hr_context_create_stream(hr_context *context, const hr_stream_options *options,
                                          hr_stream **stream);

/* The green context that made a stream, which belongs to the stream; or NULL. */
HR_API hr_context *hr_stream_context(const hr_stream *stream);

/* As hr_device_set_current, but other libraries' work on this thread then goes to the context.
 * Keep it until the thread has another. */
HR_API hr_status hr_context_set_current(hr_context *context);

HR_END_DECLS

#endif
