#include "compile/embedded.h"
#include "compile/lexer.h"
#include "compile/tools/library.h"
#include "compile/tools/tools.h"

enum { NVRTC_OUT_OF_MEMORY = 1, NVRTC_INVALID_OPTION = 5 };

typedef struct nvrtc_api {
    int (*version)(int *major, int *minor);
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

static void write_flags(const hri_tool_job *job, bool is_listing, int version, hri_strings *flags) {
    hri_strings_join(flags, job->kind == HR_CODE_CUBIN ? "-arch=sm_" : "-arch=compute_", job->arch);
    if (job->kind == HR_CODE_LTOIR && !is_listing) hri_strings_add(flags, "--dlink-time-opt");
    if (is_listing && !hri_settings_is_on(job->settings, "relocatable_device_code"))
        hri_strings_add(flags, "--relocatable-device-code=true");
    /* NVRTC's own cache would start the driver, and hold a second copy of what ours holds. */
    if (version >= 1209) hri_strings_add(flags, "--no-cache");
    for (size_t i = 0; i < job->flags.count; i++)
        if (!is_listing || strcmp(job->flags.items[i], "--gen-opt-lto") != 0)
            hri_strings_add(flags, job->flags.items[i]);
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

static hr_status create(const nvrtc_api *api, const hri_tool_job *job, const char *source,
                        void **program, int *result) {
    hri_strings names = {0}, texts = {0};
    hri_strings_add(&names, hri_tensor_header.name);
    hri_strings_add(&texts, hri_tensor_header.text);
    hri_strings_add(&names, GRAPH_HEADER);
    hri_strings_add(&texts, graph_calls);
    const hr_status status = hri_replace_marked_headers(job->includes, &names, &texts);
    if (status == HR_OK)
        *result =
            api->create(program, source, job->name, (int)names.count, texts.items, names.items);
    hri_strings_free(&names);
    hri_strings_free(&texts);
    return status;
}

static hr_status run(const hri_tool_job *job, bool is_listing, const char *source,
                     const hri_strings *expressions, hri_text *code, hri_text *log,
                     hri_strings *lowered_names) {
    nvrtc_api api = {0};
    int version;
    HRI_TRY(load(&job->toolkit, &api, &version));
    hri_strings flags = {0};
    write_flags(job, is_listing, version, &flags);
    if (strstr(source, "cudaGraph") || strstr(source, "cudaGetCurrentGraphExec"))
        hri_strings_add(&flags, "--pre-include=" GRAPH_HEADER);
    void *program = NULL;
    int result = 0;
    hr_status status = flags.status;
    if (status == HR_OK) status = create(&api, job, source, &program, &result);
    for (size_t i = 0; i < expressions->count && program && !result; i++)
        result = api.add_name(program, expressions->items[i]);
    if (status == HR_OK && !result) {
        result = api.compile(program, (int)flags.count, flags.items);
        status = hri_library_fetch(&api.log, program, true, log);
        if (strspn(hri_text_string(log), " \n") == log->size) hri_text_free(log);
    }
    for (size_t i = 0; i < expressions->count && status == HR_OK && !result; i++) {
        const char *name = NULL;
        result = api.lowered_name(program, expressions->items[i], &name);
        if (!result && !hri_strings_add(lowered_names, name)) status = lowered_names->status;
    }
    if (status == HR_OK && result) status = refuse(&api, job, result, log);
    const bool is_ptx = is_listing || job->kind == HR_CODE_PTX;
    const hri_library_result *binary = job->kind == HR_CODE_LTOIR ? &api.ltoir : &api.cubin;
    if (status == HR_OK)
        status = hri_library_fetch(is_ptx ? &api.ptx : binary, program, is_ptx, code);
    if (program) api.destroy(&program);
    hri_strings_free(&flags);
    return status;
}

hr_status hri_nvrtc_compile(void *compiler, const char *source, const hri_strings *expressions,
                            hri_text *code, hri_text *log, hri_strings *lowered_names) {
    return run(compiler, false, source, expressions, code, log, lowered_names);
}

hr_status hri_nvrtc_compile_to_ptx(void *compiler, const char *source,
                                   const hri_strings *expressions, hri_text *code, hri_text *log,
                                   hri_strings *lowered_names) {
    return run(compiler, true, source, expressions, code, log, lowered_names);
}
