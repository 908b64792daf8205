/* Options, checked against the one table of them, and turned into each tool's flags. */
#ifndef HRI_COMPILE_OPTIONS_SETTINGS_H
#define HRI_COMPILE_OPTIONS_SETTINGS_H

#include <headrace/options.h>

#include "base/alloc.h"
#include "base/string_list.h"

typedef enum hri_option_type {
    HRI_OPTION_SWITCH,  /* off by default; its flag turns it on */
    HRI_OPTION_BOOLEAN, /* its flag takes the value */
    HRI_OPTION_NUMBER,
    HRI_OPTION_TEXT,
    HRI_OPTION_LIST
} hri_option_type;

/* A flag of "" means that the option is taken and needs none: this layer acts on it, or it cannot
 * change what the code computes on that tool. */
typedef struct hri_option_rule {
    const char *name;
    hri_option_type type;
    const char *nvrtc;     /* NULL: no option of a compile */
    const char *linker;    /* NULL: no option of a link */
    const char *clang;     /* words apart by spaces; for a boolean, when true. NULL: refused */
    const char *clang_off; /* for a boolean, when false. NULL: refused */
    bool is_not_for_nvcc;  /* otherwise nvcc takes the flag that NVRTC does */
    bool skips_cache;      /* it has an effect besides the code */
    const char *refusal;   /* why no tool takes it */
} hri_option_rule;

extern const hri_option_rule hri_option_rules[];
extern const size_t hri_option_rule_count;

typedef struct hri_setting {
    const hri_option_rule *rule;
    const char *value; /* a switch or a boolean is "true" or "false" */
} hri_setting;

/* Zero is empty. */
typedef struct hri_settings {
    HRI_VECTOR(hri_setting) given;
    hri_strings values;
    int arch;            /* 90 for sm_90a; 0 if it is not given */
    char arch_suffix[2]; /* "a", "f" or "" */
} hri_settings;

typedef enum hri_tool {
    HRI_TOOL_NVRTC,
    HRI_TOOL_NVCC,
    HRI_TOOL_LINKER,
    HRI_TOOL_CLANG,
    HRI_TOOL_HOST_CLANG, /* clang with the host's libraries, which takes what nvcc does */
    HRI_TOOL_CPU_LINKER
} hri_tool;

hr_status hri_settings_read(const hr_option *options, size_t count, bool is_for_link,
                            hri_settings *settings);
void hri_settings_free(hri_settings *settings);

/* The option's first value, or NULL. */
const char *hri_settings_get(const hri_settings *settings, const char *name);
bool hri_settings_is_on(const hri_settings *settings, const char *name);
hr_status hri_settings_list(const hri_settings *settings, const char *name, hri_strings *values);
bool hri_settings_skip_cache(const hri_settings *settings);

/* Appends the tool's flags, or refuses an option that would have no effect there. */
hr_status hri_settings_flags(const hri_settings *settings, hri_tool tool, hri_strings *flags);

#endif
