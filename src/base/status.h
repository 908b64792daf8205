/* Reporting failures: the thread's message, and errors kept for another thread. */
#ifndef HRI_BASE_STATUS_H
#define HRI_BASE_STATUS_H

#include <headrace/status.h>

#define HRI_PRINTF(format_index) __attribute__((format(printf, format_index, (format_index) + 1)))
#define HRI_LIKELY(condition) __builtin_expect(!!(condition), 1)
#define HRI_UNLIKELY(condition) __builtin_expect(!!(condition), 0)
#define HRI_ALWAYS_INLINE __attribute__((always_inline)) inline
/* The driver's part of a launch empties the processor's first caches. These keep the code of our
 * part together, and the rare cases out of it, so that it refills few lines. */
#define HRI_HOT __attribute__((hot))
#define HRI_APART __attribute__((noinline))
#define HRI_COUNT(array) (sizeof(array) / sizeof((array)[0]))

/* Returns from the calling function if `call` fails. */
#define HRI_TRY(call)                                           \
    do {                                                        \
        hr_status hri_tried = (call);                           \
        if (HRI_UNLIKELY(hri_tried != HR_OK)) return hri_tried; \
    } while (0)

/* Sets the thread's message and gives `status`. The arguments may include hr_error_message().
 * These are macros so that a static analyser sees which status comes back. */
#define hri_fail(status, ...) (hri_set_error(0, __VA_ARGS__), (status))
#define hri_fail_native(status, code, ...) (hri_set_error(code, __VA_ARGS__), (status))

/* Puts "context: " before the thread's message, keeps its native code, and gives `status`. */
#define hri_fail_within(status, ...) (hri_prefix_error(__VA_ARGS__), (status))

/* Refuses a NULL argument of a public function, by name. */
#define HRI_REQUIRE(argument)                                                           \
    do {                                                                                \
        if (HRI_UNLIKELY(!(argument)))                                                  \
            return hri_fail(HR_ERROR_INVALID, "%s: `%s` is NULL", __func__, #argument); \
    } while (0)

__attribute__((cold)) void hri_set_error(int native_code, const char *format, ...) HRI_PRINTF(2);
__attribute__((cold)) void hri_prefix_error(const char *format, ...) HRI_PRINTF(1);

/* A failure lifted out of one thread, to be raised again later or elsewhere. */
typedef struct hri_error {
    hr_status status;
    int native_code;
    char message[1024];
} hri_error;

/* Copies the thread's message, cut to fit. */
void hri_error_save(hri_error *error, hr_status status);

/* Makes a saved failure this thread's, and returns its status. HR_OK changes nothing. */
hr_status hri_error_raise(const hri_error *error);

/* Calls a function whose failures must not replace the thread's message. */
void hri_keeping_message(void (*function)(void *data), void *data);

/* Copies a public options struct, which starts with its uint32_t size, into `out`. Fields that an
 * older caller lacks, or all if `given` is NULL, are zero. Fields from a newer caller must be zero.
 */
hr_status hri_read_options(void *out, size_t size, const void *given, const char *type_name);

#endif
