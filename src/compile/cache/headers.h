/* The headers that a source may include, found without running a compiler. Conditions are ignored
 * and every folder is looked in, so this finds more than the compiler reads, never less. */
#ifndef HRI_COMPILE_CACHE_HEADERS_H
#define HRI_COMPILE_CACHE_HEADERS_H

#include "base/bytes.h"
#include "compile/probe/probe.h"

typedef struct hri_header_search {
    const char *source_folder; /* of the source's own quoted includes */
    hri_strings pre_includes, macros, user_folders;
    hri_strings system_folders; /* only the headers that the user's files name are watched here */
} hri_header_search;

typedef struct hri_headers {
    hri_text record; /* what each path held, or that it was absent */
    hri_strings
        includes;   /* pairs: a name in the user's files, and the user's file it finds or "" */
    bool is_unsure; /* an include is computed, or the code depends on the clock */
} hri_headers;

/* Also adds to `guesses` the kernels of the user's headers. */
hr_status hri_headers_scan(const char *source, const hri_header_search *search,
                           hri_headers *headers, hri_strings *guesses);

/* Whether the files are still as a record says. */
bool hri_headers_are_current(hri_reader record);

#endif
