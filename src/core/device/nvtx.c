#include "core/device/nvtx.h"

#include <stdlib.h>
#include <string.h>

#ifdef HRI_HAS_NVTX
#include <nvtx3/nvToolsExt.h>

static nvtxDomainHandle_t domain;

/* For each kind of device, the GPUs' first. Written under the lock that opens devices. */
static struct {
    hri_backend plain;
    hri_stream_slots stream;
    hri_graph_slots graph;
} kinds[2];

static void push(const char *name) {
    const nvtxEventAttributes_t range = {NVTX_VERSION, NVTX_EVENT_ATTRIB_STRUCT_SIZE,
                                         .messageType = NVTX_MESSAGE_TYPE_ASCII,
                                         .message.ascii = name};
    nvtxDomainRangePushEx(domain, &range);
}

/* Records and waits get no range: most are the library's own, and would bury the rest. */
static const char *name_of(const hri_operation *operation) {
    switch (operation->kind) {
    case HR_NODE_KERNEL: return operation->kernel.name;
    case HR_NODE_COPY: return "copy";
    case HR_NODE_FILL: return "fill";
    case HR_NODE_HOST: return "host function";
    case HRI_PREFETCH: return "prefetch";
    case HR_NODE_ALLOCATE: return "allocate";
    case HR_NODE_FREE: return "free";
    default: return NULL;
    }
}

static hr_status submit(const hri_backend *plain, void *device, void *stream,
                        const hri_operation *operation) {
    const char *name = name_of(operation);
    if (name) push(name);
    const hr_status status = plain->stream->submit(device, stream, operation);
    if (name) nvtxDomainRangePop(domain);
    return status;
}

static hr_status launch(const hri_backend *plain, void *device, void *executable, void *stream) {
    push("graph");
    const hr_status status = plain->graph->launch(device, executable, stream);
    nvtxDomainRangePop(domain);
    return status;
}

#define WRAPPERS(kind)                                                                           \
    static hr_status submit_##kind(void *device, void *stream, const hri_operation *operation) { \
        return submit(&kinds[kind].plain, device, stream, operation);                            \
    }                                                                                            \
    static hr_status launch_##kind(void *device, void *executable, void *stream) {               \
        return launch(&kinds[kind].plain, device, executable, stream);                           \
    }
WRAPPERS(0)
WRAPPERS(1)

static hr_status wrap(hr_device *device) {
    __typeof__(&kinds[0]) kind = &kinds[device->is_cpu];
    if (!domain) domain = nvtxDomainCreateA("Headrace");
    if (!kind->plain.stream) {
        kind->plain = device->backend;
        kind->stream = *device->backend.stream;
        kind->graph = *device->backend.graph;
        kind->stream.submit = device->is_cpu ? submit_1 : submit_0;
        kind->graph.launch = device->is_cpu ? launch_1 : launch_0;
    }
    device->backend.stream = &kind->stream;
    device->backend.graph = &kind->graph;
    return HR_OK;
}
#else
static hr_status wrap(hr_device *device) {
    (void)device;
    return hri_fail(HR_ERROR_UNSUPPORTED,
                    "HEADRACE_NVTX is set, but Headrace was built without NVTX's headers; unset "
                    "it, or run `pip install nvidia-nvtx` and build again");
}
#endif

hr_status hri_nvtx_attach(hr_device *device) {
    const char *asked = getenv("HEADRACE_NVTX");
    return asked && *asked && strcmp(asked, "0") != 0 ? wrap(device) : HR_OK;
}
