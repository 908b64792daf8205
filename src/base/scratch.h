/* A private folder for files that a compiler can only read from a disk. */
#ifndef HRI_BASE_SCRATCH_H
#define HRI_BASE_SCRATCH_H

#include "base/file.h"

/* Makes the folder, unless `folder` names one already. Its path is safe in a shell's command. */
hr_status hri_scratch_open(hri_path *folder);

/* Gives the path of `name` in the folder, and makes the folders on the way there. A ".." that would
 * leave the folder is dropped, as it is at the root of a file system. */
hr_status hri_scratch_place(const char *folder, const char *name, hri_path *path);

hr_status hri_scratch_write(const char *folder, const char *name, const char *bytes, size_t size,
                            hri_path *path);

/* Removes the folder with all that is in it, if it was made. */
void hri_scratch_close(hri_path *folder);

/* Whether a shell would read the text as it is, between double quotes. */
bool hri_is_shell_safe(const char *text);

#endif
