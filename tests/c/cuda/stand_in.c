#include "stand_in.h"

stand_in_state stand_in;

static char some_object;

static CUresult attempt(const char *name) {
    if (stand_in.calls_to_fault-- != 0) return CUDA_SUCCESS;
    stand_in.failed = name;
    return INJECTED_ERROR;
}

#define ATTEMPT(name)                                              \
    do {                                                           \
        if (attempt(#name) != CUDA_SUCCESS) return INJECTED_ERROR; \
    } while (0)

/* Most entry points ignore their arguments, and so are declared without them. */
#define X(name, ...)                     \
    static CUresult plain_##name(void) { \
        return attempt(#name);           \
    }
HRI_CUDA_ENTRY_POINTS(X)
HRI_CUDA_LATER_ENTRY_POINTS(X)
#undef X

#define MAKERS(X)               \
    X(StreamCreateWithPriority) \
    X(EventCreate)              \
    X(MemAlloc)                 \
    X(MemAllocManaged)          \
    X(MemHostAlloc)             \
    X(IpcOpenMemHandle)         \
    X(IpcOpenEventHandle)       \
    X(LibraryLoadData)          \
    X(Array3DCreate)            \
    X(TexObjectCreate)          \
    X(GreenCtxCreate)           \
    X(MemAddressReserve)        \
    X(GraphCreate)              \
    X(GraphAddNode)             \
    X(GraphInstantiateWithParams)

#define X(name)                                  \
    static CUresult make_##name(void **handle) { \
        ATTEMPT(name);                           \
        *handle = &some_object;                  \
        stand_in.objects++;                      \
        return CUDA_SUCCESS;                     \
    }
MAKERS(X)
#undef X

/* These never fail, as a caller could do nothing about it. */
#define ENDERS(X)        \
    X(StreamDestroy)     \
    X(EventDestroy)      \
    X(MemFree)           \
    X(MemFreeHost)       \
    X(MemHostUnregister) \
    X(IpcCloseMemHandle) \
    X(LibraryUnload)     \
    X(ArrayDestroy)      \
    X(TexObjectDestroy)  \
    X(GreenCtxDestroy)   \
    X(MemAddressFree)    \
    X(GraphDestroy)      \
    X(GraphDestroyNode)  \
    X(GraphExecDestroy)

static CUresult end_object(void) {
    stand_in.objects--;
    return CUDA_SUCCESS;
}

static CUresult register_memory(void *address, size_t size, unsigned flags) {
    (void)address, (void)size, (void)flags;
    ATTEMPT(MemHostRegister);
    stand_in.objects++;
    return CUDA_SUCCESS;
}

static CUresult name_error(CUresult result, const char **name) {
    *name = result == INJECTED_ERROR ? INJECTED_NAME : "another error";
    return CUDA_SUCCESS;
}

static CUresult retain_context(CUcontext *context, CUdevice device) {
    (void)device;
    ATTEMPT(DevicePrimaryCtxRetain);
    *context = (CUcontext)&some_object;
    return CUDA_SUCCESS;
}

static CUresult current_context(CUcontext *context) {
    *context = stand_in.contexts ? (CUcontext)&some_object : NULL;
    return CUDA_SUCCESS;
}

static CUresult push_context(CUcontext context) {
    (void)context;
    ATTEMPT(CtxPushCurrent);
    stand_in.contexts++;
    return CUDA_SUCCESS;
}

static CUresult pop_context(CUcontext *context) {
    current_context(context);
    stand_in.contexts--;
    return CUDA_SUCCESS;
}

static CUresult exchange_mode(CUstreamCaptureMode *mode) {
    const CUstreamCaptureMode earlier = stand_in.mode;
    stand_in.mode = *mode;
    *mode = earlier;
    return CUDA_SUCCESS;
}

static CUresult create_user_object(CUuserObject *object, void *data, CUhostFn release,
                                   unsigned count, unsigned flags) {
    (void)count, (void)flags;
    ATTEMPT(UserObjectCreate);
    *object = (CUuserObject)&some_object;
    stand_in.held = (hr_owner){.data = data, .release = release};
    return CUDA_SUCCESS;
}

static CUresult release_user_object(CUuserObject object, unsigned count) {
    (void)object, (void)count;
    stand_in.held.release(stand_in.held.data);
    stand_in.held = (hr_owner){0};
    return CUDA_SUCCESS;
}

static CUresult describe_parameter(CUfunction function, size_t index, size_t *offset,
                                   size_t *size) {
    (void)function;
    ATTEMPT(FuncGetParamInfo);
    if (index >= PARAMETERS) return CUDA_ERROR_INVALID_VALUE;
    *offset = 8 * index;
    *size = 8;
    return CUDA_SUCCESS;
}

/* Each node follows one other. */
static CUresult get_dependencies(CUgraphNode node, CUgraphNode *earlier, CUgraphEdgeData *edges,
                                 size_t *count) {
    (void)node, (void)edges;
    ATTEMPT(GraphNodeGetDependencies);
    if (earlier) earlier[0] = (CUgraphNode)&some_object;
    *count = 1;
    return CUDA_SUCCESS;
}

/* An address below 3 is the memory of the GPU with that number, less one. */
static CUresult locate(unsigned count, CUpointer_attribute *questions, void **answers,
                       CUdeviceptr address) {
    (void)questions;
    if (count < 3) return attempt("PointerGetAttributes");
    *(unsigned *)answers[0] = address && address < 3 ? CU_MEMORYTYPE_DEVICE : 0;
    *(int *)answers[2] = (int)address - 1;
    return CUDA_SUCCESS;
}

static CUresult never_fail(void) {
    return CUDA_SUCCESS;
}

void stand_in_install(void) {
    typedef void (*any)(void);
#define SET(name, function) hri_cuda.name = (__typeof__(hri_cuda.name))(any)(function);
#define X(name, ...) SET(name, plain_##name)
    HRI_CUDA_ENTRY_POINTS(X)
    HRI_CUDA_LATER_ENTRY_POINTS(X)
#undef X
#define X(name) SET(name, make_##name)
    MAKERS(X)
#undef X
#define X(name) SET(name, end_object)
    ENDERS(X)
#undef X
    SET(MemRelease, never_fail)
    SET(MemUnmap, never_fail)
    SET(DeviceGetAttribute, never_fail)
    hri_cuda.PointerGetAttributes = locate;
    hri_cuda.is_ready = true;
    hri_cuda.MemHostRegister = register_memory;
    hri_cuda.GetErrorName = hri_cuda.GetErrorString = name_error;
    hri_cuda.DevicePrimaryCtxRetain = retain_context;
    hri_cuda.CtxGetCurrent = current_context;
    hri_cuda.CtxPushCurrent = push_context;
    hri_cuda.CtxPopCurrent = pop_context;
    hri_cuda.ThreadExchangeStreamCaptureMode = exchange_mode;
    hri_cuda.UserObjectCreate = create_user_object;
    hri_cuda.UserObjectRelease = release_user_object;
    hri_cuda.FuncGetParamInfo = describe_parameter;
    hri_cuda.GraphNodeGetDependencies = get_dependencies;
    hri_cuda.version = CUDA_VERSION;
}
