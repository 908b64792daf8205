/* Modules and kernels, and what each has on one device. */
#ifndef HRI_CORE_MODULE_H
#define HRI_CORE_MODULE_H

#include <headrace/kernel.h>
#include <headrace/module.h>

#include "compile/compile.h"
#include "core/lifetime/reaper.h"

/* Counted. It is unloaded once its kernels have run. */
typedef struct hri_loaded_module {
    hri_object object;
    hr_device *device;
    hri_image *image;
    void *native;
    hri_usage usage;
    hri_retiree retiree;
    struct hri_loaded_module *next;
} hri_loaded_module;

struct hr_module {
    hri_object object;
    hri_recipe *recipe;
    hr_device *device; /* that it was made for; or NULL */
    hri_image *image;  /* for that device */

    pthread_mutex_t lock; /* held while it is built or loaded */
    hri_image *gpu_image; /* what hr_module_get_code gives in place of the CPU device's */
    hri_loaded_module *loaded;
    char *saved;
    size_t saved_size;
};

/* The module on a device, which lives as long as the module. NULL is the module's own device. */
hr_status hri_module_on(hr_module *module, hr_device *device, hri_loaded_module **loaded);

/* The loader's name for a symbol. `symbol` is NULL if the image cannot list its own. */
hr_status hri_module_resolve(const hri_loaded_module *loaded, const char *name, bool is_kernel,
                             const hri_symbol **symbol, const char **lowered_name);

/* A kernel on one device. Immutable, but for its two switches. */
typedef struct hri_function {
    hr_device *device;
    hri_loaded_module *module;
    void *native;
    hri_signature *signature;
    size_t parameters_size;
    int max_threads, static_shared;
    int required_cluster[3];
    atomic_int dynamic_shared_limit;
    atomic_bool allows_large_clusters;
    struct hri_function *next;
    uint32_t offsets[]; /* of each parameter */
} hri_function;

struct hr_kernel {
    hri_object object;
    _Atomic(hri_function *) functions;
    hri_function *first; /* on the module's own device */
    hr_module *module;
    hri_signature *declared;
    char *name, *description, *declaration;
};

hr_status hri_kernel_add_device(hr_kernel *kernel, hr_device *device, hri_function **function);

static inline hr_status hri_kernel_on(hr_kernel *kernel, hr_device *device,
                                      hri_function **function) {
    for (*function = kernel->functions; *function; *function = (*function)->next)
        if ((*function)->device == device) return HR_OK;
    return hri_kernel_add_device(kernel, device, function);
}

/* Checks a launch's shape against the device and the kernel, opts in to what it needs, and fills in
 * all of `launch` but its name and parameters. An empty launch has a grid of zero blocks. */
hr_status hri_shape_launch(hri_function *function, const hr_launch_config *config,
                           hri_kernel_command *launch);

hr_status hri_allow_shared_memory(hri_function *function, uint64_t size);

#endif
