/* nvcc, for source with host code. It makes PTX, and then of that PTX a cubin. nvcc runs its own
 * tools through a shell, so a user's text reaches them only in files. */
#include <signal.h>
#include <stdio.h>

#include "base/scratch.h"
#include "base/subprocess.h"
#include "compile/embedded.h"
#include "compile/image/overlap.h"
#include "compile/image/sharing.h"
#include "compile/tools/tools.h"

/* The host compiler reads these arguments from a file, where a backslash quotes any character. */
static void add_host_argument(hri_text *text, const char *head, const char *tail) {
    hri_text_add(text, head);
    for (; *tail; tail++)
        hri_text_format(text, "\\%c", *tail);
    hri_text_add(text, "\n");
}

/* Frees the text. */
static hr_status write_file(const hri_tool_job *job, const char *name, hri_text *text,
                            hri_path *path) {
    hr_status status = text->status;
    if (status == HR_OK)
        status = hri_scratch_write(job->scratch.text, name, text->data, text->size, path);
    hri_text_free(text);
    return status;
}

static hr_status write_headers(const hri_tool_job *job) {
    const hri_unit *unit = job->unit;
    hri_path name, path;
    hri_text text = {0};
    for (size_t i = 0; i < unit->names.count; i++) {
        if (!hri_unit_wraps(unit, unit->names.items[i])) continue;
        hri_unit_wrap_next(unit, unit->names.items[i], &text);
        hri_path_format(&name, "wrappers/%s", unit->names.items[i]);
        HRI_TRY(write_file(job, name.text, &text, &path));
    }
    hri_path_format(&name, "include/%s", hri_tensor_header.name);
    hri_text_add(&text, hri_tensor_header.text);
    return write_file(job, name.text, &text, &path);
}

static hr_status write_host_arguments(const hri_tool_job *job, hri_path *path) {
    hri_strings flags = {0};
    hri_text text = {0};
    hri_add_torch_flags(job->unit, &flags);
    /* Wheels of several minor versions meet in one environment, and do work together. */
    hri_strings_add(&flags, "-DCCCL_DISABLE_CTK_COMPATIBILITY_CHECK");
    hri_text_format(&text, "-I%s/wrappers\n-I%s/include\n", job->scratch.text, job->scratch.text);
    for (size_t i = 0; i < job->unit->folders.count; i++)
        add_host_argument(&text, "-I", job->unit->folders.items[i]);
    for (size_t i = 0; i < flags.count; i++)
        add_host_argument(&text, "", flags.items[i]);
    for (size_t i = 0; i < job->unit->flags.count; i++)
        add_host_argument(&text, "", job->unit->flags.items[i]);
    if (text.status == HR_OK) text.status = flags.status;
    hri_strings_free(&flags);
    return write_file(job, "arguments", &text, path);
}

/* Runs nvcc on `arguments`, which it frees, and appends what nvcc prints to the log. */
static hr_status execute(const hri_tool_job *job, hri_strings *arguments, hri_text *log) {
    hri_strings environment = {0};
    hri_process process = {0};
    int code = 0;
    hri_strings_join(&environment, "TMPDIR=", job->scratch.text);
    hr_status status = hri_write_environment(&environment);
    if (status == HR_OK) status = arguments->status;
    if (status == HR_OK)
        status = hri_process_run(&process, arguments->items, environment.items, log, log, &code);
    hri_strings_free(&environment);
    hri_strings_free(arguments);
    if (status != HR_OK || !code) return status;
    const char *text = hri_text_string(log);
    if (code < 0)
        return hri_fail(code == -SIGINT ? HR_ERROR_INTERRUPTED : HR_ERROR_COMPILE,
                        "%s was ended by signal %d\n%s", job->nvcc.text, -code, text);
    if (strstr(text, "host compiler properties") || strstr(text, "cc1plus'"))
        return hri_fail(HR_ERROR_UNAVAILABLE,
                        "nvcc cannot use the host compiler %s. Install g++, or set NVCC_CCBIN to "
                        "one:\n%s",
                        job->host_compiler.text, text);
    return hri_fail_native(
        HR_ERROR_COMPILE, code, "%s does not compile:\n%s%s", job->name, text,
        strstr(text, "No such file") ? "Add a header's folder with `include_path`." : "");
}

/* Makes the file `output` of the file `input`, and reads it. */
static hr_status convert(const hri_tool_job *job, const hri_run *run, const char *action,
                         const hri_path *input, hri_text *made) {
    const bool is_assembly = strcmp(action, "--cubin") == 0;
    const bool is_lto = strcmp(action, "--ltoir") == 0;
    hri_strings arguments = {0};
    hri_path output;
    hri_path_format(&output, "%s/output", job->scratch.text);
    remove(output.text);
    const char *const fixed[] = {job->nvcc.text,
                                 action,
                                 input->text,
                                 "-o",
                                 output.text,
                                 "-ccbin",
                                 job->host_compiler.text,
                                 "--allow-unsupported-compiler",
                                 "--expt-relaxed-constexpr",
                                 "--extended-lambda",
                                 "-Wno-deprecated-gpu-targets"};
    for (size_t i = 0; i < HRI_COUNT(fixed); i++)
        hri_strings_add(&arguments, fixed[i]);
    hri_strings_join(&arguments, is_assembly || is_lto ? "-arch=sm_" : "-arch=compute_", job->arch);
    if (is_lto) hri_strings_add(&arguments, "--dlink-time-opt");
    if (!hri_settings_get(job->settings, "std"))
        hri_strings_add(&arguments, hri_default_standard(job));
    if (job->kind == HR_CODE_LTOIR && run->purpose == HRI_TO_BUILD &&
        !hri_settings_is_on(job->settings, "relocatable_device_code"))
        hri_strings_add(&arguments, "--relocatable-device-code=true");
    hri_add_purpose_flags(job, run->purpose, &arguments);
    hri_text host = {0};
    hri_text_format(&host, "-Xcompiler=@%s/arguments", job->scratch.text);
    hri_strings_take(&arguments, &host);
    HRI_TRY(execute(job, &arguments, run->log));
    struct stat facts;
    if (hri_file_read_path(output.text, HRI_MAX_CODE_SIZE, made, &facts)) return HR_OK;
    HRI_TRY(made->status);
    return hri_fail(HR_ERROR_COMPILE, "%s does not compile:\n%s", job->name,
                    hri_text_string(run->log));
}

/* For a GPU that is newer than nvcc, it builds PTX that the driver then compiles. */
static hr_status fit_arch(hri_tool_job *job) {
    hri_strings arguments = {0};
    hri_text list = {0};
    hri_strings_add(&arguments, job->nvcc.text);
    hri_strings_add(&arguments, "--list-gpu-arch");
    const hr_status status = execute(job, &arguments, &list);
    const long wanted = strtol(job->arch, NULL, 10);
    long newest = 0;
    for (const char *at = hri_text_string(&list); (at = strchr(at, '_')); at++) {
        const long arch = strtol(at + 1, NULL, 10);
        if (arch <= wanted && arch > newest) newest = arch;
    }
    hri_text_free(&list);
    if (newest) snprintf(job->arch, sizeof job->arch, "%ld", newest % 1000);
    if (job->kind == HR_CODE_CUBIN) job->kind = HR_CODE_PTX;
    return status;
}

static hr_status make_ptx(hri_tool_job *job, const hri_run *run, const hri_path *source) {
    hri_text ptx = {0};
    hr_status status = convert(job, run, "--ptx", source, &ptx);
    if (status == HR_ERROR_COMPILE && !job->settings->arch &&
        strstr(hri_text_string(run->log), "Unsupported gpu architecture")) {
        hri_text_free(run->log);
        status = fit_arch(job);
        if (status == HR_OK) status = convert(job, run, "--ptx", source, &ptx);
    }
    if (status == HR_OK) status = hri_take_names(run, &ptx);
    hri_text_free(&ptx);
    return status;
}

hr_status hri_nvcc_compile(void *compiler, const hri_run *run) {
    hri_tool_job *job = compiler;
    hri_path path;
    hri_text text = {0};
    HRI_TRY(hri_scratch_open(&job->scratch));
    HRI_TRY(write_headers(job));
    HRI_TRY(write_host_arguments(job, &path));
    hri_write_with_names(run, &text);
    HRI_TRY(write_file(job, "unit.cu", &text, &path));
    HRI_TRY(make_ptx(job, run, &path));
    if (run->purpose != HRI_TO_BUILD) return HR_OK;
    if (hri_wants_overlap(job, run)) HRI_TRY(hri_overlap_rewrite(run->code));
    if (run->ptx) hri_text_add(run->ptx, run->code->data);
    if (run->ptx) HRI_TRY(run->ptx->status);
    if (job->is_instance) HRI_TRY(hri_sharing_rewrite(run->code, &(bool){false}));
    if (job->kind == HR_CODE_PTX) return HR_OK;
    if (job->kind == HR_CODE_LTOIR) {
        hri_text_free(run->code);
        hri_text_free(run->log);
        return convert(job, run, "--ltoir", &path, run->code);
    }
    HRI_TRY(write_file(job, "unit.ptx", run->code, &path));
    return convert(job, run, "--cubin", &path, run->code);
}
