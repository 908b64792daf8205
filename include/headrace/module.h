/* Modules: device code. A module serves every device: source is compiled again, and code is loaded,
 * when a device first needs it. */
#ifndef HEADRACE_MODULE_H
#define HEADRACE_MODULE_H

#include <headrace/options.h>
#include <headrace/types.h>

HR_BEGIN_DECLS

/* Compiles CUDA C++ for `device`, or reads the result from the disk cache. Blocks. With `device`
 * NULL it uses NVIDIA's compiler and no driver, and the `arch` option must be given. With the CPU
 * device and an `arch` that names a GPU, it does the same, and the CPU device compiles at first
 * use. */
HR_API hr_status hr_compile(hr_device *device, const char *source,
                            const hr_compile_options *options, hr_module **module);

/* The same for a file, which may hold host code and quoted includes of the headers beside it. Only
 * its device code is kept. A file that is not there is HR_ERROR_NOT_FOUND. */
HR_API hr_status hr_compile_file(hr_device *device, const char *path,
                                 const hr_compile_options *options, hr_module **module);

/* Some NVVM IR, as text or as bitcode. */
typedef struct hr_nvvm_input {
    const char *name;
    const void *code;
    size_t size;
} hr_nvvm_input;

/* Compiles NVVM IR with NVIDIA's libNVVM, to PTX or LTO IR that only a GPU runs. It takes the
 * options name, arch, debug, device_code_optimize, ftz, prec_sqrt, prec_div, fma and use_libdevice.
 */
HR_API hr_status hr_compile_nvvm(hr_device *device, const hr_nvvm_input *inputs, size_t count,
                                 const hr_compile_options *options, hr_module **module);

/* The flags that "nvrtc", "nvjitlink" or "nvvm" is given for some options, each ended by a NUL. The
 * caller frees them. */
HR_API hr_status hr_options_as_flags(const hr_option *options, size_t count, const char *tool,
                                     char **flags, size_t *size);

/* Links modules into one, as hr_compile compiles. */
HR_API hr_status hr_link(hr_device *device, hr_module *const *inputs, size_t count,
                         const hr_link_options *options, hr_module **module);

typedef struct hr_load_options {
    uint32_t size;     /* sizeof(hr_load_options) */
    hr_code_kind kind; /* what the code must be; by default, whatever it is */
    const char *name;  /* for messages */
} hr_load_options;

/* Makes a module of a cubin, PTX, a fatbin or an input for hr_link, which it copies, and for which
 * it needs no compiler; or of the bytes of hr_module_save. */
HR_API hr_status hr_module_load(hr_device *device, const void *code, size_t size,
                                const hr_load_options *options, hr_module **module);

HR_API hr_module *hr_module_retain(hr_module *module);
HR_API void hr_module_release(hr_module *module);

/* These strings belong to the module. The log holds the warnings of its first build. */
HR_API const char *hr_module_name(const hr_module *module);
HR_API const char *hr_module_log(const hr_module *module);
HR_API hr_code_kind hr_module_kind(const hr_module *module);
HR_API bool hr_module_is_from_cache(const hr_module *module);

typedef struct hr_module_identity {
    char digest[33];    /* in hexadecimal, of its source, its own headers and its options */
    bool has_variables; /* so two modules with one digest can give different results */
    bool has_state;     /* its kernels may write one */
} hr_module_identity;

/* What tells this module's code from any other, in any process and for any device. */
HR_API hr_status hr_module_identify(hr_module *module, hr_module_identity *identity);

/* The code for the device that the module was made for, which hr_module_load takes back. It belongs
 * to the module. If that is the CPU device and `arch` names a GPU, it is that GPU's code. */
HR_API hr_status hr_module_get_code(hr_module *module, const void **code, size_t *size);

/* The module as bytes, for another process or for later, which every later release loads. They hold
 * its source, its own headers, options, signatures, the code built so far, and the values of
 * the variables that hr_module_get_global has given, for whose pending work it blocks. A device
 * that cannot run that code compiles the source again. The bytes belong to the module. */
HR_API hr_status hr_module_save(hr_module *module, const void **bytes, size_t *size);

/* Names symbol `index`, as it is written and as the loader knows it. False past the last. */
HR_API bool hr_module_symbol(const hr_module *module, size_t index, const char **name,
                             const char **lowered_name);

/* In the calls below, a NULL device is the one that the module was made for. */

/* The CUmodule on a GPU, and the CUlibrary that it is of. */
HR_API hr_status hr_module_native(hr_module *module, hr_device *device, void **native);
HR_API hr_status hr_module_native_library(hr_module *module, hr_device *device, void **native);

/* A __device__ or __constant__ variable, as a buffer that keeps the module alive. */
HR_API hr_status hr_module_get_global(hr_module *module, hr_device *device, const char *name,
                                      hr_buffer **buffer);

/* A kernel, by its name ("saxpy", "ns::fill"), a name expression, or its mangled name. `signature`
 * is NULL, or declares the parameters of someone else's code: "float a, const float *x, int n".
 *
 * An instance of a template, such as "scale<float, 4>", is built if the module lacks it, which
 * blocks. With the bare name of a template, each launch picks the instance by its arguments. */
HR_API hr_status hr_module_get_kernel(hr_module *module, const char *name, const char *signature,
                                      hr_kernel **kernel);

HR_END_DECLS

#endif
