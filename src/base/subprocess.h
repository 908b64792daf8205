/* Running a program on files that exist only in memory, so that a kill leaves nothing behind. */
#ifndef HRI_BASE_SUBPROCESS_H
#define HRI_BASE_SUBPROCESS_H

#include "base/alloc.h"
#include "base/file.h"

/* Zero has no inputs. Each input takes a descriptor until the program starts, so threads take
 * turns from their first input until then, and many at once cannot run out of descriptors. */
typedef struct hri_process {
    HRI_VECTOR(int) inputs;
    bool has_turn;
} hri_process;

/* Gives the path at which the program can read these bytes. */
hr_status hri_process_add_input(hri_process *process, const char *bytes, size_t size,
                                hri_path *path);

/* Runs arguments[0] with no shell, and waits. `*code` is its exit code, or minus its signal. */
hr_status hri_process_run(hri_process *process, char *const *arguments, char *const *environment,
                          hri_text *output, hri_text *errors, int *code);

/* Needed only if the program is not run, and harmless if it is. */
void hri_process_free(hri_process *process);

#endif
