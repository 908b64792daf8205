/* Devices: the GPUs, and the CPU device that stands in for one. */
#ifndef HEADRACE_DEVICE_H
#define HEADRACE_DEVICE_H

#include <headrace/types.h>

HR_BEGIN_DECLS

/* Opens "cpu", "cuda" or "cuda:N"; "N", which is device N of the default kind; or, with NULL, the
 * thread's current device.
 *
 * "cpu:sm_90a" makes the CPU device stand for Hopper from then on, for the whole process, as
 * HEADRACE_CPU_ARCH=sm_90a does from the start. "cpu:sm_80" goes back. Code keeps the architecture
 * that it was compiled for.
 *
 * The default kind is what HEADRACE_DEVICE (cpu or cuda) says; else CUDA; else, where there is no
 * NVIDIA driver or no GPU, the CPU device. A driver that is there but broken is an error. The first
 * call loads the driver, which blocks. A device has one handle, which lasts as long as the process.
 */
HR_API hr_status hr_device_open(const char *name, hr_device **device);
HR_API void hr_device_release(hr_device *device);

/* How many devices of the default kind there are. */
HR_API hr_status hr_device_count(int *count);

/* Why the default kind fell back to the CPU device, or NULL if it has not. The string is static. */
HR_API const char *hr_device_fallback_reason(void);

/* Makes this the thread's current device and, for a GPU, its primary context the current one. */
HR_API hr_status hr_device_set_current(hr_device *device);

HR_API bool hr_device_is_cpu(const hr_device *device);
HR_API int hr_device_index(const hr_device *device);
HR_API int hr_device_arch(const hr_device *device); /* 90 for sm_90 */

HR_API int
hr_device_driver_version(const hr_device *device); /* 13000 for CUDA 13.0; 0 for the CPU device */

/* These strings belong to the device. */
HR_API const char *hr_device_name(const hr_device *device);
HR_API const char *hr_device_uuid(const hr_device *device);
HR_API const char *hr_device_pci_bus_id(const hr_device *device);

/* The primary CUcontext, which this call creates if need be. NULL for the CPU device. */
HR_API hr_status hr_device_native(hr_device *device, void **context);

/* Blocks until all work that Headrace has queued is done, and prints any fault that no sync has
 * reported. exit() calls it, so only a process that ends in another way needs to. After 2 s it says
 * what it waits for. After HEADRACE_EXIT_TIMEOUT seconds, 60 by default, or a quarter of one
 * `is_in_haste`, or at an interrupt, it says what is dropped and fails; exit() then gives a
 * failure. */
HR_API hr_status hr_finish(bool is_in_haste);

/* A property by its name, which is CU_DEVICE_ATTRIBUTE_*'s in lower case: "warp_size". */
HR_API hr_status hr_device_get_property(hr_device *device, const char *name, int *value);

/* The name of property `index`, or NULL past the last. `is_flag`, unless NULL, tells whether the
 * value is a yes or no. */
HR_API const char *hr_device_property_name(size_t index, bool *is_flag);

/* The memory that kernels have for themselves. Each limit is in bytes, and holds for the whole
 * process, other libraries' kernels too. */
typedef enum hr_limit {
    HR_LIMIT_STACK_SIZE = 0,  /* of each thread, for recursive calls */
    HR_LIMIT_PRINTF_SIZE = 1, /* the buffer that holds what one launch prints */
    HR_LIMIT_HEAP_SIZE = 2    /* for malloc and new */
} hr_limit;

HR_API hr_status hr_device_get_limit(hr_device *device, hr_limit limit, size_t *bytes);

/* Blocks until the device is idle. A GPU may round the size, and takes a new size for the heap or
 * the buffer only until a kernel that uses it has run. */
HR_API hr_status hr_device_set_limit(hr_device *device, hr_limit limit, size_t bytes);

HR_API hr_status hr_device_can_access_peer(hr_device *device, hr_device *peer, bool *can);

/* CUDA's legacy default stream. It belongs to the device; retaining it is allowed, not needed. */
HR_API hr_stream *hr_device_default_stream(hr_device *device);

/* Blocks until all work on the device is done, other libraries' too. A CUDA 12.4 driver cannot time
 * out of this wait. */
HR_API hr_status hr_device_sync(hr_device *device, uint64_t timeout);

HR_END_DECLS

#endif
