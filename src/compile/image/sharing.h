/* A template's instance that is built on demand is loaded apart from its module, yet must use the
 * module's variables. On a GPU its code therefore reads each variable's address from a slot, and
 * hri_image_bind fills the slots before the code is loaded. */
#ifndef HRI_COMPILE_IMAGE_SHARING_H
#define HRI_COMPILE_IMAGE_SHARING_H

#include "base/text.h"

/* Refuses PTX that uses a variable which starts out with the address of a variable or a function,
 * since each copy of the code has other addresses. */
hr_status hri_sharing_check(const char *ptx);

/* Checks the PTX, and rewrites it to use slots. Sets whether it needed any. */
hr_status hri_sharing_rewrite(hri_text *ptx, bool *is_changed);

#endif
