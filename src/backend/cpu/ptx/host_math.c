#include "backend/cpu/ptx/host_math.h"

#include <math.h>
#include <string.h>

#include "base/status.h"

#define UNARY(name, type)                                                              \
    static void run_##name(void *result, const void *const *arguments, size_t count) { \
        for (size_t i = 0; i < count; i++)                                             \
            ((type *)result)[i] = name(((const type *)arguments[0])[i]);               \
    }

UNARY(expf, float)
UNARY(exp, double)

static const hri_host_math functions[] = {
    {"expf", 4, {4}, run_expf},
    {"exp", 8, {8}, run_exp},
};

const hri_host_math *hri_host_math_find(const char *name, size_t size) {
    for (size_t i = 0; i < HRI_COUNT(functions); i++)
        if (strlen(functions[i].name) == size && memcmp(functions[i].name, name, size) == 0)
            return &functions[i];
    return NULL;
}
