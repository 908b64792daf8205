/* Growable text or bytes. A failed append is remembered, so a run of appends needs one check. */
#ifndef HRI_BASE_TEXT_H
#define HRI_BASE_TEXT_H

#include <stdarg.h>

#include "base/status.h"

/* Zero is empty. Once anything is appended, a NUL follows `data`. */
typedef struct hri_text {
    char *data;
    size_t size, capacity;
    hr_status status;
} hri_text;

void hri_text_append(hri_text *text, const void *bytes, size_t size);
void hri_text_add(hri_text *text, const char *string);
void hri_text_format(hri_text *text, const char *format, ...) HRI_PRINTF(2);
void hri_text_format_list(hri_text *text, const char *format, va_list arguments)
    __attribute__((format(printf, 2, 0)));

/* Takes out each occurrence of `part`, which is not empty. */
void hri_text_remove(hri_text *text, const char *part);

/* The text so far; never NULL. */
static inline const char *hri_text_string(const hri_text *text) {
    return text->data ? text->data : "";
}

/* Hands the string to the caller, who frees it, or reports the failed append. Empties `text`. */
hr_status hri_text_take(hri_text *text, char **string);

void hri_text_free(hri_text *text);

#endif
