/* Making images. */
#ifndef HRI_COMPILE_IMAGE_IMAGE_H
#define HRI_COMPILE_IMAGE_IMAGE_H

#include "base/text.h"
#include "compile/image/code.h"

/* An image with no code yet. */
hr_status hri_image_new(const char *name, hr_code_kind kind, bool is_for_cpu, hri_image **image);

/* Moves the code, the log and the symbols into it. */
hr_status hri_image_fill(hri_image *image, hri_text *code, hri_text *log, hri_symbol_list *symbols,
                         const hri_code_facts *facts);

void hri_name_index_free(hri_name_index *index);

/* Appends a lowered name as C++, with its parameters. */
void hri_spell_in_full(const char *lowered_name, hri_text *text);

/* Refuses code that uses a symbol that it does not define, naming one. */
hr_status hri_image_require_whole(const hri_image *image);

/* As hri_recipe_from_code describes. */
hr_status hri_image_from_code(const void *code, size_t size, hr_code_kind kind, const char *name,
                              hri_image **image);

/* Gives a new reference to such an image, if the target can take it. */
hr_status hri_image_for_target(hri_image *given, const hri_target *target, hri_image **image);

/* Refuses code of one kind that was given as another. HR_CODE_DEFAULT takes any. */
hr_status hri_require_kind(hr_code_kind found, hr_code_kind asked);

/* The image with its names and signatures, as bytes that the caller frees. */
hr_status hri_image_save(const hri_image *image, char **bytes, size_t *size);

/* Reads what hri_image_save wrote. Damage is HR_ERROR_INVALID. */
hr_status hri_image_restore(const void *bytes, size_t size, hri_image **image);

#endif
