/* clang's CUDA front end, giving PTX for the interpreter. It sees our headers and CCCL's through a
 * virtual file system, so nothing is written to disk and no toolkit header is in reach. */
#include <dirent.h>
#include <signal.h>
#include <unistd.h>

#include "base/bytes.h"
#include "base/scratch.h"
#include "base/subprocess.h"
#include "compile/embedded.h"
#include "compile/image/code.h"
#include "compile/lexer.h"
#include "compile/tools/tools.h"

#define ROOT "/headrace/include"
#define CCCL_FOLDER "/headrace/cccl"
#define TOO_OLD "__hr_needs_newer_clang"

// clang-format off
static const char *const fixed_flags[] = {
    "-x", "cuda", "--cuda-device-only", "--cuda-gpu-arch=sm_80", "-S", "-o", "-",
    "-nocudainc", "-nocudalib", "--cuda-path=/headrace/no-toolkit",
    "-Xclang", "-target-feature", "-Xclang", "+ptx75",
    "-Xclang", "-fcuda-allow-variadic-functions",
    "-O3", "-gline-tables-only", "-fdebug-compilation-dir=.",
    "-ffp-contract=fast", "-fno-strict-aliasing",
    "-fno-color-diagnostics", "-fno-crash-diagnostics", "-Wno-unknown-cuda-version",
    "-I", (ROOT "/wrappers"), "-include", (ROOT "/cpu/headrace_prelude.h"), NULL
};
static const char *const kernel_flags[] = {
    "-nostdinc", "-isystem", (ROOT "/library"), "-isystem", (ROOT "/mended"), NULL
};
static const char *const host_flags[] = {
    "-D__HR_HAS_HOST_CODE", "-isystem", (ROOT "/host"), NULL
};
static const char *const last_flags[] = {
    "-isystem", (ROOT "/cpu"), "-isystem", CCCL_FOLDER, NULL
};
/* The interpreter is the judge of what a kernel may use, so clang itself stays at sm_80. */
static const char *const hopper_flags[] = {
    "-U__CUDA_ARCH__", "-D__CUDA_ARCH__=900", "-D__CUDA_ARCH_FEAT_SM90_ALL", "-D__CUDA_ARCH_SPECIFIC__=900", NULL
};
static const char *const to_ir_flags[] = {"-emit-llvm", "-Xclang", "-disable-llvm-passes", NULL};
static const char *const from_ir_flags[] = {
    "--target=nvptx64-nvidia-cuda", "-Xclang", "-target-cpu", "-Xclang", "sm_80",
    "-Xclang", "-target-feature", "-Xclang", "+ptx75", "-Xclang", "-debug-info-kind=line-directives-only",
    "--cuda-path=/headrace/no-toolkit", "-O3", "-ffp-contract=fast", "-fno-crash-diagnostics",
    "-S", "-o", "-", "-x", "ir", NULL
};
static const char *const debug_flags[] = {
    "-O0", "-g", "-fstandalone-debug", "--cuda-noopt-device-debug", NULL
};
// clang-format on

hr_status hri_clang_refuse_missing(const char *rejected) {
    const char *chosen = hri_environment("HEADRACE_CLANG");
    if (chosen && !*rejected)
        return hri_fail(HR_ERROR_UNAVAILABLE, "HEADRACE_CLANG is `%s`, which is not a program",
                        chosen);
    return hri_fail(HR_ERROR_UNAVAILABLE,
                    "the CPU device needs clang 14 or later with the NVPTX target, and 16 or later "
                    "for PyTorch's headers. Run `pip install "
                    "\"headrace[cpu]\"`, or install clang, or set HEADRACE_CLANG. %s%s",
                    *rejected ? "These would not do:"
                              : "No clang or clang-N is on PATH, and no ziglang wheel is installed",
                    rejected);
}

static void add_mapping(hri_text *overlay, const char *type, const char *folder, const char *name,
                        const char *target) {
    hri_text_format(overlay, "{type: %s, name: \"%s/%s\", external-contents: ", type, folder, name);
    hri_add_quoted(overlay, target);
    hri_text_add(overlay, "},\n");
}

static hr_status add_file(hri_process *process, hri_text *overlay, const char *folder,
                          const hri_embedded_file *file) {
    hri_path path;
    HRI_TRY(hri_process_add_input(process, file->text, file->size, &path));
    add_mapping(overlay, "file", folder, file->name, path.text);
    return HR_OK;
}

static hr_status add_files(hri_process *process, hri_text *overlay, const char *folder,
                           const hri_embedded_file *files) {
    for (; files->name; files++)
        HRI_TRY(add_file(process, overlay, folder, files));
    return HR_OK;
}

static hr_status add_wrappers(const hri_unit *unit, hri_process *process, hri_text *overlay) {
    hr_status status = HR_OK;
    for (size_t i = 0; i < unit->names.count && status == HR_OK; i++) {
        const char *name = unit->names.items[i];
        if (!hri_unit_wraps(unit, name)) continue;
        hri_text text = {0};
        status = hri_unit_wrap_next(unit, name, &text);
        if (status == HR_OK)
            status = add_file(process, overlay, ROOT "/wrappers",
                              &(hri_embedded_file){name, text.data, text.size});
        hri_text_free(&text);
    }
    return status;
}

static bool is_toolkits(const char *name) {
    static const char *const prefixes[] = {
        "cuda",      "cublas",   "cufft",     "cufile",     "curand",    "cusolver", "cusparse",
        "cudnn",     "cupti",    "cuComplex", "nvrtc",      "nvJitLink", "nvml",     "npp",
        "nccl",      "driver_",  "device_",   "vector_",    "texture_",  "surface_", "sm_",
        "channel_d", "common_f", "math_f",    "host_config"};
    for (size_t i = 0; i < HRI_COUNT(prefixes); i++)
        if (hri_starts_with(name, prefixes[i])) return strchr(name, '.') && hri_is_shell_safe(name);
    return false;
}

/* A toolkit may be installed among the host's own headers. Each of its headers that we have no
 * stand-in for is hidden behind an error. */
static hr_status hide_toolkit(hri_process *process, hri_text *overlay) {
    static const char *const folders[] = {"/usr/include", "/usr/local/include"};
    static const char refusal[] = "#error \"the CPU device lacks this header of the CUDA toolkit; "
                                  "build the file for a GPU\"\n";
    hri_path stand_in, path;
    HRI_TRY(hri_process_add_input(process, refusal, strlen(refusal), &stand_in));
    for (size_t i = 0; i < HRI_COUNT(folders); i++) {
        hri_path_format(&path, "%s/cuda_runtime.h", folders[i]);
        DIR *folder = access(path.text, F_OK) == 0 ? opendir(folders[i]) : NULL;
        if (!folder) continue;
        for (const struct dirent *found; (found = readdir(folder));)
            if (is_toolkits(found->d_name))
                add_mapping(overlay, "file", folders[i], found->d_name, stand_in.text);
        closedir(folder);
    }
    return HR_OK;
}

static hr_status write_overlay(const hri_tool_job *job, hri_process *process, hri_text *overlay) {
    static const char *const cccl_parts[] = {"cuda", "cub", "thrust", "nv"};
    hri_text_add(overlay, "{version: 0, use-external-names: false, roots: [\n");
    for (size_t i = 0; i < HRI_COUNT(cccl_parts) && job->cccl.text[0]; i++) {
        hri_path path;
        hri_path_format(&path, "%s/%s", job->cccl.text, cccl_parts[i]);
        add_mapping(overlay, "directory-remap", CCCL_FOLDER, cccl_parts[i], path.text);
    }
    HRI_TRY(add_file(process, overlay, ROOT "/cpu", &hri_tensor_header));
    HRI_TRY(add_files(process, overlay, ROOT "/cpu", hri_cpu_files));
    HRI_TRY(add_files(process, overlay, ROOT "/library", hri_library_files));
    if (hri_takes_host_code(job)) {
        HRI_TRY(add_files(process, overlay, ROOT "/host", hri_host_files));
        HRI_TRY(hide_toolkit(process, overlay));
    } else {
        HRI_TRY(add_files(process, overlay, ROOT "/mended", hri_mended_files));
    }
    HRI_TRY(add_wrappers(job->unit, process, overlay));
    hri_text_add(overlay, "]}\n");
    return overlay->status;
}

/* Frees the text, and adds the path at which clang can read it. */
static hr_status add_input(hri_process *process, hri_text *text, hri_strings *arguments) {
    hri_path path;
    hr_status status = text->status;
    if (status == HR_OK) status = hri_process_add_input(process, text->data, text->size, &path);
    if (status == HR_OK) hri_strings_add(arguments, path.text);
    hri_text_free(text);
    return status;
}

static void add_flags(hri_strings *arguments, const char *const *flags) {
    for (; flags && *flags; flags++)
        hri_strings_add(arguments, *flags);
}

/* Zig's clang does not know where its own headers are, such as stddef.h. */
static void add_zig_flags(const hri_tool_job *job, hri_strings *arguments) {
    hri_path folder;
    hri_path_folder(&folder, job->clang.path.text);
    hri_strings_add(arguments, "-D__HR_IS_ZIG");
    hri_strings_add(arguments, "-resource-dir");
    hri_strings_join(arguments, folder.text, "/lib");
}

static bool is_for_hopper(const hri_tool_job *job) {
    return job->arch[0] == '9';
}

/* Some builds stop at LLVM's own code, which is read or changed before it becomes PTX. */
static bool has_two_stages(const hri_tool_job *job, const hri_run *run) {
    return run->purpose == HRI_TO_BUILD && (job->is_checked || job->unit->has_cluster_dims);
}

static hr_status write_arguments(const hri_tool_job *job, const hri_run *run, hri_process *process,
                                 hri_strings *arguments) {
    const bool has_host_code = hri_takes_host_code(job);
    add_flags(arguments, fixed_flags);
    add_flags(arguments, has_host_code ? host_flags : kernel_flags);
    add_flags(arguments, last_flags);
    if (has_host_code) hri_add_torch_flags(job->unit, arguments);
    if (has_host_code && job->clang.is_zig) add_zig_flags(job, arguments);
    hri_strings_add(arguments, hri_default_standard(job));
    add_flags(arguments, (const char *const *)job->flags.items);
    add_flags(arguments, (const char *const *)job->unit->flags.items);
    if (run->purpose == HRI_TO_DEBUG) add_flags(arguments, debug_flags);
    if (is_for_hopper(job)) add_flags(arguments, hopper_flags);
    if (job->unit->has_cluster_dims) hri_strings_add(arguments, "-D__HR_HAS_CLUSTER_DIMS");
    if (has_two_stages(job, run)) add_flags(arguments, to_ir_flags);
    for (size_t i = 0; i < job->unit->folders.count; i++)
        hri_strings_join(arguments, "--include-directory=", job->unit->folders.items[i]);
    if (hri_is_relocatable(job)) hri_strings_add(arguments, "-fgpu-rdc");
    /* It sets static names apart between units, and would otherwise depend on a descriptor. */
    const hri_digest digest = hri_hash(job->unit->text.data, job->unit->text.size);
    hri_text text = {0};
    hri_text_format(&text, "-cuid=%llx", (unsigned long long)digest.words[0]);
    hri_strings_take(arguments, &text);

    hri_strings_add(arguments, "-ivfsoverlay");
    text.status = write_overlay(job, process, &text);
    HRI_TRY(add_input(process, &text, arguments));
    /* Older versions crash on PyTorch's headers. A missing header ends the compile at once. */
    hri_text_format(&text, "#if __clang_major__ < %d\n#include <" TOO_OLD ">\n#endif\n",
                    has_host_code && job->unit->uses_torch ? 16 : 14);
    if (!has_host_code && hri_settings_is_on(job->settings, "device_as_default_execution_space"))
        hri_text_add(&text, "#pragma clang force_cuda_host_device begin\n");
    hri_write_with_names(run, &text);
    HRI_TRY(add_input(process, &text, arguments));
    return arguments->status;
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
        {"__hr_needs_cxx_library",
         "A file with host code needs the headers of a C++ library; install g++."},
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
    if (exit_code == 0 && !has_errors && strstr(hri_text_string(ptx), "target")) return HR_OK;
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

/* With `ir`, which it frees, it compiles that and not the source. */
static hr_status run_once(const hri_tool_job *job, const hri_run *run, hri_text *ir,
                          hri_text *ptx) {
    hri_process process = {0};
    hri_strings arguments = {0}, environment = {0};
    int exit_code = 0;
    hri_strings_add(&arguments, job->clang.path.text);
    if (job->clang.is_zig) hri_strings_add(&arguments, "clang");
    if (ir) add_flags(&arguments, from_ir_flags);
    for (size_t i = 0; ir && i < job->flags.count; i++)
        if (hri_starts_with(job->flags.items[i], "-ffp-contract") ||
            hri_starts_with(job->flags.items[i], "-mllvm") ||
            hri_starts_with(job->flags.items[i], "-nvptx"))
            hri_strings_add(&arguments, job->flags.items[i]);
    hr_status status =
        ir ? add_input(&process, ir, &arguments) : write_arguments(job, run, &process, &arguments);
    if (status == HR_OK) status = arguments.status;
    if (status == HR_OK) status = hri_write_environment(&environment);
    if (status == HR_OK)
        status = hri_process_run(&process, arguments.items, environment.items, ptx, run->log,
                                 &exit_code);
    if (status == HR_OK) status = judge(job, exit_code, ptx, run->log);
    hri_strings_free(&environment);
    hri_strings_free(&arguments);
    hri_process_free(&process);
    return status;
}

/* Only running a program shows whether it will do, so this moves on to the next if it will not. */
hr_status hri_clang_compile(void *compiler, const hri_run *run) {
    hri_tool_job *job = compiler;
    hri_text ptx = {0}, rejected = {0};
    hr_status status;
    while ((status = run_once(job, run, NULL, &ptx)) == HR_ERROR_UNAVAILABLE) {
        hri_text_format(&rejected, "\n%s", hr_error_message());
        hri_text_free(&ptx);
        hri_text_free(run->log);
        if (hri_find_clang(&job->clang)) continue;
        status = hri_clang_refuse_missing(hri_text_string(&rejected));
        break;
    }
    if (status == HR_OK && has_two_stages(job, run)) {
        hri_text first = ptx, ir = {0};
        ptx = (hri_text){0};
        if (job->is_checked)
            hri_clang_check_alignments(first.data, &ir);
        else
            hri_text_add(&ir, first.data);
        status = run_once(job, run, &ir, &ptx);
        if (status == HR_OK) status = hri_clang_declare_clusters(first.data, &ptx);
        hri_text_free(&first);
    }
    char *target =
        status == HR_OK && is_for_hopper(job) ? strstr(ptx.data, "\n.target sm_80") : NULL;
    if (target) target[strlen("\n.target sm_")] = '9';
    if (status == HR_OK) status = hri_clang_repair(&ptx);
    hri_text_add(run->code, HRI_CPU_BANNER);
    if (status == HR_OK) status = hri_take_names(run, &ptx);
    hri_text_free(&rejected);
    hri_text_free(&ptx);
    return status;
}
