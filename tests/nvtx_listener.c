/* Stands in for a profiler, which NVTX loads by NVTX_INJECTION64_PATH. It prints each range as
 * "domain: name" when it starts, and ends the line when it ends. */
#include <stdio.h>

#define NVTX_NO_IMPL
#include <nvtx3/nvToolsExt.h>

static nvtxDomainHandle_t create_domain(const char *name) {
    return (nvtxDomainHandle_t)name;
}

static int push(nvtxDomainHandle_t domain, const nvtxEventAttributes_t *range) {
    printf("%s: %s", (const char *)domain, range->message.ascii);
    return 0;
}

static int pop(nvtxDomainHandle_t domain) {
    (void)domain;
    puts(".");
    return 0;
}

__attribute__((visibility("default"))) int InitializeInjectionNvtx2(NvtxGetExportTableFunc_t get) {
    const NvtxExportTableCallbacks *callbacks = get(NVTX_ETID_CALLBACKS);
    NvtxFunctionTable table;
    unsigned size;
    if (!callbacks->GetModuleFunctionTable(NVTX_CB_MODULE_CORE2, &table, &size)) return 0;
    *table[NVTX_CBID_CORE2_DomainCreateA] = (NvtxFunctionPointer)create_domain;
    *table[NVTX_CBID_CORE2_DomainRangePushEx] = (NvtxFunctionPointer)push;
    *table[NVTX_CBID_CORE2_DomainRangePop] = (NvtxFunctionPointer)pop;
    return 1;
}
