#include <stdio.h>

#include "compile/embedded.h"
#include "compile/image/overlap.h"
#include "compile/image/sharing.h"
#include "compile/lexer.h"
#include "compile/tools/library.h"
#include "compile/tools/tools.h"

/* NVRTC looks for every quoted include in the folder of the program's name, so that is none. */
#define NO_FOLDER "/dev/null/"

enum { NVRTC_OUT_OF_MEMORY = 1, NVRTC_INVALID_OPTION = 5 };

typedef struct nvrtc_api {
    int (*version)(int *major, int *minor);
    int (*count_archs)(int *count);
    int (*list_archs)(int *archs);
    const char *(*describe)(int result);
    int (*create)(void **program, const char *source, const char *name, int header_count,
                  char *const *headers, char *const *header_names);
    int (*destroy)(void **program);
    int (*add_name)(void *program, const char *expression);
    int (*compile)(void *program, int count, char *const *flags);
    int (*lowered_name)(void *program, const char *expression, const char **name);
    hri_library_result log, cubin, ptx, ltoir;
} nvrtc_api;

#define FUNCTION(name, member) {"nvrtc" name, offsetof(nvrtc_api, member)}

static const hri_library_function functions[] = {
    FUNCTION("Version", version),
    FUNCTION("GetNumSupportedArchs", count_archs),
    FUNCTION("GetSupportedArchs", list_archs),
    FUNCTION("GetErrorString", describe),
    FUNCTION("CreateProgram", create),
    FUNCTION("DestroyProgram", destroy),
    FUNCTION("AddNameExpression", add_name),
    FUNCTION("CompileProgram", compile),
    FUNCTION("GetLoweredName", lowered_name),
    FUNCTION("GetProgramLogSize", log.size),
    FUNCTION("GetProgramLog", log.copy),
    FUNCTION("GetCUBINSize", cubin.size),
    FUNCTION("GetCUBIN", cubin.copy),
    FUNCTION("GetPTXSize", ptx.size),
    FUNCTION("GetPTX", ptx.copy),
    FUNCTION("GetLTOIRSize", ltoir.size),
    FUNCTION("GetLTOIR", ltoir.copy),
};

/* NVRTC asks for its builtins by bare name, which finds them only if they are already loaded. */
static hr_status load(const hri_toolkit *toolkit, nvrtc_api *api, int *version) {
    hri_path library, folder;
    hri_toolkit_path(toolkit, HRI_TOOLKIT_NVRTC, &library);
    HRI_TRY(hri_library_load(library.text, functions, HRI_COUNT(functions), api));
    int major = 0, minor = 0;
    api->version(&major, &minor);
    *version = 100 * major + minor;
    hri_path_folder(&folder, library.text);
    hri_path_format(&library, "%s/libnvrtc-builtins.so.%d.%d", folder.text, major, minor);
    return hri_library_load(library.text, NULL, 0, NULL);
}

/* NVRTC knows the graph calls' types, but not the calls, which the driver supplies. These agree
 * with the toolkit's header, whose own cudaGetCurrentGraphExec wins over a template. */
#define GRAPH_HEADER "headrace_graph_calls.h"
static const char graph_calls[] =
    "#define cudaStreamGraphTailLaunch (cudaStream_t)0x0100000000000000\n"
    "#define cudaStreamGraphFireAndForget (cudaStream_t)0x0200000000000000\n"
    "#define cudaStreamGraphFireAndForgetAsSibling (cudaStream_t)0x0300000000000000\n"
    "extern \"C\" __device__ void cudaGraphSetConditional(unsigned long long, unsigned);\n"
    "extern \"C\" __device__ cudaError_t cudaGraphLaunch(cudaGraphExec_t, cudaStream_t);\n"
    "template <int = 0> __device__ cudaGraphExec_t cudaGetCurrentGraphExec() {\n"
    "    unsigned long long __graph;\n"
    "    asm(\"mov.u64 %0, %%current_graph_exec;\" : \"=l\"(__graph));\n"
    "    return (cudaGraphExec_t)__graph;\n"
    "}\n";

/* For a GPU that is newer than NVRTC, it builds PTX that the driver then compiles. */
static void fit_arch(const nvrtc_api *api, hri_tool_job *job) {
    int archs[256], count = 0, newest = 0;
    const int wanted = (int)strtol(job->arch, NULL, 10);
    if (job->settings->arch || api->count_archs(&count) || count > (int)HRI_COUNT(archs) ||
        api->list_archs(archs))
        return;
    for (int i = 0; i < count; i++)
        if (archs[i] <= wanted && archs[i] > newest) newest = archs[i];
    if (!newest || newest == wanted) return;
    snprintf(job->arch, sizeof job->arch, "%d", newest % 1000);
    if (job->kind == HR_CODE_CUBIN) job->kind = HR_CODE_PTX;
}

static void write_flags(const hri_tool_job *job, hri_purpose purpose, int version,
                        hri_strings *flags) {
    const bool is_build = purpose == HRI_TO_BUILD;
    hri_strings_join(flags, is_build && job->kind == HR_CODE_CUBIN ? "-arch=sm_" : "-arch=compute_",
                     job->arch);
    hri_add_purpose_flags(job, purpose, flags);
    if (job->kind == HR_CODE_LTOIR && is_build) hri_strings_add(flags, "--dlink-time-opt");
    /* NVRTC's own cache would start the driver, and hold a second copy of what ours holds. */
    if (version >= 1209) hri_strings_add(flags, "--no-cache");
    for (size_t i = 0; i < job->unit->flags.count; i++)
        hri_strings_add(flags, job->unit->flags.items[i]);
    for (size_t i = 0; i < job->unit->folders.count; i++)
        hri_strings_join(flags, "--include-path=", job->unit->folders.items[i]);
    hri_path folder;
    for (size_t i = 0; i < HRI_MAX_TOOLKIT_INCLUDES; i++)
        if (hri_toolkit_include(&job->toolkit, i, &folder))
            hri_strings_join(flags, "--include-path=", folder.text);
}

static hr_status refuse(const nvrtc_api *api, const hri_tool_job *job, int result,
                        const hri_text *log) {
    const char *text = log->size ? log->data : api->describe(result);
    if (result == NVRTC_INVALID_OPTION)
        return hri_fail_native(HR_ERROR_INVALID, result,
                               "NVRTC %d refuses an option of %s, for sm_%s:\n%s",
                               job->toolkit.major, job->name, job->arch, text);
    const bool lacks_header = strstr(text, "open source file");
    return hri_fail_native(
        result == NVRTC_OUT_OF_MEMORY ? HR_ERROR_OUT_OF_MEMORY : HR_ERROR_COMPILE, result,
        "%s does not compile:\n%s%s%s%s", job->name, text,
        lacks_header ? "Add a header's folder with `include_path`. CUDA's headers are under " : "",
        lacks_header ? job->toolkit.root.text : "",
        lacks_header ? "; the extras headrace[cu12] and headrace[cu13] install them all." : "");
}

typedef struct header_list {
    hri_strings names, texts;
} header_list;

static void add_header(header_list *list, const hri_unit *unit, const char *name,
                       const char *text) {
    hri_text wrapped = {0};
    hri_strings_add(&list->names, name);
    if (hri_unit_wraps(unit, name)) {
        hri_unit_wrap(unit, text, &wrapped);
        hri_strings_take(&list->texts, &wrapped);
    } else {
        hri_strings_add(&list->texts, text);
    }
}

static bool is_listed(const header_list *list, const char *name) {
    for (size_t i = 0; i < list->names.count; i++)
        if (strcmp(list->names.items[i], name) == 0) return true;
    return false;
}

/* A header in memory hides any file of its name, so one that the user has is left out. */
static hr_status list_headers(const hri_tool_job *job, header_list *list) {
    const hri_unit *unit = job->unit;
    add_header(list, unit, GRAPH_HEADER, graph_calls);
    add_header(list, unit, hri_tensor_header.name, hri_tensor_header.text);
    for (const hri_embedded_file *file = hri_library_files; file->name; file++)
        if (!hri_unit_has_own(unit, file->name)) add_header(list, unit, file->name, file->text);
    for (size_t i = 0; i < unit->names.count; i++) {
        const char *name = unit->names.items[i];
        hri_path folder, line;
        if (hri_unit_wraps(unit, name) && !is_listed(list, name) &&
            hri_toolkit_find_header(&job->toolkit, name, &folder) &&
            hri_path_format(&line, "#include \"%s/%s\"", folder.text, name))
            add_header(list, unit, name, line.text);
    }
    HRI_TRY(list->names.status);
    return list->texts.status;
}

static hr_status create(const nvrtc_api *api, const hri_tool_job *job, const char *source,
                        void **program, int *result) {
    header_list list = {0};
    hri_path name;
    hri_path_format(&name, NO_FOLDER "%.1000s", job->name);
    const hr_status status = list_headers(job, &list);
    if (status == HR_OK)
        *result = api->create(program, source, name.text, (int)list.names.count, list.texts.items,
                              list.names.items);
    hri_strings_free(&list.names);
    hri_strings_free(&list.texts);
    return status;
}

static hr_status fetch_log(const nvrtc_api *api, void *program, hri_text *log) {
    HRI_TRY(hri_library_fetch(&api->log, program, true, log));
    if (strspn(hri_text_string(log), " \n") == log->size) hri_text_free(log);
    hri_text_remove(log, NO_FOLDER);
    return HR_OK;
}

static hr_status fetch_code(const nvrtc_api *api, const hri_tool_job *job, void *program,
                            const hri_run *run, bool overlaps) {
    const bool is_ptx = run->purpose != HRI_TO_BUILD || job->kind == HR_CODE_PTX;
    const bool shares = run->purpose == HRI_TO_BUILD && job->is_instance;
    bool is_changed = false;
    if (run->purpose == HRI_TO_BUILD && job->kind != HR_CODE_LTOIR && run->ptx)
        HRI_TRY(hri_library_fetch(&api->ptx, program, true, run->ptx));
    if (overlaps && run->ptx) {
        HRI_TRY(hri_overlap_rewrite(run->ptx));
        hri_text_add(run->code, run->ptx->data);
        HRI_TRY(run->code->status);
    } else if (is_ptx || shares) {
        HRI_TRY(hri_library_fetch(&api->ptx, program, true, run->code));
    }
    if (shares) HRI_TRY(hri_sharing_rewrite(run->code, &is_changed));
    if (is_ptx) return HR_OK;
    if (is_changed) return hri_jitlink_assemble(job, run->code);
    hri_text_free(run->code);
    return hri_library_fetch(job->kind == HR_CODE_LTOIR ? &api->ltoir : &api->cubin, program, false,
                             run->code);
}

/* For Hopper, an assembler before 12.6 gives twice the product, and drops the sums so far. */
static hr_status refuse_fp8_products(const nvrtc_api *api, const hri_tool_job *job, void *program) {
    hri_text ptx = {0};
    hr_status status = hri_library_fetch(&api->ptx, program, true, &ptx);
    for (const char *at = strstr(hri_text_string(&ptx), "mma.sync"); at && status == HR_OK;
         at = strstr(at + 1, "mma.sync")) {
        const size_t size = strcspn(at, "{;");
        if (memmem(at, size, "e4m3", 4) || memmem(at, size, "e5m2", 4))
            status = hri_fail(HR_ERROR_UNSUPPORTED,
                              "%s uses mma.sync of 8-bit floats, which this NVRTC builds wrongly "
                              "for sm_%s. Upgrade it to 12.6 or later",
                              job->name, job->arch);
    }
    hri_text_free(&ptx);
    return status;
}

static hr_status compile(nvrtc_api api, int version, const hri_tool_job *job, const hri_run *run,
                         bool overlaps) {
    const hri_strings *expressions = run->expressions;
    hri_strings flags = {0};
    write_flags(job, run->purpose, version, &flags);
    /* A minimal compile lacks the types that the header uses. */
    if ((strstr(run->source, "cudaGraph") || strstr(run->source, "cudaGetCurrentGraphExec")) &&
        !hri_settings_is_on(job->settings, "minimal"))
        hri_strings_add(&flags, "--pre-include=" GRAPH_HEADER);
    void *program = NULL;
    int result = 0;
    hr_status status = flags.status;
    if (status == HR_OK) status = create(&api, job, run->source, &program, &result);
    for (size_t i = 0; i < expressions->count && program && !result; i++)
        result = api.add_name(program, expressions->items[i]);
    if (status == HR_OK && !result) {
        result = api.compile(program, (int)flags.count, flags.items);
        status = fetch_log(&api, program, run->log);
    }
    for (size_t i = 0; i < expressions->count && status == HR_OK && !result; i++) {
        const char *name = NULL;
        result = api.lowered_name(program, expressions->items[i], &name);
        if (!result && !hri_strings_add(run->lowered_names, name))
            status = run->lowered_names->status;
    }
    if (status == HR_OK && result) status = refuse(&api, job, result, run->log);
    if (status == HR_OK && version < 1206 && run->purpose == HRI_TO_BUILD &&
        (job->kind == HR_CODE_CUBIN || overlaps) && hri_starts_with(job->arch, "90"))
        status = refuse_fp8_products(&api, job, program);
    if (status == HR_OK) status = fetch_code(&api, job, program, run, overlaps);
    if (program) api.destroy(&program);
    hri_strings_free(&flags);
    return status;
}

hr_status hri_nvrtc_compile(void *compiler, const hri_run *run) {
    hri_tool_job *job = compiler;
    nvrtc_api api = {0};
    int version;
    HRI_TRY(load(&job->toolkit, &api, &version));
    fit_arch(&api, job);
    if (!hri_wants_overlap(job, run) || !hri_has_ptxas(job))
        return compile(api, version, job, run, false);
    job->kind = HR_CODE_PTX;
    hr_status status = compile(api, version, job, run, true);
    job->kind = HR_CODE_CUBIN;
    HRI_TRY(status);
    status = hri_ptxas_assemble(job, run->code, run->log);
    if (status == HR_OK || status == HR_ERROR_OUT_OF_MEMORY || status == HR_ERROR_INTERRUPTED)
        return status;
    /* NVRTC's own assembler then builds the code as it is, or says what is wrong with it. */
    hri_text_free(run->code);
    hri_text_free(run->ptx);
    hri_text_free(run->log);
    hri_strings_free(run->lowered_names);
    return compile(api, version, job, run, false);
}
