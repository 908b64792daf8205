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
    hri_strings name_expressions;

    hri_recipe **inputs;
    size_t input_count;
    unsigned depth; /* of links below it */

    hri_image *given;
    bool names_gpu;

    /* So that a link gets the very code that was compiled, though a header has changed since. */
    hri_built *_Atomic built;
};

/* Whether the bytes start like those of hri_recipe_save, and reading such bytes. */
bool hri_recipe_is_saved(const void *bytes, size_t size);
hr_status hri_recipe_restore(const void *bytes, size_t size, hr_code_kind kind,
                             hri_recipe **recipe);

hr_status hri_build_source(const hri_recipe *recipe, const hri_target *target, hri_image **image);
hr_status hri_build_link(const hri_recipe *recipe, const hri_target *target, hri_image **image);

/* Finds the tool, and works out its flags. Free `job->flags` afterwards, whatever the result. */
hr_status hri_job_start(const hri_recipe *recipe, const hri_target *target, hri_tool tool,
                        hri_tool_job *job);

/* Starts a cache key with all that decides the job's result, but for its inputs. */
void hri_job_key(const hri_tool_job *job, hri_tool tool, hri_text *key);

#endif
