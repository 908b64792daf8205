/* A GPU runs a very wide graph as slowly as a chain, so nodes are put in a few lanes, each of which
 * is a chain. That also makes any set of nodes, with all before them, one position in each lane: a
 * clock. Each stretch of memory has the clocks of its writers and of its readers. */
#include "core/graph/infer.h"

#include <search.h>
#include <string.h>

/* A read of more stretches than this makes one of them, so that no command costs much. */
enum { LANES = HRI_WIDEST_INFERENCE, MOST_STRETCHES = 64 };

typedef struct lane_clock {
    uint32_t at[LANES]; /* from 1 */
} lane_clock;

typedef struct mark {
    void *node;
    uint32_t depth;   /* of the longest path to it */
    lane_clock clock; /* of itself and all before it */
} mark;

typedef struct stretch {
    uintptr_t begin, end;
    lane_clock writers, readers;
} stretch;

struct hri_inference {
    HRI_VECTOR(mark) lanes[LANES];
    void *stretches;   /* a tree, of which no two overlap */
    hri_handles found; /* stretches */
    hri_handles base;  /* what every node follows */
    bool is_stale;     /* a command is not in the stretches */

    unsigned leaf_lanes; /* a bit for each lane whose last node nothing follows */
    void *leaves[LANES];

    int lane; /* for the command under way */
    mark next;
    void *after[LANES];
};

hr_status hri_inference_create(hri_inference **inference) {
    *inference = HRI_NEW(hri_inference);
    return *inference ? HR_OK : HR_ERROR_OUT_OF_MEMORY;
}

void hri_inference_free(hri_inference *self) {
    tdestroy(self->stretches, free);
    for (int lane = 0; lane < LANES; lane++)
        free(self->lanes[lane].items);
    free((void *)self->found.items);
    free((void *)self->base.items);
    free(self);
}

hri_handle_span hri_inference_leaves(const hri_inference *self) {
    if (!self->leaf_lanes) return HRI_SPAN_OF(&self->base);
    return (hri_handle_span){self->leaves, (size_t)__builtin_popcount(self->leaf_lanes)};
}

static hr_status start_over_if_passed(hri_inference *self, hri_handle_span frontier) {
    const hri_handle_span leaves = hri_inference_leaves(self);
    bool is_current = self->leaf_lanes && !self->is_stale && leaves.count == frontier.count;
    for (size_t i = 0; is_current && i < leaves.count; i++)
        is_current =
            frontier.items[i] == leaves.items[i] || hri_span_has(frontier, leaves.items[i]);
    if (is_current) return HR_OK;
    tdestroy(self->stretches, free);
    self->stretches = NULL;
    for (int lane = 0; lane < LANES; lane++)
        self->lanes[lane].count = 0;
    self->leaf_lanes = 0;
    self->is_stale = false;
    return hri_handles_assign(&self->base, frontier);
}

static void merge(lane_clock *into, const lane_clock *other) {
    for (int lane = 0; lane < LANES; lane++)
        if (into->at[lane] < other->at[lane]) into->at[lane] = other->at[lane];
}

static int compare(const void *left, const void *right) {
    const stretch *a = left, *b = right;
    return a->end <= b->begin ? -1 : a->begin >= b->end;
}

static stretch *find_any(const hri_inference *self, uintptr_t begin, uintptr_t end) {
    stretch key;
    key.begin = begin;
    key.end = end;
    stretch *const *found = (stretch *const *)tfind(&key, &self->stretches, compare);
    return found ? *found : NULL;
}

/* Adds to `found`, in order. It recurses no deeper than the tree. */
static hr_status collect(hri_inference *self, uintptr_t begin, uintptr_t end) {
    stretch *middle = begin < end ? find_any(self, begin, end) : NULL;
    if (!middle) return HR_OK;
    HRI_TRY(collect(self, begin, middle->begin));
    HRI_TRY(HRI_PUSH(&self->found, middle));
    return collect(self, middle->end, end);
}

static const mark *mark_at(const hri_inference *self, int lane, size_t position) {
    return &self->lanes[lane].items[position - 1];
}

/* Best is a lane whose last node is needed anyway, then a new one, then the shallowest. */
static int choose_lane(const hri_inference *self, const lane_clock *needed,
                       const lane_clock *past) {
    int best = 0;
    uint64_t lowest = UINT64_MAX;
    for (int lane = 0; lane < LANES; lane++) {
        const size_t count = self->lanes[lane].count;
        const uint64_t cost = !count                      ? 2
                              : needed->at[lane] == count ? 0
                              : past->at[lane] == count   ? 1
                                                          : 2u + mark_at(self, lane, count)->depth;
        if (cost < lowest) best = lane, lowest = cost;
    }
    return best;
}

/* Lists the nodes of `needed`, without those that another of them follows. */
static size_t list_direct(hri_inference *self, const lane_clock *needed) {
    lane_clock implied = {0};
    size_t count = 0;
    for (int lane = 0; lane < LANES; lane++) {
        if (!needed->at[lane]) continue;
        const mark *earlier = mark_at(self, lane, needed->at[lane]);
        lane_clock before = earlier->clock;
        merge(&self->next.clock, &before);
        before.at[lane]--;
        merge(&implied, &before);
        if (self->next.depth <= earlier->depth) self->next.depth = earlier->depth + 1;
    }
    for (int lane = 0; lane < LANES; lane++)
        if (needed->at[lane] > implied.at[lane])
            self->after[count++] = mark_at(self, lane, needed->at[lane])->node;
    return count;
}

hr_status hri_infer(hri_inference *self, hri_handle_span frontier, const hri_command *command,
                    hri_handle_span *after) {
    lane_clock needed = {0};
    HRI_TRY(start_over_if_passed(self, frontier));
    for (size_t i = 0; i < command->operand_count; i++) {
        const hri_operand *operand = &command->operands[i];
        self->found.count = 0;
        HRI_TRY(collect(self, operand->begin, operand->end));
        for (size_t j = 0; j < self->found.count; j++) {
            const stretch *each = self->found.items[j];
            merge(&needed, &each->writers);
            if (operand->is_written) merge(&needed, &each->readers);
        }
    }
    self->next = (mark){.depth = 1};
    list_direct(self, &needed);
    const int lane = self->lane = choose_lane(self, &needed, &self->next.clock);
    needed.at[lane] = (uint32_t)self->lanes[lane].count;
    const size_t count = list_direct(self, &needed);
    self->next.clock.at[lane] = needed.at[lane] + 1;
    *after = count ? (hri_handle_span){self->after, count} : HRI_SPAN_OF(&self->base);
    return HRI_RESERVE(&self->lanes[lane], self->lanes[lane].count + 1);
}

static hr_status insert(hri_inference *self, const stretch *model) {
    if (model->begin == model->end) return HR_OK;
    stretch *added = HRI_NEW(stretch);
    if (added) *added = *model;
    if (added && tsearch(added, &self->stretches, compare)) return HR_OK;
    free(added);
    return HR_ERROR_OUT_OF_MEMORY;
}

/* Makes sure that no stretch lies on both sides of an address. */
static hr_status cut(hri_inference *self, uintptr_t address) {
    stretch *lower = find_any(self, address, address + 1);
    if (!lower || lower->begin == address) return HR_OK;
    stretch upper = *lower;
    upper.begin = lower->end = address;
    return insert(self, &upper);
}

/* Makes one stretch of those that were found, which lie within the operand. */
static void unite(hri_inference *self, const hri_operand *operand) {
    stretch *whole = self->found.items[0];
    for (; self->found.count > 1; self->found.count--) {
        stretch *part = self->found.items[self->found.count - 1];
        merge(&whole->writers, &part->writers);
        merge(&whole->readers, &part->readers);
        tdelete(part, &self->stretches, compare);
        free(part);
    }
    whole->begin = operand->begin;
    whole->end = operand->end;
}

static hr_status note_operand(hri_inference *self, const hri_operand *operand) {
    stretch gap = {.begin = operand->begin};
    (operand->is_written ? &gap.writers : &gap.readers)->at[self->lane] =
        self->next.clock.at[self->lane];
    HRI_TRY(cut(self, operand->begin));
    HRI_TRY(cut(self, operand->end));
    self->found.count = 0;
    HRI_TRY(collect(self, operand->begin, operand->end));
    if (self->found.count > (operand->is_written ? 1 : MOST_STRETCHES)) unite(self, operand);
    for (size_t i = 0; i < self->found.count; i++) {
        stretch *each = self->found.items[i];
        merge(&each->writers, &gap.writers);
        merge(&each->readers, &gap.readers);
        gap.end = each->begin;
        HRI_TRY(insert(self, &gap));
        gap.begin = each->end;
    }
    gap.end = operand->end;
    return insert(self, &gap);
}

void hri_inference_note(hri_inference *self, const hri_command *command, void *node) {
    self->next.node = node;
    self->lanes[self->lane].items[self->lanes[self->lane].count++] = self->next;
    size_t count = 0;
    for (int lane = 0; lane < LANES; lane++) {
        const size_t last = self->lanes[lane].count;
        if (self->next.clock.at[lane] == last) self->leaf_lanes &= ~(1u << lane);
        if (lane == self->lane) self->leaf_lanes |= 1u << lane;
        if (self->leaf_lanes >> lane & 1) self->leaves[count++] = mark_at(self, lane, last)->node;
    }
    for (size_t i = 0; i < command->operand_count && !self->is_stale; i++)
        if (command->operands[i].begin < command->operands[i].end)
            self->is_stale = note_operand(self, &command->operands[i]) != HR_OK;
}
