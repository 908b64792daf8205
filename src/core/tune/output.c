#include "core/tune/output.h"

#include "core/kernel/module.h"
#include <headrace/copy.h>

typedef enum number_kind { BYTE, HALF, BFLOAT, SINGLE, DOUBLE } number_kind;

/* Of the numbers that differ: how many, the sum of their sizes, and the most by which one is out of
 * its relative tolerance. With no `b`, bytes are held against `guard`. */
typedef struct difference {
    double count, size, excess;
} difference;

static const char source[] =
    "__device__ double number(const void *array, size_t i, int kind) {\n"
    "    if (kind == 0) return ((const unsigned char *)array)[i];\n"
    "    if (kind == 3) return ((const float *)array)[i];\n"
    "    if (kind == 4) return ((const double *)array)[i];\n"
    "    const unsigned short bits = ((const unsigned short *)array)[i];\n"
    "    float value = __uint_as_float((unsigned)bits << 16);\n"
    "    if (kind == 1) asm(\"cvt.f32.f16 %0, %1;\" : \"=f\"(value) : \"h\"(bits));\n"
    "    return value;\n"
    "}\n"
    "__global__ void compare(const void *a, const void *b, size_t n, int kind, int guard,\n"
    "                        double rtol, double *found) {\n"
    "    double count = 0, size = 0, excess = 0;\n"
    "    for (size_t i = blockIdx.x * blockDim.x + threadIdx.x; i < n; i += gridDim.x * 256) {\n"
    "        const double x = number(a, i, kind), y = b ? number(b, i, kind) : guard;\n"
    "        if (x == y || (x != x && y != y)) continue;\n"
    "        const bool is_near = kind && isfinite(x) && isfinite(y);\n"
    "        count += 1;\n"
    "        size += is_near ? fabs(y) : 0;\n"
    "        excess = fmax(excess, is_near ? fabs(x - y) - rtol * fabs(y) : INFINITY);\n"
    "    }\n"
    "    if (!count) return;\n"
    "    atomicAdd(&found[0], count);\n"
    "    atomicAdd(&found[1], size);\n"
    "    atomicMax((long long *)&found[2], __double_as_longlong(excess));\n"
    "}\n";

static hr_status get_kernel(hr_device *device, hr_kernel **kernel) {
    *kernel = device->compare_kernel;
    if (*kernel) return HR_OK;
    const hr_option name = {"name", "headrace_compare.cu"};
    const hr_compile_options options = {sizeof options, .options = &name, .option_count = 1};
    hr_module *module;
    hr_kernel *made;
    HRI_TRY(hr_compile(device, source, &options, &module));
    module->is_internal = true;
    const hr_status status = hr_module_get_kernel(module, "compare", NULL, &made);
    hr_module_release(module);
    HRI_TRY(status);
    if (atomic_compare_exchange_strong(&device->compare_kernel, kernel, made))
        *kernel = made;
    else
        hr_kernel_release(made);
    return HR_OK;
}

/* `b` may be NULL. */
static hr_status compare(hr_stream *stream, hr_buffer *a, hr_buffer *b, size_t offset, size_t size,
                         number_kind kind, double rtol, difference *found) {
    static const size_t widths[] = {1, 2, 2, 4, 8};
    const size_t count = size / widths[kind],
                 most = 1024 * (size_t)stream->device->limits.multiprocessors;
    hr_kernel *kernel;
    hr_buffer *result = NULL, *parts[2] = {NULL, NULL};
    HRI_TRY(get_kernel(stream->device, &kernel));
    hr_status status = hr_buffer_allocate(stream, sizeof *found, NULL, &result);
    if (status == HR_OK) status = hr_buffer_fill(stream, result, &(uint32_t){0}, 4);
    if (status == HR_OK) status = hr_buffer_slice(a, offset, size, &parts[0]);
    if (status == HR_OK && b) status = hr_buffer_slice(b, offset, size, &parts[1]);
    if (status == HR_OK)
        status = hr_launch(
            stream, kernel,
            HR_LAUNCH(.threads = HR_DIM(count < most ? count : most), .block = HR_DIM(256)),
            HR_ARGS(parts[0], b ? HR_ARG(parts[1]) : HR_ARG((void *)NULL), count, (int)kind,
                    (int)HRI_GUARD_BYTE, rtol, result));
    if (status == HR_OK) status = hr_buffer_read(stream, found, result, sizeof *found);
    hr_buffer_release(parts[0]);
    hr_buffer_release(parts[1]);
    hr_buffer_release(result);
    return status;
}

static number_kind kind_of(hr_dtype dtype) {
    const unsigned bits = dtype.code == HR_COMPLEX ? dtype.bits / 2u : dtype.bits;
    if (dtype.code == HR_BFLOAT || dtype.code == HR_BCOMPLEX) return BFLOAT;
    if (dtype.code != HR_FLOAT && dtype.code != HR_COMPLEX) return BYTE;
    return bits == 16 ? HALF : bits == 32 ? SINGLE : bits == 64 ? DOUBLE : BYTE;
}

hr_status hri_output_compare(const hri_trial *trial, const hri_output *output,
                             const hr_tune_options *options, const hri_trial_array **differing) {
    static const double tolerances[] = {
        [HALF] = 4e-3, [BFLOAT] = 3e-2, [SINGLE] = 1e-4, [DOUBLE] = 1e-10};
    *differing = NULL;
    for (size_t i = 0; i < trial->arrays.count && !*differing; i++) {
        const hri_trial_array *array = &trial->arrays.items[i];
        if (!array->is_written) continue;
        const number_kind kind = kind_of(array->dtype);
        const double rtol = options->flags & HR_TUNE_RTOL ? options->rtol : tolerances[kind];
        difference found;
        HRI_TRY(compare(trial->stream, trial->regions.items[array->region].copy,
                        output->items[array->region], array->offset, array->end - array->begin,
                        kind, rtol, &found));
        if (found.count > 0 &&
            found.excess >
                (options->flags & HR_TUNE_ATOL ? options->atol : rtol * found.size / found.count))
            *differing = array;
    }
    return HR_OK;
}

hr_status hri_output_check_guards(const hri_trial *trial, bool *are_whole) {
    *are_whole = true;
    for (size_t i = 0; !trial->stream->device->is_cpu && i < trial->regions.count; i++) {
        const hri_trial_region *region = &trial->regions.items[i];
        difference low, high;
        HRI_TRY(compare(trial->stream, region->copy, NULL, 0, region->offset, BYTE, 0, &low));
        HRI_TRY(compare(trial->stream, region->copy, NULL, region->copy->size - HRI_GUARD_SIZE,
                        HRI_GUARD_SIZE, BYTE, 0, &high));
        if (low.count + high.count == 0) continue;
        *are_whole = false;
        HRI_TRY(hr_buffer_fill(trial->stream, region->copy, &(uint8_t){HRI_GUARD_BYTE}, 1));
    }
    return HR_OK;
}

hr_status hri_output_keep(const hri_trial *trial, hri_output *output) {
    HRI_TRY(HRI_RESERVE(output, trial->regions.count));
    for (size_t i = 0; i < trial->regions.count; i++) {
        hr_buffer *copy = trial->regions.items[i].copy;
        if (i == output->count) {
            HRI_TRY(hr_buffer_allocate(trial->stream, copy->size, NULL, &output->items[i]));
            output->count++;
        }
        HRI_TRY(hr_buffer_copy(trial->stream, output->items[i], copy));
    }
    return HR_OK;
}

static void release_all(void *data) {
    const hri_output *output = data;
    for (size_t i = 0; i < output->count; i++)
        hr_buffer_release(output->items[i]);
}

void hri_output_free(hri_output *output) {
    hri_keeping_message(release_all, output);
    free((void *)output->items);
}
