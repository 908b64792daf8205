/* The symbols of an image, while it is being made. */
#ifndef HRI_COMPILE_IMAGE_SYMBOL_LIST_H
#define HRI_COMPILE_IMAGE_SYMBOL_LIST_H

#include "base/map.h"
#include "compile/compile.h"

/* Zero is empty. */
typedef struct hri_symbol_list {
    hri_symbol *items;
    size_t count, capacity;
    hri_map by_lowered_name; /* gives the index of the first with that name */
} hri_symbol_list;

/* Copies the names and retains the signature. With no `name`, a new symbol is named by demangling,
 * and one that is already there only gains what it lacked. */
hr_status hri_symbol_list_add(hri_symbol_list *list, const char *name, const char *lowered_name,
                              bool is_kernel, hri_signature *signature);

const hri_symbol *hri_symbol_list_find(const hri_symbol_list *list, const char *lowered_name);

void hri_symbol_list_free(hri_symbol_list *list);

#endif
