/* A libFuzzer target. It loads its input as PTX, and briefly runs the first kernel. */
#include <signal.h>
#include <string.h>
#include <sys/time.h>

#include "backend/cpu/ptx/ptx.h"

enum { ARRAY_BYTES = 1024, MAX_ARRAYS = 8, TIME_LIMIT_MICROSECONDS = 3000 };

static atomic_bool stop;

static void time_out(int signal_number) {
    (void)signal_number;
    atomic_store(&stop, true);
}

/* Closes every address outside the arrays, so that any access there is the interpreter's fault. */
static hri_ptx_residence locate(uintptr_t address, uintptr_t *begin, uintptr_t *end) {
    *begin = *end = address;
    return HRI_PTX_BETWEEN;
}

static void run(const hri_ptx_kernel *kernel, size_t variant) {
    static _Alignas(16) char memory[ARRAY_BYTES], parameters[32768];
    const hri_ptx_kernel_info *info = hri_ptx_describe(kernel);
    const uintptr_t begin = (uintptr_t)memory;
    hri_ptx_array arrays[MAX_ARRAYS];
    hri_ptx_launch launch = {.kernel = kernel,
                             .grid = {1, 1, 1},
                             .block = {variant & 1 ? 35 : 128, 1, 1},
                             .dynamic_shared_size = ARRAY_BYTES,
                             .is_cooperative = true,
                             .parameters = parameters,
                             .arrays = arrays,
                             .locate = locate,
                             .is_checked = variant & 2,
                             .stop = &stop};
    memset(memory, 0, sizeof memory);
    memset(parameters, 1, sizeof parameters);
    for (uint32_t i = 0; i < info->parameter_count && launch.array_count < MAX_ARRAYS; i++) {
        if (info->parameter_sizes[i] != sizeof begin) continue;
        memcpy(parameters + info->parameter_offsets[i], &begin, sizeof begin);
        arrays[launch.array_count++] = (hri_ptx_array){begin, begin + sizeof memory, i, false};
    }
    atomic_store(&stop, false);
    signal(SIGVTALRM, time_out);
    setitimer(ITIMER_VIRTUAL, &(struct itimerval){.it_value.tv_usec = TIME_LIMIT_MICROSECONDS},
              NULL);
    (void)!hri_ptx_run(&launch);
}

int LLVMFuzzerTestOneInput(const char *text, size_t size);
int LLVMFuzzerTestOneInput(const char *text, size_t size) {
    hri_ptx_module *module;
    if (hri_ptx_load(text, size, &module) != HR_OK) return 0;
    const char *entry = memmem(text, size, ".entry ", 7);
    char name[64] = {0};
    for (size_t i = 0;
         entry && i < sizeof name - 1 && entry + 7 + i < text + size && entry[7 + i] != '('; i++)
        name[i] = entry[7 + i];
    const hri_ptx_kernel *kernel;
    if (hri_ptx_find_kernel(module, name, &kernel) == HR_OK) run(kernel, size);
    hri_ptx_unload(module);
    return 0;
}
