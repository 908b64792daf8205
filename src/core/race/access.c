#include "core/race/access.h"

#include <string.h>

#include "base/alloc.h"
#include "core/tensor/tensor.h"

hri_footprint hri_footprint_of(const hri_operand *operand) {
    const hr_tensor *tensor = operand->tensor;
    hri_footprint footprint = {.begin = operand->begin, .end = operand->end};
    if (!tensor || operand->begin == operand->end) return footprint;
    int64_t dense = 1;
    int axis = tensor->rank;
    while (axis && (tensor->shape[axis - 1] == 1 || tensor->strides[axis - 1] == dense))
        dense *= tensor->shape[--axis];
    if (!axis) return footprint;
    return (hri_footprint){
        operand->begin, operand->end,  tensor->dtype,  tensor->flags & HR_TENSOR_PADDED,
        tensor->rank,   tensor->shape, tensor->strides};
}

static const hr_tensor *layout_of(const hri_footprint *footprint, hr_tensor *room) {
    if (!footprint->rank) return NULL;
    room->dtype = footprint->dtype;
    room->flags = footprint->flags;
    room->rank = footprint->rank;
    memcpy(room->shape, footprint->shape, (size_t)room->rank * sizeof(int64_t));
    memcpy(room->strides, footprint->strides, (size_t)room->rank * sizeof(int64_t));
    return room;
}

static bool overlaps(const hri_footprint *a, const hri_footprint *b) {
    if (!a->rank && !b->rank) return true; /* the ranges meet */
    hr_tensor rooms[2];
    return hri_tensors_overlap(
        layout_of(a, &rooms[0]), &(hr_extent){.begin = a->begin, .end = a->end},
        layout_of(b, &rooms[1]), &(hr_extent){.begin = b->begin, .end = b->end});
}

/* Equal ranges and axes leave no room for elements of different sizes, unless they are packed. */
static int compare(const hri_footprint *a, const void *owner, const hri_access *access) {
    const hri_footprint *b = &access->footprint;
    if (a->begin != b->begin) return a->begin < b->begin ? -1 : 1;
    if (a->end != b->end) return a->end < b->end ? -1 : 1;
    if (owner != access->owner) return (uintptr_t)owner < (uintptr_t)access->owner ? -1 : 1;
    if (a->rank != b->rank || !a->rank) return a->rank - b->rank;
    const size_t size = (size_t)a->rank * sizeof(int64_t);
    const int order = memcmp(a->shape, b->shape, size);
    return order ? order : memcmp(a->strides, b->strides, size);
}

static hri_access *summarise(hri_access *access) {
    access->reach = access->footprint.end;
    access->newest = access->tick;
    for (int side = 0; side < 2; side++) {
        const hri_access *child = access->children[side];
        if (child && child->reach > access->reach) access->reach = child->reach;
        if (child && child->newest > access->newest) access->newest = child->newest;
    }
    return access;
}

static hri_access *insert(hri_access *root, hri_access *added) {
    if (!root) return summarise(added);
    const int side = compare(&added->footprint, added->owner, root) > 0;
    hri_access *child = root->children[side] = insert(root->children[side], added);
    if (child->priority <= root->priority) return summarise(root);
    root->children[side] = child->children[!side];
    child->children[!side] = summarise(root);
    return summarise(child);
}

static hri_access *merge(hri_access *low, hri_access *high) {
    if (!low || !high) return low ? low : high;
    if (low->priority > high->priority) {
        low->children[1] = merge(low->children[1], high);
        return summarise(low);
    }
    high->children[0] = merge(low, high->children[0]);
    return summarise(high);
}

static hri_access *without(hri_access *root, const hri_access *removed) {
    if (root == removed) return merge(root->children[0], root->children[1]);
    const int side = compare(&removed->footprint, removed->owner, root) > 0;
    root->children[side] = without(root->children[side], removed);
    return summarise(root);
}

static uint64_t scramble(uint64_t value) {
    for (int round = 0; round < 2; round++)
        value = (value ^ value >> 32) * 0x9e3779b97f4a7c15u;
    return value;
}

hri_access *hri_access_note(hri_access **tree, const hri_footprint *footprint, const void *owner,
                            uint64_t tick) {
    for (hri_access *each = *tree; each;) {
        const int order = compare(footprint, owner, each);
        if (each->newest < tick) each->newest = tick;
        if (order == 0) {
            if (each->tick < tick) each->tick = tick;
            return each;
        }
        each = each->children[order > 0];
    }
    const size_t rank = (size_t)footprint->rank;
    hri_access *added = hri_alloc(1, sizeof *added + 2 * rank * sizeof(int64_t));
    if (!added) return NULL;
    added->tick = tick;
    added->priority = scramble((uintptr_t)added + tick);
    added->footprint = *footprint;
    added->owner = owner;
    added->tree = tree;
    if (rank) {
        added->footprint.shape = memcpy(added->axes, footprint->shape, rank * sizeof(int64_t));
        added->footprint.strides =
            memcpy(added->axes + rank, footprint->strides, rank * sizeof(int64_t));
    }
    *tree = insert(*tree, added);
    return added;
}

static void summarise_down_to(hri_access *root, const hri_access *changed) {
    if (root != changed)
        summarise_down_to(root->children[compare(&changed->footprint, changed->owner, root) > 0],
                          changed);
    summarise(root);
}

void hri_access_lower(hri_access *access) {
    access->tick = 0;
    summarise_down_to(*access->tree, access);
}

void hri_access_remove(hri_access *access) {
    *access->tree = without(*access->tree, access);
    free(access);
}

static bool matches(const hri_access *access, const hri_search *search) {
    const hri_footprint *footprint = search->footprint;
    if (access->tick <= search->tick || access->footprint.end <= footprint->begin ||
        access->footprint.begin >= footprint->end)
        return false;
    if (search->asks_first)
        return search->is_wanted(access, search) && overlaps(&access->footprint, footprint);
    return overlaps(&access->footprint, footprint) && search->is_wanted(access, search);
}

static bool may_hold_match(const hri_access *tree, const hri_search *search) {
    return tree && tree->newest > search->tick && tree->reach > search->footprint->begin;
}

const hri_access *hri_access_find(const hri_access *tree, const hri_search *search) {
    for (; may_hold_match(tree, search); tree = tree->children[1]) {
        const hri_access *found = hri_access_find(tree->children[0], search);
        if (found || tree->footprint.begin >= search->footprint->end) return found;
        if (matches(tree, search)) return tree;
    }
    return NULL;
}

/* The side with the later accesses goes first, as a match there rules the other out. */
void hri_access_find_newest(const hri_access *tree, hri_search *search) {
    if (!tree || !may_hold_match(tree, search)) return;
    const hri_access *low = tree->children[0];
    const hri_access *high =
        tree->footprint.begin < search->footprint->end ? tree->children[1] : NULL;
    const bool is_high_later = high && (!low || high->newest > low->newest);
    hri_access_find_newest(is_high_later ? high : low, search);
    if (matches(tree, search)) search->tick = tree->tick;
    hri_access_find_newest(is_high_later ? low : high, search);
}

static bool holds_start(const hri_access *mark, const hri_search *search) {
    return mark->footprint.begin <= search->footprint->begin;
}

bool hri_meet_outside(const hri_access *marks, const hri_footprint *a, const hri_footprint *b) {
    hri_footprint rest = {.begin = a->begin > b->begin ? a->begin : b->begin,
                          .end = a->end < b->end ? a->end : b->end};
    while (rest.begin < rest.end) {
        const hri_access *mark = hri_access_find(marks, &(hri_search){&rest, 0, holds_start, true});
        if (!mark) return true;
        rest.begin = mark->footprint.end;
    }
    return false;
}

void hri_access_clear(hri_access *tree) {
    if (!tree) return;
    hri_access_clear(tree->children[0]);
    hri_access_clear(tree->children[1]);
    free(tree);
}
