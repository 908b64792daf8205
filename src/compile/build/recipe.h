/* Recipes, as the two kinds of build see them. */
#ifndef HRI_COMPILE_BUILD_RECIPE_H
#define HRI_COMPILE_BUILD_RECIPE_H

#include "base/bytes.h"
#include "compile/tools/tools.h"

typedef struct hri_built {
    hri_target target;
    hri_image *image;
    bool is_restored; /* from another process, so it serves each target that can load it */
    struct hri_built *next;
} hri_built;

/* Exactly one of `source`, `inputs` and `given` is set. */
struct hri_recipe {
    hri_object object;
    const char *name;
    hr_code_kind kind;
    hri_settings settings;

    char *source;
    char *path; /* of the file that it was read from, or NULL */
    hri_strings name_expressions;
    hri_headers *_Atomic headers; /* as the first build found them */
    hri_outline *_Atomic outline; /* made when a template is first asked for */
    bool is_instance;             /* of hri_recipe_for_instance, or the next */
    bool is_checked;              /* of hri_recipe_for_check */

    hri_recipe **inputs;
    size_t input_count;
    unsigned depth; /* of links below it */

    hri_image *given;
    unsigned other_archs; /* which of the CPU device's architectures the `arch` option is not */
    atomic_int cpu_arch;  /* what the CPU device stood for when it first had this; or 0 */

    /* So that a link gets the very code that was compiled, though a header has changed since. */
    hri_built *_Atomic built;
};

/* Whether the bytes start like those of hri_recipe_save, and reading such bytes. */
bool hri_recipe_is_saved(const void *bytes, size_t size);
hr_status hri_recipe_restore(const void *bytes, size_t size, hr_code_kind kind,
                             hri_recipe **recipe);

/* Source that is in memory, and that came from the file `path` unless that is NULL. */
hr_status hri_recipe_from_text(const char *source, const char *path,
                               const hr_compile_options *options, hri_recipe **recipe);

hr_status hri_build_source(hri_recipe *recipe, const hri_target *target, hri_image **image);
hr_status hri_build_link(const hri_recipe *recipe, const hri_target *target, hri_image **image);

/* Finds the tool, and works out its flags. Free the job afterwards, whatever the result. */
hr_status hri_job_start(const hri_recipe *recipe, const hri_target *target, hri_tool tool,
                        hri_tool_job *job);
void hri_job_free(hri_tool_job *job);

hri_compile_function *hri_job_compiler(const hri_tool_job *job);

/* Starts a cache key with all that decides the job's result, but for its inputs. */
void hri_job_key(const hri_tool_job *job, hri_text *key);

/* Holds clang's code to the limits and rules that NVIDIA's compilers have. */
hr_status hri_refuse_as_a_gpu_would(const hri_tool_job *job, const hri_image *image);

#endif
