/* ptxas, for PTX that has been patched after NVRTC made it. nvJitLink would assemble it as
 * relocatable code, which is longer and slower than NVRTC's own. */
#include <stdatomic.h>
#include <stdio.h>

#include "base/limits.h"
#include "base/scratch.h"
#include "base/subprocess.h"
#include "compile/tools/tools.h"

/* The one that is installed is older than NVRTC, so trying it again would only cost time. */
static atomic_bool is_too_old;

bool hri_has_ptxas(const hri_tool_job *job) {
    return job->ptxas.text[0] && !is_too_old;
}

static void write_arguments(const hri_tool_job *job, const hri_path *input, const hri_path *output,
                            hri_strings *arguments) {
    const char *const fixed[] = {job->ptxas.text, input->text, "-o", output->text};
    const char *registers = hri_settings_get(job->settings, "max_register_count");
    const char *fuses = hri_settings_get(job->settings, "fma");
    for (size_t i = 0; i < HRI_COUNT(fixed); i++)
        hri_strings_add(arguments, fixed[i]);
    hri_strings_join(arguments, "--gpu-name=sm_", job->arch);
    if (registers) hri_strings_join(arguments, "--maxrregcount=", registers);
    if (fuses) hri_strings_join(arguments, "--fmad=", fuses);
    if (hri_settings_is_on(job->settings, "lineinfo"))
        hri_strings_add(arguments, "--generate-line-info");
    if (hri_settings_is_on(job->settings, "disable_warnings"))
        hri_strings_add(arguments, "--disable-warnings");
}

hr_status hri_ptxas_assemble(hri_tool_job *job, hri_text *code, hri_text *log) {
    hri_path input, output;
    HRI_TRY(hri_scratch_open(&job->scratch));
    HRI_TRY(hri_scratch_write(job->scratch.text, "unit.ptx", code->data, code->size, &input));
    hri_path_format(&output, "%s/output", job->scratch.text);
    hri_text_free(code);
    hri_strings arguments = {0}, environment = {0};
    hri_process process = {0};
    int result = 0;
    write_arguments(job, &input, &output, &arguments);
    hr_status status = hri_write_environment(&environment);
    if (status == HR_OK) status = arguments.status;
    if (status == HR_OK)
        status = hri_process_run(&process, arguments.items, environment.items, log, log, &result);
    hri_strings_free(&environment);
    hri_strings_free(&arguments);
    HRI_TRY(status);
    if (strstr(hri_text_string(log), "Unsupported .version")) is_too_old = true;
    struct stat facts;
    if (!result && hri_file_read_path(output.text, HRI_MAX_CODE_SIZE, code, &facts)) return HR_OK;
    return hri_fail(HR_ERROR_COMPILE, "%s", hri_text_string(log));
}
