#include <headrace/diagnose.h>

#include "base/alloc.h"
#include "compile/build/survey.h"
#include "compile/cache/cache.h"
#include "core/device/device.h"

/* Gives the first GPU, or NULL. */
static hr_device *survey_gpus(hri_text *text) {
    hr_device *first, *gpu;
    if (hri_device_of_gpu(0, &first) != HR_OK) {
        hri_survey_entry(text, "driver", "%s", hr_error_message());
        return NULL;
    }
    const int version = first->facts.driver_version;
    hri_survey_entry(text, "driver", "CUDA %d.%d", version / 1000, version % 1000 / 10);
    for (int index = 0; index < HRI_MAX_DEVICES; index++) {
        const hr_status status = hri_device_of_gpu(index, &gpu);
        if (status == HR_ERROR_INVALID) break;
        if (status == HR_OK)
            hri_survey_entry(text, gpu->label, "%s, sm_%d, %d multiprocessors", gpu->facts.name,
                             gpu->arch, gpu->limits.multiprocessors);
        else
            hri_survey_entry(text, "cuda", "GPU %d does not open: %s", index, hr_error_message());
    }
    return first;
}

/* Gives the current device, or NULL. */
static hr_device *survey_cpu_and_current(hri_text *text) {
    hr_device *device;
    if (hr_device_open("cpu", &device) == HR_OK)
        hri_survey_entry(text, "cpu", "%s, as sm_%d", device->facts.name, device->arch);
    else
        hri_survey_entry(text, "cpu", "%s", hr_error_message());
    if (hr_device_open(NULL, &device) != HR_OK) {
        hri_survey_entry(text, "current", "none: %s", hr_error_message());
        return NULL;
    }
    hri_survey_entry(text, "current", "%s", device->label);
    return device;
}

hr_status hr_diagnose(char **text, bool *is_ready) {
    HRI_REQUIRE(text);
    hri_text out = {0};
    hri_text_add(&out, "Devices\n");
    const hr_device *gpu = survey_gpus(&out), *current = survey_cpu_and_current(&out);
    if (current && !current->is_cpu) gpu = current;

    /* With no GPU, NVRTC still serves to build code for another machine. */
    hri_text_format(&out, "\nCompiling for GPUs%s\n", gpu ? "" : " (not needed without one)");
    const hri_target target = {.arch = gpu ? gpu->arch : 80,
                               .driver_version = gpu ? gpu->facts.driver_version : 0};
    const bool has_nvrtc = hri_survey_tools(&target, &out);
    const bool is_on_gpu = current && !current->is_cpu;
    hri_text_format(&out, "\nCompiling for the CPU device%s\n",
                    is_on_gpu ? " (not needed on a GPU)" : "");
    const bool has_clang = hri_survey_tools(&(hri_target){.is_cpu = true}, &out);
    hri_text_add(&out, "\nCache\n");
    hri_survey_cache(&out);

    const bool works = current && (is_on_gpu ? has_nvrtc : has_clang);
    if (!current)
        hri_text_add(&out, "\nNot ready: no device opens. See `current` above.\n");
    else if (!works)
        hri_text_format(&out, "\nNot ready: kernels do not compile for %s. See `%s` above.\n",
                        current->label, is_on_gpu ? "NVRTC" : "clang");
    else
        hri_text_format(&out, "\nReady: kernels compile for %s.\n", current->label);
    HRI_TRY(hri_text_take(&out, text));
    if (is_ready) *is_ready = works;
    return HR_OK;
}

hr_status hr_cache_folder(char **path) {
    HRI_REQUIRE(path);
    hri_path folder;
    HRI_TRY(hri_cache_check(&folder));
    *path = hri_copy_string(folder.text);
    return *path ? HR_OK : HR_ERROR_OUT_OF_MEMORY;
}
