/* Modules and functions. */
#include "backend/cuda/slots.h"
#include "base/alloc.h"

/* The driver may write to the log whenever it loads the library in another context. */
typedef struct loaded {
    CUlibrary library; /* NULL if it is another library's */
    CUmodule module;
    CUkernel borrowed;
    char log[4096];
} loaded;

static void unload(void *device, void *module) {
    loaded *self = module;
    if (self->library) (void)CU_ON(device, LibraryUnload, self->library);
    free(self);
}

static hr_status explain(hr_status status, const char *log) {
    if (hr_error_native_code() == CUDA_ERROR_UNSUPPORTED_PTX_VERSION)
        return hri_fail_native(
            HR_ERROR_UNSUPPORTED, CUDA_ERROR_UNSUPPORTED_PTX_VERSION,
            "this PTX comes from a newer CUDA than the driver's, which is %d.%d. Build a cubin, "
            "which is the default; or update the driver; or install that version of NVRTC\n%s",
            hri_cuda.version / 1000, hri_cuda.version % 1000 / 10, log);
    if (!log[0]) return status;
    return hri_fail_native(HR_ERROR_COMPILE, hr_error_native_code(), "%s\n%s", hr_error_message(),
                           log);
}

static hr_status load(void *device, const char *code, size_t size, void **module) {
    (void)size; /* each format carries its own, and the compile layer has checked it */
    loaded *self = HRI_NEW(loaded);
    if (!self) return HR_ERROR_OUT_OF_MEMORY;
    CUjit_option names[] = {CU_JIT_ERROR_LOG_BUFFER, CU_JIT_ERROR_LOG_BUFFER_SIZE_BYTES};
    void *values[] = {self->log, (void *)sizeof self->log};
    hr_status status = CU_ON(device, LibraryLoadData, &self->library, code, names, values,
                             HRI_COUNT(names), NULL, NULL, 0);
    if (status == HR_OK) status = CU_ON(device, LibraryGetModule, &self->module, self->library);
    if (status == HR_OK) {
        *module = self;
        return HR_OK;
    }
    status = explain(status, self->log);
    unload(device, self);
    return status;
}

static hr_status borrow(void *device, void *kernel, const char **name, void **module) {
    HRI_TRY(CU_ON(device, KernelGetName, name, kernel));
    loaded *self = *module = HRI_NEW(loaded);
    if (self) self->borrowed = kernel;
    return self ? HR_OK : HR_ERROR_OUT_OF_MEMORY;
}
static hr_status get_global(void *device, void *module, const char *name, void **address,
                            size_t *size) {
    return CU_ON(device, ModuleGetGlobal, (CUdeviceptr *)address, size, ((loaded *)module)->module,
                 name);
}

static hr_status find_kernel(void *device, const loaded *self, const char *name, CUkernel *kernel) {
    *kernel = self->borrowed;
    return *kernel ? HR_OK : CU_ON(device, LibraryGetKernel, kernel, self->library, name);
}

static hr_status get_function(void *device, void *module, const char *name, void **function) {
    CUkernel kernel;
    HRI_TRY(find_kernel(device, module, name, &kernel));
    return CU_ON(device, KernelGetFunction, (CUfunction *)function, kernel);
}

static hr_status get_natives(void *device, void *module, void *function, void *natives[2]) {
    const loaded *self = module;
    const char *name = NULL;
    natives[0] = function ? function : self->module;
    natives[1] = self->library;
    if (!function) return HR_OK;
    HRI_TRY(CU_ON(device, FuncGetName, &name, function));
    return find_kernel(device, self, name, (CUkernel *)&natives[1]);
}

static hr_status get_parameter(void *device, void *function, size_t index, size_t *offset,
                               size_t *size) {
    const hr_status status = CU_ON(device, FuncGetParamInfo, function, index, offset, size);
    const bool is_past_last = status != HR_OK && hr_error_native_code() == CUDA_ERROR_INVALID_VALUE;
    return is_past_last ? HR_ERROR_NOT_FOUND : status;
}

static hr_status get_attribute(void *device, void *function, int number, int *value) {
    return CU_ON(device, FuncGetAttribute, value, (CUfunction_attribute)number, function);
}

static hr_status set_attribute(void *device, void *function, int number, int value) {
    return CU_ON(device, FuncSetAttribute, function, (CUfunction_attribute)number, value);
}

static hr_status occupancy(void *device, hri_occupancy_question question,
                           const hri_kernel_command *launch, int answer[2]) {
    CUlaunchAttribute attributes[HRI_CUDA_LAUNCH_ATTRIBUTES];
    const CUlaunchConfig config = hri_cuda_launch_config(launch, NULL, attributes);
    CUfunction function = launch->function;
    const int threads = (int)launch->block[0];
    size_t bytes = 0;
    switch (question) {
    case HRI_ACTIVE_BLOCKS:
        return CU_ON(device, OccupancyMaxActiveBlocksPerMultiprocessor, answer, function, threads,
                     launch->shmem_size);
    case HRI_BEST_BLOCK:
        return CU_ON(device, OccupancyMaxPotentialBlockSize, &answer[0], &answer[1], function, NULL,
                     launch->shmem_size, threads);
    case HRI_AVAILABLE_SHMEM:
        HRI_TRY(CU_ON(device, OccupancyAvailableDynamicSMemPerBlock, &bytes, function,
                      (int)launch->grid[0], threads));
        answer[0] = (int)bytes;
        return HR_OK;
    case HRI_CLUSTER_SIZE:
        return CU_ON(device, OccupancyMaxPotentialClusterSize, answer, function, &config);
    case HRI_ACTIVE_CLUSTERS:
        return CU_ON(device, OccupancyMaxActiveClusters, answer, function, &config);
    }
    __builtin_unreachable();
}

const hri_code_slots hri_cuda_code_slots = {
    .load = load,
    .unload = unload,
    .global = get_global,
    .function = get_function,
    .parameter = get_parameter,
    .get_attribute = get_attribute,
    .set_attribute = set_attribute,
    .occupancy = occupancy,
    .natives = get_natives,
    .borrow = borrow,
};
