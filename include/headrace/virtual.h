/* Virtual memory: buffers that can grow without a copy, and without a change of address. */
#ifndef HEADRACE_VIRTUAL_H
#define HEADRACE_VIRTUAL_H

#include <headrace/resource.h>

HR_BEGIN_DECLS

typedef struct hr_virtual_options {
    uint32_t size;        /* sizeof(hr_virtual_options) */
    hr_location location; /* the host, or one of its NUMA nodes; by default the device */
    bool is_for_rdma;     /* network cards can reach it */
    bool is_read_only, is_read_only_to_peers;
    uint64_t peers;     /* bit i lets GPU i use it */
    uint64_t alignment; /* of its address: a power of two, or 0 */
    void *hint;         /* the address that it should have, if that is free */
} hr_virtual_options;

/* Allocates whole pages, of 2 MiB on most GPUs, so the buffer may be larger than `size`. Blocks. */
HR_API hr_status hr_buffer_allocate_virtual(hr_device *device, size_t size,
                                            const hr_virtual_options *options, hr_buffer **buffer);

/* Gives a buffer of at least `size` bytes that starts with the very memory of `buffer`, which stays
 * valid. It can grow to the size of the device's memory; or, if 256 virtual buffers were alive when
 * it was made, to 16 times its first size. Blocks. */
HR_API hr_status hr_buffer_grow(hr_buffer *buffer, size_t size, hr_buffer **grown);

HR_END_DECLS

#endif
