#include <string.h>
#include <unistd.h>

#include "compile/tools/library.h"
#include "compile/tools/tools.h"
#include <stdatomic.h>

typedef struct jitlink_api {
    int (*version)(unsigned *major, unsigned *minor);
    int (*create)(void **linker, uint32_t count, char *const *flags);
    int (*destroy)(void **linker);
    int (*add_data)(void *linker, int type, const void *data, size_t size, const char *name);
    int (*add_file)(void *linker, int type, const char *path);
    int (*complete)(void *linker);
    hri_library_result errors, notes, cubin, ptx;
} jitlink_api;

#define FUNCTION(name, member) {"nvJitLink" name, offsetof(jitlink_api, member)}

static const hri_library_function functions[] = {
    FUNCTION("Version", version),
    FUNCTION("Create", create),
    FUNCTION("Destroy", destroy),
    FUNCTION("AddData", add_data),
    FUNCTION("AddFile", add_file),
    FUNCTION("Complete", complete),
    FUNCTION("GetErrorLogSize", errors.size),
    FUNCTION("GetErrorLog", errors.copy),
    FUNCTION("GetInfoLogSize", notes.size),
    FUNCTION("GetInfoLog", notes.copy),
    FUNCTION("GetLinkedCubinSize", cubin.size),
    FUNCTION("GetLinkedCubin", cubin.copy),
    FUNCTION("GetLinkedPtxSize", ptx.size),
    FUNCTION("GetLinkedPtx", ptx.copy),
};

static const int input_types[] = {[HR_CODE_CUBIN] = 1,  [HR_CODE_PTX] = 2,
                                  [HR_CODE_LTOIR] = 3,  [HR_CODE_FATBIN] = 4,
                                  [HR_CODE_OBJECT] = 5, [HR_CODE_LIBRARY] = 6};

/* A linker before this one has no -no-cache. It also keeps its lock once it has refused code from
 * a newer CUDA, so that a later link would wait for ever. */
enum { FIRST_SOUND_VERSION = 1206, INVALID_INPUT = 3 };
static atomic_bool is_stuck;

typedef struct link_run {
    jitlink_api api;
    const hri_tool_job *job;
    hri_image *const *inputs;
    size_t count;
    hri_strings flags;
    unsigned version; /* as 1204 */
} link_run;

static hr_status write_flags(link_run *run) {
    const hri_tool_job *job = run->job;
    bool uses_lto = hri_settings_is_on(job->settings, "link_time_optimization");
    bool is_all_lto = true, is_all_final = true;
    for (size_t i = 0; i < run->count; i++) {
        uses_lto |= run->inputs[i]->kind == HR_CODE_LTOIR;
        is_all_lto &= run->inputs[i]->kind >= HR_CODE_FATBIN;
        is_all_final &= run->inputs[i]->kind == HR_CODE_CUBIN;
    }
    uses_lto &= !is_all_final; /* there is nothing to optimise */
    if (job->kind == HR_CODE_PTX && !(uses_lto && is_all_lto))
        return hri_fail(HR_ERROR_INVALID, "a link gives PTX only if all its inputs are LTO IR");
    hri_strings_join(&run->flags, "-arch=sm_", job->arch);
    if (uses_lto) hri_strings_add(&run->flags, "-lto");
    if (job->kind == HR_CODE_PTX) hri_strings_add(&run->flags, "-ptx");
    for (size_t i = 0; i < job->flags.count; i++) {
        const char *flag = job->flags.items[i];
        if (!uses_lto && strcmp(flag, "-lto") == 0) continue;
        if (run->version < FIRST_SOUND_VERSION && strcmp(flag, "-no-cache") == 0) continue;
        /* The linker's only levels are 0 and 3. */
        hri_strings_add(&run->flags,
                        strcmp(flag, "-O1") == 0 || strcmp(flag, "-O2") == 0 ? "-O3" : flag);
    }
    return run->flags.status;
}

static int add_and_complete(const link_run *run, void *linker, const char *runtime) {
    int result = 0;
    for (size_t i = 0; i < run->count && !result; i++) {
        const hri_image *input = run->inputs[i];
        result = run->api.add_data(linker, input_types[input->kind], input->code,
                                   input->size + (input->kind == HR_CODE_PTX), input->name);
    }
    if (!result && runtime)
        result = run->api.add_file(linker, input_types[HR_CODE_LIBRARY], runtime);
    return result ? result : run->api.complete(linker);
}

static hr_status link_once(const link_run *run, const char *runtime, hri_text *code,
                           hri_text *log) {
    const jitlink_api *api = &run->api;
    const hri_tool_job *job = run->job;
    void *linker = NULL;
    int result = api->create(&linker, (uint32_t)run->flags.count, run->flags.items);
    const hr_status failure = result ? HR_ERROR_INVALID : HR_ERROR_COMPILE;
    if (!result) result = add_and_complete(run, linker, runtime);
    if (result == INVALID_INPUT && run->version < FIRST_SOUND_VERSION) is_stuck = true;
    hri_text_free(log);
    hr_status status =
        linker ? hri_library_fetch(result ? &api->errors : &api->notes, linker, true, log) : HR_OK;
    if (result && status != HR_ERROR_OUT_OF_MEMORY)
        status =
            hri_fail_native(failure, result, "%s does not link for sm_%s (nvJitLink error %d):\n%s",
                            job->name, job->arch, result, hri_text_string(log));
    const bool is_ptx = job->kind == HR_CODE_PTX;
    if (status == HR_OK)
        status = hri_library_fetch(is_ptx ? &api->ptx : &api->cubin, linker, is_ptx, code);
    /* CUDA 12's crashes if it destroys a linker whose options it has refused. */
    if (linker && (failure == HR_ERROR_COMPILE || job->toolkit.major > 12)) api->destroy(&linker);
    return status;
}

/* Only the linker can tell whether LTO IR calls the device runtime. An old one leaves the names of
 * undefined symbols out of its log. */
static bool may_lack_runtime(const link_run *run, const char *errors) {
    return strstr(errors, "'cuda") || strstr(errors, "'__cuda") ||
           (!is_stuck && run->job->toolkit.major == 12 && !strchr(errors, '\''));
}

static hr_status link_with_runtime(const link_run *run, hri_text *code, hri_text *log) {
    hri_path path;
    hri_toolkit_path(&run->job->toolkit, HRI_TOOLKIT_DEVICE_RUNTIME, &path);
    if (access(path.text, R_OK) == 0) return link_once(run, path.text, code, log);
    return hri_fail(HR_ERROR_COMPILE,
                    "%s does not link for sm_%s:\n%s\nIt may use a symbol that no input defines. "
                    "Kernels that launch kernels need %s, which NVIDIA's wheels have from CUDA "
                    "12.9 on. Upgrade them all, or set CUDA_HOME to a toolkit",
                    run->job->name, run->job->arch, hri_text_string(log), path.text);
}

hr_status hri_jitlink_link(const hri_tool_job *job, hri_image *const *inputs, size_t count,
                           hri_text *code, hri_text *log) {
    link_run run = {.job = job, .inputs = inputs, .count = count};
    hri_path path;
    hri_toolkit_path(&job->toolkit, HRI_TOOLKIT_LINKER, &path);
    HRI_TRY(hri_library_load(path.text, functions, HRI_COUNT(functions), &run.api));
    unsigned major = 0, minor = 0;
    run.api.version(&major, &minor);
    run.version = 100 * major + minor;
    if (is_stuck && run.version < FIRST_SOUND_VERSION)
        return hri_fail(
            HR_ERROR_STATE,
            "nvJitLink %u.%u has refused an input, and cannot link again in this process. "
            "Build the inputs with the linker's own CUDA, or upgrade nvJitLink",
            major, minor);
    hr_status status = write_flags(&run);
    if (status == HR_OK) status = link_once(&run, NULL, code, log);
    if (status == HR_ERROR_COMPILE && may_lack_runtime(&run, hri_text_string(log)))
        status = link_with_runtime(&run, code, log);
    hri_strings_free(&run.flags);
    return status;
}

hr_status hri_jitlink_assemble(const hri_tool_job *job, hri_text *code) {
    hri_tool_job link = *job;
    hri_text cubin = {0}, log = {0};
    hri_image ptx = {
        .kind = HR_CODE_PTX, .code = code->data, .size = code->size, .name = (char *)job->name};
    link.flags = (hri_strings){0};
    hr_status status = hri_settings_flags(job->settings, HRI_TOOL_LINKER, &link.flags);
    if (status == HR_OK) status = hri_jitlink_link(&link, &(hri_image *){&ptx}, 1, &cubin, &log);
    hri_strings_free(&link.flags);
    hri_text_free(&log);
    hri_text_free(code);
    *code = cubin;
    return status;
}
