/* What the core asks of the compilers: images of device code, built or read from the cache. */
#ifndef HRI_COMPILE_COMPILE_H
#define HRI_COMPILE_COMPILE_H

#include <headrace/module.h>

#include "compile/signature.h"

enum {
    HRI_MAX_SOURCE_SIZE = 256 << 20,
    HRI_MAX_LIST_LENGTH = 65536, /* of options, name expressions or link inputs */
    HRI_LONGEST_EXPRESSION = 65536,
    HRI_MAX_LINK_DEPTH = 64 /* of links whose inputs are links */
};

typedef struct hri_target {
    bool is_cpu;        /* clang, and PTX for the interpreter; otherwise NVRTC and nvJitLink */
    int arch;           /* 90 for sm_90; 0 with no device, when the `arch` option must be given */
    int driver_version; /* 13000 for CUDA 13.0; 0 with no driver */
} hri_target;

typedef struct hri_symbol {
    char *name;               /* as a user writes it: "saxpy", "ns::fill", "scale<float>" */
    char *lowered_name;       /* as the loader knows it */
    hri_signature *signature; /* for a variable, one pointer to it; NULL if it is not known */
    bool is_kernel;
} hri_symbol;

typedef struct hri_name_index hri_name_index;

/* Counted (hri_retain, hri_release) and immutable. */
typedef struct hri_image {
    hri_object object;
    hr_code_kind kind; /* never HR_CODE_DEFAULT */
    bool is_for_cpu;   /* built by clang, so `code` is PTX whatever `kind` says */
    bool needs_link;   /* LTO IR, objects, archives, or relocatable code with undefined symbols */
    bool has_mutable_globals; /* true where that cannot be told */
    bool is_from_cache;
    char *code; /* a NUL follows it */
    size_t size;
    char *name;
    char *log; /* warnings; never NULL */
    hri_symbol *symbols;
    size_t symbol_count;
    hri_name_index *_Atomic indexes[7]; /* each is made when hri_image_find first needs it */
} hri_image;

/* The inputs of a build, copied, so that it can be run again for another target. Counted. */
typedef struct hri_recipe hri_recipe;

/* These check the options' names and values. A link holds its inputs. */
hr_status hri_recipe_from_source(const char *source, const hr_compile_options *options,
                                 hri_recipe **recipe);
hr_status hri_recipe_from_file(const char *path, const hr_compile_options *options,
                               hri_recipe **recipe);
hr_status hri_recipe_from_link(hri_recipe *const *inputs, size_t count,
                               const hr_link_options *options, hri_recipe **recipe);

/* Someone else's code, copied. Its kind is told from the bytes, and must be `kind` unless that is
 * HR_CODE_DEFAULT. Building it gives those bytes, or an error if the target cannot take them. */
hr_status hri_recipe_from_code(const void *code, size_t size, hr_code_kind kind, const char *name,
                               hri_recipe **recipe);

/* Stands for code that another library has loaded. Its image is empty. */
hr_status hri_recipe_of_nothing(const char *name, hri_recipe **recipe);

/* Runs libNVVM at once, and gives its result as someone else's code. */
hr_status hri_recipe_from_nvvm(const hr_nvvm_input *inputs, size_t count,
                               const hr_compile_options *options, const hri_target *target,
                               hri_recipe **recipe);

/* The same source, headers and options, with one instance of a template. `recipe` is one that
 * hri_template_find has found that template in. */
hr_status hri_recipe_for_instance(const hri_recipe *recipe, const char *expression,
                                  hri_recipe **instance);

/* The same source with the checks that need the compiler, as code that shares its variables. For a
 * GPU, bounds.h describes it. `is_tight` limits its registers, so that it can have any block. */
hr_status hri_recipe_for_check(const hri_recipe *recipe, bool is_tight, hri_recipe **checked);

/* The target to build for. A recipe, and each that is made from it, keeps to the architecture that
 * the CPU device had at the first such call. */
hri_target hri_recipe_aim(hri_recipe *recipe, hri_target target);

/* Whether the `arch` option names a GPU other than the one that the CPU device stands in for. */
bool hri_recipe_names_gpu(const hri_recipe *recipe);

/* Blocks while a compiler runs. Thread-safe. */
hr_status hri_recipe_build(hri_recipe *recipe, const hri_target *target, hri_image **image);

/* The same for code that is to be loaded. Relocatable source is linked with the device runtime, if
 * that is all it lacks. */
hr_status hri_recipe_build_to_run(hri_recipe *recipe, const hri_target *target, hri_image **image);

/* Whether it is source whose code can run, so that instances can be built of it. */
bool hri_recipe_has_source(const hri_recipe *recipe);
bool hri_recipe_has_built(const hri_recipe *recipe, const hri_target *target);

/* Finds a kernel or a variable by its lowered name, its name expression, its qualified name or,
 * if only one has it, its bare name. HR_ERROR_NOT_FOUND lists what there is; an ambiguous name is
 * HR_ERROR_INVALID, and lists the matches. The symbol lives as long as the image. */
hr_status hri_image_find(const hri_image *image, const char *name, bool is_kernel,
                         const hri_symbol **symbol);

/* Finds the same symbol in another build of the same source, or gives NULL. */
hr_status hri_image_find_twin(const hri_image *image, const hri_symbol *symbol,
                              const hri_symbol **twin);

/* In `code`, a copy of an instance's code for a GPU, makes a variable stand for the one at
 * `address`; with NULL, for its own. Each variable must be bound before the code is loaded. */
void hri_image_bind(const hri_image *image, char *code, const hri_symbol *symbol, void *address);

/* `image` is any that was built from the recipe. */
hr_status hri_recipe_identify(const hri_recipe *recipe, const hri_image *image,
                              hr_module_identity *identity);

/* The recipe, with what it has built so far, as bytes that hri_recipe_from_code takes back. The
 * caller frees them. */
hr_status hri_recipe_save(const hri_recipe *recipe, char **bytes, size_t *size);

#endif
