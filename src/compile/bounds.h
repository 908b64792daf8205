/* Bounds checks on a GPU: what the checked code takes, and what it gives back. */
#ifndef HRI_COMPILE_BOUNDS_H
#define HRI_COMPILE_BOUNDS_H

#include <stdatomic.h>

#include "compile/compile.h"

enum { HRI_REPORT_FREE, HRI_REPORT_CLAIMED, HRI_REPORT_READY };

/* In pinned memory. The first thread to make a bad access fills it in. A legend is the log of a
 * checked image, and `site` and `origin` are places in it. */
typedef struct hri_bounds_report {
    _Atomic uint32_t state;
    uint32_t site, origin;
    uint32_t block[3], thread[3];
    const char *legend, *kernel;
    int64_t offset, size; /* or an hr::tensor's index and extent, with its axis as `origin` */
} hri_bounds_report;

/* A checked kernel takes this after its own parameters, with an array's bounds for each of those.
 */
typedef struct hri_bounds {
    hri_bounds_report *report;
    const char *legend, *kernel;
    struct {
        uintptr_t begin, end;
    } arrays[];
} hri_bounds;

/* Sets the thread's error to what a report says. */
void hri_bounds_tell(const hri_bounds_report *report);

/* Says where a kernel of a checked image makes an access that is not checked; or gives NULL. The
 * text ends with its line. */
const char *hri_bounds_gap(const hri_image *image, const char *lowered_name);

#endif
