/* A pass that bounds each access of a kernel by the array or variable that its pointer came from.
 *
 * It writes a legend, whose lines are of these kinds. Those of one site end with an empty line.
 *
 *     OFFSET SIZE VERB PLACE     an access of a site; the offset is added to its base
 *     NAME                       an origin, as a message names it
 *     !KERNEL PLACE              an access of a kernel that is not checked */
#ifndef HRI_COMPILE_IMAGE_BOUNDS_H
#define HRI_COMPILE_IMAGE_BOUNDS_H

#include "compile/bounds.h"
#include "compile/image/origins.h"

enum { HRI_VERB_READ, HRI_VERB_WRITE, HRI_VERB_UPDATE, HRI_VERB_INDEX };

/* Rewrites an image's PTX, and makes the legend its log. Files under `library` are not the user's.
 */
hr_status hri_bounds_rewrite(hri_image *image, const char *library);

/* legend.c */
typedef struct hri_legend {
    hri_text text;
    HRI_VECTOR(bool) is_users; /* by a file's number */
    HRI_VECTOR(ptx_name) files;
} hri_legend;

/* Start from {0}. */
hr_status hri_legend_begin(hri_legend *legend, const hri_image *image, const char *library);
void hri_legend_free(hri_legend *legend);

/* Ends a line with the place of a statement. */
void hri_legend_add_place(hri_legend *legend, const hri_statement *statement);
void hri_legend_add_origin(hri_legend *legend, const hri_origin *origin);

/* The function by which checked code fills in a report. */
extern const char hri_report_function[];

#endif
