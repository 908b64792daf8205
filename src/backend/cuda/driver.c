#include "backend/cuda/driver.h"

#include "backend/backend.h"
#include <dlfcn.h>
#include <pthread.h>
#include <string.h>

#define LIBRARY "libcuda.so.1"
enum { OLDEST_DRIVER = 12040 };

hri_cuda_driver hri_cuda;
hri_cuda_device hri_cuda_devices[HRI_MAX_DEVICES];
_Atomic uint64_t hri_cuda_open_devices;
static hri_error load_error;

static hr_status find_entry_points(void *library) {
    static const struct {
        const char *name;
        int version;
        void *slot;
    } entries[] = {
#define X(name, version, ...) {"cu" #name, version, (void *)&hri_cuda.name},
        HRI_CUDA_ENTRY_POINTS(X) HRI_CUDA_LATER_ENTRY_POINTS(X)
#undef X
    };
    PFN_cuDriverGetVersion_v2020 get_version = dlsym(library, "cuDriverGetVersion");
    PFN_cuGetProcAddress_v12000 get_address = dlsym(library, "cuGetProcAddress_v2");
    const CUresult result = get_version ? get_version(&hri_cuda.version) : CUDA_ERROR_UNKNOWN;
    if (result == CUDA_ERROR_STUB_LIBRARY)
        return hri_fail(HR_ERROR_UNAVAILABLE, LIBRARY " is the toolkit's stub, not a driver");
    if (!get_address || hri_cuda.version < OLDEST_DRIVER)
        return hri_fail(HR_ERROR_UNSUPPORTED,
                        "the NVIDIA driver serves CUDA %d.%d, and Headrace needs 12.4 or later; "
                        "update it, or set HEADRACE_DEVICE=cpu",
                        hri_cuda.version / 1000, hri_cuda.version % 1000 / 10);
    for (size_t i = 0; i < HRI_COUNT(entries); i++) {
        if (entries[i].version > hri_cuda.version) continue;
        void *address = NULL;
        get_address(entries[i].name, &address, entries[i].version,
                    CU_GET_PROC_ADDRESS_LEGACY_STREAM, NULL);
        if (!address)
            return hri_fail(HR_ERROR_DEVICE, "the NVIDIA driver has no %s; reinstall it",
                            entries[i].name);
        memcpy(entries[i].slot, (void *)&address, sizeof address);
    }
    return HR_OK;
}

static hr_status load(void) {
    void *library = dlopen(LIBRARY, RTLD_NOW | RTLD_LOCAL);
    if (!library) {
        /* Only a file that was found has its path in the message, or names what it depends on. */
        const char *reason = dlerror();
        if (strncmp(reason, LIBRARY ":", sizeof LIBRARY) == 0)
            return hri_fail(HR_ERROR_UNAVAILABLE, "no NVIDIA driver is installed (%s)", reason);
        return hri_fail(HR_ERROR_DEVICE,
                        "the NVIDIA driver does not load (%s); reinstall it, or set "
                        "HEADRACE_DEVICE=cpu",
                        reason);
    }
    HRI_TRY(find_entry_points(library));
    const CUresult result = hri_cuda.Init(0);
    if (result == CUDA_ERROR_NO_DEVICE)
        return hri_fail_native(HR_ERROR_UNAVAILABLE, (int)result, "the NVIDIA driver finds no GPU");
    if (result == CUDA_ERROR_NOT_INITIALIZED)
        return hri_fail_native(
            HR_ERROR_STATE, (int)result,
            "CUDA cannot start, which happens in a fork of a process in which any library "
            "had started it; start workers by \"spawn\", or fork before any use of CUDA");
    if (hri_cuda_check(result, "cuInit") != HR_OK)
        return hri_fail_within(HR_ERROR_DEVICE,
                               "the NVIDIA driver is broken; mend it, or set HEADRACE_DEVICE=cpu");
    atomic_store(&hri_cuda.is_ready, true);
    return HR_OK;
}

static void load_once(void) {
    hri_error_save(&load_error, load());
}

hr_status hri_cuda_load(void) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, load_once);
    return hri_error_raise(&load_error);
}

void hri_cuda_set_error(CUresult result, const char *call) {
    const char *name = NULL, *text = NULL;
    hri_cuda.GetErrorName(result, &name);
    hri_cuda.GetErrorString(result, &text);
    /* The call that hears of a kernel's fault has nothing to do with it. */
    if (result == CUDA_ERROR_ILLEGAL_ADDRESS || result == CUDA_ERROR_LAUNCH_TIMEOUT ||
        result == CUDA_ERROR_ASSERT ||
        (result >= CUDA_ERROR_HARDWARE_STACK_ERROR && result <= CUDA_ERROR_LAUNCH_FAILED))
        hri_set_error((int)result, "a kernel failed: %s (%s). " HRI_CONTEXT_IS_LOST,
                      text ? text : "unknown error", name ? name : "no name");
    else
        hri_set_error((int)result, "%s: %s (%s)", call, text ? text : "unknown error",
                      name ? name : "no name");
}

hr_status hri_cuda_context(hri_cuda_device *device, CUcontext *context) {
    *context = atomic_load_explicit(&device->context, memory_order_acquire);
    if (*context) return HR_OK;
    /* Threads that race here get the same context, which is never released. */
    CUstreamCaptureMode mode = CU_STREAM_CAPTURE_MODE_RELAXED;
    hri_cuda.ThreadExchangeStreamCaptureMode(&mode);
    const hr_status status = CU(DevicePrimaryCtxRetain, context, device->device);
    hri_cuda.ThreadExchangeStreamCaptureMode(&mode);
    if (status == HR_OK) atomic_store_explicit(&device->context, *context, memory_order_release);
    return status;
}

hr_status hri_cuda_push(hri_cuda_device *device) {
    CUcontext context;
    HRI_TRY(hri_cuda_context(device, &context));
    return CU(CtxPushCurrent, context);
}
