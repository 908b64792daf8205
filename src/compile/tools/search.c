#include "compile/tools/search.h"

#include <dirent.h>
#include <string.h>
#include <unistd.h>

#include "base/alloc.h"
#include "compile/lexer.h"

/* Folders are only ever appended, so readers need no lock, and a fork cannot catch one held. */
typedef struct search_folder {
    struct search_folder *_Atomic next;
    char path[];
} search_folder;

static search_folder *_Atomic first_folder;

hr_status hr_add_search_path(const char *folder) {
    HRI_REQUIRE(folder);
    const size_t length = strnlen(folder, PATH_MAX);
    if (!length || length == PATH_MAX)
        return hri_fail(HR_ERROR_INVALID, "a search path must have 1 to %d bytes", PATH_MAX - 1);
    search_folder *added = hri_alloc(1, sizeof *added + length + 1);
    if (!added) return HR_ERROR_OUT_OF_MEMORY;
    memcpy(added->path, folder, length);
    for (search_folder *_Atomic *link = &first_folder;;) {
        search_folder *found = NULL;
        if (atomic_compare_exchange_strong(link, &found, added))
            return HR_OK; // NOLINT(clang-analyzer-unix.Malloc): the list now holds it
        if (strcmp(found->path, folder) == 0) break;
        link = &found->next;
    }
    free(added);
    return HR_OK;
}

/* The active virtual environment's packages, which let a C program use wheels too. */
static bool find_site_packages(hri_path *path) {
    const char *root = hri_environment("VIRTUAL_ENV");
    DIR *folder = root && hri_path_format(path, "%s/lib", root) ? opendir(path->text) : NULL;
    if (!folder) return false;
    const struct dirent *found = readdir(folder);
    while (found && !hri_starts_with(found->d_name, "python3"))
        found = readdir(folder);
    const bool is_found =
        found && hri_path_format(path, "%s/lib/%s/site-packages", root, found->d_name);
    closedir(folder);
    return is_found;
}

/* The folders that may hold wheels. False past the last. */
static bool wheel_root(size_t index, hri_path *path) {
    for (const search_folder *folder = first_folder; folder; folder = folder->next)
        if (index-- == 0) return hri_path_format(path, "%s", folder->path);
    return index == 0 && find_site_packages(path);
}

#ifdef __aarch64__
#define TARGET "targets/sbsa-linux"
#define SYSTEM_LIBRARIES "lib/aarch64-linux-gnu"
#else
#define TARGET "targets/x86_64-linux"
#define SYSTEM_LIBRARIES "lib/x86_64-linux-gnu"
#endif

struct hri_toolkit_layout {
    bool is_wheel;
    const char *libraries[3]; /* by hri_toolkit_part */
    const char *includes[HRI_MAX_TOOLKIT_INCLUDES];
};

#define ONE_FOLDER(is_wheel, libraries, include) \
    {is_wheel, {libraries, libraries, libraries}, {include, include "/cccl"}}

static const hri_toolkit_layout layouts[] = {
    ONE_FOLDER(true, "nvidia/cu13/lib", "nvidia/cu13/include"),
    {true,
     {"nvidia/cuda_nvrtc/lib", "nvidia/nvjitlink/lib", "nvidia/cuda_runtime/lib"},
     {"nvidia/cuda_runtime/include", "nvidia/cuda_cccl/include", "nvidia/cuda_nvcc/include"}},
    ONE_FOLDER(false, TARGET "/lib", TARGET "/include"),
    ONE_FOLDER(false, "lib64", "include"),
    ONE_FOLDER(false, "lib", "include"),
    ONE_FOLDER(false, SYSTEM_LIBRARIES, "include"),
};

/* Steps through each layout of each root, in the order of preference. Start from zero. */
typedef struct place {
    size_t step, wheel_roots, other_roots;
    hri_toolkit toolkit;
} place;

static bool next_root(place *at) {
    const char *const roots[] = {hri_environment("CONDA_PREFIX"), hri_environment("CUDA_HOME"),
                                 hri_environment("CUDA_PATH"), "/usr/local/cuda", "/usr"};
    if (!at->other_roots && wheel_root(at->wheel_roots++, &at->toolkit.root)) return true;
    while (at->other_roots < HRI_COUNT(roots)) {
        const char *root = roots[at->other_roots++];
        if (root && hri_path_format(&at->toolkit.root, "%s", root)) return true;
    }
    return false;
}

static bool next_place(place *at) {
    do {
        const size_t layout = at->step++ % HRI_COUNT(layouts);
        if (layout == 0 && !next_root(at)) return false;
        at->toolkit.layout = &layouts[layout];
    } while (at->toolkit.layout->is_wheel != (at->other_roots == 0));
    return true;
}

void hri_toolkit_path(const hri_toolkit *toolkit, hri_toolkit_part part, hri_path *path) {
    const char *folder =
        toolkit->layout->libraries[part == HRI_TOOLKIT_RUNTIME ? HRI_TOOLKIT_DEVICE_RUNTIME : part];
    static const char *const names[] = {"nvrtc", "nvJitLink", [HRI_TOOLKIT_RUNTIME] = "cudart"};
    if (part == HRI_TOOLKIT_DEVICE_RUNTIME)
        hri_path_format(path, "%s/%s/libcudadevrt.a", toolkit->root.text, folder);
    else
        hri_path_format(path, "%s/%s/lib%s.so.%d", toolkit->root.text, folder, names[part],
                        toolkit->major);
}

bool hri_toolkit_include(const hri_toolkit *toolkit, size_t index, hri_path *path) {
    const char *folder = toolkit->layout->includes[index];
    return folder && hri_path_format(path, "%s/%s", toolkit->root.text, folder);
}

static bool has_part(const hri_toolkit *toolkit, hri_toolkit_part part) {
    hri_path path;
    hri_toolkit_path(toolkit, part, &path);
    return access(path.text, R_OK) == 0;
}

bool hri_toolkit_find_header(const hri_toolkit *toolkit, const char *name, hri_path *folder) {
    for (size_t i = 0; i < HRI_MAX_TOOLKIT_INCLUDES; i++) {
        hri_path path;
        if (hri_toolkit_include(toolkit, i, folder) &&
            hri_path_format(&path, "%s/%s", folder->text, name) && access(path.text, R_OK) == 0)
            return true;
    }
    return false;
}

#define CCCL_HEADER "cuda/std/version"

const hri_toolkit_header hri_toolkit_headers[] = {
    {"cuda_fp16.h", "cuda_fp16.h"}, {CCCL_HEADER, "CCCL"}, {"crt/mma.h", "crt/mma.h"}};

/* Other packages install some of NVIDIA's wheels and not the rest. A whole set is better. */
static int count_missing(const hri_toolkit *toolkit) {
    int missing = !has_part(toolkit, HRI_TOOLKIT_NVRTC) + !has_part(toolkit, HRI_TOOLKIT_LINKER);
    hri_path folder;
    for (size_t i = 0; i < HRI_TOOLKIT_HEADERS; i++)
        missing += !hri_toolkit_find_header(toolkit, hri_toolkit_headers[i].name, &folder);
    return missing;
}

static bool find_major(int major, hri_toolkit_part needed, hri_toolkit *best) {
    int fewest = INT_MAX;
    for (place at = {.toolkit.major = major}; fewest && next_place(&at);) {
        const int missing = has_part(&at.toolkit, needed) ? count_missing(&at.toolkit) : INT_MAX;
        if (missing < fewest) {
            fewest = missing;
            *best = at.toolkit;
        }
    }
    return fewest != INT_MAX;
}

static hr_status refuse_missing(const hri_target *target, int major, hri_toolkit_part needed) {
    hri_text places = {0};
    for (place at = {0}; next_place(&at);)
        hri_text_format(&places, "\n  %s/%s", at.toolkit.root.text,
                        at.toolkit.layout->libraries[needed]);
    hri_text why = {0};
    if (target->driver_version)
        hri_text_format(&why, " for this driver (CUDA %d.%d)", target->driver_version / 1000,
                        target->driver_version % 1000 / 10);
    hri_set_error(0,
                  "cannot find %s%s. Run `pip install \"headrace[cu%d]\"`, or set CUDA_HOME to a "
                  "CUDA %d toolkit. These folders were tried:%s",
                  needed == HRI_TOOLKIT_NVRTC ? "NVRTC" : "nvJitLink", hri_text_string(&why), major,
                  major, hri_text_string(&places));
    hri_text_free(&places);
    hri_text_free(&why);
    return HR_ERROR_UNAVAILABLE;
}

/* A driver loads code from its own major version and older ones. CUDA 13 starts at sm_75. */
static int newest_major(const hri_target *target) {
    const char *limit = hri_environment("HEADRACE_CUDA_MAJOR");
    const bool is_old_driver = target->driver_version && target->driver_version < 13000;
    const bool is_old_gpu = target->arch && target->arch < 75;
    return is_old_driver || is_old_gpu || (limit && strcmp(limit, "12") == 0) ? 12 : 13;
}

hr_status hri_toolkit_find(const hri_target *target, hri_toolkit_part needed,
                           hri_toolkit *toolkit) {
    const int newest = newest_major(target);
    for (int major = newest; major >= 12; major--)
        if (find_major(major, needed, toolkit)) return HR_OK;
    return refuse_missing(target, newest, needed);
}

bool hri_find_cccl(hri_path *folder) {
    for (place at = {0}; next_place(&at);)
        if (hri_toolkit_find_header(&at.toolkit, CCCL_HEADER, folder)) return true;
    return false;
}

static bool is_program(const char *path) {
    struct stat facts;
    return stat(path, &facts) == 0 && S_ISREG(facts.st_mode) && access(path, X_OK) == 0;
}

static bool find_on_path(const char *name, hri_path *path) {
    const char *folders = hri_environment("PATH");
    for (const char *at = folders ? folders : "/usr/local/bin:/usr/bin:/bin"; *at;) {
        const int length = (int)strcspn(at, ":");
        if (length && hri_path_format(path, "%.*s/%s", length, at, name) && is_program(path->text))
            return true;
        at += length + (at[length] == ':');
    }
    return false;
}

static bool has_nvcc(const hri_toolkit *toolkit, hri_path *nvcc) {
    hri_path_format(nvcc, "%s/%sbin/nvcc", toolkit->root.text,
                    toolkit->layout->is_wheel ? "nvidia/cu13/" : "");
    return is_program(nvcc->text) && has_part(toolkit, HRI_TOOLKIT_RUNTIME);
}

static bool find_nvcc_on_path(hri_toolkit *toolkit, hri_path *nvcc) {
    hri_path bin;
    if (!find_on_path("nvcc", &bin) || !realpath(bin.text, nvcc->text)) return false;
    hri_path_folder(&bin, nvcc->text);
    hri_path_folder(&toolkit->root, bin.text);
    for (toolkit->layout = layouts; toolkit->layout < layouts + HRI_COUNT(layouts);
         toolkit->layout++)
        if (has_nvcc(toolkit, nvcc)) return true;
    return false;
}

bool hri_toolkit_nvcc_path(const hri_toolkit *toolkit, const char *folder, const char *name,
                           hri_path *path) {
    const char *wheel = toolkit->major == 12 ? "nvidia/cuda_nvcc/" : "nvidia/cu13/";
    return hri_path_format(path, "%s/%s%s/%s", toolkit->root.text,
                           toolkit->layout->is_wheel ? wheel : "", folder, name);
}

static bool has_ptxas(const hri_toolkit *toolkit, hri_path *ptxas) {
    hri_toolkit_nvcc_path(toolkit, "bin", "ptxas", ptxas);
    return is_program(ptxas->text) && has_part(toolkit, HRI_TOOLKIT_NVRTC);
}

void hri_find_ptxas(const hri_toolkit *toolkit, hri_path *ptxas) {
    if (has_ptxas(toolkit, ptxas)) return;
    for (place at = {.toolkit.major = toolkit->major}; next_place(&at);)
        if (has_ptxas(&at.toolkit, ptxas)) return;
    ptxas->text[0] = '\0';
}

hr_status hri_find_nvcc(const hri_target *target, hri_toolkit *toolkit, hri_path *nvcc) {
    const int newest = newest_major(target);
    for (int major = newest; major >= 12; major--) {
        for (place at = {.toolkit.major = major}; next_place(&at);) {
            *toolkit = at.toolkit;
            if (has_nvcc(toolkit, nvcc)) return HR_OK;
        }
        if (find_nvcc_on_path(toolkit, nvcc)) return HR_OK;
    }
    return hri_fail(HR_ERROR_UNAVAILABLE, "source with host code needs nvcc, and there is none. %s",
                    newest == 13 ? "Run `pip install \"headrace[cu13]\"`, or set CUDA_HOME to a "
                                   "CUDA toolkit"
                                 : "Install a CUDA 12 toolkit, as no wheel has that nvcc, and set "
                                   "CUDA_HOME to it");
}

hr_status hri_find_host_compiler(hri_path *path) {
    const char *const names[] = {hri_environment("NVCC_CCBIN"), "g++", "c++", "clang++"};
    for (size_t i = 0; i < HRI_COUNT(names); i++)
        if (names[i] && (strchr(names[i], '/') ? hri_path_format(path, "%s", names[i])
                                               : find_on_path(names[i], path)))
            return HR_OK;
    return hri_fail(
        HR_ERROR_UNAVAILABLE,
        "source with host code needs a host compiler for nvcc, and no g++ or clang++ is "
        "on PATH. Install g++, or set NVCC_CCBIN to one");
}

static bool has_file(const hri_path *folder, const char *name) {
    hri_path path;
    return hri_path_format(&path, "%s/%s", folder->text, name) && access(path.text, R_OK) == 0;
}

bool hri_find_torch_headers(hri_path *folder) {
    hri_path root;
    for (size_t i = 0; wheel_root(i, &root); i++)
        if (hri_path_format(folder, "%s/torch/include", root.text) && has_file(folder, "ATen"))
            return true;
    return false;
}

/* Python's own library is in PREFIX/lib/python3.X, and its headers in PREFIX/include/python3.X. */
bool hri_find_python_headers(hri_path *folder) {
    hri_path root;
    for (size_t i = 0; wheel_root(i, &root); i++) {
        const char *name = strstr(root.text, "/python3");
        const int length = name ? (int)strcspn(name + 1, "/") + 1 : 0;
        if (name && ((hri_path_format(folder, "%.*s/../include%.*s", (int)(name - root.text),
                                      root.text, length, name) &&
                      has_file(folder, "Python.h")) ||
                     (hri_path_format(folder, "/usr/include%.*s", length, name) &&
                      has_file(folder, "Python.h"))))
            return true;
    }
    return false;
}

static bool find_chosen_clang(const char *chosen, hri_clang_program *program) {
    const char *slash = strrchr(chosen, '/');
    program->is_zig = strcmp(slash ? slash + 1 : chosen, "zig") == 0;
    if (!slash) return find_on_path(chosen, &program->path);
    return hri_path_format(&program->path, "%s", chosen) && is_program(chosen);
}

bool hri_find_clang(hri_clang_program *program) {
    enum { NEWEST = 30, OLDEST = 14, NAMES = NEWEST - OLDEST + 2 };
    const char *chosen = hri_environment("HEADRACE_CLANG");
    if (chosen) return program->next++ == 0 && find_chosen_clang(chosen, program);
    while (program->next < NAMES) {
        const size_t step = program->next++;
        hri_path name;
        hri_path_format(&name, "clang-%zu", NEWEST + 1 - step);
        if (find_on_path(step ? name.text : "clang", &program->path)) return true;
    }
    program->is_zig = true;
    for (hri_path folder; wheel_root(program->next++ - NAMES, &folder);)
        if (hri_path_format(&program->path, "%s/ziglang/zig", folder.text) &&
            is_program(program->path.text))
            return true;
    return false;
}
