/* Finding the headers that a source may include, without running a compiler. */
#ifndef HRI_COMPILE_SOURCE_SCAN_H
#define HRI_COMPILE_SOURCE_SCAN_H

#include "compile/options/settings.h"
#include "compile/source/headers.h"

/* A source, and the places where its includes are looked for. A quoted one is looked for beside the
 * file that has it, then in `folders`, and last in `last_folder`. */
typedef struct hri_source {
    const char *path; /* for messages */
    const char *text;
    hri_path folder;      /* that it is in; empty for a string that has no such place */
    hri_path last_folder; /* that folder, or else the current one; may be empty */
    hri_strings folders, pre_includes, macros, undefined_macros;
} hri_source;

/* Borrows the path and the text. Free the source, whatever the result. */
hr_status hri_source_init(hri_source *source, const char *path, bool is_file, const char *text,
                          const hri_settings *settings);
void hri_source_free(hri_source *source);

/* Gives the folder that is tried at step `index` for an include; false past the last step. `beside`
 * is the including file's folder for a quoted name, which may be empty, and NULL for any other. */
bool hri_source_folder(const hri_source *source, const char *beside, size_t index,
                       const char **folder);

/* Every folder is looked in, so this finds more than the compiler reads, never less. Of the headers
 * in `system_folders`, it records only those that the user's files name. */
hr_status hri_source_scan(const hri_source *source, const hri_strings *system_folders,
                          hri_headers **headers);

#endif
