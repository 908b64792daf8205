/* clang's CUDA front end, giving PTX for the interpreter. It sees our headers and CCCL's through a
 * virtual file system, so nothing is written to disk and no toolkit header is in reach. */
#include <signal.h>
#include <unistd.h>

#include "base/bytes.h"
#include "base/subprocess.h"
#include "compile/embedded.h"
#include "compile/image/code.h"
#include "compile/lexer.h"
#include "compile/tools/tools.h"

#define PRELUDE_FOLDER "/headrace/include"
#define CCCL_FOLDER "/headrace/cccl"
#define NAME_PREFIX "__hr_name_"
#define TOO_OLD "__hr_needs_clang_14"

// clang-format off
static const char *const fixed_flags[] = {
    "-x", "cuda", "--cuda-device-only", "--cuda-gpu-arch=sm_80", "-S", "-o", "-",
    "-nocudainc", "-nocudalib", "--cuda-path=/headrace/no-toolkit", "-nostdinc",
    "-Xclang", "-target-feature", "-Xclang", "+ptx75",
    "-Xclang", "-fcuda-allow-variadic-functions",
    "-O3", "-gline-tables-only", "-fdebug-compilation-dir=.",
    "-std=c++17", "-ffp-contract=fast", "-fno-strict-aliasing",
    "-fno-color-diagnostics", "-fno-crash-diagnostics", "-Wno-unknown-cuda-version",
    "-isystem", PRELUDE_FOLDER, "-isystem", CCCL_FOLDER,
    "-include", (PRELUDE_FOLDER "/headrace_prelude.h"),
};
// clang-format on

hr_status hri_clang_refuse_missing(const char *rejected) {
    const char *chosen = hri_environment("HEADRACE_CLANG");
    if (chosen && !*rejected)
        return hri_fail(HR_ERROR_UNAVAILABLE, "HEADRACE_CLANG is `%s`, which is not a program",
                        chosen);
    return hri_fail(
        HR_ERROR_UNAVAILABLE,
        "the CPU device needs clang 14 or later with the NVPTX target. Run `pip install "
        "\"headrace[cpu]\"`, or install clang, or set HEADRACE_CLANG. %s%s",
        *rejected ? "These would not do:"
                  : "No clang or clang-N is on PATH, and no ziglang wheel is installed",
        rejected);
}

/* As a C string, which is a YAML one too. */
static void add_quoted(hri_text *text, const char *string) {
    hri_text_add(text, "\"");
    for (; *string; string++) {
        if (*string == '"' || *string == '\\') hri_text_add(text, "\\");
        hri_text_append(text, string, 1);
    }
    hri_text_add(text, "\"");
}

static void add_mapping(hri_text *overlay, const char *type, const char *folder, const char *name,
                        const char *target) {
    hri_text_format(overlay, "{type: %s, name: \"%s/%s\", external-contents: ", type, folder, name);
    add_quoted(overlay, target);
    hri_text_add(overlay, "},\n");
}

static hr_status add_overlay(const hri_tool_job *job, hri_process *process, hri_path *path) {
    static const char *const cccl_parts[] = {"cuda", "cub", "thrust", "nv"};
    hri_text overlay = {0};
    hri_text_add(&overlay, "{version: 0, use-external-names: false, roots: [\n");
    for (size_t i = 0; i < HRI_COUNT(cccl_parts) && job->cccl.text[0]; i++) {
        hri_path_format(path, "%s/%s", job->cccl.text, cccl_parts[i]);
        add_mapping(&overlay, "directory-remap", CCCL_FOLDER, cccl_parts[i], path->text);
    }
    hr_status status = HR_OK;
    for (size_t i = 0; i <= hri_prelude_file_count && status == HR_OK; i++) {
        const hri_embedded_file *file = i ? &hri_prelude_files[i - 1] : &hri_tensor_header;
        status = hri_process_add_input(process, file->text, file->size, path);
        if (status == HR_OK) add_mapping(&overlay, "file", PRELUDE_FOLDER, file->name, path->text);
    }
    hri_text_add(&overlay, "]}\n");
    if (status == HR_OK) status = overlay.status;
    if (status == HR_OK) status = hri_process_add_input(process, overlay.data, overlay.size, path);
    hri_text_free(&overlay);
    return status;
}

/* A name expression initialises a variable, whose line of PTX then shows the lowered name. */
static hr_status add_source(const hri_tool_job *job, const char *source,
                            const hri_strings *expressions, hri_process *process, hri_path *path) {
    hri_text text = {0};
    hri_text_add(&text, "#if __clang_major__ < 14\n#error " TOO_OLD "\n#endif\n");
    const bool is_all_device =
        hri_settings_is_on(job->settings, "device_as_default_execution_space");
    if (is_all_device) hri_text_add(&text, "#pragma clang force_cuda_host_device begin\n");
    hri_text_add(&text, "#line 1 ");
    add_quoted(&text, job->name);
    hri_text_add(&text, "\n");
    hri_text_add(&text, source);
    for (size_t i = 0; i < expressions->count; i++)
        hri_text_format(&text,
                        "\n\n#line 1 \"name expression\"\n__device__ const volatile void "
                        "*" NAME_PREFIX "%zu = (const volatile void *)(\n"
                        "#line 1\n%s\n);",
                        i, expressions->items[i]);
    hr_status status = text.status;
    if (status == HR_OK) status = hri_process_add_input(process, text.data, text.size, path);
    hri_text_free(&text);
    return status;
}

static hr_status write_arguments(const hri_tool_job *job, const char *source,
                                 const hri_strings *expressions, hri_process *process,
                                 hri_strings *arguments) {
    hri_strings_add(arguments, job->clang.path.text);
    if (job->clang.is_zig) hri_strings_add(arguments, "clang");
    for (size_t i = 0; i < HRI_COUNT(fixed_flags); i++)
        hri_strings_add(arguments, fixed_flags[i]);
    for (size_t i = 0; i < job->flags.count; i++)
        hri_strings_add(arguments, job->flags.items[i]);
    hri_path path;
    if (job->kind == HR_CODE_LTOIR || hri_settings_is_on(job->settings, "relocatable_device_code"))
        hri_strings_add(arguments, "-fgpu-rdc");
    /* It sets static names apart between units, and would otherwise depend on a descriptor. */
    const hri_digest digest = hri_hash(source, strlen(source));
    hri_path_format(&path, "-cuid=%llx", (unsigned long long)digest.words[0]);
    hri_strings_add(arguments, path.text);
    if (!hri_settings_is_on(job->settings, "no_source_include")) {
        hri_path_folder(&path, job->name);
        hri_strings_add(arguments, "-iquote");
        hri_strings_add(arguments, path.text);
    }
    HRI_TRY(add_overlay(job, process, &path));
    hri_strings_add(arguments, "-ivfsoverlay");
    hri_strings_add(arguments, path.text);
    HRI_TRY(add_source(job, source, expressions, process, &path));
    hri_strings_add(arguments, path.text);
    return arguments->status;
}

/* Without what would add include folders or flags behind the cache's back. */
static hr_status write_environment(hri_strings *environment) {
    static const char *const dropped[] = {
        "CPATH=", "C_INCLUDE_PATH=", "CPLUS_INCLUDE_PATH=", "CCC_OVERRIDE_OPTIONS="};
    hri_strings_add(environment, "CLANG_NO_DEFAULT_CONFIG=1");
    for (char **variable = environ; variable && *variable; variable++) {
        bool is_dropped = false;
        for (size_t i = 0; i < HRI_COUNT(dropped); i++)
            is_dropped |= hri_starts_with(*variable, dropped[i]);
        if (!is_dropped) hri_strings_add(environment, *variable);
    }
    return environment->status;
}

/* From `.global .u64 __hr_name_3 = generic(name);`. They come in any order. */
static void read_name(const char *line, hri_lexer *names, size_t count) {
    hri_lexer token = hri_lex(line);
    const size_t index = strtoul(line + strlen(NAME_PREFIX), NULL, 10);
    hri_lex_next(&token);
    if (index >= count || !hri_lex_accept(&token, "=")) return;
    hri_lexer inner = token;
    if (hri_lex_accept(&inner, "generic") && hri_lex_accept(&inner, "(")) token = inner;
    inner = token;
    hri_lex_next(&inner);
    hri_lex_accept(&inner, ")");
    if (token.kind == HRI_TOKEN_WORD && hri_lex_is(&inner, ";")) names[index] = token;
}

/* Copies the PTX without the statements that name expressions and probes added. */
static hr_status take_names(const hri_text *ptx, const hri_strings *expressions, hri_text *code,
                            hri_strings *lowered_names) {
    hri_lexer *names = hri_alloc(expressions->count, sizeof *names);
    if (!names) return HR_ERROR_OUT_OF_MEMORY;
    hri_text_add(code, HRI_CPU_BANNER);
    for (const char *line = hri_text_string(ptx), *end; *line; line = end + (*end == '\n')) {
        end = strchrnul(line, '\n');
        const size_t length = (size_t)(end - line);
        const char *name = memmem(line, length, NAME_PREFIX, strlen(NAME_PREFIX));
        const bool is_probe = memmem(line, length, "_ZN10__hr_probe", 15);
        if (line[0] == '.' && (name || is_probe)) {
            if (name) read_name(name, names, expressions->count);
            end = strchrnul(strchrnul(line, ';'), '\n');
        } else {
            hri_text_append(code, line, length + (*end == '\n'));
        }
    }
    hr_status status = code->status;
    for (size_t i = 0; i < expressions->count && status == HR_OK; i++) {
        if (!names[i].length)
            status = hri_fail(HR_ERROR_COMPILE,
                              "the name expression `%s` is not a kernel or a __device__ variable",
                              expressions->items[i]);
        else if (!hri_strings_add_bytes(lowered_names, names[i].text, names[i].length))
            status = lowered_names->status;
    }
    free(names);
    return status;
}

static const char *advise(const hri_tool_job *job, const char *log) {
#define NO_LAUNCH "the CPU device has no dynamic parallelism; run this kernel on a GPU"
    static const struct {
        const char *symptom, *advice;
    } remedies[] = {
        {"error in backend", "This is a fault in clang; a newer one may compile the source."},
        {"reference to __global__ function", NO_LAUNCH},
        {"kernel launch from __device__", NO_LAUNCH},
        {"undeclared identifier cudaLaunchDevice", NO_LAUNCH},
    };
    for (size_t i = 0; i < HRI_COUNT(remedies); i++)
        if (strstr(log, remedies[i].symptom)) return remedies[i].advice;
    if (!strstr(log, "file not found")) return "";
    return job->cccl.text[0] ? "Add a header's folder with `include_path`."
                             : "Add a header's folder with `include_path`. For CCCL, run `pip "
                               "install \"headrace[cpu]\"`.";
}

static hr_status judge(const hri_tool_job *job, int exit_code, const hri_text *ptx,
                       const hri_text *log) {
    const char *text = hri_text_string(log), *program = job->clang.path.text;
    const bool has_errors = strstr(text, " error generated") || strstr(text, " errors generated") ||
                            strstr(text, "error in backend");
    if (exit_code == 0 && !has_errors && strstr(hri_text_string(ptx), ".version")) return HR_OK;
    const char *stack_dump = strstr(text, "PLEASE submit a bug report");
    const int length = (int)(stack_dump ? (size_t)(stack_dump - text) : log->size);
    if (exit_code < 0 && !has_errors)
        return hri_fail(exit_code == -SIGINT ? HR_ERROR_INTERRUPTED : HR_ERROR_COMPILE,
                        "%s was ended by signal %d\n%.*s", program, -exit_code, length, text);
    if (strstr(text, TOO_OLD) || strstr(text, "error: unknown argument") ||
        strstr(text, "No available targets") || !strstr(text, "error:"))
        return hri_fail(HR_ERROR_UNAVAILABLE, "%s is too old or lacks the NVPTX target\n%.300s",
                        program, strstr(text, TOO_OLD) ? "" : text);
    return hri_fail_native(HR_ERROR_COMPILE, exit_code, "%s does not compile:\n%.*s%s", job->name,
                           length, text, advise(job, text));
}

static hr_status run(const hri_tool_job *job, const char *source, const hri_strings *expressions,
                     hri_text *ptx, hri_text *log) {
    hri_process process = {0};
    hri_strings arguments = {0}, environment = {0};
    int exit_code = 0;
    hr_status status = write_arguments(job, source, expressions, &process, &arguments);
    if (status == HR_OK) status = write_environment(&environment);
    if (status == HR_OK)
        status =
            hri_process_run(&process, arguments.items, environment.items, ptx, log, &exit_code);
    if (status == HR_OK) status = judge(job, exit_code, ptx, log);
    hri_strings_free(&environment);
    hri_strings_free(&arguments);
    hri_process_free(&process);
    return status;
}

/* Only running a program shows whether it will do, so this moves on to the next if it will not. */
hr_status hri_clang_compile(void *compiler, const char *source, const hri_strings *expressions,
                            hri_text *code, hri_text *log, hri_strings *lowered_names) {
    hri_tool_job *job = compiler;
    hri_text ptx = {0}, rejected = {0};
    hr_status status;
    while ((status = run(job, source, expressions, &ptx, log)) == HR_ERROR_UNAVAILABLE) {
        hri_text_format(&rejected, "\n%s", hr_error_message());
        hri_text_free(&ptx);
        hri_text_free(log);
        if (hri_find_clang(&job->clang)) continue;
        status = hri_clang_refuse_missing(hri_text_string(&rejected));
        break;
    }
    if (status == HR_OK) status = hri_clang_repair(&ptx);
    if (status == HR_OK) status = take_names(&ptx, expressions, code, lowered_names);
    hri_text_free(&rejected);
    hri_text_free(&ptx);
    return status;
}
