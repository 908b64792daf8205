/* NVTX ranges around commands, for profilers. */
#ifndef HRI_CORE_NVTX_H
#define HRI_CORE_NVTX_H

#include "core/device/device.h"

/* If HEADRACE_NVTX asks for it, wraps the slots of a device that is being opened. Other devices
 * call their back end directly, and so pay nothing. */
hr_status hri_nvtx_attach(hr_device *device);

#endif
