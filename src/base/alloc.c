#include "base/alloc.h"

#include <string.h>

static void *checked(void *memory, size_t count, size_t size) {
    if (!memory) hri_set_error(0, "out of host memory: %zu items of %zu bytes", count, size);
    return memory;
}

void *hri_alloc(size_t count, size_t size) {
    /* glibc's calloc passes by the thread's cache of small blocks, and so takes a lock. */
    enum { SMALL = 1024 };
    if (count == 1 && size && size <= SMALL) {
        void *memory = checked(malloc(size), count, size);
        __asm__("" : "+r"(memory)); /* or the compiler makes a calloc of the two */
        return memory ? memset(memory, 0, size) : NULL;
    }
    return checked(calloc(count ? count : 1, size ? size : 1), count, size);
}

void *hri_alloc_aligned(size_t size, size_t alignment) {
    void *memory = NULL;
    if (alignment < sizeof(void *)) alignment = sizeof(void *);
    if (posix_memalign(&memory, alignment, size ? size : 1) != 0) memory = NULL;
    return checked(memory, 1, size);
}

char *hri_copy_bytes(const void *bytes, size_t size) {
    char *copy = checked(size < PTRDIFF_MAX ? malloc(size + 1) : NULL, 1, size);
    if (!copy) return NULL;
    if (size) memcpy(copy, bytes, size);
    copy[size] = '\0';
    return copy;
}

char *hri_copy_string(const char *string) {
    return hri_copy_bytes(string, strlen(string));
}

hr_status hri_reserve(void *items, size_t *capacity, size_t wanted, size_t item_size) {
    if (wanted <= *capacity) return HR_OK;
    size_t grown = *capacity * 2 > wanted ? *capacity * 2 : wanted;
    if (grown < 8) grown = 8;
    size_t bytes;
    void *memory;
    memcpy(&memory, items, sizeof memory);
    memory = __builtin_mul_overflow(grown, item_size, &bytes) ? NULL : realloc(memory, bytes);
    if (!checked(memory, grown, item_size)) return HR_ERROR_OUT_OF_MEMORY;
    memcpy(items, &memory, sizeof memory);
    *capacity = grown;
    return HR_OK;
}
