/* See fake_driver.py. Any call that is not listed here, such as one for a context, aborts. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { MULTIPROCESSORS = 16, MAJOR = 75, MINOR = 76 };

static int init(unsigned flags) {
    return INIT_RESULT;
}
static int count(int *gpus) {
    *gpus = 2;
    return 0;
}
static int get(int *device, int index) {
    *device = index;
    return 0;
}
static int name(char *text, int size, int device) {
    snprintf(text, (size_t)size, "Fake GPU %d", device);
    return 0;
}
static int uuid(char *bytes, int device) {
    memset(bytes, device, 16);
    return 0;
}
static int attribute(int *value, int which, int device) {
    *value = which == MAJOR ? 9 - device : which == MINOR ? 0 : which == MULTIPROCESSORS ? 132 : 1;
    return 0;
}
static int current(void **context) {
    *context = NULL;
    return 0;
}
static int describe(int result, const char **text) {
    *text = "a fake failure";
    return 0;
}

int cuDriverGetVersion(int *version) {
    *version = VERSION;
    return 0;
}

int cuGetProcAddress_v2(const char *wanted, void **address, int version, long flags, void *status) {
    static const struct {
        const char *name;
        void *function;
    } calls[] = {
        {"cuInit", init},
        {"cuDeviceGetCount", count},
        {"cuDeviceGet", get},
        {"cuDeviceGetName", name},
        {"cuDeviceGetPCIBusId", name},
        {"cuDeviceGetUuid", uuid},
        {"cuDeviceGetAttribute", attribute},
        {"cuCtxGetCurrent", current},
        {"cuGetErrorName", describe},
        {"cuGetErrorString", describe},
    };
    *address = abort;
    for (size_t i = 0; i < sizeof calls / sizeof *calls; i++)
        if (strcmp(wanted, calls[i].name) == 0) *address = calls[i].function;
    return 0;
}
