/* Resources: where hr_buffer_allocate gets each kind of memory.
 *
 * When memory runs out, an allocation waits for the frees that are pending, gives back what is
 * cached, and tries once more before it fails with HR_ERROR_OUT_OF_MEMORY. */
#ifndef HEADRACE_RESOURCE_H
#define HEADRACE_RESOURCE_H

#include <headrace/types.h>

HR_BEGIN_DECLS

typedef enum hr_location_kind {
    HR_LOCATION_NONE = 0,
    HR_LOCATION_DEVICE = 1, /* `index` is the device's */
    HR_LOCATION_HOST = 2,
    HR_LOCATION_HOST_NUMA = 3, /* `index` is the NUMA node */
    HR_LOCATION_HOST_NUMA_CURRENT = 4
} hr_location_kind;

typedef struct hr_location {
    hr_location_kind kind;
    int32_t index;
} hr_location;

enum {
    /* Device or pinned memory for <headrace/ipc.h>. Allocation blocks, and on a GPU takes a
     * multiple of 2 MiB, so share many small things as slices of one buffer. */
    HR_RESOURCE_IPC = 1
};

typedef struct hr_resource_options {
    uint32_t size; /* sizeof(hr_resource_options) */

    /* HR_MEMORY_DEVICE, the default: a pool that allocates and frees in stream order and keeps what
     * is freed; on a device without pools, plain allocation, which blocks.
     * HR_MEMORY_PINNED: host memory that is ready at once, and is cached when it is freed.
     * HR_MEMORY_MANAGED: plain allocation, of no more than the device has free. */
    hr_memory_kind memory;
    uint64_t max_size;    /* the most that may be in use; 0 for no limit */
    hr_location location; /* pinned: a NUMA node; managed: the preferred location */
    uint64_t flags;       /* HR_RESOURCE_* */
} hr_resource_options;

HR_API hr_status hr_resource_create(hr_device *device, const hr_resource_options *options,
                                    hr_resource **resource);

/* The device's shared resource for a kind of memory. It belongs to the device. */
HR_API hr_status hr_resource_default(hr_device *device, hr_memory_kind memory,
                                     hr_resource **resource);

/* A resource of your own. Both functions may be called on any thread, and get `owner.data`. */
typedef struct hr_resource_table {
    uint32_t size; /* sizeof(hr_resource_table) */
    hr_memory_kind memory;

    /* `size` is never 0. The memory must be ready for work queued on `stream` afterwards. */
    hr_status (*allocate)(void *data, hr_stream *stream, size_t size, void **address);

    /* Called when all work on the memory is done. It may block. */
    void (*deallocate)(void *data, void *address, size_t size);
    hr_owner owner;
} hr_resource_table;

HR_API hr_status hr_resource_from_table(hr_device *device, const hr_resource_table *table,
                                        hr_resource **resource);

/* A buffer holds its resource. */
HR_API hr_resource *hr_resource_retain(hr_resource *resource);
HR_API void hr_resource_release(hr_resource *resource);

HR_API hr_device *hr_resource_device(const hr_resource *resource);
HR_API hr_memory_kind hr_resource_memory(const hr_resource *resource);
HR_API void *hr_resource_native(const hr_resource *resource); /* a CUmemoryPool, or NULL */

/* Whether it is a device pool, which allocates and frees without blocking. */
HR_API bool hr_resource_is_stream_ordered(const hr_resource *resource);

/* Lets kernels on another GPU use all of a pool's memory, or ends that. Copies need no such leave.
 */
HR_API hr_status hr_resource_set_peer_access(hr_resource *resource, hr_device *peer,
                                             bool is_allowed);
HR_API uint64_t hr_resource_peers(const hr_resource *resource); /* bit i is GPU i */

/* The driver's CUmemPool_attribute numbers. */
typedef enum hr_pool_setting {
    HR_POOL_REUSES_BY_EVENTS = 1,
    HR_POOL_REUSES_WHAT_IS_DONE = 2,
    HR_POOL_REUSES_BY_NEW_WAITS = 3,
    HR_POOL_RELEASE_THRESHOLD = 4 /* the unused bytes that it keeps at a sync */
} hr_pool_setting;

HR_API hr_status hr_resource_get_setting(hr_resource *resource, hr_pool_setting setting,
                                         uint64_t *value);

typedef struct hr_memory_counts {
    uint64_t used, used_peak;         /* bytes in buffers, until their frees are done */
    uint64_t reserved, reserved_peak; /* those, and what is kept for reuse */
} hr_memory_counts;

HR_API hr_status hr_resource_get_counts(hr_resource *resource, hr_memory_counts *counts);

/* Gives unused memory back to the system, down to `keep` reserved bytes. Blocks, and first waits
 * for the frees that are pending. */
HR_API hr_status hr_resource_trim(hr_resource *resource, size_t keep);

/* Pins host memory where it is, as a buffer, until that is released. `owner` may be NULL. Blocks.
 */
HR_API hr_status hr_buffer_register(hr_device *device, void *address, size_t size,
                                    const hr_owner *owner, hr_buffer **buffer);

/* Managed memory. These calls are hints, which change speed and never results. They do nothing
 * on a device without concurrent_managed_access. */

HR_API hr_status hr_buffer_prefetch(hr_stream *stream, hr_buffer *buffer, hr_location location);

/* Says that the contents are no longer needed, so that they are not moved. They are then undefined.
 */
HR_API hr_status hr_buffer_discard(hr_stream *stream, hr_buffer *buffer);

typedef enum hr_advice {
    HR_ADVICE_SET_READ_MOSTLY = 1, /* these two, and the fourth, take no location */
    HR_ADVICE_UNSET_READ_MOSTLY = 2,
    HR_ADVICE_SET_PREFERRED_LOCATION = 3,
    HR_ADVICE_UNSET_PREFERRED_LOCATION = 4,
    HR_ADVICE_SET_ACCESSED_BY = 5,
    HR_ADVICE_UNSET_ACCESSED_BY = 6
} hr_advice;

HR_API hr_status hr_buffer_advise(hr_buffer *buffer, hr_advice advice, hr_location location);

/* What holds for the whole of a buffer. */
typedef struct hr_advice_state {
    hr_location preferred, last_prefetch;
    uint64_t accessed_by_devices; /* bit i is device i */
    uint32_t is_accessed_by_host, is_read_mostly;
} hr_advice_state;

HR_API hr_status hr_buffer_get_advice(hr_buffer *buffer, hr_advice_state *state);

HR_END_DECLS

#endif
