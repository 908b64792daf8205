/* Modules and functions. */
#include "backend/cuda/slots.h"

static hr_status load(void *device, const char *code, size_t size, void **module) {
    (void)size; /* each format carries its own, and the compile layer has checked it */
    char log[4096] = "";
    CUjit_option names[] = {CU_JIT_ERROR_LOG_BUFFER, CU_JIT_ERROR_LOG_BUFFER_SIZE_BYTES};
    void *values[] = {log, (void *)sizeof log};
    const hr_status status =
        CU_ON(device, ModuleLoadDataEx, (CUmodule *)module, code, HRI_COUNT(names), names, values);
    if (status != HR_OK && hr_error_native_code() == CUDA_ERROR_UNSUPPORTED_PTX_VERSION)
        return hri_fail_native(
            HR_ERROR_UNSUPPORTED, CUDA_ERROR_UNSUPPORTED_PTX_VERSION,
            "this PTX comes from a newer CUDA than the driver's, which is %d.%d. Build a cubin, "
            "which is the default; or update the driver; or install that version of NVRTC\n%s",
            hri_cuda.version / 1000, hri_cuda.version % 1000 / 10, log);
    if (status == HR_OK || !log[0]) return status;
    return hri_fail_native(HR_ERROR_COMPILE, hr_error_native_code(), "%s\n%s", hr_error_message(),
                           log);
}

static void unload(void *device, void *module) {
    (void)CU_ON(device, ModuleUnload, module);
}

static hr_status get_global(void *device, void *module, const char *name, void **address,
                            size_t *size) {
    return CU_ON(device, ModuleGetGlobal, (CUdeviceptr *)address, size, module, name);
}

static hr_status get_function(void *device, void *module, const char *name, void **function) {
    return CU_ON(device, ModuleGetFunction, (CUfunction *)function, module, name);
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
};
