/* The driver API's types, and its commonest functions. */
#pragma once

#include "../library/cuda.h"

typedef int CUdevice;
typedef cudaUUID_t CUuuid;
typedef cudaStream_t CUstream;
typedef cudaEvent_t CUevent;
typedef cudaFunction_t CUfunction;
typedef cudaLaunchAttribute CUlaunchAttribute;
typedef struct CUctx_st *CUcontext;
typedef struct CUmod_st *CUmodule;

enum cudaError_enum {
    CUDA_SUCCESS,
    CUDA_ERROR_INVALID_VALUE,
    CUDA_ERROR_OUT_OF_MEMORY,
    CUDA_ERROR_NOT_INITIALIZED,
    CUDA_ERROR_DEINITIALIZED,
    CUDA_ERROR_NO_DEVICE,
    CUDA_ERROR_NOT_FOUND,
    CUDA_ERROR_NOT_READY,
    CUDA_ERROR_NOT_SUPPORTED,
    CUDA_ERROR_UNKNOWN
};
typedef cudaError_enum CUresult;

enum CUdevice_attribute_enum {
    CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_BLOCK,
    CU_DEVICE_ATTRIBUTE_WARP_SIZE,
    CU_DEVICE_ATTRIBUTE_CLOCK_RATE,
    CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT,
    CU_DEVICE_ATTRIBUTE_COMPUTE_MODE,
    CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR,
    CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR,
    CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN
};
typedef CUdevice_attribute_enum CUdevice_attribute;

__HR_LOOSE(CUresult, cuInit)
__HR_LOOSE(CUresult, cuDriverGetVersion)
__HR_LOOSE(CUresult, cuGetErrorName)
__HR_LOOSE(CUresult, cuGetErrorString)
__HR_LOOSE(CUresult, cuDeviceGet)
__HR_LOOSE(CUresult, cuDeviceGetCount)
__HR_LOOSE(CUresult, cuDeviceGetName)
__HR_LOOSE(CUresult, cuDeviceGetAttribute)
__HR_LOOSE(CUresult, cuDeviceTotalMem)
__HR_LOOSE(CUresult, cuDevicePrimaryCtxRetain)
__HR_LOOSE(CUresult, cuDevicePrimaryCtxRelease)
__HR_LOOSE(CUresult, cuCtxCreate)
__HR_LOOSE(CUresult, cuCtxDestroy)
__HR_LOOSE(CUresult, cuCtxGetCurrent)
__HR_LOOSE(CUresult, cuCtxSetCurrent)
__HR_LOOSE(CUresult, cuCtxPushCurrent)
__HR_LOOSE(CUresult, cuCtxPopCurrent)
__HR_LOOSE(CUresult, cuCtxGetDevice)
__HR_LOOSE(CUresult, cuCtxSynchronize)
__HR_LOOSE(CUresult, cuModuleLoad)
__HR_LOOSE(CUresult, cuModuleLoadData)
__HR_LOOSE(CUresult, cuModuleUnload)
__HR_LOOSE(CUresult, cuModuleGetFunction)
__HR_LOOSE(CUresult, cuLaunchKernel)
__HR_LOOSE(CUresult, cuMemAlloc)
__HR_LOOSE(CUresult, cuMemFree)
__HR_LOOSE(CUresult, cuMemGetInfo)
__HR_LOOSE(CUresult, cuMemcpyHtoD)
__HR_LOOSE(CUresult, cuMemcpyDtoH)
__HR_LOOSE(CUresult, cuStreamGetCtx)
__HR_LOOSE(CUresult, cuStreamSynchronize)
__HR_LOOSE(CUresult, cuGetProcAddress)

CUresult cuTensorMapEncodeTiled(CUtensorMap *, CUtensorMapDataType, cuuint32_t, void *,
                                const cuuint64_t *, const cuuint64_t *, const cuuint32_t *,
                                const cuuint32_t *, CUtensorMapInterleave, CUtensorMapSwizzle,
                                CUtensorMapL2promotion, CUtensorMapFloatOOBfill);
CUresult cuTensorMapEncodeIm2col(CUtensorMap *, CUtensorMapDataType, cuuint32_t, void *,
                                 const cuuint64_t *, const cuuint64_t *, const int *, const int *,
                                 cuuint32_t, cuuint32_t, const cuuint32_t *, CUtensorMapInterleave,
                                 CUtensorMapSwizzle, CUtensorMapL2promotion,
                                 CUtensorMapFloatOOBfill);
CUresult cuTensorMapReplaceAddress(CUtensorMap *, void *);
