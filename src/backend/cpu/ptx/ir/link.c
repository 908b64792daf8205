/* Joining a kernel and the functions that it can reach into one piece of code. Each function has
 * registers of its own, so only a recursive one saves any. */
#include <string.h>

#include "backend/cpu/ptx/ir/module.h"
#include "backend/cpu/ptx/ir/order.h"

typedef struct linker {
    const hri_ptx_module *module;
    hri_ptx_kernel *kernel;
    ptx_graph calls;
    ptx_indexes symbols; /* of each node; symbol 0 stands for any call through a pointer */
    hri_map marks;       /* by symbol: a function's node, or a variable's origin */
    uint32_t *renamed;   /* for each value of the function being added */
    hri_map known;       /* a value's bytes to its index, for all but registers */
    uint64_t shared_size, local_size, constant_size;
    uint32_t dynamic_alignment;
    uint32_t frame; /* the origin of the frame of the function being added, once it has one */
} linker;

static const ptx_function *function_of(const linker *l, uint32_t symbol) {
    const ptx_symbol *symbols = l->module->symbols.items;
    return symbols[symbols[symbol].alias ? symbols[symbol].alias : symbol].function;
}

static hr_status add_callee(linker *l, uint32_t symbol) {
    const uintptr_t *known = hri_map_find(&l->marks, PTX_KEY(l->module, symbol));
    const uint32_t node = known ? (uint32_t)*known : (uint32_t)l->symbols.count;
    if (!known) {
        HRI_TRY(hri_map_set(&l->marks, PTX_KEY(l->module, symbol), node));
        HRI_TRY(HRI_PUSH(&l->symbols, symbol));
    }
    return HRI_PUSH(&l->calls.edges, node);
}

static hr_status add_pointer_targets(linker *l) {
    for (uint32_t i = 1; i < l->module->symbols.count; i++) {
        const ptx_function *function = function_of(l, i);
        if (function && !function->is_entry && l->module->symbols.items[i].is_address_taken)
            HRI_TRY(add_callee(l, i));
    }
    return HR_OK;
}

static hr_status refuse(const linker *l, const char *feature, uint32_t location) {
    char place[512];
    hri_ptx_describe_location(l->module, location, place, sizeof place);
    return hri_fail(HR_ERROR_UNSUPPORTED,
                    "the CPU device does not have %s, which kernel `%s` uses%s", feature,
                    l->kernel->info.name, place);
}

static hr_status add_callees(linker *l, const ptx_function *function) {
    if (function->unsupported[0])
        return refuse(l, function->unsupported, function->unsupported_location);
    for (size_t i = 0; i < function->code.count; i++) {
        const ptx_instruction *call = &function->code.items[i];
        if (call->kind != PTX_CALL) continue;
        const ptx_value *target = &function->values.items[call->sources[0]];
        const bool is_direct =
            target->kind == PTX_SYMBOL && l->module->symbols.items[target->index].space == PTX_CODE;
        const uint32_t symbol = is_direct ? target->index : 0;
        const ptx_function *callee = function_of(l, symbol);
        if (symbol && (!callee || callee->is_entry))
            return refuse(l, "dynamic parallelism (a call to a kernel)", call->location);
        HRI_TRY(add_callee(l, symbol));
    }
    return HR_OK;
}

static hr_status find_functions(linker *l, uint32_t entry) {
    HRI_TRY(HRI_PUSH(&l->symbols, entry));
    for (size_t i = 0; i < l->symbols.count; i++) {
        const ptx_function *function = function_of(l, l->symbols.items[i]);
        HRI_TRY(ptx_add_node(&l->calls));
        HRI_TRY(function ? add_callees(l, function) : add_pointer_targets(l));
    }
    return hri_ptx_order(&l->calls, 0);
}

/* Gives the address where `region` starts, in its own space. */
static ptx_value region_address(const linker *l, uint32_t origin) {
    const ptx_region *region = &l->kernel->regions.items[origin];
    return (ptx_value){.kind = PTX_NUMBER,
                       .width = 8,
                       .index = origin,
                       .bits = region->begin - ptx_window(region->space)};
}

static hr_status add_variable(linker *l, uint32_t index) {
    const ptx_symbol *symbol = &l->module->symbols.items[index];
    ptx_region region = {.begin = (uintptr_t)symbol->memory,
                         .size = symbol->size,
                         .kind = PTX_REGION_VARIABLE,
                         .space = PTX_GLOBAL,
                         .is_read_only = symbol->space == PTX_CONSTANT,
                         .index = index};
    if (symbol->space == PTX_SHARED) {
        const uint64_t start = ptx_round_up(PTX_SHARED_START + l->shared_size, symbol->alignment);
        region.space = PTX_SHARED;
        region.begin = PTX_SHARED_WINDOW + start;
        l->shared_size = start + symbol->size - PTX_SHARED_START;
    }
    if (symbol->space == PTX_CONSTANT) l->constant_size += symbol->size;
    l->kernel->has_wide_variable |= symbol->memory && symbol->alignment >= 8;
    HRI_TRY(hri_map_set(&l->marks, PTX_KEY(l->module, index), l->kernel->regions.count));
    return HRI_PUSH(&l->kernel->regions, region);
}

/* Dynamic shared memory follows the rest, so its address is filled in at the end. */
static hr_status resolve_symbol(linker *l, ptx_value *value) {
    const uint32_t index = value->index;
    const ptx_symbol *symbol = &l->module->symbols.items[index];
    if (symbol->space == PTX_CODE) {
        *value = (ptx_value){.kind = PTX_NUMBER, .width = 8, .bits = PTX_FUNCTION_WINDOW + index};
    } else if (symbol->is_dynamic) {
        if (symbol->alignment > l->dynamic_alignment) l->dynamic_alignment = symbol->alignment;
        *value = (ptx_value){.kind = PTX_NUMBER, .width = 8, .index = PTX_DYNAMIC_SHARED_ORIGIN};
    } else {
        const uintptr_t *known = hri_map_find(&l->marks, PTX_KEY(l->module, index));
        const uint32_t origin = known ? (uint32_t)*known : (uint32_t)l->kernel->regions.count;
        if (!known) HRI_TRY(add_variable(l, index));
        *value = region_address(l, origin);
    }
    return HR_OK;
}

static hr_status add_frame_region(linker *l, uint64_t start, uint64_t size) {
    return HRI_PUSH(&l->kernel->regions, (ptx_region){.begin = PTX_LOCAL_WINDOW + start,
                                                      .size = size,
                                                      .kind = PTX_REGION_FRAME,
                                                      .space = PTX_LOCAL});
}

/* The whole frame is a region, and so is each variable in it, which ends where the next starts. */
static hr_status resolve_frame(linker *l, uint32_t symbol, ptx_value *value) {
    const ptx_function *function = function_of(l, symbol);
    if (!l->frame) {
        const uint64_t start = ptx_round_up(l->local_size, function->frame_alignment);
        l->local_size = start + function->frame_size;
        l->frame = (uint32_t)l->kernel->regions.count;
        HRI_TRY(add_frame_region(l, start, function->frame_size));
    }
    uint32_t origin = l->frame;
    if (value->index && value->bits < function->frame_size) {
        uint64_t end = function->frame_size;
        for (size_t i = 0; i < function->variable_starts.count; i++) {
            const uint32_t other = function->variable_starts.items[i];
            if (other > value->bits && other < end) end = other;
        }
        origin = (uint32_t)l->kernel->regions.count;
        HRI_TRY(
            add_frame_region(l, region_address(l, l->frame).bits + value->bits, end - value->bits));
    }
    *value = region_address(l, origin);
    return HR_OK;
}

/* Room for every value has been reserved, since `known` points into the list. */
static uint32_t append_value(linker *l, ptx_value value) {
    ptx_values *values = &l->kernel->values;
    values->items[values->count] = value;
    return (uint32_t)values->count++;
}

static hr_status share_value(linker *l, ptx_value value, uint32_t *index) {
    const uintptr_t *found = hri_map_find(&l->known, &value, sizeof value);
    *index = found ? (uint32_t)*found : append_value(l, value);
    return found ? HR_OK
                 : hri_map_set(&l->known, &l->kernel->values.items[*index], sizeof value, *index);
}

/* Renames the function's values. If it is recursive, `enter` gets its frame and its registers. */
static hr_status add_values(linker *l, uint32_t symbol, bool is_recursive, ptx_instruction *enter) {
    const ptx_function *function = function_of(l, symbol);
    const ptx_values *values = &function->values;
    const uint32_t first = (uint32_t)l->kernel->values.count;
    l->frame = 0;
    if (is_recursive) append_value(l, (ptx_value){.kind = PTX_REGISTER, .width = 8});
    for (size_t i = 0; i < values->count; i++)
        if (values->items[i].kind == PTX_REGISTER)
            l->renamed[i] = append_value(l, values->items[i]);
    if (is_recursive) {
        enter->frame.first = first;
        enter->frame.count = (uint32_t)l->kernel->values.count - first;
        enter->frame.size = function->frame_size;
        enter->frame.alignment = function->frame_alignment;
    }
    for (size_t i = 0; i < values->count; i++) {
        ptx_value value = values->items[i];
        if (value.kind == PTX_FRAME && is_recursive) {
            l->renamed[i] = first;
        } else if (value.kind != PTX_REGISTER) {
            if (value.kind == PTX_SYMBOL) HRI_TRY(resolve_symbol(l, &value));
            if (value.kind == PTX_FRAME) HRI_TRY(resolve_frame(l, symbol, &value));
            HRI_TRY(share_value(l, value, &l->renamed[i]));
        }
    }
    return HR_OK;
}

static hr_status add_function(linker *l, uint32_t symbol, bool is_recursive) {
    const ptx_function *function = function_of(l, symbol);
    hri_ptx_kernel *kernel = l->kernel;
    const uint32_t start = (uint32_t)kernel->code.count;
    ptx_instruction enter = {0};
    HRI_TRY(add_values(l, symbol, is_recursive, &enter));
    kernel->is_recursive |= is_recursive;
    if (is_recursive) {
        const uint64_t variables = (uint64_t)enter.frame.size + enter.frame.alignment;
        const uint64_t saved = enter.frame.count * sizeof(uint64_t);
        /* An even scale keeps frames aligned to 16 bytes. */
        const uint64_t scale = ptx_round_up(
            (variables > saved ? variables : saved) / ptx_gpu_frame_bytes(&enter) + 1, 2);
        if (scale > kernel->stack_scale) kernel->stack_scale = (uint32_t)scale;
    }
    if (function->is_entry)
        kernel->start = start;
    else
        HRI_TRY(hri_map_set(&kernel->entries, PTX_KEY(l->module, symbol), start));

    const uint32_t first_listed = (uint32_t)kernel->lists.count;
    for (size_t i = 0; i < function->lists.count; i++)
        HRI_TRY(HRI_PUSH(&kernel->lists, l->renamed[function->lists.items[i]]));
    for (size_t i = 0; i < function->code.count; i++) {
        ptx_instruction instruction = function->code.items[i];
        instruction.result = l->renamed[instruction.result];
        for (int k = 0; k < PTX_SOURCES; k++)
            instruction.sources[k] = l->renamed[instruction.sources[k]];
        instruction.next += start;
        instruction.target += start;
        if (instruction.kind == PTX_ENTER || instruction.kind == PTX_LEAVE)
            instruction.frame = enter.frame;
        kernel->info.syncs_grid |= instruction.kind == PTX_GRID_BARRIER;
        kernel->polls |=
            (instruction.is_strong && instruction.result) || instruction.kind == PTX_CLUSTER_ARRIVE;
        kernel->is_asynchronous |=
            instruction.kind == PTX_BULK_COPY || instruction.kind == PTX_WGMMA;
        if (ptx_has_list(instruction.kind)) instruction.list.first += first_listed;
        HRI_TRY(HRI_PUSH(&kernel->code, instruction));
    }
    return HR_OK;
}

static hr_status check_limit(const linker *l, uint64_t size, unsigned limit, const char *what) {
    if (size <= limit) return HR_OK;
    return hri_fail(HR_ERROR_UNSUPPORTED, "kernel `%s` has %llu %s; the CPU device's limit is %u",
                    l->kernel->info.name, (unsigned long long)size, what, limit);
}

/* Callees come first, so that a call runs to its end before the caller's other threads go on. */
static hr_status add_functions(linker *l) {
    size_t total = 1, most = 0, instructions = 0;
    for (size_t i = 0; i < l->symbols.count; i++) {
        const ptx_function *function = function_of(l, l->symbols.items[i]);
        if (!function) continue;
        total += function->values.count + 1;
        instructions += function->code.count;
        if (function->values.count > most) most = function->values.count;
    }
    HRI_TRY(check_limit(l, instructions, PTX_MAX_INSTRUCTIONS, "instructions"));
    HRI_TRY(HRI_RESERVE(&l->kernel->values, total));
    l->renamed = hri_alloc(most, sizeof *l->renamed);
    if (!l->renamed) return HR_ERROR_OUT_OF_MEMORY;
    HRI_TRY(share_value(l, (ptx_value){.kind = PTX_NUMBER, .width = 8}, l->renamed));
    for (uint32_t rank = l->calls.reached; rank--;) {
        const uint32_t node = l->calls.order[rank], symbol = l->symbols.items[node];
        if (symbol) HRI_TRY(add_function(l, symbol, l->calls.is_cyclic[node]));
    }
    return HR_OK;
}

static hr_status finish(linker *l, const ptx_function *entry) {
    hri_ptx_kernel *kernel = l->kernel;
    HRI_TRY(check_limit(l, l->shared_size, PTX_MAX_SHARED_BYTES, "bytes of static shared memory"));
    HRI_TRY(check_limit(l, l->local_size, PTX_MAX_LOCAL_BYTES, "bytes of local memory a thread"));
    const uint64_t dynamic_start =
        ptx_round_up(PTX_SHARED_START + l->shared_size, l->dynamic_alignment);
    for (size_t i = 0; i < kernel->values.count; i++) {
        ptx_value *value = &kernel->values.items[i];
        if (value->kind == PTX_NUMBER && value->index == PTX_DYNAMIC_SHARED_ORIGIN)
            value->bits = dynamic_start;
    }
    kernel->parameter_bytes = entry->parameter_bytes;
    kernel->stack_start = (uint32_t)ptx_round_up(l->local_size, 16);
    kernel->regions.items[PTX_DYNAMIC_SHARED_ORIGIN] =
        (ptx_region){.begin = PTX_SHARED_WINDOW + dynamic_start,
                     .kind = PTX_REGION_DYNAMIC_SHARED,
                     .space = PTX_SHARED};
    kernel->regions.items[PTX_STACK_ORIGIN] =
        (ptx_region){.begin = PTX_LOCAL_WINDOW + kernel->stack_start,
                     .kind = PTX_REGION_FRAME,
                     .space = PTX_LOCAL};
    kernel->info.parameter_count = entry->parameter_sizes.count;
    kernel->info.parameter_offsets = entry->parameter_offsets.items;
    kernel->info.parameter_sizes = entry->parameter_sizes.items;
    kernel->info.static_shared_size = (uint32_t)l->shared_size;
    kernel->info.local_size = (uint32_t)l->local_size;
    kernel->info.constant_size = (uint32_t)l->constant_size;
    memcpy(kernel->info.cluster, entry->cluster, sizeof entry->cluster);
    kernel->info.max_threads = entry->max_threads;
    return HR_OK;
}

static hr_status link_kernel(linker *l, uint32_t symbol) {
    const hri_ptx_module *module = l->module;
    hri_ptx_kernel *kernel = l->kernel;
    const ptx_name name = module->symbols.items[symbol].name;
    kernel->module = module;
    kernel->info.name = hri_copy_bytes(name.text, (size_t)name.size);
    if (!kernel->info.name) return HR_ERROR_OUT_OF_MEMORY;
    while (kernel->regions.count < PTX_FIXED_REGIONS)
        HRI_TRY(HRI_PUSH(&kernel->regions, (ptx_region){0}));
    HRI_TRY(find_functions(l, symbol));
    HRI_TRY(add_functions(l));
    hri_ptx_mark_accesses(kernel);
    return finish(l, function_of(l, symbol));
}

hr_status hri_ptx_link(const hri_ptx_module *module, uint32_t symbol, hri_ptx_kernel **kernel) {
    linker l = {.module = module, .kernel = HRI_NEW(hri_ptx_kernel), .dynamic_alignment = 16};
    const hr_status status = l.kernel ? link_kernel(&l, symbol) : HR_ERROR_OUT_OF_MEMORY;
    hri_ptx_free_graph(&l.calls);
    hri_map_free(&l.known);
    free(l.symbols.items);
    hri_map_free(&l.marks);
    free(l.renamed);
    if (status == HR_OK)
        *kernel = l.kernel;
    else
        hri_ptx_free_kernel(l.kernel);
    return status;
}

void hri_ptx_free_kernel(hri_ptx_kernel *kernel) {
    if (!kernel) return;
    free((char *)kernel->info.name);
    free(kernel->code.items);
    free(kernel->values.items);
    free(kernel->lists.items);
    free(kernel->regions.items);
    hri_map_free(&kernel->entries);
    free(kernel);
}
