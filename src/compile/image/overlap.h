/* Letting a kernel start up while the one before it ends.
 *
 * Its first instruction becomes griddepcontrol.wait, which returns once the earlier kernels have
 * completed and their writes are visible. Launched plainly, it does nothing. */
#ifndef HRI_COMPILE_IMAGE_OVERLAP_H
#define HRI_COMPILE_IMAGE_OVERLAP_H

#include "base/text.h"
#include "compile/image/symbol_list.h"

/* Patches, in place, each kernel for which that is as safe and as fast as a plain launch. */
hr_status hri_overlap_rewrite(hri_text *ptx);

/* Notes in each kernel's signature whether it has been patched. */
hr_status hri_overlap_note(const char *ptx, const hri_symbol_list *symbols);

#endif
