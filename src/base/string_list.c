#include "base/string_list.h"

#include <string.h>

#include "base/alloc.h"

const char *hri_strings_take(hri_strings *list, hri_text *text) {
    char *string = NULL;
    if (list->status == HR_OK) list->status = HRI_RESERVE(list, list->count + 2);
    if (list->status == HR_OK) list->status = hri_text_take(text, &string);
    hri_text_free(text);
    if (list->status != HR_OK) return NULL;
    list->items[list->count++] = string;
    list->items[list->count] = NULL;
    return string;
}

const char *hri_strings_add_bytes(hri_strings *list, const char *bytes, size_t size) {
    hri_text text = {0};
    hri_text_append(&text, bytes, size);
    return hri_strings_take(list, &text);
}

const char *hri_strings_add(hri_strings *list, const char *string) {
    return hri_strings_add_bytes(list, string, strlen(string));
}

const char *hri_strings_join(hri_strings *list, const char *head, const char *tail) {
    hri_text text = {0};
    hri_text_add(&text, head);
    hri_text_add(&text, tail);
    return hri_strings_take(list, &text);
}

void hri_strings_free(hri_strings *list) {
    for (size_t i = 0; i < list->count; i++)
        free(list->items[i]);
    free(list->items);
    *list = (hri_strings){0};
}
