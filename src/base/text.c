#include "base/text.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include "base/alloc.h"

static bool make_room(hri_text *text, size_t size) {
    if (text->status == HR_OK)
        text->status = hri_reserve(&text->data, &text->capacity, text->size + size + 1, 1);
    return text->status == HR_OK;
}

void hri_text_append(hri_text *text, const void *bytes, size_t size) {
    if (!make_room(text, size)) return;
    if (size) memcpy(text->data + text->size, bytes, size);
    text->size += size;
    text->data[text->size] = '\0';
}

void hri_text_add(hri_text *text, const char *string) {
    hri_text_append(text, string, strlen(string));
}

void hri_text_format_list(hri_text *text, const char *format, va_list arguments) {
    va_list again;
    va_copy(again, arguments);
    const int length = vsnprintf(NULL, 0, format, again);
    va_end(again);
    if (length < 0 || !make_room(text, (size_t)length)) return;
    vsnprintf(text->data + text->size, (size_t)length + 1, format, arguments);
    text->size += (size_t)length;
}

void hri_text_format(hri_text *text, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    hri_text_format_list(text, format, arguments);
    va_end(arguments);
}

hr_status hri_text_take(hri_text *text, char **string) {
    hri_text_append(text, "", 0);
    hr_status status = text->status;
    if (status == HR_OK) {
        *string = text->data;
        text->data = NULL;
    }
    hri_text_free(text);
    return status;
}

void hri_text_free(hri_text *text) {
    free(text->data);
    *text = (hri_text){0};
}

void hri_text_remove(hri_text *text, const char *part) {
    char *to = text->data;
    if (!to) return;
    for (const char *from = to; *from;) {
        if (*from == *part && strncmp(from, part, strlen(part)) == 0)
            from += strlen(part);
        else
            *to++ = *from++;
    }
    *to = '\0';
    text->size = (size_t)(to - text->data);
}
