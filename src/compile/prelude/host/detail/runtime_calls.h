/* The runtime API's functions. */
#pragma once

/* What clang makes of <<<...>>>, by the version of CUDA that it assumes. */
extern "C" int cudaConfigureCall(dim3, dim3, size_t = 0, cudaStream_t = 0);
extern "C" unsigned __cudaPushCallConfiguration(dim3, dim3, size_t = 0, cudaStream_t = 0);

const char *cudaGetErrorName(cudaError_t);
const char *cudaGetErrorString(cudaError_t);
cudaError_t cudaGetLastError();
cudaError_t cudaPeekAtLastError();
cudaError_t cudaDriverGetVersion(int *);
cudaError_t cudaRuntimeGetVersion(int *);

cudaError_t cudaGetDeviceCount(int *);
cudaError_t cudaGetDevice(int *);
cudaError_t cudaSetDevice(int);
cudaError_t cudaChooseDevice(int *, const cudaDeviceProp *);
cudaError_t cudaGetDeviceProperties(cudaDeviceProp *, int);
cudaError_t cudaDeviceGetAttribute(int *, cudaDeviceAttr, int);
cudaError_t cudaGetDeviceFlags(unsigned *);
cudaError_t cudaSetDeviceFlags(unsigned);
cudaError_t cudaDeviceSynchronize();
cudaError_t cudaDeviceReset();
cudaError_t cudaDeviceGetLimit(size_t *, cudaLimit);
cudaError_t cudaDeviceSetLimit(cudaLimit, size_t);
cudaError_t cudaDeviceGetCacheConfig(cudaFuncCache *);
cudaError_t cudaDeviceSetCacheConfig(cudaFuncCache);
cudaError_t cudaDeviceGetSharedMemConfig(cudaSharedMemConfig *);
cudaError_t cudaDeviceSetSharedMemConfig(cudaSharedMemConfig);
cudaError_t cudaDeviceGetStreamPriorityRange(int *, int *);
cudaError_t cudaDeviceGetPCIBusId(char *, int, int);
cudaError_t cudaDeviceCanAccessPeer(int *, int, int);
cudaError_t cudaDeviceEnablePeerAccess(int, unsigned);
cudaError_t cudaDeviceDisablePeerAccess(int);
cudaError_t cudaDeviceGetP2PAttribute(int *, cudaDeviceP2PAttr, int, int);
cudaError_t cudaCtxResetPersistingL2Cache();

cudaError_t cudaStreamCreate(cudaStream_t *);
cudaError_t cudaStreamCreateWithFlags(cudaStream_t *, unsigned);
cudaError_t cudaStreamCreateWithPriority(cudaStream_t *, unsigned, int);
cudaError_t cudaStreamDestroy(cudaStream_t);
cudaError_t cudaStreamGetFlags(cudaStream_t, unsigned *);
cudaError_t cudaStreamGetPriority(cudaStream_t, int *);
cudaError_t cudaStreamGetId(cudaStream_t, unsigned long long *);
cudaError_t cudaStreamQuery(cudaStream_t);
cudaError_t cudaStreamSynchronize(cudaStream_t);
cudaError_t cudaStreamWaitEvent(cudaStream_t, cudaEvent_t, unsigned = 0);
cudaError_t cudaStreamAddCallback(cudaStream_t, cudaStreamCallback_t, void *, unsigned);
cudaError_t cudaStreamAttachMemAsync(cudaStream_t, void *, size_t = 0, unsigned = 4);
cudaError_t cudaStreamSetAttribute(cudaStream_t, cudaLaunchAttributeID,
                                   const cudaLaunchAttributeValue *);
cudaError_t cudaStreamBeginCapture(cudaStream_t, cudaStreamCaptureMode);
cudaError_t cudaStreamEndCapture(cudaStream_t, cudaGraph_t *);
cudaError_t cudaStreamIsCapturing(cudaStream_t, cudaStreamCaptureStatus *);
cudaError_t cudaThreadExchangeStreamCaptureMode(cudaStreamCaptureMode *);
cudaError_t cudaLaunchHostFunc(cudaStream_t, cudaHostFn_t, void *);

cudaError_t cudaEventCreate(cudaEvent_t *, unsigned = 0);
cudaError_t cudaEventCreateWithFlags(cudaEvent_t *, unsigned);
cudaError_t cudaEventDestroy(cudaEvent_t);
cudaError_t cudaEventRecord(cudaEvent_t, cudaStream_t = 0);
cudaError_t cudaEventRecordWithFlags(cudaEvent_t, cudaStream_t = 0, unsigned = 0);
cudaError_t cudaEventQuery(cudaEvent_t);
cudaError_t cudaEventSynchronize(cudaEvent_t);
cudaError_t cudaEventElapsedTime(float *, cudaEvent_t, cudaEvent_t);

cudaError_t cudaFree(void *);
cudaError_t cudaFreeHost(void *);
cudaError_t cudaFreeAsync(void *, cudaStream_t);
cudaError_t cudaMalloc3D(cudaPitchedPtr *, cudaExtent);
cudaError_t cudaHostRegister(void *, size_t, unsigned);
cudaError_t cudaHostUnregister(void *);
cudaError_t cudaMemGetInfo(size_t *, size_t *);
cudaError_t cudaPointerGetAttributes(cudaPointerAttributes *, const void *);
cudaError_t cudaMemcpy(void *, const void *, size_t, cudaMemcpyKind);
cudaError_t cudaMemcpyAsync(void *, const void *, size_t, cudaMemcpyKind, cudaStream_t = 0);
cudaError_t cudaMemcpyPeer(void *, int, const void *, int, size_t);
cudaError_t cudaMemcpyPeerAsync(void *, int, const void *, int, size_t, cudaStream_t = 0);
cudaError_t cudaMemcpy2D(void *, size_t, const void *, size_t, size_t, size_t, cudaMemcpyKind);
cudaError_t cudaMemcpy2DAsync(void *, size_t, const void *, size_t, size_t, size_t, cudaMemcpyKind,
                              cudaStream_t = 0);
cudaError_t cudaMemcpy3D(const cudaMemcpy3DParms *);
cudaError_t cudaMemcpy3DAsync(const cudaMemcpy3DParms *, cudaStream_t = 0);
cudaError_t cudaMemset(void *, int, size_t);
cudaError_t cudaMemsetAsync(void *, int, size_t, cudaStream_t = 0);
cudaError_t cudaMemset2D(void *, size_t, int, size_t, size_t);
cudaError_t cudaMemset2DAsync(void *, size_t, int, size_t, size_t, cudaStream_t = 0);
cudaError_t cudaMemset3D(cudaPitchedPtr, int, cudaExtent);
cudaError_t cudaGraphLaunch(cudaGraphExec_t, cudaStream_t);

template <class __T> cudaError_t cudaMalloc(__T **, size_t);
template <class __T> cudaError_t cudaMallocHost(__T **, size_t, unsigned = 0);
template <class __T> cudaError_t cudaMallocManaged(__T **, size_t, unsigned = 1);
template <class __T> cudaError_t cudaMallocPitch(__T **, size_t *, size_t, size_t);
template <class __T> cudaError_t cudaMallocAsync(__T **, size_t, cudaStream_t);
template <class __T> cudaError_t cudaMallocAsync(__T **, size_t, cudaMemPool_t, cudaStream_t);
template <class __T>
cudaError_t cudaMallocFromPoolAsync(__T **, size_t, cudaMemPool_t, cudaStream_t);
template <class __T> cudaError_t cudaHostAlloc(__T **, size_t, unsigned);
template <class __T> cudaError_t cudaHostGetDevicePointer(__T **, void *, unsigned);
template <class __T>
cudaError_t cudaMemcpyToSymbol(const __T &, const void *, size_t, size_t = 0, cudaMemcpyKind = {});
template <class __T>
cudaError_t cudaMemcpyToSymbolAsync(const __T &, const void *, size_t, size_t = 0,
                                    cudaMemcpyKind = {}, cudaStream_t = 0);
template <class __T>
cudaError_t cudaMemcpyFromSymbol(void *, const __T &, size_t, size_t = 0, cudaMemcpyKind = {});
template <class __T>
cudaError_t cudaMemcpyFromSymbolAsync(void *, const __T &, size_t, size_t = 0, cudaMemcpyKind = {},
                                      cudaStream_t = 0);
template <class __T> cudaError_t cudaGetSymbolAddress(void **, const __T &);
template <class __T> cudaError_t cudaGetSymbolSize(size_t *, const __T &);
template <class __T> cudaError_t cudaFuncGetAttributes(cudaFuncAttributes *, __T *);
template <class __T> cudaError_t cudaFuncSetAttribute(__T *, cudaFuncAttribute, int);
template <class __T> cudaError_t cudaFuncSetCacheConfig(__T *, cudaFuncCache);
template <class __T> cudaError_t cudaFuncSetSharedMemConfig(__T *, cudaSharedMemConfig);
template <class __T>
cudaError_t cudaLaunchKernel(__T *, dim3, dim3, void **, size_t = 0, cudaStream_t = 0);
template <class __T>
cudaError_t cudaLaunchCooperativeKernel(__T *, dim3, dim3, void **, size_t = 0, cudaStream_t = 0);
template <class __T>
cudaError_t cudaOccupancyMaxActiveBlocksPerMultiprocessor(int *, __T, int, size_t);
template <class __T>
cudaError_t cudaOccupancyMaxActiveBlocksPerMultiprocessorWithFlags(int *, __T, int, size_t,
                                                                   unsigned);
template <class __T>
cudaError_t cudaOccupancyMaxPotentialBlockSize(int *, int *, __T, size_t = 0, int = 0);
template <class __T> cudaError_t cudaOccupancyAvailableDynamicSMemPerBlock(size_t *, __T, int, int);
template <class... __P, class... __A>
cudaError_t cudaLaunchKernelEx(const cudaLaunchConfig_t *, void (*)(__P...), __A &&...);

/* Rare calls, and those whose parameters differ between CUDA 12 and 13. */
__HR_LOOSE(cudaError_t, cudaLaunchKernelExC)
__HR_LOOSE(cudaError_t, cudaOccupancyMaxPotentialBlockSizeVariableSMem)
__HR_LOOSE(cudaError_t, cudaOccupancyMaxPotentialClusterSize)
__HR_LOOSE(cudaError_t, cudaOccupancyMaxActiveClusters)
__HR_LOOSE(cudaError_t, cudaMemAdvise)
__HR_LOOSE(cudaError_t, cudaMemPrefetchAsync)
__HR_LOOSE(cudaError_t, cudaStreamGetCaptureInfo)
__HR_LOOSE(cudaError_t, cudaStreamUpdateCaptureDependencies)
__HR_LOOSE(cudaError_t, cudaGetDriverEntryPoint)
__HR_LOOSE(cudaError_t, cudaGetDriverEntryPointByVersion)
__HR_LOOSE(cudaError_t, cudaGetFuncBySymbol)
__HR_LOOSE(cudaError_t, cudaDeviceGetDefaultMemPool)
__HR_LOOSE(cudaError_t, cudaDeviceGetMemPool)
__HR_LOOSE(cudaError_t, cudaDeviceSetMemPool)
__HR_LOOSE(cudaError_t, cudaMemPoolCreate)
__HR_LOOSE(cudaError_t, cudaMemPoolDestroy)
__HR_LOOSE(cudaError_t, cudaMemPoolGetAttribute)
__HR_LOOSE(cudaError_t, cudaMemPoolSetAttribute)
__HR_LOOSE(cudaError_t, cudaMemPoolSetAccess)
__HR_LOOSE(cudaError_t, cudaMemPoolTrimTo)
__HR_LOOSE(cudaError_t, cudaIpcGetMemHandle)
__HR_LOOSE(cudaError_t, cudaIpcOpenMemHandle)
__HR_LOOSE(cudaError_t, cudaIpcCloseMemHandle)
__HR_LOOSE(cudaError_t, cudaIpcGetEventHandle)
__HR_LOOSE(cudaError_t, cudaIpcOpenEventHandle)
__HR_LOOSE(cudaError_t, cudaGraphCreate)
__HR_LOOSE(cudaError_t, cudaGraphClone)
__HR_LOOSE(cudaError_t, cudaGraphDestroy)
__HR_LOOSE(cudaError_t, cudaGraphInstantiate)
__HR_LOOSE(cudaError_t, cudaGraphInstantiateWithFlags)
__HR_LOOSE(cudaError_t, cudaGraphUpload)
__HR_LOOSE(cudaError_t, cudaGraphExecUpdate)
__HR_LOOSE(cudaError_t, cudaGraphExecDestroy)
__HR_LOOSE(cudaError_t, cudaGraphGetNodes)
__HR_LOOSE(cudaError_t, cudaGraphNodeGetType)
__HR_LOOSE(cudaError_t, cudaGraphAddDependencies)
__HR_LOOSE(cudaError_t, cudaGraphAddKernelNode)
__HR_LOOSE(cudaError_t, cudaGraphAddMemcpyNode)
__HR_LOOSE(cudaError_t, cudaGraphAddMemcpyNode1D)
__HR_LOOSE(cudaError_t, cudaGraphAddMemsetNode)
__HR_LOOSE(cudaError_t, cudaGraphAddHostNode)
__HR_LOOSE(cudaError_t, cudaGraphAddEmptyNode)
__HR_LOOSE(cudaError_t, cudaGraphAddChildGraphNode)
__HR_LOOSE(cudaError_t, cudaGraphAddMemAllocNode)
__HR_LOOSE(cudaError_t, cudaGraphAddMemFreeNode)
__HR_LOOSE(cudaError_t, cudaGraphKernelNodeGetParams)
__HR_LOOSE(cudaError_t, cudaGraphKernelNodeSetParams)
__HR_LOOSE(cudaError_t, cudaGraphExecKernelNodeSetParams)
__HR_LOOSE(cudaError_t, cudaGraphDebugDotPrint)
__HR_LOOSE(cudaError_t, cudaDeviceGraphMemTrim)
__HR_LOOSE(cudaError_t, cudaDeviceGetGraphMemAttribute)
__HR_LOOSE(cudaError_t, cudaUserObjectCreate)
__HR_LOOSE(cudaError_t, cudaGraphRetainUserObject)
__HR_LOOSE(cudaError_t, cudaUserObjectRelease)
