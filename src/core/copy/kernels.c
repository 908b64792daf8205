/* Copies that the driver has no call for, as kernels: one for any layout, and a tiled one for when
 * the two sides are contiguous along different axes. Each is compiled, or read from the cache, for
 * one word size and rank when a copy first needs it. */
#include <stdio.h>

#include "base/alloc.h"
#include "core/copy/plan.h"
#include "core/kernel/module.h"

enum {
    WORD_SIZES = 5,
    LARGEST_WORD = 16,
    TILE = 32,
    TILE_ROWS = 8,
    BLOCK = 256,
    MOST_BLOCKS = 1 << 20
};

static const char source[] =
    "#include <headrace/tensor.cuh>\n"
    "struct alignas(SIZE) word { PART parts[SIZE / sizeof(PART)]; };\n"
    "typedef hr::tensor<word, RANK> output;\n"
    "typedef hr::tensor<const word, RANK> input;\n"
    "// Steps both sides to element `index` of the first `rank` axes.\n"
    "__device__ inline void seek(const output &target, const input &source, int rank, INDEX "
    "index,\n"
    "                            word *&to, const word *&from) {\n"
    "    to = target.data(), from = source.data();\n"
    "    for (int axis = rank - 1; axis >= 0; axis--) {\n"
    "        const INDEX length = target.extent(axis), at = axis ? index % length : index;\n"
    "        index /= length;\n"
    "        to += (long long)at * target.stride(axis);\n"
    "        from += (long long)at * source.stride(axis);\n"
    "    }\n"
    "}\n"
    "#if IS_FILL\n"
    "__global__ void copy(output target, word value, INDEX count) {\n"
    "    for (INDEX i = (INDEX)blockIdx.x * blockDim.x + threadIdx.x; i < count;\n"
    "         i += (INDEX)gridDim.x * blockDim.x) {\n"
    "        word *to = target.data();\n"
    "        INDEX index = i;\n"
    "        for (int axis = RANK - 1; axis >= 0; index /= (INDEX)target.extent(axis--))\n"
    "            to += (long long)(index % (INDEX)target.extent(axis)) * target.stride(axis);\n"
    "        *to = value;\n"
    "    }\n"
    "}\n"
    "#elif !IS_TILED\n"
    "__global__ void copy(output target, input source, INDEX count) {\n"
    "    for (INDEX i = (INDEX)blockIdx.x * blockDim.x + threadIdx.x; i < count;\n"
    "         i += (INDEX)gridDim.x * blockDim.x) {\n"
    "        word *to;\n"
    "        const word *from;\n"
    "        seek(target, source, RANK, i, to, from);\n"
    "        *to = *from;\n"
    "    }\n"
    "}\n"
    "#else\n"
    "// The source is contiguous down the rows, and the target along the columns.\n"
    "__global__ void copy(output target, input source, INDEX tiles) {\n"
    "    __shared__ word tile[32][33];\n"
    "    const INDEX rows = target.extent(RANK - 2), columns = target.extent(RANK - 1);\n"
    "    const INDEX down = (rows + 31) / 32, across = (columns + 31) / 32;\n"
    "    const int x = threadIdx.x;\n"
    "    for (INDEX i = blockIdx.x; i < tiles; i += gridDim.x) {\n"
    "        const INDEX column = i % across * 32, row = i / across % down * 32;\n"
    "        word *to;\n"
    "        const word *from;\n"
    "        seek(target, source, RANK - 2, i / across / down, to, from);\n"
    "        for (int step = 0, y = threadIdx.y; step < 4; step++, y += 8)\n"
    "            if (row + x < rows && column + y < columns)\n"
    "                tile[y][x] = from[(long long)(column + y) * source.stride(RANK - 1) + row + "
    "x];\n"
    "        __syncthreads();\n"
    "        for (int step = 0, y = threadIdx.y; step < 4; step++, y += 8)\n"
    "            if (row + y < rows && column + x < columns)\n"
    "                to[(long long)(row + y) * target.stride(RANK - 2) + column + x] = "
    "tile[x][y];\n"
    "        __syncthreads();\n"
    "    }\n"
    "}\n"
    "#endif\n";

typedef struct variant {
    int word_size, rank;
    bool is_tiled, is_long; /* its indices need 64 bits */
    const void *value;      /* a word to fill with, in place of the source; or NULL */
} variant;

typedef struct hri_copy_kernels {
    _Atomic(hr_kernel *) kernels[WORD_SIZES][HRI_MAX_SPAN_RANK + 1][3][2];
} kernel_table;

static hr_status compile(hr_device *device, variant wanted, hr_kernel **kernel) {
    static const char *const parts[] = {"PART=char", "PART=short", "PART=int", "PART=long",
                                        "PART=long"};
    char size[24], rank[24];
    snprintf(size, sizeof size, "SIZE=%d", wanted.word_size);
    snprintf(rank, sizeof rank, "RANK=%d", wanted.rank);
    const hr_option list[] = {
        {"name", "headrace_copy.cu"},
        {"define_macro", size},
        {"define_macro", rank},
        {"define_macro", parts[__builtin_ctz((unsigned)wanted.word_size)]},
        {"define_macro", wanted.is_tiled ? "IS_TILED=1" : "IS_TILED=0"},
        {"define_macro", wanted.value ? "IS_FILL=1" : "IS_FILL=0"},
        {"define_macro", wanted.is_long ? "INDEX=size_t" : "INDEX=unsigned"},
    };
    const hr_compile_options options = {sizeof options, .options = list,
                                        .option_count = HRI_COUNT(list)};
    hr_module *module;
    hr_status status = hr_compile(device, source, &options, &module);
    if (status != HR_OK)
        return hri_fail_within(status, "a copy between these layouts needs a kernel");
    module->is_internal = true;
    status = hr_module_get_kernel(module, "copy", NULL, kernel);
    hr_module_release(module);
    return status;
}

static hr_status get_kernel(hr_device *device, variant wanted, hr_kernel **kernel) {
    kernel_table *table = device->copy_kernels;
    if (!table) {
        kernel_table *made = HRI_NEW(kernel_table);
        if (!made) return HR_ERROR_OUT_OF_MEMORY;
        if (atomic_compare_exchange_strong(&device->copy_kernels, &table, made))
            table = made;
        else
            free(made);
    }
    _Atomic(hr_kernel *) *slot =
        &table->kernels[__builtin_ctz((unsigned)wanted.word_size)][wanted.rank]
                       [wanted.value ? 2 : wanted.is_tiled][wanted.is_long];
    *kernel = *slot;
    if (*kernel) return HR_OK;
    hr_kernel *compiled;
    HRI_TRY(compile(device, wanted, &compiled));
    if (atomic_compare_exchange_strong(slot, kernel, compiled))
        *kernel = compiled;
    else
        hr_kernel_release(compiled);
    return HR_OK;
}

static int widest_word(const hri_copy_plan *plan) {
    uint64_t bits = LARGEST_WORD | plan->run | (uintptr_t)plan->data[0] | (uintptr_t)plan->data[1];
    for (int i = 0; i < plan->rank; i++)
        bits |= (uint64_t)plan->axes[i].strides[0] | (uint64_t)plan->axes[i].strides[1];
    return 1 << __builtin_ctzll(bits);
}

/* The plan's sides as tensors of words. Its axes are all longer than 1, so one more fits. */
static void to_words(const hri_copy *copy, int word_size, hr_tensor words[2]) {
    const hri_copy_plan *plan = &copy->plan;
    for (int side = 0; side < 2; side++) {
        hr_tensor *tensor = &words[side];
        *tensor = *copy->operands[side].tensor;
        /* The caller waits for bare memory, if it is to. */
        if (!tensor->buffer && hri_is_bare(tensor, copy->places[side].memory))
            tensor->flags |= HR_TENSOR_ORDERED;
        tensor->flags &= ~(uint32_t)HR_TENSOR_BARE;
        tensor->data = plan->data[side];
        tensor->dtype = hr_dtype_make(HR_OPAQUE, 8, (unsigned)word_size);
        for (tensor->rank = 0; tensor->rank < plan->rank; tensor->rank++) {
            tensor->shape[tensor->rank] = plan->axes[tensor->rank].length;
            tensor->strides[tensor->rank] = plan->axes[tensor->rank].strides[side] / word_size;
        }
        if (tensor->rank && plan->run == (size_t)word_size) continue;
        tensor->shape[tensor->rank] = (int64_t)plan->run / word_size;
        tensor->strides[tensor->rank++] = 1;
    }
}

/* Moves the source's contiguous axis next to the target's, if tiles would help. */
static bool arrange_for_tiles(hr_tensor words[2]) {
    const int last = words[0].rank - 1;
    if (last < 1 || words[0].strides[last] != 1 || words[1].strides[last] == 1 ||
        words[0].shape[last] < TILE_ROWS)
        return false;
    for (int axis = 0; axis < last; axis++) {
        if (words[1].strides[axis] != 1 || words[1].shape[axis] < TILE_ROWS) continue;
        int order[HR_MAX_RANK];
        for (int i = 0; i <= last; i++)
            order[i] = i == axis ? last - 1 : i == last - 1 ? axis : i;
        return hr_tensor_transpose(&words[0], order) == HR_OK &&
               hr_tensor_transpose(&words[1], order) == HR_OK;
    }
    return false;
}

static hr_status launch(const hri_route *route, const hr_tensor words[2], variant wanted) {
    const int rank = words[0].rank;
    if (rank > HRI_MAX_SPAN_RANK) {
        for (int64_t i = 0; i < words[0].shape[0]; i++) {
            hr_tensor parts[2] = {words[0], words[1]};
            HRI_TRY(hr_tensor_select(&parts[0], 0, i));
            HRI_TRY(hr_tensor_select(&parts[1], 0, i));
            HRI_TRY(launch(route, parts, wanted));
        }
        return HR_OK;
    }
    int64_t count = 1, work = 1;
    for (int axis = 0; axis < rank; axis++) {
        const int64_t length = words[0].shape[axis];
        count *= length;
        work *= wanted.is_tiled && axis >= rank - 2 ? (length + TILE - 1) / TILE : length;
    }
    const int64_t blocks = wanted.is_tiled ? work : (work + BLOCK - 1) / BLOCK;
    wanted.rank = rank;
    wanted.is_long = count > INT32_MAX;
    hr_kernel *kernel;
    HRI_TRY(get_kernel(route->device, wanted, &kernel));
    const hr_arg args[] = {hr_arg_tensor(&words[0]),
                           wanted.value ? hr_arg_bytes(wanted.value, (size_t)wanted.word_size)
                                        : hr_arg_tensor(&words[1]),
                           HR_ARG(work)};
    return hri_launch_command(
        route, kernel,
        HR_LAUNCH(.grid = HR_DIM(blocks < MOST_BLOCKS ? blocks : MOST_BLOCKS),
                  .block = wanted.is_tiled ? HR_DIM(TILE, TILE_ROWS) : HR_DIM(BLOCK)),
        hr_args_make(args, HRI_COUNT(args)));
}

hr_status hri_copy_by_kernel(const hri_copy *copy) {
    hr_tensor words[2];
    variant wanted = {.word_size = widest_word(&copy->plan)};
    to_words(copy, wanted.word_size, words);
    wanted.is_tiled = arrange_for_tiles(words);
    return launch(copy->route, words, wanted);
}

hr_status hri_fill_by_kernel(const hri_copy *fill, const void *word, int word_size) {
    hr_tensor words[2];
    to_words(fill, word_size, words);
    return launch(fill->route, words, (variant){.word_size = word_size, .value = word});
}
