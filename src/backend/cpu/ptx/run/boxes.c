/* Copies by a tensor map. In shared memory a box is rows of its innermost axis, one after another.
 * With a swizzle, each row takes the swizzle's whole width. */
#include <string.h>

#include "backend/cpu/ptx/run/async.h"

static uint32_t count_on(const hri_tensor_map *map, int axis) {
    return (map->box[axis] + map->steps[axis] - 1u) / map->steps[axis];
}

static uint64_t row_count(const hri_tensor_map *map) {
    uint64_t rows = 1;
    for (int axis = 1; axis < map->rank && !map->is_im2col; axis++)
        rows *= count_on(map, axis);
    return map->is_im2col ? map->box[1] : rows;
}

static bool is_floating(const hri_tensor_map *map) {
    return map->type >= HR_MAP_FLOAT16;
}

static bool read_map(ptx_block *block, ptx_bulk *bulk) {
    const ptx_instruction *at = bulk->at;
    const ptx_register *addresses = ptx_source(block, at, at->mode == PTX_BULK_LOAD);
    const char *memory = hri_ptx_reach(
        block, &(ptx_access){at, bulk->thread, ptx_origin(addresses, bulk->thread),
                             ptx_get(addresses, bulk->thread), HR_TENSOR_MAP_SIZE, 8, PTX_READ});
    if (!memory) return false;
    const hri_tensor_map *map = memcpy(&bulk->map, memory, sizeof bulk->map);
    bool is_map = map->mark == HRI_TENSOR_MAP_MARK && map->rank && map->rank <= HR_MAP_MAX_RANK &&
                  map->element_size && map->element_size <= 8 && map->swizzle <= 128 && map->box[0];
    for (int axis = 0; is_map && axis < map->rank; axis++)
        is_map = map->steps[axis];
    const char *problem =
        !is_map                           ? "is not one that was made for the CPU device"
        : map->rank != at->list.bulk.rank ? "has another rank than the copy"
        : map->is_im2col != at->list.bulk.is_im2col
            ? "is im2col where the copy is not, or the other way round"
        : map->interleave ? "is interleaved, which the CPU device lacks"
        : at->list.bulk.reduces && is_floating(map) && at->list.bulk.reduction != PTX_ATOMIC_ADD
            ? "is of floats, which the CPU device can only add"
            : NULL;
    return !problem || hri_ptx_fault(block, at, bulk->thread, "the tensor map %s", problem);
}

bool hri_ptx_prepare_box(ptx_block *block, ptx_bulk *bulk) {
    if (!read_map(block, bulk)) return false;
    const ptx_instruction *at = bulk->at;
    const hri_tensor_map *map = &bulk->map;
    const bool loads = at->mode == PTX_BULK_LOAD;
    uint64_t last = (uint64_t)map->last[0] * map->element_size;
    for (unsigned axis = 0; axis < map->rank; axis++) {
        bulk->start[axis] = (int32_t)ptx_get(ptx_input(block, at, axis), bulk->thread);
        if (axis) last += map->last[axis] * map->strides[axis - 1];
        if (loads && map->is_im2col && axis && axis + 1 < map->rank)
            bulk->offsets[axis] =
                (uint16_t)ptx_get(ptx_input(block, at, map->rank + axis - 1), bulk->thread);
        if (!loads && bulk->start[axis] < 0)
            return hri_ptx_fault(block, at, bulk->thread,
                                 "a store by a tensor map starts at the negative coordinate %d",
                                 bulk->start[axis]);
    }
    if ((int64_t)bulk->start[0] * map->element_size % 16)
        return hri_ptx_fault(
            block, at, bulk->thread,
            "a box starts at %d on its innermost axis, which is no multiple of 16 bytes",
            bulk->start[0]);
    const uint64_t size = row_count(map) * map->box[0] * map->element_size;
    bulk->size = size < UINT32_MAX ? (uint32_t)size : UINT32_MAX;
    const uint64_t begin = (uintptr_t)map->address;
    for (int end = 0; end < 2; end++)
        if (!hri_ptx_reach(block, &(ptx_access){at, bulk->thread, PTX_NO_ORIGIN, begin + end * last,
                                                map->element_size, map->element_size,
                                                loads ? PTX_READ : PTX_WRITE}))
            return false;
    return true;
}

/* A tiled box goes through its own extents. A column of pixels goes through the corners of the
 * image, and then on to the next image. */
static void next_row(const ptx_bulk *bulk, int64_t *place) {
    const hri_tensor_map *map = &bulk->map;
    for (int axis = 1; axis < map->rank; axis++) {
        place[axis] += map->is_im2col && axis + 1 == map->rank ? 1 : map->steps[axis];
        if (axis + 1 == map->rank) return;
        const int64_t first = map->is_im2col ? map->lower[axis - 1] : bulk->start[axis];
        if (place[axis] <= (map->is_im2col ? (int64_t)map->last[axis] + map->upper[axis - 1]
                                           : first + map->box[axis] - 1))
            return;
        place[axis] = first;
    }
}

static char *find_row(const ptx_bulk *bulk, const int64_t *place) {
    char *row = bulk->map.address;
    for (int axis = 1; axis < bulk->map.rank; axis++) {
        const uint64_t index = (uint64_t)(place[axis] + bulk->offsets[axis]);
        if (index > bulk->map.last[axis]) return NULL;
        row += index * bulk->map.strides[axis - 1];
    }
    return row;
}

static ptx_bulk_form element_form(const ptx_bulk *bulk) {
    ptx_bulk_form form = bulk->at->list.bulk;
    const uint8_t type = bulk->map.type;
    form.size = bulk->map.element_size;
    if (is_floating(&bulk->map))
        form.reduction = type == HR_MAP_FLOAT16    ? PTX_ATOMIC_ADD_HALF
                         : type == HR_MAP_BFLOAT16 ? PTX_ATOMIC_ADD_BFLOAT
                                                   : PTX_ATOMIC_ADD_FLOAT;
    if ((type == HR_MAP_INT32 || type == HR_MAP_INT64) &&
        (form.reduction == PTX_ATOMIC_MIN || form.reduction == PTX_ATOMIC_MAX))
        form.reduction += PTX_ATOMIC_SIGNED_MIN - PTX_ATOMIC_MIN;
    return form;
}

static uint64_t as_loaded(const hri_tensor_map *map, const char *element) {
    if (!element) return map->fills_nan ? UINT64_C(0x7ff77ff77ff77ff7) : 0;
    const uint64_t bits = hri_ptx_peek(element, map->element_size);
    if (map->type < HR_MAP_TFLOAT32) return bits;
    if ((bits & 0x7fffffff) > 0x7f800000) return 0x7fffe000;
    return (bits + 0xfff + (bits >> 13 & 1)) & 0xffffe000;
}

void hri_ptx_move_box(const ptx_block *block, const ptx_bulk *bulk) {
    const hri_tensor_map *map = &bulk->map;
    const ptx_bulk_form form = element_form(bulk);
    const uint32_t width = map->box[0] * form.size, pitch = map->swizzle ? map->swizzle : width;
    const uint64_t limit = PTX_SHARED_START + block->run->shared_size - form.size;
    int64_t place[HR_MAP_MAX_RANK] = {0};
    for (int axis = 0; axis < map->rank; axis++)
        place[axis] = bulk->start[axis];
    for (uint32_t rows = 0; rows < bulk->size / width; rows++, next_row(bulk, place)) {
        uint32_t address = bulk->shared + rows * pitch;
        char *row = find_row(bulk, place);
        for (uint32_t i = 0; i < map->box[0]; i++, address += form.size) {
            const uint64_t index = (uint64_t)(place[0] + i);
            const uint32_t swizzled = ptx_swizzled(address, map->swizzle);
            char *element = row && index <= map->last[0] ? row + index * form.size : NULL;
            if (swizzled > limit) continue;
            if (bulk->mbarrier)
                hri_ptx_poke(ptx_shared_memory(block, swizzled), form.size,
                             as_loaded(map, element));
            else if (element)
                hri_ptx_move_element(&form, element, ptx_shared_memory(block, swizzled));
        }
    }
}
