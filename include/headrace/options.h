/* Options for compiling and linking. docs/compiling.md lists their names. */
#ifndef HEADRACE_OPTIONS_H
#define HEADRACE_OPTIONS_H

#include <headrace/status.h>

HR_BEGIN_DECLS

typedef enum hr_code_kind {
    HR_CODE_DEFAULT = 0, /* when building: HR_CODE_CUBIN; when loading: whatever the bytes are */
    HR_CODE_CUBIN = 1,
    HR_CODE_PTX = 2,
    HR_CODE_FATBIN = 3,
    HR_CODE_LTOIR = 4,  /* for hr_link only */
    HR_CODE_OBJECT = 5, /* a host object file with device code, for hr_link only */
    HR_CODE_LIBRARY = 6 /* an archive of such files, for hr_link only */
} hr_code_kind;

/* One option, as text: {"std", "c++20"}, {"use_fast_math", "true"}, {"define_macro", "N=4"}.
 * An option that takes a list is given once for each item. */
typedef struct hr_option {
    const char *name;
    const char *value;
} hr_option;

typedef struct hr_compile_options {
    uint32_t size;     /* sizeof(hr_compile_options) */
    hr_code_kind kind; /* what to produce: a cubin (the default), PTX or LTO IR */
    const hr_option *options;
    size_t option_count;
    const char *const *name_expressions; /* templates to instantiate, such as "scale<float>" */
    size_t name_expression_count;
} hr_compile_options;

typedef struct hr_link_options {
    uint32_t size;     /* sizeof(hr_link_options) */
    hr_code_kind kind; /* what to produce: a cubin (the default) or PTX */
    const hr_option *options;
    size_t option_count;
} hr_link_options;

/* Adds a folder that may hold NVIDIA's wheels or ziglang, such as Python's site-packages. Folders
 * are searched in the order added, before the active virtual environment, conda and any toolkit.
 * The name is copied, and nothing is read until a compile. */
HR_API hr_status hr_add_search_path(const char *folder);

HR_END_DECLS

#endif
