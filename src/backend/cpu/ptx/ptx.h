/* The PTX interpreter, as the CPU back end uses it. */
#ifndef HRI_PTX_PTX_H
#define HRI_PTX_PTX_H

#include <stdatomic.h>

#include <headrace/device.h>

#include "backend/descriptors.h"
#include "base/status.h"

typedef struct hri_ptx_module hri_ptx_module;
typedef struct hri_ptx_kernel hri_ptx_kernel; /* lives as long as its module */

typedef struct hri_ptx_kernel_info {
    const char *name;
    size_t parameter_count;
    const uint32_t *parameter_offsets, *parameter_sizes;
    uint32_t static_shared_size, local_size, constant_size;
    uint32_t max_threads; /* from .maxntid or .reqntid, or 0 */
    uint32_t cluster[3];  /* from .reqnctapercluster, or zeros */
    bool syncs_grid;      /* it can only run in a cooperative launch */
} hri_ptx_kernel_info;

/* Parses and links `text`: one or more units, one after another, each starting with its .version.
 * Malformed text and undefined symbols are HR_ERROR_COMPILE. */
hr_status hri_ptx_load(const char *text, size_t size, hri_ptx_module **module);
void hri_ptx_unload(hri_ptx_module *module);

/* HR_ERROR_NOT_FOUND, or HR_ERROR_UNSUPPORTED naming a feature that the kernel can reach and the
 * interpreter lacks. The module's other kernels stay usable. */
hr_status hri_ptx_find_kernel(hri_ptx_module *module, const char *name,
                              const hri_ptx_kernel **kernel);
const hri_ptx_kernel_info *hri_ptx_describe(const hri_ptx_kernel *kernel);

/* A __device__ or __constant__ variable, which is host memory that the module owns. */
hr_status hri_ptx_find_global(hri_ptx_module *module, const char *name, void **address,
                              size_t *size);

/* Makes a variable stand for memory elsewhere. No kernel may have been looked up yet. */
void hri_ptx_bind_global(hri_ptx_module *module, const char *name, void *address);

/* The array behind one pointer or span argument. */
typedef struct hri_ptx_array {
    uintptr_t begin, end; /* its lowest byte, and one past its highest */
    uint32_t parameter;   /* from 0 */
    bool is_read_only;    /* the array is, whatever the parameter's type */
    bool is_written;
    bool may_race; /* its user has allowed races on it */
} hri_ptx_array;

typedef enum hri_ptx_residence {
    HRI_PTX_LIVE,    /* inside an allocation of the device */
    HRI_PTX_FREED,   /* inside one that has been freed */
    HRI_PTX_BETWEEN, /* the device's memory, but no allocation's */
    HRI_PTX_FOREIGN  /* not the device's memory */
} hri_ptx_residence;

typedef struct hri_ptx_launch {
    const hri_ptx_kernel *kernel;
    const char *name; /* for messages */
    uint32_t grid[3], block[3];
    uint32_t cluster[3]; /* zeros for the kernel's own, if it has any */
    uint32_t dynamic_shared_size;
    bool is_cooperative;
    const void *parameters; /* laid out by parameter_offsets */

    const hri_ptx_array *arrays;
    size_t array_count;

    /* Whether an integer address, a struct or a T** may carry pointers that are not in `arrays`.
     * Only then, or if the module has pointers in its globals, is HRI_PTX_FOREIGN memory legal. */
    bool is_opaque;

    /* Says what any other address is; for LIVE and FREED it gives the allocation. Thread-safe. */
    hri_ptx_residence (*locate)(uintptr_t address, uintptr_t *begin, uintptr_t *end);

    /* Whether work that would write an address cannot begin before this launch ends. May be NULL.
     */
    bool (*holds_up_writer)(const struct hri_ptx_launch *launch, uintptr_t address);

    /* Copies the texture or surface that has a handle, if there is one. May be NULL. */
    bool (*find_texture)(uint64_t handle, hri_texture *texture);

    const atomic_size_t *limits; /* by hr_limit; NULL for a stack of 8 KiB, and no others */
    bool is_checked;             /* report races, and uses of what nothing wrote */
    uint64_t seed;               /* picks the order of the first blocks, and of their warps */
    const atomic_bool *stop;     /* once true, the run ends promptly with HR_ERROR_INTERRUPTED */

    /* What cudaGraphSetConditional and cudaGraphLaunch do, once for each thread that calls. Several
     * workers may be in them at once. A failure, with its message, is a fault of the kernel, as is
     * a call whose hook is NULL. `result` starts at 0, and is what the kernel gets back. */
    hr_status (*set_condition)(void *graph_context, uint64_t handle, uint32_t value);
    hr_status (*launch_graph)(void *graph_context, uint64_t graph, uint64_t stream,
                              uint32_t *result);
    void *graph_context;
} hri_ptx_launch;

/* Runs the whole grid, on the calling thread and on shared workers, and returns when it is over.
 * Several threads may each run a launch. A fault is HR_ERROR_DEVICE. */
hr_status hri_ptx_run(const hri_ptx_launch *launch);

/* Fills fresh memory with a pattern, which is NaN in each floating type of 16 bits or more. Of a
 * large piece it fills only the two ends. */
void hri_ptx_fill_fresh(void *memory, size_t size);

/* The most threads that a cooperative launch may have, in blocks of any size. */
enum { HRI_PTX_COOPERATIVE_THREADS = 16384 };

#endif
