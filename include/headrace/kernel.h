/* Kernels, their attributes and their occupancy. A NULL device is the one that the kernel's module
 * was made for. */
#ifndef HEADRACE_KERNEL_H
#define HEADRACE_KERNEL_H

#include <headrace/launch.h>

HR_BEGIN_DECLS

HR_API hr_kernel *hr_kernel_retain(hr_kernel *kernel);
HR_API void hr_kernel_release(hr_kernel *kernel);

/* These strings belong to the kernel. A signature reads "saxpy(float, const float*, float*, int)".
 */
HR_API const char *hr_kernel_name(const hr_kernel *kernel);
HR_API const char *hr_kernel_signature(const hr_kernel *kernel);

/* What hr_module_get_kernel was given beside the name. Both belong to the kernel, and the second is
 * NULL if no signature was declared. */
HR_API hr_module *hr_kernel_module(const hr_kernel *kernel);
HR_API const char *hr_kernel_declared_signature(const hr_kernel *kernel);

/* Where parameter `index` lies among the packed arguments. False past the last, and for a template
 * that is no one instance. */
HR_API bool hr_kernel_parameter(const hr_kernel *kernel, size_t index, size_t *offset,
                                size_t *size);

/* What a kernel may do to the array behind a parameter, by its declaration. */
typedef enum hr_access {
    HR_ACCESS_NONE = 0, /* the parameter is a value */
    HR_ACCESS_READ = 1,
    HR_ACCESS_WRITE = 2 /* and read */
} hr_access;

typedef struct hr_parameter_info {
    const char *name; /* NULL if it has none, or the code does not tell it */
    const char *type; /* "const float*" */
    hr_dtype
        dtype; /* of the value or the elements; all zeros for a struct, void or a template's T */
    hr_access access;

    /* Whether a launch counts as writing the array. It follows `access`, unless the kernel's code
     * proves that it never writes through the parameter, or that it writes through a const one.
     * The proof can differ between devices, and between the instances of a template. */
    bool is_written;
} hr_parameter_info;

/* Describes parameter `index`. False past the last. The strings belong to the kernel. */
HR_API bool hr_kernel_describe_parameter(const hr_kernel *kernel, size_t index,
                                         hr_parameter_info *info);

/* Whether each call picks an instance, by the types of its arguments. */
HR_API bool hr_kernel_is_template(const hr_kernel *kernel);

/* The instance that a call with these arguments goes to, which is built if need be; or the kernel
 * itself, if it is no template. It belongs to `kernel`. */
HR_API hr_status hr_kernel_instance(hr_kernel *kernel, hr_args args, hr_kernel **instance);

/* A number within a record, or an array of `count` of them. HR_OPAQUE stands for plain bytes. */
typedef struct hr_field {
    const char *name; /* "position.x"; or NULL */
    size_t offset;
    hr_dtype dtype;
    size_t count;
} hr_field;

/* The layout of a struct that was not declared in the kernel's language. */
typedef struct hr_record {
    size_t size;
    const hr_field *fields; /* in order of offset */
    size_t count;
} hr_record;

/* Fails with HR_ERROR_TYPE unless parameter `index`, or its elements, are laid out as `record` is.
 * A launch takes a struct as bytes, so a caller who knows their layout calls this first. Only a
 * template needs `args`, which are the launch's. */
HR_API hr_status hr_kernel_check_record(hr_kernel *kernel, hr_args args, size_t index,
                                        const hr_record *record);

/* The CUfunction on a GPU. */
HR_API hr_status hr_kernel_native(hr_kernel *kernel, hr_device *device, void **native);

/* An attribute by its name, which is CU_FUNC_ATTRIBUTE_*'s in lower case: "num_regs". */
HR_API hr_status hr_kernel_get_attribute(hr_kernel *kernel, hr_device *device, const char *name,
                                         int *value);

/* How many blocks of this size fit one multiprocessor. */
HR_API hr_status hr_kernel_max_active_blocks(hr_kernel *kernel, hr_device *device, int block_size,
                                             size_t shmem_size, int *blocks);

/* The block size, up to `limit` unless that is 0, that fills the device best, and the smallest grid
 * that then fills it. */
HR_API hr_status hr_kernel_best_block_size(hr_kernel *kernel, hr_device *device, size_t shmem_size,
                                           int limit, int *grid_size, int *block_size);

/* The dynamic shared memory that each block can have, with `blocks` on a multiprocessor. */
HR_API hr_status hr_kernel_available_shmem(hr_kernel *kernel, hr_device *device, int blocks,
                                           int block_size, size_t *shmem_size);

/* The largest cluster, and how many clusters can run at once, for a launch of this shape. */
HR_API hr_status hr_kernel_max_cluster_size(hr_kernel *kernel, hr_device *device,
                                            const hr_launch_config *config, int *blocks);
HR_API hr_status hr_kernel_max_active_clusters(hr_kernel *kernel, hr_device *device,
                                               const hr_launch_config *config, int *clusters);

/* As hr_kernel_best_block_size, where the dynamic shared memory depends on the block's size. */
HR_API hr_status hr_kernel_best_block_size_by(hr_kernel *kernel, hr_device *device,
                                              size_t (*shmem_size)(int block_size), int limit,
                                              int *grid_size, int *block_size);

/* The CUkernel, where hr_kernel_native gives the CUfunction. */
HR_API hr_status hr_kernel_native_kernel(hr_kernel *kernel, hr_device *device, void **native);

/* Borrows another library's CUkernel, for one GPU. It has a signature if its name is mangled or
 * `signature` declares one, and it cannot be saved. `owner` may be NULL. */
HR_API hr_status hr_kernel_wrap(hr_device *device, void *native, const char *signature,
                                const hr_owner *owner, hr_kernel **kernel);

HR_END_DECLS

#endif
