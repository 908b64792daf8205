/* What a kind of device provides: mechanism only. Checks, lifetimes and ordering are the core's.
 *
 * Handles are the back end's own. A slot works from any thread and whatever context is current, and
 * never disturbs a capture on another stream. A slot that waits gives HR_ERROR_TIMEOUT with no
 * message. */
#ifndef HRI_BACKEND_BACKEND_H
#define HRI_BACKEND_BACKEND_H

#include <headrace/device.h>

#include "backend/descriptors.h"
#include "backend/graph.h"
#include "backend/operation.h"
#include <headrace/context.h>
#include <headrace/virtual.h>
#include <stdatomic.h>

enum { HRI_MAX_DEVICES = 64 }; /* of one kind */

typedef struct hri_device_facts {
    char name[256];
    char pci_bus_id[32];
    unsigned char uuid[16];
    int driver_version;
} hri_device_facts;

typedef struct hri_device_slots {
    /* Loads the driver. HR_ERROR_UNAVAILABLE means that there is no driver or no device. */
    hr_status (*count)(int *count);
    hr_status (*open)(int index, hri_device_facts *facts, void **device);
    hr_status (*property)(void *device, int number, int *value);
    hr_status (*native)(void *device, void **context);
    hr_status (*set_current)(void *device);
    hr_status (*sync)(void *device, uint64_t timeout);
    hr_status (*get_limit)(void *device, hr_limit limit, size_t *bytes);
    hr_status (*set_limit)(void *device, hr_limit limit, size_t bytes); /* may block */

    /* Only for a kind that can have several devices. */
    hr_status (*can_access_peer)(void *device, void *peer, bool *can);
    int (*current_index)(void); /* 0 if the thread has none */
} hri_device_slots;

/* The stream can take no work: its capture has failed, or it is the legacy stream and a blocking
 * stream is capturing. */
#define HRI_CAPTURE_BLOCKED UINT64_MAX

typedef struct hri_stream_slots {
    hr_status (*create)(void *device, int priority, bool is_blocking, void **stream);
    hr_status (*priority_range)(void *device, int *highest); /* the lowest is 0 */
    void (*destroy)(void *device, void *stream);             /* queued work still runs */
    hr_status (*describe)(void *device, void *stream, int *priority, bool *is_blocking);
    hr_status (*find_device)(void *stream, int *index); /* not for a default stream */

    /* A number that no other stream of this process has had. Not during a capture. */
    hr_status (*identify)(void *device, void *stream, uint64_t *identity);

    /* The capture that the stream is in, 0 if none, or HRI_CAPTURE_BLOCKED. */
    hr_status (*capture)(void *device, void *stream, uint64_t *capture);

    /* Makes the graph being captured own something, which is released even if this fails. The
     * release may not call the driver. */
    hr_status (*capture_hold)(void *device, void *stream, hr_owner owner);

    hr_status (*submit)(void *device, void *stream, const hri_operation *operation);
    hr_status (*sync)(void *device, void *stream, uint64_t timeout);

    /* After a failed sync: returns once the thread's last operation no longer uses its memory. If
     * an interrupt ended the sync, that operation may be cut short.
     */
    void (*abandon)(void *device, void *stream);
} hri_stream_slots;

typedef struct hri_event_slots {
    hr_status (*create)(void *device, bool is_timed, void **event);
    void (*destroy)(void *device, void *event);
    hr_status (*sync)(void *device, void *event, uint64_t timeout, bool may_spin);
    hr_status (*elapsed)(void *device, void *start, void *end, double *milliseconds);

    /* An event that a thread can sleep on until it is done or has failed, using no CPU. Nothing
     * interrupts the sleep. Such an event may cost more to record. */
    hr_status (*create_sleepable)(void *device, void **event);
    void (*sleep)(void *device, void *event);
} hri_event_slots;

typedef struct hri_memory_slots {
    /* HR_MEMORY_PAGEABLE for an address that the back end does not know. */
    hr_memory_kind (*locate)(const void *address, int *device_index);

    /* Device, pinned or managed memory, outside any stream's order. These block. */
    hr_status (*allocate)(void *device, hr_memory_kind memory, size_t size, void **address);
    void (*free)(void *device, hr_memory_kind memory, void *address);
    hr_status (*capacity)(void *device, size_t *available, size_t *total);

    /* HR_ERROR_STATE if some of it is pinned already. These block. */
    hr_status (*pin)(void *device, void *address, size_t size);
    void (*unpin)(void *device, void *address);

    hr_status (*advise)(void *device, void *address, size_t size, hr_advice advice,
                        hr_location location);
    hr_status (*get_advice)(void *device, void *address, size_t size, hr_advice_state *state);

    /* A pool of device memory, which keeps what is freed. It may be destroyed with frees pending.
     */
    hr_status (*pool_create)(void *device, size_t max_size, void **pool);
    void (*pool_destroy)(void *device, void *pool);
    hr_status (*pool_count)(void *device, void *pool, hr_memory_counts *counts);
    hr_status (*pool_trim)(void *device, void *pool, size_t keep);
    hr_status (*pool_setting)(void *device, void *pool, hr_pool_setting setting, uint64_t *value);
    hr_status (*pool_share)(void *device, void *pool, void *peer,
                            bool is_allowed); /* only for GPUs */
} hri_memory_slots;

/* Each pool of a GPU's takes a large range of addresses, so a back end makes no more than so many.
 */
enum { HRI_MAX_POOLS = 64 };

/* These block. Sizes are multiples of the page's, and each mapping is undone as it was made. */
typedef struct hri_virtual_slots {
    hr_status (*page_size)(void *device, const hr_virtual_options *options, size_t *size);
    hr_status (*reserve)(void *device, const hr_virtual_options *options, size_t size,
                         void **address);
    void (*unreserve)(void *device, void *address, size_t size);
    hr_status (*map)(void *device, const hr_virtual_options *options, void *address, size_t size);
    void (*unmap)(void *device, void *address, size_t size);
} hri_virtual_slots;

/* Green contexts. A slot fills all of an hr_sms but its device. */
typedef struct hri_context_slots {
    hr_status (*get_sms)(void *device, hr_sms *sms);
    /* It lowers `group_count` to what can be had. */
    hr_status (*split)(void *device, const hr_sms *sms, uint32_t count, hr_sms *groups,
                       uint32_t *group_count, hr_sms *rest);
    hr_status (*create)(void *device, const hr_sms *sms, const hr_context_options *options,
                        void **green, void **native);
    void (*destroy)(void *device, void *green);
    hr_status (*create_stream)(void *device, void *green, int priority, void **stream);
    hr_status (*set_current)(void *device, void *native);
} hri_context_slots;

typedef enum hri_occupancy_question {
    HRI_ACTIVE_BLOCKS,   /* given block and shmem_size */
    HRI_BEST_BLOCK,      /* given shmem_size, and block as a limit: the grid, then the block */
    HRI_AVAILABLE_SHMEM, /* given block, and grid as the blocks on a multiprocessor */
    HRI_CLUSTER_SIZE,    /* given the whole launch */
    HRI_ACTIVE_CLUSTERS
} hri_occupancy_question;

typedef struct hri_code_slots {
    hr_status (*load)(void *device, const char *code, size_t size, void **module);
    void (*unload)(void *device, void *module); /* may block */
    hr_status (*global)(void *device, void *module, const char *name, void **address, size_t *size);

    /* Makes a variable stand for memory elsewhere, before any function is looked up. NULL if the
     * device has no such means, and the code is bound before it is loaded. */
    void (*bind)(void *module, const char *name, void *address);

    /* The function lives as long as its module. */
    hr_status (*function)(void *device, void *module, const char *name, void **function);

    /* HR_ERROR_NOT_FOUND past the last parameter. */
    hr_status (*parameter)(void *device, void *function, size_t index, size_t *offset,
                           size_t *size);
    hr_status (*get_attribute)(void *device, void *function, int number, int *value);
    hr_status (*set_attribute)(void *device, void *function, int number, int value);
    hr_status (*occupancy)(void *device, hri_occupancy_question question,
                           const hri_kernel_command *launch, int answer[2]);

    /* The driver's two handles of a module or, unless it is NULL, of its function: the one of the
     * context, and then the one that belongs to none. */
    hr_status (*natives)(void *device, void *module, void *function, void *natives[2]);
    /* Makes a module, which unloads nothing, of another library's kernel. NULL if there are none.
     */
    hr_status (*borrow)(void *device, void *kernel, const char **name, void **module);
} hri_code_slots;

/* The core has checked each description against the driver's rules. */
typedef struct hri_descriptor_slots {
    /* `bytes` is a CUtensorMap, with any alignment. */
    hr_status (*encode_map)(void *device, const hri_tensor_map *map, void *bytes);
    hr_status (*move_map)(void *device, void *bytes, void *address);
    /* Creating and destroying an array may block. A level lives as long as its array. */
    hr_status (*create_array)(void *device, const hri_texels *texels, void **array);
    hr_status (*array_level)(void *device, const hri_texels *texels, void *array, unsigned level,
                             void **part);
    void (*destroy_array)(void *device, const hri_texels *texels, void *array);
    hr_status (*create_texture)(void *device, const hri_texture *texture, uint64_t *handle);
    void (*destroy_texture)(void *device, bool is_surface, uint64_t handle);
} hri_descriptor_slots;

/* What another process needs to open some memory or an event. */
typedef struct hri_ipc_handle {
    char bytes[64];
} hri_ipc_handle;

/* All of these block. A handle cannot be opened in the process that made it. */
typedef struct hri_ipc_slots {
    /* Device memory. `mapping` is what unmap takes. */
    hr_status (*allocate)(void *device, size_t size, hri_ipc_handle *handle, void **address,
                          void **mapping);
    hr_status (*map)(void *device, size_t size, const hri_ipc_handle *handle, void **address,
                     void **mapping);
    void (*unmap)(void *device, void *mapping, bool is_own);

    /* Events for the event slots, but not for a graph. */
    hr_status (*create_event)(void *device, hri_ipc_handle *handle, void **event);
    hr_status (*open_event)(void *device, const hri_ipc_handle *handle, void **event);
} hri_ipc_slots;

/* Ends the message of a fault that sticks. */
#define HRI_CONTEXT_IS_LOST \
    "The GPU's context is lost, so every later CUDA call in this process fails."

/* Where kinds of device differ in what the core should do. */
typedef struct hri_traits {
    /* Freeing memory, code or a pool may block until the device is idle. */
    bool free_blocks;
    /* Freed blocks may be handed out again with no word to the device. One that catches a use after
     * free must see each free. */
    bool reuses_blocks;
    /* A fault fails every later call, and not only the next sync. */
    bool faults_stick;
    /* No interrupt ends a call that waits for room in a stream's queue. */
    bool has_deaf_queues;
    /* Launching a graph costs less than sending its operations, and a graph copies them. */
    bool gains_by_graphs;
} hri_traits;

typedef struct hri_backend {
    const hri_device_slots *device;
    const hri_stream_slots *stream;
    const hri_event_slots *event;
    const hri_memory_slots *memory;
    const hri_code_slots *code;
    const hri_graph_slots *graph;
    const hri_ipc_slots *ipc;
    const hri_descriptor_slots *descriptor;
    const hri_virtual_slots *virtual;
    const hri_context_slots *context;
    hri_traits traits;
} hri_backend;

extern const hri_backend hri_cpu_backend;
extern atomic_int hri_cpu_arch; /* 80 or 90: the GPU whose properties the CPU device has */
extern const hri_backend hri_cuda_backend; /* absent from a build without CUDA's headers */

#endif
