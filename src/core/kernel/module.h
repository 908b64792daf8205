/* Modules and kernels, and what each has on one device. */
#ifndef HRI_CORE_MODULE_H
#define HRI_CORE_MODULE_H

#include <headrace/kernel.h>
#include <headrace/module.h>

#include "base/lock.h"
#include "base/map.h"
#include "base/string_list.h"
#include "compile/template.h"
#include "core/lifetime/faults.h"
#include "core/lifetime/reaper.h"
#include "core/order/order.h"

/* Code that is built and loaded as one: a module's own, or an instance that was built on demand. */
typedef struct hri_part {
    hri_recipe *recipe;
    hri_image *image; /* for the module's device, or for the GPU that its `arch` option names */
    char *expression; /* of an instance */
    struct hri_part *_Atomic checked[2]; /* as hri_recipe_for_check makes it: loose, and tight */
    char *refusal;                       /* why such a part has no recipe */
    struct hri_part *next;
} hri_part;

void hri_part_clear(hri_part *part);

/* A part on one device. Counted. It is unloaded once its kernels have run. */
typedef struct hri_loaded_module {
    hri_object object;
    hr_device *device;
    hri_image *image;
    void *native;
    hri_usage usage;
    hri_retiree retiree;
    const hri_part *part;              /* only to compare, as it may be gone */
    struct hri_loaded_module *earlier; /* held: the last before it whose variables it may use */
    struct hri_loaded_module *next;
    hr_owner owner; /* of another library's kernel */
} hri_loaded_module;

struct hr_module {
    hri_object object;
    hr_device *device; /* that it was made for; or NULL */
    bool is_internal;  /* the library's own, which is not checked */
    hri_part main;     /* the first of its parts */

    hri_lock lock; /* over its parts, and all below */
    hri_loaded_module *loaded;
    HRI_VECTOR(hr_buffer *) variables; /* held: one for each that has been used or asked for */
    hri_map variables_by_address;
    hri_strings asked_names; /* of the variables that the host has asked for on `device` */
    hri_strings saves;       /* all that hr_module_save has given */
    size_t saved_size;       /* of the last */
};

static inline hri_target hri_target_of(const hr_device *device) {
    if (!device) return (hri_target){0};
    return (hri_target){device->is_cpu, device->arch, device->facts.driver_version};
}

/* Whether the module was built for a GPU, though it was made for the CPU device. */
static inline bool hri_module_is_for_absent_gpu(const hr_module *module) {
    return module->device && module->device->is_cpu && !module->main.image->is_for_cpu &&
           hri_recipe_names_gpu(module->main.recipe);
}

/* A reference to a recipe's code for a device, or with NULL for the GPU that it names. Code that
 * `is_to_run` is linked, if it must be. */
hr_status hri_build(hri_recipe *recipe, const hr_device *device, bool is_to_run, hri_image **image);

/* Takes the recipe, whatever happens. */
hr_status hri_module_create(hr_device *device, hri_recipe *recipe, hr_module **module);

/* The part that has an instance, which is built if need be. It lives as long as the module. */
hr_status hri_module_instantiate(hr_module *module, const char *expression, const hri_part **part);

/* A part on a device, which lives as long as the module. NULL is the main part, and the module's
 * own device. */
hr_status hri_module_on(hr_module *module, const hri_part *part, hr_device *device,
                        hri_loaded_module **loaded);

/* Gives a new module, which has no code, a back end's handle for its device. */
hr_status hri_module_adopt(hr_module *module, void *native);

/* A variable lives in the first code that was loaded with it. Gives NULL if that is `loaded`. */
hr_status hri_find_storage(const hri_loaded_module *loaded, const hri_symbol *variable,
                           void **address);

/* Finds the variables that a kernel may touch. `traced` is its signature in the code, or NULL. */
struct hri_function;
hr_status hri_find_variables(hr_module *module, const hri_signature *traced,
                             struct hri_function *function);

/* The loader's name for a symbol. `symbol` is NULL if the image cannot list its own. */
hr_status hri_module_resolve(const hri_image *image, const char *name, bool is_kernel,
                             const hri_symbol **symbol, const char **lowered_name);

/* A kernel on one device. Immutable, but for its atomic members. */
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
    bool is_opaque, may_overlap, may_sample, is_known_to_sample;
    HRI_VECTOR(hri_operand) variables; /* that it may touch; the module holds them */
    hri_label *label;                  /* on a device whose faults stick */

    /* The same kernel in each of its part's checked builds, or itself if that has none. */
    struct hri_function *_Atomic checked[2];
    atomic_bool has_told_gap;
    const hri_signature *bounded; /* if it takes an hri_bounds: which parameters that is read for */
    hri_label *legend;
    size_t bounds_offset;

    struct hri_function *next;
    uint32_t offsets[]; /* of each parameter */
} hri_function;

/* The instance that calls with these types go to. */
typedef struct hri_instance {
    hr_kernel *kernel; /* held; NULL for the template's own */
    struct hri_instance *next;
    hri_deduced deduced[];
} hri_instance;

struct hr_kernel {
    hri_object object;
    _Atomic(hri_function *) functions;
    hri_template *template; /* if each call picks an instance */
    _Atomic(hri_instance *) instances;
    hri_function *first;  /* on the module's own device, if it has been loaded there at once */
    const hri_part *part; /* NULL for a template that is no one instance */
    hr_module *module;
    hri_signature *signature, *declared;
    char *name, *description, *declaration;
};

static inline const char *hri_name_in_code(const hr_kernel *kernel) {
    return kernel->part->expression ? kernel->part->expression : kernel->name;
}

/* As hr_module_get_kernel, but without `may_deduce` the name must be an instance's. */
hr_status hri_kernel_create(hr_module *module, const char *name, const char *signature,
                            bool may_deduce, hr_kernel **kernel);

/* The instance for a call of a template, which lives as long as `kernel`. */
hr_status hri_kernel_deduce(hr_kernel *kernel, hr_args args, hr_kernel **instance);

__attribute__((cold)) hr_status hri_refuse_count(const hr_kernel *kernel, size_t wanted,
                                                 size_t given);

/* Finds a kernel in code that is loaded. If `may_have_bounds`, it may have one parameter more than
 * its signature. */
hr_status hri_function_create(const hr_kernel *kernel, hri_loaded_module *loaded,
                              bool may_have_bounds, hri_function **function);
void hri_function_free(hri_function *function);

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

/* checked.c. Swaps a function for one with the compiler's checks, if there can be one, and says
 * once what is not checked. With no `config`, it only builds that. */
hr_status hri_choose_checked(const hr_kernel *kernel, const hr_launch_config *config,
                             hri_function **function);

/* Adds what the checks need to a launch that has been packed. */
void hri_add_checks(const hr_kernel *kernel, hri_command *command, hri_operand *operands);

void hri_tell_gap(const hr_kernel *kernel, hri_function *function, const char *format, ...)
    HRI_PRINTF(3);

/* Checks and packs a launch, and sends it. */
hr_status hri_launch_command(const hri_route *route, hr_kernel *kernel,
                             const hr_launch_config *config, hr_args args);

hr_status hri_allow_shared_memory(hri_function *function, uint64_t size);

#endif
