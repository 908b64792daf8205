/* clang takes some source that NVIDIA's compilers refuse. The CPU device refuses it too, so that a
 * test with no GPU says something about a GPU. */
#include <inttypes.h>

#include "compile/build/recipe.h"
#include "compile/image/image.h"
#include "compile/image/ptx.h"
#include "compile/types/type.h"

enum { MOST_STATIC_SHARED = 48 << 10, MOST_CONSTANT = 64 << 10 };

typedef struct node {
    hri_item item;
    const hri_item *reached_from; /* the last kernel that was found to use it */
} node;

typedef struct checker {
    const hri_tool_job *job;
    HRI_VECTOR(node) nodes;
    hri_map by_name;   /* of the nodes */
    hri_map variables; /* by name: the kind that the outline gives */
    HRI_VECTOR(const hri_item *) waiting;
    uint64_t all_shared, constant;
} checker;

static hr_status refuse(const checker *c, const hri_item *item, uint64_t size, const char *what,
                        int limit, const char *advice) {
    hri_path lowered;
    hri_text name = {0};
    hri_path_format(&lowered, "%.*s", (int)item->name.length, item->name.text);
    hri_spell_in_full(lowered.text, &name);
    hri_set_error(0, "%s does not compile: `%s` %s %" PRIu64 " bytes, and a GPU allows %d; %s",
                  c->job->name, hri_text_string(&name), what, size, limit, advice);
    hri_text_free(&name);
    return HR_ERROR_COMPILE;
}

/* Adds the shared variables that a function declares in its body. */
static uint64_t add_inner_shared(uint64_t size, const hri_item *function) {
    if (!function->body) return size;
    for (const char *at = function->body;
         (at = memmem(at + 1, (size_t)(function->end - at - 1), "\t.shared .", 10));) {
        hri_item variable;
        hri_lexer token = hri_lex(at + strlen("\t.shared"));
        hri_item_read_variable(&token, &variable);
        size = hri_item_append(size, &variable);
    }
    return size;
}

static hr_status check_shared(checker *c, const hri_item *kernel) {
    uint64_t size = 0;
    HRI_TRY(HRI_PUSH(&c->waiting, kernel));
    while (c->waiting.count) {
        const hri_item *item = c->waiting.items[--c->waiting.count];
        size = item->kind == HRI_ITEM_SHARED ? hri_item_append(size, item)
                                             : add_inner_shared(size, item);
        for (hri_lexer name = hri_lex(item->body ? item->body : "");
             item->body && hri_item_next_name(item, &name);) {
            const uintptr_t *index = hri_map_find(&c->by_name, name.text, name.length);
            node *used = index ? &c->nodes.items[*index] : NULL;
            if (!used || used->reached_from == kernel || used->item.kind == HRI_ITEM_KERNEL)
                continue;
            used->reached_from = kernel;
            HRI_TRY(HRI_PUSH(&c->waiting, &used->item));
        }
    }
    if (size <= MOST_STATIC_SHARED) return HR_OK;
    return refuse(c, kernel, size, "has static shared memory of", MOST_STATIC_SHARED,
                  "declare it `extern __shared__`, and give the launch a shmem_size");
}

/* clang also puts every const variable in constant memory, so only the source can tell which ones
 * NVIDIA's compilers would. */
static hr_status check_constant(checker *c, const hri_item *item) {
    hri_path lowered;
    hri_type_pool pool = {0};
    hri_text name = {0};
    hri_path_format(&lowered, "%.*s", (int)item->name.length, item->name.text);
    const hri_type *tree = hri_demangle(&pool, lowered.text).name;
    if (tree) hri_type_print(tree, &name);
    const uintptr_t *kind = name.size ? hri_map_find(&c->variables, name.data, name.size) : NULL;
    hr_status status = hri_type_pool_free(&pool) == HR_OK ? name.status : pool.status;
    if (kind && *kind == HRI_HOST_TABLE && c->job->tool == HRI_TOOL_HOST_CLANG)
        status = hri_fail(HR_ERROR_COMPILE,
                          "%s does not compile: device code uses the host's array `%s`, which nvcc "
                          "refuses; mark it __device__ or __constant__",
                          c->job->name, name.data);
    hri_text_free(&name);
    if (kind ? *kind == HRI_CONSTANT_VARIABLE : item->is_visible)
        c->constant = hri_item_append(c->constant, item);
    if (status != HR_OK || c->constant <= MOST_CONSTANT) return status;
    return refuse(c, item, c->constant, "brings the constant memory to", MOST_CONSTANT,
                  "make a large table __device__");
}

static hr_status add_item(checker *c, const hri_item *item) {
    if (item->kind == HRI_ITEM_KERNEL && item->size > HRI_MAX_PARAMETER_BYTES)
        return refuse(c, item, item->size, "has parameters of", HRI_MAX_PARAMETER_BYTES,
                      "pass a large struct by pointer");
    if (item->is_extern || (item->kind <= HRI_ITEM_FUNCTION && !item->body)) return HR_OK;
    if (item->kind == HRI_ITEM_CONSTANT) HRI_TRY(check_constant(c, item));
    c->all_shared = item->kind == HRI_ITEM_SHARED ? hri_item_append(c->all_shared, item)
                                                  : add_inner_shared(c->all_shared, item);
    HRI_TRY(hri_map_set(&c->by_name, item->name.text, item->name.length, c->nodes.count));
    return HRI_PUSH(&c->nodes, (node){*item, NULL});
}

static hr_status check(checker *c, const char *ptx) {
    const hri_outline *outline = c->job->unit->outline;
    for (size_t i = 0; i < outline->variables.count; i++) {
        const hri_outlined_variable *each = &outline->variables.items[i];
        /* Where #if chooses between two definitions, either may be the real one. */
        const uintptr_t *other = hri_map_find(&c->variables, each->name, strlen(each->name));
        HRI_TRY(hri_map_set(&c->variables, each->name, strlen(each->name),
                            other && *other != each->kind ? HRI_DEVICE_VARIABLE : each->kind));
    }
    for (hri_item item = {.token = hri_lex(ptx)}; hri_item_next(&item);)
        HRI_TRY(add_item(c, &item));
    for (size_t i = 0; i < c->nodes.count && c->all_shared > MOST_STATIC_SHARED; i++)
        if (c->nodes.items[i].item.kind == HRI_ITEM_KERNEL)
            HRI_TRY(check_shared(c, &c->nodes.items[i].item));
    return HR_OK;
}

hr_status hri_refuse_as_a_gpu_would(const hri_tool_job *job, const hri_image *image) {
    checker c = {.job = job};
    const hr_status status = check(&c, image->code);
    free(c.nodes.items);
    free((void *)c.waiting.items);
    hri_map_free(&c.by_name);
    hri_map_free(&c.variables);
    return status == HR_OK && !hri_is_relocatable(job) ? hri_image_require_whole(image) : status;
}
