/* NVVM IR, which NVIDIA's libNVVM compiles; and options as each tool's flags. */
#include "base/alloc.h"
#include "base/file.h"
#include "compile/build/recipe.h"
#include "compile/tools/library.h"
#include <string.h>
#include <unistd.h>

typedef struct nvvm_api {
    int (*create)(void **program);
    int (*destroy)(void **program);
    int (*add)(void *program, const char *code, size_t size, const char *name);
    int (*add_lazily)(void *program, const char *code, size_t size, const char *name);
    int (*compile)(void *program, int count, char *const *flags);
    hri_library_result code, log;
} nvvm_api;

#define FUNCTION(name, member) {"nvvm" name, offsetof(nvvm_api, member)}
static const hri_library_function functions[] = {
    FUNCTION("CreateProgram", create),        FUNCTION("DestroyProgram", destroy),
    FUNCTION("AddModuleToProgram", add),      FUNCTION("LazyAddModuleToProgram", add_lazily),
    FUNCTION("CompileProgram", compile),      FUNCTION("GetCompiledResultSize", code.size),
    FUNCTION("GetCompiledResult", code.copy), FUNCTION("GetProgramLogSize", log.size),
    FUNCTION("GetProgramLog", log.copy),
};

/* The settings have been checked, but for whether libNVVM has them. */
static hr_status write_flags(const hri_settings *settings, hri_strings *flags) {
    static const struct {
        const char *name, *on, *off;
    } known[] = {
        {"debug", "-g", ""},
        {"device_code_optimize", "-opt=3", "-opt=0"},
        {"ftz", "-ftz=1", "-ftz=0"},
        {"prec_sqrt", "-prec-sqrt=1", "-prec-sqrt=0"},
        {"prec_div", "-prec-div=1", "-prec-div=0"},
        {"fma", "-fma=1", "-fma=0"},
        {"link_time_optimization", "", ""},
        {"no_cache", "", ""},
        {"name", "", ""},
        {"arch", "", ""},
    };
    for (size_t i = 0; i < settings->given.count; i++) {
        const char *name = settings->given.items[i].rule->name;
        size_t at = 0;
        while (at < HRI_COUNT(known) && strcmp(known[at].name, name) != 0)
            at++;
        if (at == HRI_COUNT(known))
            return hri_fail(HR_ERROR_UNSUPPORTED, "libNVVM has no option `%s`; leave it out", name);
        const char *flag = hri_settings_is_on(settings, name) ? known[at].on : known[at].off;
        if (*flag) hri_strings_add(flags, flag);
    }
    return flags->status;
}

static void add_arch(const hri_settings *settings, int arch, const char *prefix,
                     hri_strings *flags) {
    hri_text text = {0};
    if (!settings->arch && !arch) return;
    hri_text_format(&text, "%s%d%s", prefix, settings->arch ? settings->arch : arch,
                    settings->arch_suffix);
    hri_strings_take(flags, &text);
}

static hr_status find_file(const hri_toolkit *toolkit, const char *name, hri_path *path) {
    static const char *const folders[] = {"nvvm/lib64", "nvvm/libdevice", "lib"};
    for (size_t i = 0; i < HRI_COUNT(folders); i++)
        if (hri_toolkit_nvcc_path(toolkit, folders[i], name, path) && access(path->text, R_OK) == 0)
            return HR_OK;
    return hri_fail(HR_ERROR_UNAVAILABLE, "the toolkit in %s has no %s; install nvcc beside it",
                    toolkit->root.text, name);
}

typedef struct nvvm_job {
    const hr_nvvm_input *inputs;
    size_t count;
    hri_settings settings;
    bool uses_libdevice;
    hri_strings flags;
    hri_text libdevice, code, log;
} nvvm_job;

static hr_status run(const nvvm_api *api, nvvm_job *job, bool is_text) {
    void *program = NULL;
    int result = api->create(&program);
    if (result)
        return hri_fail_native(HR_ERROR_OUT_OF_MEMORY, result, "libNVVM cannot make a program");
    for (const hr_nvvm_input *each = job->inputs; each < job->inputs + job->count && !result;
         each++)
        result = api->add(program, each->code, each->size, each->name);
    if (!result && job->libdevice.size)
        result = api->add_lazily(program, job->libdevice.data, job->libdevice.size, "libdevice");
    if (!result) result = api->compile(program, (int)job->flags.count, job->flags.items);
    hr_status status = hri_library_fetch(result ? &api->log : &api->code, program,
                                         result || is_text, result ? &job->log : &job->code);
    if (status == HR_OK && result)
        status = hri_fail_native(HR_ERROR_COMPILE, result, "the NVVM IR does not compile:\n%s",
                                 hri_text_string(&job->log));
    api->destroy(&program);
    return status;
}

/* Every other compile refuses use_libdevice. */
static hr_status read_settings(const hr_compile_options *options, nvvm_job *job) {
    hr_option *others = hri_alloc(options->option_count + 1, sizeof *others);
    size_t count = 0;
    if (!others) return HR_ERROR_OUT_OF_MEMORY;
    for (const hr_option *each = options->options;
         each && each < options->options + options->option_count; each++) {
        if (each->name && each->value && strcmp(each->name, "use_libdevice") == 0)
            job->uses_libdevice = strcmp(each->value, "true") == 0;
        else
            others[count++] = *each;
    }
    const hr_status status = hri_settings_read(others, count, false, &job->settings);
    free(others);
    return status;
}

static hr_status compile(nvvm_job *job, const hr_compile_options *options, hri_target target,
                         hri_recipe **recipe) {
    const hri_settings *settings = &job->settings;
    hri_toolkit toolkit;
    hri_path path;
    nvvm_api api;
    HRI_TRY(read_settings(options, job));
    if (settings->arch) target.arch = settings->arch;
    if (!target.arch)
        return hri_fail(
            HR_ERROR_INVALID,
            "NVVM IR is compiled only for a GPU; give the option `arch`, such as sm_90");
    const bool is_lto =
        options->kind == HR_CODE_LTOIR || hri_settings_is_on(settings, "link_time_optimization");
    add_arch(settings, target.arch, "-arch=compute_", &job->flags);
    if (is_lto) hri_strings_add(&job->flags, "-gen-lto");
    HRI_TRY(write_flags(settings, &job->flags));
    HRI_TRY(hri_toolkit_find(&target, HRI_TOOLKIT_NVRTC, &toolkit));
    if (job->uses_libdevice) {
        HRI_TRY(find_file(&toolkit, "libdevice.10.bc", &path));
        if (!hri_file_read_path(path.text, HRI_MAX_SOURCE_SIZE, &job->libdevice, &(struct stat){0}))
            return hri_fail(HR_ERROR_UNAVAILABLE, "cannot read %s", path.text);
    }
    if (find_file(&toolkit, "libnvvm.so", &path) != HR_OK)
        HRI_TRY(find_file(&toolkit, "libnvvm.so.4", &path));
    HRI_TRY(hri_library_load(path.text, functions, HRI_COUNT(functions), &api));
    HRI_TRY(run(&api, job, !is_lto));
    return hri_recipe_from_code(job->code.data, job->code.size,
                                is_lto ? HR_CODE_LTOIR : HR_CODE_PTX,
                                hri_settings_get(settings, "name"), recipe);
}

hr_status hri_recipe_from_nvvm(const hr_nvvm_input *inputs, size_t count,
                               const hr_compile_options *given, const hri_target *target,
                               hri_recipe **recipe) {
    hr_compile_options options;
    HRI_TRY(hri_read_options(&options, sizeof options, given, "hr_compile_options"));
    nvvm_job job = {.inputs = inputs, .count = count};
    const hr_status status = compile(&job, &options, *target, recipe);
    hri_settings_free(&job.settings);
    hri_strings_free(&job.flags);
    hri_text_free(&job.libdevice);
    hri_text_free(&job.code);
    hri_text_free(&job.log);
    return status;
}

hr_status hr_options_as_flags(const hr_option *options, size_t count, const char *tool,
                              char **flags, size_t *size) {
    HRI_REQUIRE(tool);
    HRI_REQUIRE(flags);
    HRI_REQUIRE(size);
    const bool is_nvvm = strcmp(tool, "nvvm") == 0, is_linker = strcmp(tool, "nvjitlink") == 0;
    if (!is_nvvm && !is_linker && strcmp(tool, "nvrtc") != 0)
        return hri_fail(HR_ERROR_INVALID, "the tool must be nvrtc, nvjitlink or nvvm, not `%.32s`",
                        tool);
    hri_settings settings = {0};
    hri_strings list = {0};
    hri_text text = {0};
    hr_status status = hri_settings_read(options, count, is_linker, &settings);
    if (status == HR_OK) add_arch(&settings, 0, is_nvvm ? "-arch=compute_" : "-arch=sm_", &list);
    if (status == HR_OK)
        status = is_nvvm ? write_flags(&settings, &list)
                         : hri_settings_flags(&settings,
                                              is_linker ? HRI_TOOL_LINKER : HRI_TOOL_NVRTC, &list);
    for (size_t i = 0; i < list.count; i++)
        hri_text_append(&text, list.items[i], strlen(list.items[i]) + 1);
    *size = text.size;
    if (status == HR_OK) status = hri_text_take(&text, flags);
    hri_text_free(&text);
    hri_strings_free(&list);
    hri_settings_free(&settings);
    return status;
}
