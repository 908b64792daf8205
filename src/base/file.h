/* Paths and whole files. These report failure by their result, and leave the thread's message alone
 * unless memory runs out. */
#ifndef HRI_BASE_FILE_H
#define HRI_BASE_FILE_H

#include <limits.h>
#include <sys/stat.h>

#include "base/text.h"

typedef struct hri_path {
    char text[PATH_MAX];
} hri_path;

/* A path that does not fit is left empty, and names no file. */
bool hri_path_format(hri_path *path, const char *format, ...) HRI_PRINTF(2);

/* All before the last slash, or ".". */
void hri_path_folder(hri_path *folder, const char *path);

/* The variable's value, or NULL if it is unset or empty. */
const char *hri_environment(const char *name);

/* Appends all of an open regular file, unless it is larger than `limit`. */
bool hri_file_read(int file, size_t limit, hri_text *text, struct stat *facts);
bool hri_file_read_path(const char *path, size_t limit, hri_text *text, struct stat *facts);

bool hri_file_write(int file, const void *bytes, size_t size);

#endif
