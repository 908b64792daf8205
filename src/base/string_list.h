/* A list of strings that it owns. A failed append is remembered, as in hri_text. */
#ifndef HRI_BASE_STRING_LIST_H
#define HRI_BASE_STRING_LIST_H

#include "base/text.h"

/* Zero is empty. Once anything is added, a NULL follows the last item. */
typedef struct hri_strings {
    char **items;
    size_t count, capacity;
    hr_status status;
} hri_strings;

/* Each gives the new item, or NULL. hri_strings_take empties `text`. */
const char *hri_strings_take(hri_strings *list, hri_text *text);
const char *hri_strings_add(hri_strings *list, const char *string);
const char *hri_strings_add_bytes(hri_strings *list, const char *bytes, size_t size);
const char *hri_strings_join(hri_strings *list, const char *head, const char *tail);

void hri_strings_free(hri_strings *list);

#endif
