/* NVTX's names for the runtime's objects. */
#pragma once

#include "nvToolsExt.h"

void nvtxNameCudaDeviceA(int, const char *);
void nvtxNameCudaStreamA(cudaStream_t, const char *);
void nvtxNameCudaEventA(cudaEvent_t, const char *);
