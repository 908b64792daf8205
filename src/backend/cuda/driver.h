/* The CUDA driver's entry points, and calling them in a device's context. */
#ifndef HRI_CUDA_DRIVER_H
#define HRI_CUDA_DRIVER_H

#include <stdatomic.h>

#include <cuda.h>
#include <cudaTypedefs.h>

#include "backend/backend.h"
#include "base/status.h"

/* X(name without "cu", the version whose prototype we call) */
#define HRI_CUDA_ENTRY_POINTS(X)                       \
    X(Init, 2000)                                      \
    X(GetErrorName, 6000)                              \
    X(GetErrorString, 6000)                            \
    X(DeviceGetCount, 2000)                            \
    X(DeviceGet, 2000)                                 \
    X(DeviceGetName, 2000)                             \
    X(DeviceGetUuid, 11040)                            \
    X(DeviceGetPCIBusId, 4010)                         \
    X(DeviceGetAttribute, 2000)                        \
    X(DeviceCanAccessPeer, 4000)                       \
    X(DevicePrimaryCtxRetain, 7000)                    \
    X(CtxGetCurrent, 4000)                             \
    X(CtxSetCurrent, 4000)                             \
    X(CtxPushCurrent, 4000)                            \
    X(CtxPopCurrent, 4000)                             \
    X(CtxGetDevice, 2000)                              \
    X(CtxGetLimit, 3010)                               \
    X(CtxSetLimit, 3010)                               \
    X(CtxSynchronize, 2000)                            \
    X(CtxGetStreamPriorityRange, 5050)                 \
    X(ThreadExchangeStreamCaptureMode, 10010)          \
    X(StreamCreateWithPriority, 5050)                  \
    X(StreamDestroy, 4000)                             \
    X(StreamGetPriority, 5050)                         \
    X(StreamGetFlags, 5050)                            \
    X(StreamGetCtx, 9020)                              \
    X(StreamGetId, 12000)                              \
    X(StreamIsCapturing, 10000)                        \
    X(StreamGetCaptureInfo, 12030)                     \
    X(StreamQuery, 2000)                               \
    X(StreamSynchronize, 2000)                         \
    X(StreamWaitEvent, 3020)                           \
    X(UserObjectCreate, 11030)                         \
    X(UserObjectRelease, 11030)                        \
    X(GraphRetainUserObject, 11030)                    \
    X(StreamBeginCaptureToGraph, 12030)                \
    X(StreamEndCapture, 10000)                         \
    X(StreamUpdateCaptureDependencies, 12030)          \
    X(GraphCreate, 10000)                              \
    X(GraphDestroy, 10000)                             \
    X(GraphAddNode, 12030)                             \
    X(GraphNodeSetParams, 12020)                       \
    X(GraphKernelNodeSetAttribute, 11000)              \
    X(GraphChildGraphNodeGetGraph, 10000)              \
    X(GraphDestroyNode, 10000)                         \
    X(GraphAddDependencies, 12030)                     \
    X(GraphRemoveDependencies, 12030)                  \
    X(GraphConditionalHandleCreate, 12030)             \
    X(GraphGetNodes, 10000)                            \
    X(GraphNodeGetDependencies, 12030)                 \
    X(GraphNodeGetDependentNodes, 12030)               \
    X(GraphNodeGetType, 10000)                         \
    X(GraphKernelNodeGetParams, 12000)                 \
    X(GraphMemcpyNodeGetParams, 10000)                 \
    X(GraphMemsetNodeGetParams, 10000)                 \
    X(GraphDebugDotPrint, 11030)                       \
    X(GraphInstantiateWithParams, 12000)               \
    X(GraphExecUpdate, 12000)                          \
    X(GraphExecNodeSetParams, 12020)                   \
    X(GraphNodeSetEnabled, 11060)                      \
    X(GraphUpload, 11010)                              \
    X(GraphLaunch, 10000)                              \
    X(GraphExecDestroy, 10000)                         \
    X(DeviceGetGraphMemAttribute, 11040)               \
    X(DeviceGraphMemTrim, 11040)                       \
    X(FuncGetName, 12030)                              \
    X(EventCreate, 2000)                               \
    X(EventDestroy, 4000)                              \
    X(EventRecord, 2000)                               \
    X(EventQuery, 2000)                                \
    X(EventSynchronize, 2000)                          \
    X(EventElapsedTime, 2000)                          \
    X(LaunchKernel, 4000)                              \
    X(LaunchKernelEx, 11060)                           \
    X(MemcpyAsync, 4000)                               \
    X(MemsetD8Async, 3020)                             \
    X(MemsetD16Async, 3020)                            \
    X(MemsetD32Async, 3020)                            \
    X(Memcpy3DAsync, 3020)                             \
    X(MemAlloc, 3020)                                  \
    X(MemAllocManaged, 6000)                           \
    X(MemHostAlloc, 2020)                              \
    X(MemFree, 3020)                                   \
    X(MemFreeHost, 2000)                               \
    X(MemGetInfo, 3020)                                \
    X(MemHostRegister, 6050)                           \
    X(MemHostUnregister, 4000)                         \
    X(MemAdvise, 12020)                                \
    X(MemPrefetchAsync, 12020)                         \
    X(MemRangeGetAttribute, 8000)                      \
    X(MemPoolTrimTo, 11020)                            \
    X(MemPoolGetAttribute, 11020)                      \
    X(LaunchHostFunc, 10000)                           \
    X(MemPoolCreate, 11020)                            \
    X(MemPoolSetAttribute, 11020)                      \
    X(MemAllocFromPoolAsync, 11020)                    \
    X(MemFreeAsync, 11020)                             \
    X(PointerGetAttributes, 7000)                      \
    X(IpcGetMemHandle, 4010)                           \
    X(IpcOpenMemHandle, 11000)                         \
    X(IpcCloseMemHandle, 4010)                         \
    X(IpcGetEventHandle, 4010)                         \
    X(IpcOpenEventHandle, 4010)                        \
    X(TensorMapEncodeTiled, 12000)                     \
    X(TensorMapEncodeIm2col, 12000)                    \
    X(TensorMapReplaceAddress, 12000)                  \
    X(Array3DCreate, 3020)                             \
    X(ArrayDestroy, 2000)                              \
    X(MipmappedArrayCreate, 5000)                      \
    X(MipmappedArrayGetLevel, 5000)                    \
    X(MipmappedArrayDestroy, 5000)                     \
    X(TexObjectCreate, 5000)                           \
    X(TexObjectDestroy, 5000)                          \
    X(SurfObjectCreate, 5000)                          \
    X(SurfObjectDestroy, 5000)                         \
    X(MemPoolSetAccess, 11020)                         \
    X(MemcpyPeerAsync, 4000)                           \
    X(Memcpy3DPeerAsync, 4000)                         \
    X(MemGetAllocationGranularity, 10020)              \
    X(MemAddressReserve, 10020)                        \
    X(MemAddressFree, 10020)                           \
    X(MemCreate, 10020)                                \
    X(MemRelease, 10020)                               \
    X(MemMap, 10020)                                   \
    X(MemUnmap, 10020)                                 \
    X(MemSetAccess, 10020)                             \
    X(DeviceGetDevResource, 12040)                     \
    X(DevSmResourceSplitByCount, 12040)                \
    X(DevResourceGenerateDesc, 12040)                  \
    X(GreenCtxCreate, 12040)                           \
    X(GreenCtxDestroy, 12040)                          \
    X(CtxFromGreenCtx, 12040)                          \
    X(StreamGetGreenCtx, 12040)                        \
    X(GraphReleaseUserObject, 11030)                   \
    X(KernelGetFunction, 12000)                        \
    X(KernelGetName, 12030)                            \
    X(LibraryGetKernel, 12000)                         \
    X(LibraryGetModule, 12000)                         \
    X(LibraryLoadData, 12000)                          \
    X(LibraryUnload, 12000)                            \
    X(ModuleGetGlobal, 3020)                           \
    X(FuncGetParamInfo, 12040)                         \
    X(FuncGetAttribute, 2020)                          \
    X(FuncSetAttribute, 9000)                          \
    X(OccupancyMaxActiveBlocksPerMultiprocessor, 6050) \
    X(OccupancyMaxPotentialBlockSize, 6050)            \
    X(OccupancyAvailableDynamicSMemPerBlock, 10020)    \
    X(OccupancyMaxPotentialClusterSize, 11070)         \
    X(OccupancyMaxActiveClusters, 11070)

/* X(name, version, parameters) of those that the oldest driver lacks, for which they are NULL. */
#define HRI_CUDA_LATER_ENTRY_POINTS(X)                                      \
    X(CtxRecordEvent, 12050, (CUcontext, CUevent))                          \
    X(GreenCtxStreamCreate, 12050, (CUstream *, CUgreenCtx, unsigned, int)) \
    X(MemDiscardBatchAsync, 13000, (CUdeviceptr *, size_t *, size_t, unsigned long long, CUstream))

typedef struct hri_cuda_driver {
#define X(name, version) PFN_cu##name##_v##version name;
    HRI_CUDA_ENTRY_POINTS(X)
#undef X
#define X(name, version, parameters) \
    CUresult(*name) parameters; // NOLINT(bugprone-macro-parentheses)
    HRI_CUDA_LATER_ENTRY_POINTS(X)
#undef X
    int version;
    atomic_bool is_ready;
} hri_cuda_driver;

extern hri_cuda_driver hri_cuda;

/* Loads and initialises the driver, once. */
hr_status hri_cuda_load(void);

__attribute__((cold)) void hri_cuda_set_error(CUresult result, const char *call);

static inline hr_status hri_cuda_check(CUresult result, const char *call) {
    if (HRI_LIKELY(result == CUDA_SUCCESS)) return HR_OK;
    hri_cuda_set_error(result, call);
    if (result == CUDA_ERROR_OUT_OF_MEMORY) return HR_ERROR_OUT_OF_MEMORY;
    if (result == CUDA_ERROR_NOT_FOUND) return HR_ERROR_NOT_FOUND;
    return result == CUDA_ERROR_NOT_SUPPORTED ? HR_ERROR_UNSUPPORTED : HR_ERROR_DEVICE;
}

typedef struct hri_cuda_device {
    CUdevice device;
    _Atomic(CUcontext) context; /* made on first use: it takes long, and much of the GPU's memory */
    atomic_bool threads_may_exit;
} hri_cuda_device;

/* By index. Those that are open have a bit set in `hri_cuda_open_devices`. */
extern hri_cuda_device hri_cuda_devices[HRI_MAX_DEVICES];
extern _Atomic uint64_t hri_cuda_open_devices;

/* A stretch of calls in a device's context. A relaxed one may make the calls that CUDA forbids
 * while any thread captures in global mode. */
typedef struct hri_cuda_scope {
    bool has_pushed, is_relaxed;
    CUstreamCaptureMode mode;
} hri_cuda_scope;

hr_status hri_cuda_context(hri_cuda_device *device, CUcontext *context);
hr_status hri_cuda_push(hri_cuda_device *device);

static inline hr_status hri_cuda_enter(hri_cuda_device *device, bool is_relaxed,
                                       hri_cuda_scope *scope) {
    CUcontext current = NULL;
    hri_cuda.CtxGetCurrent(&current);
    *scope = (hri_cuda_scope){
        .has_pushed =
            !current || current != atomic_load_explicit(&device->context, memory_order_acquire),
        .is_relaxed = is_relaxed,
        .mode = CU_STREAM_CAPTURE_MODE_RELAXED};
    if (HRI_UNLIKELY(scope->has_pushed)) HRI_TRY(hri_cuda_push(device));
    if (is_relaxed) hri_cuda.ThreadExchangeStreamCaptureMode(&scope->mode);
    return HR_OK;
}

static inline void hri_cuda_leave(hri_cuda_scope *scope) {
    CUcontext popped;
    if (scope->is_relaxed) hri_cuda.ThreadExchangeStreamCaptureMode(&scope->mode);
    if (HRI_UNLIKELY(scope->has_pushed)) hri_cuda.CtxPopCurrent(&popped);
}

/* Evaluates `expression`, an hr_status, in a scope. */
#define HRI_CUDA_SCOPED(device, is_relaxed, expression)                        \
    __extension__({                                                            \
        hri_cuda_scope hri_scope;                                              \
        hr_status hri_status = hri_cuda_enter(device, is_relaxed, &hri_scope); \
        if (HRI_LIKELY(hri_status == HR_OK)) {                                 \
            hri_status = (expression);                                         \
            hri_cuda_leave(&hri_scope);                                        \
        }                                                                      \
        hri_status;                                                            \
    })

/* One driver call, as an hr_status: as things stand, or in a relaxed scope of its own. */
#define CU(name, ...) hri_cuda_check(hri_cuda.name(__VA_ARGS__), "cu" #name)
#define CU_ON(device, name, ...) HRI_CUDA_SCOPED(device, true, CU(name, __VA_ARGS__))

#endif
