#include "base/status.h"

#include <pthread.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* A short message needs no heap, so that running out of memory can be reported. */
enum { SHORT_MESSAGE = 512 };

static _Thread_local char short_message[SHORT_MESSAGE];
static _Thread_local int last_native_code;
static pthread_key_t long_message_key;
static pthread_once_t long_message_once = PTHREAD_ONCE_INIT;
static bool has_long_message_key;

static void create_key(void) {
    has_long_message_key = pthread_key_create(&long_message_key, free) == 0;
}

static char *long_message(void) {
    pthread_once(&long_message_once, create_key);
    return has_long_message_key ? pthread_getspecific(long_message_key) : NULL;
}

void hri_set_error(int native_code, const char *format, ...) {
    char head[SHORT_MESSAGE];
    va_list arguments;
    va_start(arguments, format);
    int length = vsnprintf(head, sizeof head, format, arguments);
    va_end(arguments);

    char *previous = long_message();
    char *whole = NULL;
    if (length >= SHORT_MESSAGE && has_long_message_key) whole = malloc((size_t)length + 1);
    if (whole) {
        va_start(arguments, format);
        vsnprintf(whole, (size_t)length + 1, format, arguments);
        va_end(arguments);
    }
    if (has_long_message_key && pthread_setspecific(long_message_key, whole) != 0) free(whole);
    free(previous); // NOLINT(clang-analyzer-unix.Malloc): the key owns `whole`
    memcpy(short_message, head, strlen(head) + 1);
    last_native_code = native_code;
}

void hri_prefix_error(const char *format, ...) {
    char context[SHORT_MESSAGE];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(context, sizeof context, format, arguments);
    va_end(arguments);
    hri_set_error(last_native_code, "%s: %s", context, hr_error_message());
}

const char *hr_error_message(void) {
    const char *whole = long_message();
    return whole ? whole : short_message;
}

int hr_error_native_code(void) {
    return last_native_code;
}

void hri_keeping_message(void (*function)(void *data), void *data) {
    char head[SHORT_MESSAGE], *whole = long_message();
    const int native_code = last_native_code;
    memcpy(head, short_message, strlen(short_message) + 1);
    if (whole) pthread_setspecific(long_message_key, NULL);
    function(data);
    char *other = long_message();
    if (whole || other) pthread_setspecific(long_message_key, whole);
    free(other);
    memcpy(short_message, head, strlen(head) + 1);
    last_native_code = native_code;
}

void hri_error_save(hri_error *error, hr_status status) {
    error->status = status;
    error->native_code = last_native_code;
    snprintf(error->message, sizeof error->message, "%s", status ? hr_error_message() : "");
}

hr_status hri_error_raise(const hri_error *error) {
    if (error->status != HR_OK) hri_set_error(error->native_code, "%s", error->message);
    return error->status;
}

const char *hr_status_name(hr_status status) {
#define NAME(status) [status] = #status
    static const char *const names[] = {
        NAME(HR_OK),
        NAME(HR_ERROR_INVALID),
        NAME(HR_ERROR_TYPE),
        NAME(HR_ERROR_RANGE),
        NAME(HR_ERROR_NOT_FOUND),
        NAME(HR_ERROR_OUT_OF_MEMORY),
        NAME(HR_ERROR_UNSUPPORTED),
        NAME(HR_ERROR_UNAVAILABLE),
        NAME(HR_ERROR_STATE),
        NAME(HR_ERROR_COMPILE),
        NAME(HR_ERROR_DEVICE),
        NAME(HR_ERROR_TIMEOUT),
        NAME(HR_ERROR_INTERRUPTED),
        NAME(HR_ERROR_RACE),
    };
#undef NAME
    return (size_t)status < HRI_COUNT(names) ? names[status] : "unknown status";
}

hr_status hri_read_options(void *out, size_t size, const void *given, const char *type_name) {
    enum { LARGEST_OPTIONS = 4096 };
    memset(out, 0, size);
    if (!given) return HR_OK;
    uint32_t given_size;
    memcpy(&given_size, given, sizeof given_size);
    if (given_size < 2 * sizeof given_size || given_size > LARGEST_OPTIONS || given_size % 4)
        return hri_fail(HR_ERROR_INVALID, "%s.size is %u; set it to sizeof(%s)", type_name,
                        given_size, type_name);
    for (size_t i = size; i < given_size; i++)
        if (((const char *)given)[i])
            return hri_fail(HR_ERROR_UNSUPPORTED,
                            "%s sets a field that this version of Headrace lacks; upgrade it",
                            type_name);
    memcpy(out, given, given_size < size ? given_size : size);
    return HR_OK;
}
