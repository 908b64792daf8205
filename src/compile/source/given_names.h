/* Everyday names that source may use with no #include, such as uint32_t and INFINITY. A set of them
 * is a mask of bits. */
#ifndef HRI_COMPILE_SOURCE_GIVEN_NAMES_H
#define HRI_COMPILE_SOURCE_GIVEN_NAMES_H

#include "base/text.h"

/* Those that the text mentions. */
uint32_t hri_given_names_in(const char *text);

void hri_given_names_declare(uint32_t names, bool has_host_code, hri_text *text);

/* Those that a compiler's log shows the source to declare in a way of its own. */
uint32_t hri_given_names_in_conflict(const char *log);

#endif
